"""What the owner decides about objects and rooms."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.errors import UnconfirmedError
from cross3dvg.annotation.exports import update_exports
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import ScanEntry, Target
from cross3dvg.annotation.stalls import stalled_tasks
from cross3dvg.annotation.tallies import ACCEPTED, KEPT
from cross3dvg.annotation.workflow import advance, start_afresh
from cross3dvg.datasets.point_labels import ROUNDING
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.objects.tables import ObjectId, ObjectTable

ORIGINALS = "meta/original-objects"

Correction = Callable[[ObjectTable, Iterator[int]], ObjectTable]
"""From a room's objects, and ids that none of them ever had, to the corrected objects."""


def decide(project: Project, target_id: int, decision: Literal["retry", "drop"], confirmed: bool = False) -> None:
    with project.database.writing() as session:
        target, this_object = session.get_one(Target, target_id), Target.id == target_id
        if not target.in_set:
            raise InputError("This object is no longer in its room.")
        if decision == "drop":
            _ask_before_losing(session, this_object, confirmed)
            target.dropped = True
            advance(session, project.settings, this_object)
        else:
            target.dropped = False
            start_afresh(session, project.settings, this_object)
    update_exports(project)


def send_back_declined(project: Project) -> None:
    """Offer again every task that all who might take it have skipped or flagged."""
    with project.database.writing() as session:
        declined = {task["id"] for task in stalled_tasks(session, project.settings) if task["reason"] == "declined"}
        for target_id in declined:
            start_afresh(session, project.settings, Target.id == target_id)


def hold_rooms(project: Project, hold: bool) -> None:
    """While rooms are held, workers get tasks only in those that the owner has approved."""
    with project.database.writing() as session:
        project.change_settings(session, hold_rooms=hold)


def approve(project: Project, scan_id: str, approved: bool) -> None:
    with project.database.writing() as session:
        session.get_one(ScanEntry, scan_id).approved = approved


def correct(project: Project, scan_id: str, correction: Correction, confirmed: bool = False) -> ObjectTable:
    """Rewrite a room's objects, and return them as they were. The set keeps a copy of their first file."""
    in_room = Target.scan_id == scan_id
    with project.database.writing() as session:
        project.follow(session, [scan_id])
        # Descriptions name objects by id, so an id is never used for a second one.
        highest = session.execute(select(func.max(Target.object_id)).where(in_room)).scalar_one()
        before = project.table(scan_id)
        after = correction(before, itertools.count(highest + 1))
        if not len(after):
            raise InputError("A room must keep at least one object.")
        _ask_before_losing(session, in_room & Target.object_id.in_(set(before.ids) - set(after.ids)), confirmed)
        if not (original := project.set.folder / ORIGINALS / f"{scan_id}.json").exists():
            write_json(original, read_json(project.set.table_path(scan_id)), indent=1)
        project.set.write_table(scan_id, after)
        project.follow(session, [scan_id])
        start_afresh(session, project.settings, in_room & Target.object_id.in_(_changed(before, after)))
        advance(session, project.settings, in_room)
    update_exports(project)
    return before


def _changed(before: ObjectTable, after: ObjectTable) -> list[ObjectId]:
    rows = {object_id: row for row, object_id in enumerate(before.ids)}
    return [
        object_id
        for object_id, label, bounds in zip(after.ids, after.labels, after.bounds, strict=True)
        if (row := rows.get(object_id)) is not None
        and (label != before.labels[row] or abs(bounds - before.bounds[row]).max() > ROUNDING)
    ]


def _ask_before_losing(session: Session, objects: ColumnElement[bool], confirmed: bool) -> None:
    count = session.scalar(select(func.sum(ACCEPTED)).select_from(Target).where(objects, KEPT))
    if count and not confirmed:
        raise UnconfirmedError(f"This takes {count} accepted description{'s' * (count > 1)} out of the exports.")
