"""Hand tasks to workers, one at a time and for a limited time."""

import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.errors import DeniedError, ExpiredError
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Lease, Shift, Task, Text
from cross3dvg.annotation.words import printable
from cross3dvg.annotation.workers import shift_of
from cross3dvg.annotation.workflow import release


@dataclass(frozen=True)
class Sheet:
    """All that a worker may know of a task."""

    id: str
    kind: Literal["describe", "verify", "review"]
    scan_id: str
    object_id: int | None
    """Never given to a verifier."""
    text: str | None
    draft: str
    model_check: bool


@dataclass(frozen=True)
class Turn:
    task: Sheet | None
    done: int
    quota: int | None
    completion_code: str | None
    """Given when the quota is met, or when the work runs out after at least one task."""


def next_turn(project: Project, token: str) -> Turn:
    """The task that the worker holds, or else a new one."""
    with project.database.writing() as session:
        shift = shift_of(session, token)
        quota = shift.invitation.quota
        lease = None if quota and shift.done >= quota else _held_or_new(session, shift)
        if lease is None:
            return Turn(None, shift.done, quota, shift.completion_code if shift.done else None)
        lease.model_assisted |= project.settings.model_check and lease.task.kind == "describe"
        _renew(project, lease)
        return Turn(_sheet(project, lease), shift.done, quota, None)


def current_sheet(project: Project, token: str, lease_id: str) -> Sheet:
    """Raises unless the worker holds this task now, which is what entitles them to its scan."""
    with project.database.reading() as session:
        lease = still_held(own_lease(session, shift_of(session, token), lease_id))
        if lease.task.leased_until < time.time():
            raise ExpiredError("This task's time has run out.")
        return _sheet(project, lease)


def save_draft(project: Project, token: str, lease_id: str, draft: str) -> None:
    """Typing shows that the worker is still there, so this renews the lease."""
    with project.database.writing() as session:
        lease = still_held(own_lease(session, shift_of(session, token), lease_id))
        lease.draft = printable(draft)
        _renew(project, lease)


def skip(project: Project, token: str, lease_id: str) -> None:
    with project.database.writing() as session:
        lease = own_lease(session, shift_of(session, token), lease_id)
        if lease.state == "held":
            lease.state = "skipped"
            release(lease.task)


def own_lease(session: Session, shift: Shift, lease_id: str) -> Lease:
    lease = session.get(Lease, printable(lease_id))
    if lease is None or lease.worker_id != shift.worker_id:
        raise DeniedError("This is not your task.")
    return lease


def still_held(lease: Lease) -> Lease:
    """A lease whose time is up stays held until another worker takes the task, so slow work is not thrown away."""
    if lease.state != "held":
        raise ExpiredError("This task is no longer yours: it is finished, or has gone to someone else.")
    return lease


def _renew(project: Project, lease: Lease) -> None:
    lease.task.leased_until = time.time() + 60 * project.settings.lease_minutes


def _held_or_new(session: Session, shift: Shift) -> Lease | None:
    last = session.scalar(select(Lease).filter_by(worker_id=shift.worker_id).order_by(Lease.started.desc()).limit(1))
    if last and last.state == "held":
        return last
    task = _choose(session, shift.worker_id, last.task.scan_id if last else None)
    if task is None:
        return None
    release(task)
    # `started` orders a worker's leases, so it must rise even if the clock is set back.
    started = max(time.time(), last.started + 1e-3 if last else 0)
    session.add(lease := Lease(task=task, worker_id=shift.worker_id, started=started))
    session.flush()
    return lease


def _choose(session: Session, worker_id: int, last_scan: str | None) -> Task | None:
    """Stay in the room that the worker knows and has downloaded, and have different people describe an object."""
    seen_before = Task.text.has(or_(Text.author_id == worker_id, Text.verifier_id == worker_id))
    turned_down = Task.leases.any((Lease.worker_id == worker_id) & Lease.state.in_(("skipped", "done")))
    allowed = select(Task).filter_by(open=True).where(Task.leased_until < time.time(), ~seen_before, ~turned_down)
    described = select(Text.id).where(Text.target_id == Task.target_id, Text.author_id == worker_id).exists()
    fresh = allowed.where(or_(Task.kind != "describe", ~described))
    for candidates in (fresh.filter_by(scan_id=last_scan), fresh, allowed):
        if task := session.scalar(candidates.order_by(Task.rank).limit(1)):
            return task
    return None


def _sheet(project: Project, lease: Lease) -> Sheet:
    task = lease.task
    kind = "verify" if task.kind == "ground" else task.kind
    object_id = None if kind == "verify" else task.target.object_id
    model_check = lease.model_assisted and project.settings.model_check
    text = task.text.text if task.text else None
    return Sheet(lease.id, kind, task.scan_id, object_id, text, lease.draft, model_check)
