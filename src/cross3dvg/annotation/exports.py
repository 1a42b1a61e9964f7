"""Accepted descriptions as the records that ScanRefer and RIORefer share."""

import logging
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, contains_eager

from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Target, Text, Withheld
from cross3dvg.annotation.tallies import COLLECTED, TEXT_STATE
from cross3dvg.datasets.descriptions import Description
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json

FIRST_RECORD_BYTES = 2**16

Record = dict[str, Any]
Key = tuple[str, ...]

log = logging.getLogger(__name__)


def counted_texts() -> Select[Text]:
    texts = select(Text).join(Text.target).options(contains_eager(Text.target))
    return texts.where(COLLECTED, TEXT_STATE == "accepted").order_by(Target.scan_id, Target.object_id, Text.id)


def records(project: Project) -> list[Record]:
    """They name no worker. A description keeps its `ann_id` from one export to the next."""
    with project.database.reading() as session:
        return _records(session)


def export(project: Project, name: str) -> tuple[Path, int]:
    """Write NAME.json into the set, for `--text NAME`. Returns the file and its number of descriptions."""
    name = name.strip().removesuffix(".json")
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{name!r} is not a name for descriptions: use letters, digits, '-' and '_'")
    path = project.set.folder / f"{name}.json"
    with project.database.writing() as session:
        if not (exported := _records(session)):
            raise InputError(f"{project.database.name}: no description has been accepted yet")
        # `--text NAME` takes any letter case and any kind of file, so one of those would hide the export.
        if name.lower() in map(str.lower, project.set.text_names()):
            taken = project.set.text_path(name)
            if taken != path or not _earlier_export(path, _everything_written(session)):
                raise InputError(f"{taken.name} holds descriptions that were not collected here; choose another name")
        write_json(path, exported, indent=1)
        session.execute(delete(Withheld).filter_by(file_name=path.name))
    log.info("Wrote %d descriptions to %s", len(exported), path)
    return path, len(exported)


def update_exports(project: Project) -> None:
    """Take what no longer counts out of the set's exported files, put back what does, and follow renamed objects."""
    with project.database.writing() as session:
        withheld = dict(session.execute(select(Withheld.file_name, Withheld.records)).all())
        names = {path.name for path in project.set.folder.glob("[!.]*.json") if _looks_exported(path)} | set(withheld)
        if not names:
            return
        written = _everything_written(session)
        counted = {_key(record): record["object_name"] for record in _records(session)}
        for name in sorted(names):
            path = project.set.folder / name
            if (in_file := _earlier_export(path, written) if path.exists() else {}) is None:
                continue
            whole = {_key(record): record for record in withheld.get(name, ())} | in_file
            kept = {key: whole[key] | {"object_name": label} for key, label in counted.items() if key in whole}
            session.execute(delete(Withheld).filter_by(file_name=name))
            if taken_out := [record for key, record in whole.items() if key not in kept]:
                session.add(Withheld(file_name=name, records=taken_out))
            if kept != in_file:
                _rewrite(path, list(kept.values()))


def _rewrite(path: Path, kept: list[Record]) -> None:
    if kept:
        write_json(path, kept, indent=1)
    else:
        # Whatever reads the set's descriptions would refuse an empty file.
        path.unlink()


def _records(session: Session) -> list[Record]:
    numbers: dict[int, int] = {}
    so_far: Counter[int] = Counter()
    for text_id, target_id in session.execute(select(Text.id, Text.target_id).order_by(Text.id)):
        numbers[text_id] = so_far[target_id]
        so_far[target_id] += 1
    return [_record(text, numbers[text.id]) for text in session.scalars(counted_texts())]


def _record(text: Text, number: int) -> Record:
    target = text.target
    description = Description(target.scan_id, target.object_id, str(number), "_".join(target.label.split()), text.text)
    return description.to_record() | {"viewpoint": text.viewpoint, "model_assisted": text.model_assisted}


def _key(record: Record) -> Key:
    return tuple(str(record.get(name)) for name in ("scene_id", "object_id", "description"))


def _everything_written(session: Session) -> set[Key]:
    written = select(Target.scan_id, Target.object_id, Text.text).join(Text.target).where(COLLECTED)
    return {tuple(map(str, row)) for row in session.execute(written)}


def _looks_exported(path: Path) -> bool:
    """Without parsing a dataset's large files."""
    with suppress(OSError), path.open("rb") as file:
        return b'"model_assisted"' in file.read(FIRST_RECORD_BYTES)
    return False


def _earlier_export(path: Path, written: set[Key]) -> dict[Key, Record] | None:
    """The file's records, if all of them were collected here."""
    try:
        held = read_json(path)
    except InputError:
        return None
    is_ours = isinstance(held, list) and all(isinstance(record, dict) and _key(record) in written for record in held)
    return {_key(record): record for record in held} if is_ours else None
