"""What the owner sees and decides: progress, workers' quality, and the objects that keep failing."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any, Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from cross3dvg.annotation.audits import audit_reports
from cross3dvg.annotation.exports import counted_texts
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Invitation, Lease, Shift, Target, Text, Worker
from cross3dvg.annotation.workflow import advance

LISTED = 200
RECENT = 12


def report(project: Project) -> dict[str, Any]:
    """Figures alone: no link, token or description."""
    with project.database.reading() as session:
        objects = _count_by(session, Target.state)
        texts = _count_by(session, Text.state)
        accepted = session.scalar(select(func.count()).select_from(counted_texts().order_by(None).subquery()))
        return {
            "set": project.set.name,
            "settings": asdict(project.settings),
            "objects": {state: objects[state] for state in ("done", "open", "set_aside", "dropped")},
            "descriptions": {"accepted": accepted, "pending": texts["pending"], "rejected": texts["rejected"]},
            "workers": _workers(session),
            "audits": audit_reports(session),
        }


def summary(figures: dict[str, Any]) -> str:
    """A `report` in a few lines."""
    lines = [
        f"{name}: " + ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in figures[name].items())
        for name in ("objects", "descriptions")
    ]
    for audit in figures["audits"]:
        for name in ("need_refine", "accuracy"):
            if count := audit[name]["n"]:
                lines.append(f"audit of {audit['source']}: {name} {audit[name]['rate']:.1%} of {count:,}")
    return "\n".join(lines)


def listings(project: Project) -> dict[str, Any]:
    with project.database.reading() as session:
        invitations = session.scalars(select(Invitation).filter_by(revoked=False).order_by(Invitation.id.desc()))
        aside = select(Target).where(Target.state.in_(("set_aside", "dropped")))
        recent = select(Text).filter_by(audit_id=None).options(joinedload(Text.target), joinedload(Text.author))
        return {
            "invitations": [_fields(row, "id", "secret", "kind", "name", "quota") for row in invitations],
            "set_aside": [_target(row) for row in session.scalars(aside.order_by(Target.state.desc()).limit(LISTED))],
            "recent": [
                _text(text) | {"target": _target(text.target)}
                for text in session.scalars(recent.order_by(Text.id.desc()).limit(RECENT))
            ],
            "sources": project.set.text_names(),
        }


def completion_codes(project: Project) -> list[dict[str, Any]]:
    """For checking what workers hand to a crowd platform against the work that they did."""
    with project.database.reading() as session:
        shifts = select(Shift).where(Shift.completion_code.is_not(None), Shift.done > 0).order_by(Shift.id)
        return [
            {"worker": shift.worker.name, "link": shift.invitation.name, "quota": shift.invitation.quota}
            | _fields(shift, "assignment", "done", "completion_code")
            for shift in session.scalars(shifts)
        ]


def history(project: Project, target_id: int) -> dict[str, Any]:
    """An object, with every attempt at it and what the verifier made of each."""
    with project.database.reading() as session:
        target = session.get_one(Target, target_id)
        leases = [lease for task in target.tasks for lease in task.leases if lease.outcome]
        verdicts = {lease.task.text_id: _fields(lease, "outcome", "picked_id") for lease in leases}
        return _target(target) | {
            "texts": [_text(text) | verdicts.get(text.id, {}) for text in target.texts if text.audit_id is None],
            "bad_box": sum(lease.outcome == "bad_box" for lease in leases),
        }


def decide(project: Project, target_id: int, decision: Literal["retry", "drop"]) -> None:
    with project.database.writing() as session:
        target = session.get_one(Target, target_id)
        if target.state != "excluded":
            target.state, target.failures = "open" if decision == "retry" else "dropped", 0
            advance(session, target, project.settings)


def _workers(session: Session) -> list[dict[str, Any]]:
    counts: dict[int | None, Counter[str | None]] = defaultdict(Counter)
    by_author = select(Text.author_id, Text.state, func.count()).group_by(Text.author_id, Text.state)
    by_worker = select(Lease.worker_id, Lease.outcome, func.count()).group_by(Lease.worker_id, Lease.outcome)
    for worker_id, name, count in [*session.execute(by_author), *session.execute(by_worker)]:
        counts[worker_id][name] = count
    durations = select(Lease.worker_id, func.avg(Lease.finished - Lease.started)).group_by(Lease.worker_id)
    seconds = dict(session.execute(durations).all())
    rows = []
    for worker in session.scalars(select(Worker).order_by(Worker.id)):
        count = counts[worker.id]
        rows.append(
            _fields(worker, "id", "name", "blocked")
            | {name: count[name] for name in ("written", "accepted", "rejected")}
            | {"verified": sum(count[outcome] for outcome in ("right", "wrong", "nothing", "several"))}
            | {"agreed": count["right"], "reviewed": count["fine"] + count["revise"]}
            | {"seconds_per_task": seconds.get(worker.id)}
        )
    return rows


def _count_by(session: Session, column: Any) -> Counter[str]:
    return Counter(dict(session.execute(select(column, func.count()).group_by(column)).all()))


def _target(target: Target) -> dict[str, Any]:
    return _fields(target, "id", "scan_id", "object_id", "label", "state", "failures")


def _text(text: Text) -> dict[str, Any]:
    return _fields(text, "text", "state", "model_assisted") | {"author": text.author and text.author.name}


def _fields(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
