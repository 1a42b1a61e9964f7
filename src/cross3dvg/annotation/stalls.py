"""Why open tasks are not getting done, for the owner."""

import time
from collections import Counter
from typing import Any, Literal

from sqlalchemy import ColumnElement, bindparam, case, exists, false, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.eligibility import APPROVED, TEAM, crew, is_impartial, may_take
from cross3dvg.annotation.schema import Job, Target, Text, Worker
from cross3dvg.annotation.settings import Settings

Reason = Literal["room_held", "nobody", "away", "declined", "needs_someone_new"]
"""Nobody: no worker has a working link. Away: only workers who are away may take it. Declined: all who might take it
skipped or flagged it. Needs someone new: the whole team wrote it, judged it or has seen its answer."""


def _anyone(among: Any, condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(Worker.id.in_(among), condition).correlate_except(Worker)


_REASON = case(
    (_anyone(bindparam("present", expanding=True), may_take(Worker.id)), None),
    (_anyone(TEAM, may_take(Worker.id)), "away"),
    (_anyone(TEAM, is_impartial(Worker.id)), "declined"),
    (_anyone(TEAM, ~Worker.blocked), "needs_someone_new"),
    else_="nobody",
)


def stalled_tasks(session: Session, settings: Settings) -> list[dict[str, Any]]:
    """Every open task that nobody holds and nobody present may take, with its object, its audit and the `Reason`."""
    reason = case((~APPROVED if settings.hold_rooms else false(), "room_held"), else_=_REASON).label("reason")
    about = (Target.id, Target.scan_id, Target.object_id, Target.label, Job.kind, Text.audit_id)
    tasks = select(*about, reason).select_from(Job).join(Job.target).outerjoin(Job.text).order_by(Job.id)
    rows = session.execute(tasks.where(Job.open, Job.leased_until < time.time()), crew(session)._asdict())
    return [row._asdict() for row in rows if row.reason]


def count_reasons(stalled: list[dict[str, Any]]) -> dict[Reason, int]:
    return dict(Counter(task["reason"] for task in stalled))
