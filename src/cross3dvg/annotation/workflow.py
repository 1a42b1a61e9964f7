"""Describe, verify, describe again: which tasks the objects need next."""

import secrets

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from cross3dvg.annotation.schema import Job, Lease, Target, TaskKind, Text
from cross3dvg.annotation.settings import Settings
from cross3dvg.annotation.tallies import AWAITS_AUDITOR, NEXT_TO_VERIFY, object_state

PRIORITY: dict[TaskKind, int] = {"ground": 0, "verify": 1, "review": 2, "describe": 3}
"""Searches come first, since a worker who is shown an object may not search for it afterwards."""


def advance(session: Session, settings: Settings, objects: ColumnElement[bool]) -> None:
    """Open the tasks that these objects need, and close their others. Every change ends here; it is safe to repeat."""
    unfinished = select(Target.id, NEXT_TO_VERIFY, Target.scan_id).where(objects, object_state(settings) == "open")
    audited = select(Target.id, Text.id, Target.scan_id).join_from(Target, Text).where(objects, AWAITS_AUDITOR)
    # No text means "describe".
    needed = {(target, text): scan for query in (unfinished, audited) for target, text, scan in session.execute(query)}
    tasks = session.scalars(select(Job).join(Job.target).where(objects).order_by(Job.open.desc())).all()
    for task in tasks:
        # A description keeps its one task, with its kind and its skips. Each attempt to describe is a new one.
        question = (task.target_id, task.text_id)
        task.open = question in needed and (task.open or task.text_id is not None)
        if task.open:
            del needed[question]
        elif task.leased_until:
            release(task)
    for (target_id, text_id), scan_id in needed.items():
        session.add(new_task("verify" if text_id else "describe", scan_id, target_id, text_id))


def new_task(kind: TaskKind, scan_id: str, target_id: int, text_id: int | None) -> Job:
    # Tasks of one kind come in random order: any other order would hint at the answer.
    rank = PRIORITY[kind] + secrets.SystemRandom().random()
    return Job(kind=kind, scan_id=scan_id, target_id=target_id, text_id=text_id, rank=rank)


def release(task: Job) -> None:
    """Take the task from whoever holds it."""
    task.leased_until = 0
    for lease in task.leases:
        if lease.state == "held":
            lease.state = "expired"


def start_afresh(session: Session, settings: Settings, objects: ColumnElement[bool]) -> None:
    """The failures, flags and skips so far no longer hold these objects back."""
    earlier = Lease.target_id.in_(select(Target.id).where(objects)) & Lease.state.in_(("done", "skipped"))
    session.execute(update(Lease).where(earlier).values(forgiven=True))
    advance(session, settings, objects)
