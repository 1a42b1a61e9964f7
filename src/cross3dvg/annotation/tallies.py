"""Every count and state, as SQL over what people did. None is stored, so blocking a worker undoes them everywhere.

Each expression speaks of the `Text`, `Target` or `Shift` of the query that uses it.
"""

from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, case, func, select
from sqlalchemy.orm import aliased

from cross3dvg.annotation.schema import Audit, Job, Lease, Shift, Target, Text, Worker
from cross3dvg.annotation.settings import Settings
from cross3dvg.objects.tables import STRUCTURE

PICKS = ("right", "wrong", "nothing", "several")

_lease, _job, _worker, _audit = aliased(Lease), aliased(Job), aliased(Worker), aliased(Audit)
BLOCKED = select(_worker.id).where(_worker.blocked)


def judgement(column: str) -> ScalarSelect[Any]:
    """A column of the answer that counts for a text: the latest by anyone who is not blocked."""
    answers = select(getattr(_lease, column)).select_from(_job).join(_lease, _lease.task_id == _job.id)
    counted = answers.where(_job.text_id == Text.id, _lease.outcome.is_not(None), _lease.worker_id.not_in(BLOCKED))
    return counted.order_by(_lease.finished.desc()).limit(1).correlate_except(_lease, _job).scalar_subquery()


def _count(rows: Any, *conditions: Any) -> ScalarSelect[int]:
    return select(func.count()).select_from(rows).where(*conditions).correlate_except(rows).scalar_subquery()


OUTCOME = judgement("outcome")
COLLECTED = Text.audit_id.is_(None)
BY_BLOCKED = func.coalesce(Text.author_id, 0).in_(BLOCKED)
VERDICT = case({"": "pending", "right": "accepted"}, value=func.coalesce(OUTCOME, ""), else_="rejected")
KEPT = Target.in_set & ~Target.dropped
TEXT_STATE = case((BY_BLOCKED, "blocked"), (~KEPT, "dropped"), else_=VERDICT)
"""With the text's `Target` joined. Only "accepted" texts are exported."""
IN_SAMPLE = Text.audit_id.is_not(None) & Target.in_set & ~BY_BLOCKED
AWAITS_AUDITOR = IN_SAMPLE & OUTCOME.is_(None) & Text.audit_id.in_(select(_audit.id).where(~_audit.cancelled))

_attempts = (Text.target_id == Target.id, COLLECTED, ~BY_BLOCKED)
_flagged = (_lease.outcome == "bad_box", ~_lease.forgiven, _lease.worker_id.not_in(BLOCKED))
ACCEPTED = _count(Text, *_attempts, OUTCOME == "right")
FLAGS = _count(_lease, _lease.target_id == Target.id, *_flagged)
FAILURES = FLAGS + _count(Text, *_attempts, OUTCOME != "right", ~judgement("forgiven"))
NEXT_TO_VERIFY = select(func.min(Text.id)).where(*_attempts, OUTCOME.is_(None)).correlate_except(Text).scalar_subquery()
DESCRIBABLE = Target.in_set & func.lower(Target.label).not_in(STRUCTURE)

# Flagging boxes is no way to fill a quota.
DONE = _count(_lease, _lease.shift_id == Shift.id, _lease.outcome != "bad_box")
FLAGGED = _count(_lease, _lease.shift_id == Shift.id, _lease.outcome == "bad_box")
SKIPPED = _count(_lease, _lease.shift_id == Shift.id, _lease.state == "skipped")


@cache
def object_state(settings: Settings) -> ColumnElement[str]:
    return case(
        (~DESCRIBABLE, "excluded"),
        (Target.dropped, "dropped"),
        (settings.per_object <= ACCEPTED, "done"),
        (settings.max_failures <= FAILURES, "set_aside"),
        else_="open",
    )
