"""Hand tasks to workers, one at a time and for a limited time."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Literal

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.drafts import Draft, drafts_of, keep_draft, newest_draft
from cross3dvg.annotation.eligibility import APPROVED, crew, has_described, may_take
from cross3dvg.annotation.errors import DeniedError, ExpiredError
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Job, Lease, Shift
from cross3dvg.annotation.tallies import DONE
from cross3dvg.annotation.words import printable
from cross3dvg.annotation.workers import NO_SUCH_LINK, shift_of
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
    draft: Draft
    model_check: bool = False
    room_version: str = ""


@dataclass(frozen=True)
class Turn:
    task: Sheet | None
    done: int
    quota: int | None
    completion_code: str | None = None
    skipped: int = 0
    """Tasks that the worker may return to."""
    reason: Literal["quota", "withdrawn", "rooms_held", "no_work"] | None = None
    """Why there is no task."""


def next_turn(project: Project, token: str, return_to_skipped: bool = False) -> Turn:
    """The task that the worker holds, or else a new one."""
    with project.database.writing() as session:
        shift = shift_of(session, token, even_withdrawn=True)
        shift.last_seen = time.time()
        quota, done = shift.invitation.quota, session.execute(select(DONE).where(Shift.id == shift.id)).scalar_one()
        if shift.invitation.revoked and not (done and shift.completion_code):
            raise DeniedError(NO_SUCH_LINK)
        if shift.invitation.revoked or (quota and done >= quota):
            return Turn(
                None, done, quota, shift.completion_code, 0, "withdrawn" if shift.invitation.revoked else "quota"
            )
        for skipped in _open_skips(session, shift) if return_to_skipped else ():
            skipped.forgiven = True
        lease = _held_or_new(project, session, shift)
        if lease is None:
            return _out_of_work(project, session, shift, done)
        _renew(project, lease, shift)
        return Turn(_sheet(project, session, lease), done, quota)


def current_sheet(project: Project, token: str, lease_id: str, even_late: bool = False) -> Sheet:
    """Raises unless the worker holds this task now, which is what entitles them to its scan."""
    with project.database.reading() as session:
        lease = still_held(own_lease(session, shift_of(session, token), lease_id))
        if lease.task.leased_until < time.time() and not even_late:
            raise ExpiredError("This task's time has run out.")
        return _sheet(project, session, lease)


def save_draft(project: Project, token: str, lease_id: str, draft: Draft) -> None:
    """Typing shows that the worker is still there, so this renews the lease. A task that has gone keeps it too."""
    with project.database.writing() as session:
        shift = shift_of(session, token)
        lease = own_lease(session, shift, lease_id)
        if lease.state != "done":
            keep_draft(lease, draft)
        if lease.state == "held":
            _renew(project, lease, shift)


def note_assistance(project: Project, token: str, lease_id: str) -> None:
    with project.database.writing() as session:
        still_held(own_lease(session, shift_of(session, token), lease_id)).model_assisted = True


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
    if lease.state == "done":
        raise ExpiredError("You have already answered this task, in another window or on another device.")
    if lease.state != "held":
        raise ExpiredError("This task is no longer yours. Your draft is kept, and comes back if the task does.")
    return lease


def _renew(project: Project, lease: Lease, shift: Shift) -> None:
    lease.shift_id, shift.last_seen = shift.id, time.time()
    lease.task.leased_until = shift.last_seen + 60 * project.settings.lease_minutes


def _out_of_work(project: Project, session: Session, shift: Shift, done: int) -> Turn:
    """Work that was mostly skipped has not run out, and earns no code."""
    skipped = len(_open_skips(session, shift))
    held = project.settings.hold_rooms and session.scalar(select(Job.id).where(Job.open, ~APPROVED).limit(1))
    code = shift.completion_code if done > skipped else None
    return Turn(None, done, shift.invitation.quota, code, skipped, "rooms_held" if held else "no_work")


def _open_skips(session: Session, shift: Shift) -> list[Lease]:
    skips = select(Lease).filter_by(worker_id=shift.worker_id, state="skipped", forgiven=False)
    return list(session.scalars(skips.where(Lease.task.has(Job.open))))


def _held_or_new(project: Project, session: Session, shift: Shift) -> Lease | None:
    last = session.scalar(select(Lease).filter_by(worker_id=shift.worker_id).order_by(Lease.started.desc()).limit(1))
    if last and last.state == "held":
        return last
    known = {"worker": shift.worker_id, "team": crew(session).team, "now": time.time()}
    known["last_scan"] = last and last.task.scan_id
    task = next(filter(None, (session.scalar(query, known) for query in _choices(project.settings.hold_rooms))), None)
    if task is None:
        return None
    release(task)
    lease = Lease(task=task, target_id=task.target_id, worker_id=shift.worker_id, shift_id=shift.id)
    lease.showed_object = task.kind in ("describe", "review")
    # `started` orders a worker's leases, so it must rise even if the clock is set back.
    lease.started = max(time.time(), last.started + 1e-3 if last else 0)
    session.add(lease)
    session.flush()
    return lease


@cache
def _choices(hold_rooms: bool) -> list[Select[Job]]:
    """In order of preference: finish a draft, stay in the room that is downloaded, have someone new describe."""
    worker = bindparam("worker", type_=Lease.worker_id.type)
    allowed = select(Job).where(Job.open, Job.leased_until < bindparam("now"), may_take(worker))
    allowed = (allowed.where(APPROVED) if hold_rooms else allowed).order_by(Job.rank).limit(1)
    drafted = select(Lease.target_id).where(Lease.worker_id == worker, Lease.state == "expired", Lease.draft != "")
    fresh = allowed.where((Job.kind != "describe") | ~has_described(worker))
    same_room = Job.scan_id == bindparam("last_scan")
    return [
        allowed.where(Job.kind == "describe", Job.target_id.in_(drafted)),
        fresh.where(same_room),
        fresh,
        allowed.where(same_room),
        allowed,
    ]


def _sheet(project: Project, session: Session, lease: Lease) -> Sheet:
    task = lease.task
    kind = "verify" if task.kind == "ground" else task.kind
    object_id = None if kind == "verify" else task.target.object_id
    text, draft = task.text.text if task.text else None, newest_draft(drafts_of(session, lease))
    model_check = project.settings.model_check and kind == "describe"
    return Sheet(lease.id, kind, task.scan_id, object_id, text, draft, model_check, project.version(task.scan_id))
