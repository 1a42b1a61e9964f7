"""A prepared set together with the database of its annotation."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import func, select, true
from sqlalchemy.orm import Session

from cross3dvg.annotation.database import Database
from cross3dvg.annotation.schema import Header, ScanEntry, Target, Text, new_secret
from cross3dvg.annotation.settings import Settings
from cross3dvg.annotation.tallies import ACCEPTED
from cross3dvg.annotation.words import printable
from cross3dvg.annotation.workflow import advance
from cross3dvg.datasets.descriptions import plain_id
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.objects.tables import ObjectTable

DATABASE_FILE = "annotation.db"
MAX_ID_DIGITS = 15

log = logging.getLogger(__name__)


class Project:
    """`changes` are fields of `Settings`; those left out or None keep their stored values."""

    def __init__(self, folder: Path | str, database: str | Path | None = None, **changes: Any) -> None:
        self.set = PreparedSet(folder)
        scan_ids = set(self.set.scan_ids()).intersection(self.set.table_ids())
        if not scan_ids:
            raise InputError(f"{folder}: no scan has both points (scans/ID.ply) and objects (objects/ID.json)")
        self.database = Database(database or self.set.folder / DATABASE_FILE)
        with self.database.writing() as session:
            header = session.get_one(Header, 1)
            self.owner_token = header.owner_token = header.owner_token or new_secret()
            self._refuse_another_sets(session, scan_ids)
            changed = self.follow(session, scan_ids)
            for entry in session.scalars(select(ScanEntry).where(ScanEntry.version != "")).all():
                if entry.id not in scan_ids:
                    entry.version, changed = "", True
                    _take_in(session, entry.id, {})
            stored = header.settings
            self.change_settings(session, **{name: value for name, value in changes.items() if value is not None})
            if changed or header.settings != stored:
                advance(session, self.settings, true())
                self._warn_of_missing_objects(session)

    def change_settings(self, session: Session, **changes: Any) -> None:
        header = session.get_one(Header, 1)
        self.settings = Settings(**header.settings | changes)
        header.settings = asdict(self.settings)

    def version(self, scan_id: str) -> str:
        """It changes whenever the room's objects do."""
        try:
            status = self.set.table_path(scan_id).stat()
        except OSError:
            return ""
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}"

    def table(self, scan_id: str) -> ObjectTable:
        """With whole numbers for ids."""
        table = self.set.table(scan_id)
        ids = [plain_id(name) for name in table.ids]
        for name in ids:
            if not name.isdecimal() or len(name) > MAX_ID_DIGITS:
                raise InputError(f"{self.set.table_path(scan_id)}: the id {name!r} is not a whole number")
        return replace(table, ids=tuple(map(int, ids)))

    def follow(self, session: Session, scan_ids: Iterable[str]) -> bool:
        """Take in the objects that were added to, renamed in or removed from these rooms. True if any file changed."""
        entries, changed = {entry.id: entry for entry in session.scalars(select(ScanEntry))}, False
        for scan_id in sorted(scan_ids):
            entry, version = entries.get(scan_id) or ScanEntry(id=scan_id), self.version(scan_id)
            if entry.version != version:
                entry.version, changed, table = version, True, self.table(scan_id)
                session.add(entry)
                _take_in(session, scan_id, dict(zip(table.ids, table.labels, strict=True)))
        return changed

    def _refuse_another_sets(self, session: Session, scan_ids: set[str]) -> None:
        described = session.scalar(select(Target.scan_id).join(Text).limit(1))
        if described and scan_ids.isdisjoint(session.scalars(select(ScanEntry.id))):
            raise InputError(
                f"{self.database.name}: it holds descriptions of {described}, and of no scan in {self.set.folder}: "
                "give this set a database of its own"
            )

    def _warn_of_missing_objects(self, session: Session) -> None:
        if count := session.scalar(
            select(func.sum(ACCEPTED)).select_from(Target).filter_by(in_set=False, dropped=False)
        ):
            log.warning(
                "%d accepted descriptions are of objects that left the set; they count again if those return", count
            )


def _take_in(session: Session, scan_id: str, labels: dict[Any, str]) -> None:
    """An object that leaves keeps its row and its descriptions, so that it can come back."""
    known = {target.object_id: target for target in session.scalars(select(Target).filter_by(scan_id=scan_id))}
    for object_id, target in known.items():
        target.in_set = object_id in labels
    for object_id, label in labels.items():
        session.add(target := known.get(object_id) or Target(scan_id=scan_id, object_id=object_id))
        target.label = printable(label)
