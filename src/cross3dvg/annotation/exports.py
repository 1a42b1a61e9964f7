"""Accepted descriptions as the records that ScanRefer and RIORefer share."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import contains_eager

from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Target, Text, Worker
from cross3dvg.datasets.descriptions import Description, read_descriptions
from cross3dvg.errors import InputError
from cross3dvg.files import write_json

log = logging.getLogger(__name__)


def counted_texts() -> Select[Text]:
    """Accepted, by a worker who is not blocked, about an object that was not dropped."""
    accepted = select(Text).join(Text.target).join(Text.author).options(contains_eager(Text.target))
    counted = accepted.where(Text.state == "accepted", ~Worker.blocked, Target.state != "dropped")
    return counted.order_by(Target.scan_id, Target.object_id, Text.id)


def records(project: Project) -> list[dict[str, Any]]:
    """They name no worker. A description keeps its `ann_id` from one export to the next."""
    with project.database.reading() as session:
        numbers: dict[int, int] = {}
        so_far: Counter[int] = Counter()
        for text_id, target_id in session.execute(select(Text.id, Text.target_id).order_by(Text.id)):
            numbers[text_id] = so_far[target_id]
            so_far[target_id] += 1
        return [_record(text, numbers[text.id]) for text in session.scalars(counted_texts())]


def export(project: Project, name: str) -> tuple[Path, int]:
    """Write NAME.json into the set, for `--text NAME`. Returns the file and its number of descriptions."""
    name = name.removesuffix(".json")
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{name!r} is not a name for descriptions: use letters, digits, '-' and '_'")
    path, exported = project.set.folder / f"{name}.json", records(project)
    if not exported:
        raise InputError(f"{project.database.name}: no description has been accepted yet")
    if path.exists() and not _came_from(project, path):
        raise InputError(f"{path.name} holds descriptions that were not collected here; choose another name")
    write_json(path, exported, indent=1)
    log.info("Wrote %d descriptions to %s", len(exported), path)
    return path, len(exported)


def _record(text: Text, number: int) -> dict[str, Any]:
    target = text.target
    description = Description(target.scan_id, target.object_id, str(number), "_".join(target.label.split()), text.text)
    return description.to_record() | {"viewpoint": text.viewpoint, "model_assisted": text.model_assisted}


def _came_from(project: Project, path: Path) -> bool:
    with project.database.reading() as session:
        accepted = select(Target.scan_id, Target.object_id, Text.text).join(Text.target).where(Text.state == "accepted")
        ours = set(map(tuple, session.execute(accepted)))
    return all((item.scan_id, item.object_id, item.text) in ours for item in read_descriptions(path))
