"""Who may take which task, as SQL about the `Job` of the query that uses it."""

import time
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, ColumnElement, bindparam, exists, func, select
from sqlalchemy.orm import Session, aliased

from cross3dvg.annotation.schema import Invitation, Job, Lease, ScanEntry, Shift, Text, Worker
from cross3dvg.annotation.tallies import DONE

PRESENT_SECONDS = 15 * 60

APPROVED = Job.scan_id.in_(select(ScanEntry.id).where(ScanEntry.approved))
TEAM: BindParameter[Any] = bindparam("team", expanding=True)
"""Queries that use `may_take` are given `Crew.team` under this name."""

_lease, _job, _text, _judged, _other = aliased(Lease), aliased(Job), aliased(Text), aliased(Text), aliased(Worker)


class Crew(NamedTuple):
    """Ids of the workers who have a link that still gives tasks."""

    present: list[int]
    team: list[int]
    """With those who were invited by name and are away. A crowd's workers are not expected back."""


def crew(session: Session) -> Crew:
    lately = Shift.last_seen > time.time() - PRESENT_SECONDS
    shifts = select(Shift.worker_id, lately).join(Shift.invitation).join(Shift.worker)
    admitted = shifts.where(~Invitation.revoked, ~Worker.blocked, lately | (Invitation.kind == "personal"))
    rows = session.execute(admitted.where(Invitation.quota.is_(None) | (Invitation.quota > DONE))).all()
    return Crew(sorted({worker for worker, present in rows if present}), sorted({worker for worker, _ in rows}))


def may_take(worker: Any) -> ColumnElement[bool]:
    """`worker` is an id, or a column of ids."""
    return is_impartial(worker) & ~has_declined(worker) & ~_is_last_verifier(worker)


def is_impartial(worker: Any) -> ColumnElement[bool]:
    """Nobody judges their own words, the same words twice, or a search whose answer they have seen."""
    wrote = _any([_text], _text.id == Job.text_id, _text.author_id == worker)
    # An audited file may hold their words in another spelling, so an audit avoids every object that they described.
    wrote |= (Job.kind != "verify") & has_described(worker)
    words = (_job.id == _lease.task_id, _judged.id == _job.text_id, _text.id == Job.text_id)
    same_words = _any([_job, _judged, _text], *words, func.lower(_text.text) == func.lower(_judged.text))
    judged = _had_turn(worker, _lease.outcome.is_not(None), same_words)
    return (Job.kind == "describe") | ~(wrote | ((Job.kind != "review") & _has_seen(worker)) | judged)


def has_declined(worker: Any) -> ColumnElement[bool]:
    skipped = (_lease.task_id == Job.id) & (_lease.state == "skipped")
    return _had_turn(worker, ~_lease.forgiven, skipped | ((Job.kind == "describe") & (_lease.outcome == "bad_box")))


def has_described(worker: Any) -> ColumnElement[bool]:
    return _had_turn(worker, _lease.outcome == "written")


def _has_seen(worker: Any) -> ColumnElement[bool]:
    return _had_turn(worker, _lease.showed_object)


def _is_last_verifier(worker: Any) -> ColumnElement[bool]:
    """The only one of the team who has not seen an object is kept to verify it, while another can describe it."""
    others = (_other.id.in_(TEAM), _other.id != worker)
    has_stand_in = _any([_other], *others, ~_has_seen(_other.id))
    has_writer = _any([_other], *others, ~has_declined(_other.id))
    return (Job.kind == "describe") & ~_has_seen(worker) & ~has_stand_in & has_writer


def _had_turn(worker: Any, *conditions: Any) -> ColumnElement[bool]:
    """At any task about the same object."""
    return _any([_lease], _lease.target_id == Job.target_id, _lease.worker_id == worker, *conditions)


def _any(tables: list[Any], *conditions: Any) -> ColumnElement[bool]:
    return exists().where(*conditions).correlate_except(*tables)
