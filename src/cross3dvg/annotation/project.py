"""A prepared set together with the database of its annotation."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from cross3dvg.annotation.database import Database
from cross3dvg.annotation.schema import Header, Target, new_secret
from cross3dvg.annotation.settings import Settings
from cross3dvg.annotation.workflow import advance, close
from cross3dvg.datasets.descriptions import plain_id
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.objects.tables import STRUCTURE

DATABASE_FILE = "annotation.db"


class Project:
    """`changes` are fields of `Settings`; those left out or None keep their stored values."""

    def __init__(self, folder: Path | str, database: str | Path | None = None, **changes: Any) -> None:
        self.set = PreparedSet(folder)
        labels = dict(self._labels())
        if not labels:
            raise InputError(f"{folder}: no scan has both points (scans/ID.ply) and objects (objects/ID.json)")
        self.database = Database(database or self.set.folder / DATABASE_FILE)
        with self.database.writing() as session:
            header = session.get_one(Header, 1)
            given = {name: value for name, value in changes.items() if value is not None}
            self.settings = Settings(**header.settings | given)
            self.owner_token = header.owner_token = header.owner_token or new_secret()
            changed = self._follow_set(session, labels)
            if changed or header.settings != asdict(self.settings):
                header.settings = asdict(self.settings)
                everything = select(Target).options(selectinload(Target.texts), selectinload(Target.tasks))
                targets = session.scalars(everything).all()
                with session.no_autoflush:
                    for target in targets:
                        advance(session, target, self.settings)

    def _labels(self) -> Iterator[tuple[tuple[str, int], str]]:
        for scan_id in sorted(set(self.set.scan_ids()).intersection(self.set.table_ids())):
            table = self.set.table(scan_id)
            for object_id, label in zip(map(plain_id, table.ids), table.labels, strict=True):
                if not object_id.isdecimal() or len(object_id) > 15:
                    raise InputError(f"{self.set.table_path(scan_id)}: the id {object_id!r} is not a whole number")
                yield (scan_id, int(object_id)), label

    def _follow_set(self, session: Session, labels: dict[tuple[str, int], str]) -> bool:
        """Take in objects that were added, renamed or removed since the last start. True if there were any."""
        known = {(target.scan_id, target.object_id): target for target in session.scalars(select(Target))}
        with session.no_autoflush:
            for key in known.keys() - labels.keys():
                self._exclude(known[key])
        for (scan_id, object_id), label in labels.items():
            target = known.get((scan_id, object_id))
            if target is None:
                session.add(target := Target(scan_id=scan_id, object_id=object_id, state="open", failures=0))
            target.label = label
            if label.lower() in STRUCTURE:
                target.state = "excluded"
            elif target.state == "excluded":
                target.state = "open"
        return bool(session.new) or any(map(session.is_modified, session.dirty))

    def _exclude(self, target: Target) -> None:
        if target.state != "dropped" and any(text.state == "accepted" for text in target.texts):
            raise InputError(
                f"{self.database.name}: it holds descriptions of object {target.object_id} in {target.scan_id}, which "
                f"{self.set.folder} lacks: put the object back, or give this set a database of its own"
            )
        if target.state != "dropped":
            target.state = "excluded"
        for task in target.tasks:
            close(task)
