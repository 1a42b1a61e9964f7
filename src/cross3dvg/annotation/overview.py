"""What the owner sees: progress, workers' quality, and the objects that need a decision."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.audits import audit_reports
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Invitation, Job, Lease, ScanEntry, Shift, Target, Text, Worker
from cross3dvg.annotation.settings import Settings
from cross3dvg.annotation.stalls import count_reasons, stalled_tasks
from cross3dvg.annotation.tallies import (
    ACCEPTED,
    COLLECTED,
    DESCRIBABLE,
    DONE,
    FAILURES,
    FLAGGED,
    FLAGS,
    OUTCOME,
    PICKS,
    SKIPPED,
    TEXT_STATE,
    VERDICT,
    judgement,
    object_state,
)

LISTED = 200
RECENT = 12
REASONS = {
    "room_held": "in rooms that wait for you to look them over",
    "nobody": "with no worker to take them",
    "away": "waiting for workers who are away",
    "declined": "skipped or flagged by all who might take them",
    "needs_someone_new": "in need of someone new, since all your workers know the answer",
}

Figures = dict[str, Any]

_OBJECT = (Target.id, Target.scan_id, Target.object_id, Target.label)


def report(project: Project) -> Figures:
    """Figures alone: no link, token or description."""
    with project.database.reading() as session:
        return _report(project, session, stalled_tasks(session, project.settings))


def summary(figures: Figures) -> str:
    """A `report` in a few lines."""
    lines = [
        f"{name}: " + ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in figures[name].items())
        for name in ("objects", "descriptions")
    ]
    lines += [f"tasks {REASONS[reason]}: {count:,}" for reason, count in figures["stalled"].items()]
    for audit in figures["audits"]:
        for name in ("need_refine", "accuracy"):
            if count := audit[name]["n"]:
                lines.append(f"audit of {audit['source']}: {name} {audit[name]['rate']:.1%} of {count:,}")
    return "\n".join(lines)


def board(project: Project) -> Figures:
    """The `report`, and the lists of the owner's page."""
    with project.database.reading() as session:
        stalled, state = stalled_tasks(session, project.settings), object_state(project.settings)
        invitations = select(Invitation.id, Invitation.secret, Invitation.kind, Invitation.name, Invitation.quota)
        aside = (
            _objects(project.settings).where(state.in_(("set_aside", "dropped"))).order_by(Target.dropped, Target.id)
        )
        return _report(project, session, stalled) | {
            "invitations": _rows(session, invitations.where(~Invitation.revoked).order_by(Invitation.id.desc())),
            "rooms": _rooms(session),
            "reasons": REASONS,
            "stuck": [task for task in stalled if task["reason"] in ("declined", "needs_someone_new")][:LISTED],
            "set_aside": _rows(session, aside.limit(LISTED)),
            "recent": _rows(session, _texts(project.settings).order_by(Text.id.desc()).limit(RECENT)),
            "sources": project.set.text_names(),
        }


def completion_codes(project: Project) -> list[Figures]:
    """For checking what workers hand to a crowd platform against the work that they did."""
    names = (Worker.name.label("worker"), Worker.blocked, Invitation.name.label("link"), Invitation.quota)
    counts = (DONE.label("done"), SKIPPED.label("skipped"), FLAGGED.label("flagged"))
    shifts = select(*names, Shift.assignment, *counts, Shift.completion_code).select_from(Shift)
    coded = shifts.join(Shift.worker).join(Shift.invitation).where(Shift.completion_code.is_not(None), DONE > 0)
    with project.database.reading() as session:
        return _rows(session, coded.order_by(Shift.id))


def history(project: Project, target_id: int) -> Figures:
    """An object, with every attempt at it and what the verifier made of each."""
    with project.database.reading() as session:
        target = session.execute(_objects(project.settings).where(Target.id == target_id)).one()._asdict()
        declines = select(Worker.name, Lease.state == "skipped").join_from(Lease, Worker).join(Lease.task)
        standing = declines.where(Lease.target_id == target_id, ~Lease.forgiven, ~Worker.blocked).order_by(Worker.id)
        rows = session.execute(standing.where((Lease.outcome == "bad_box") | ((Lease.state == "skipped") & Job.open)))
        declined = rows.all()
        return target | {
            "texts": _rows(session, _texts(project.settings).where(Target.id == target_id).order_by(Text.id)),
            "flagged_by": [name for name, skipped in declined if not skipped],
            "skipped_by": [name for name, skipped in declined if skipped],
        }


def work_of(project: Project, worker_id: int) -> Figures:
    """One worker's latest descriptions and flags, and the accepted descriptions that blocking them would take out."""
    with project.database.reading() as session:
        worker, texts = session.get_one(Worker, worker_id), _texts(project.settings)
        flags = select(*_OBJECT).join_from(Lease, Target).filter(Lease.worker_id == worker_id)
        accepted = select(func.count()).select_from(Text).join(Text.target).where(COLLECTED, TEXT_STATE == "accepted")
        return {
            "name": worker.name,
            "blocked": worker.blocked,
            "texts": _rows(session, texts.where(Text.author_id == worker_id).order_by(Text.id.desc()).limit(LISTED)),
            "flags": _rows(
                session, flags.where(Lease.outcome == "bad_box").order_by(Lease.started.desc()).limit(LISTED)
            ),
            "accepted": session.scalar(accepted.where(Text.author_id == worker_id)),
            "vouched_for": session.scalar(accepted.where(judgement("worker_id") == worker_id)),
        }


def _report(project: Project, session: Session, stalled: list[Figures]) -> Figures:
    objects = Counter(session.scalars(select(object_state(project.settings)).select_from(Target)))
    texts = Counter(session.scalars(select(_shown_state(project.settings)).join_from(Text, Target).where(COLLECTED)))
    audits = audit_reports(session)
    for audit in audits:
        audit["stalled"] = count_reasons([task for task in stalled if task["audit_id"] == audit["id"]])
    return {
        "set": project.set.name,
        "settings": asdict(project.settings),
        "objects": {state: objects[state] for state in ("done", "open", "set_aside", "dropped")},
        "descriptions": {state: texts[state] for state in ("accepted", "pending", "rejected")},
        "stalled": count_reasons(stalled),
        "workers": _workers(session),
        "audits": audits,
    }


def _workers(session: Session) -> list[Figures]:
    counts: dict[int | None, Counter[str | None]] = defaultdict(Counter)
    for author_id, verdict in session.execute(select(Text.author_id, VERDICT).where(COLLECTED)):
        counts[author_id][verdict] += 1
    result = func.coalesce(Lease.outcome, Lease.state)
    by_worker = select(Lease.worker_id, result, func.count()).group_by(Lease.worker_id, result)
    for worker_id, name, number in session.execute(by_worker):
        counts[worker_id][name] = number
    durations = select(Lease.worker_id, func.avg(Lease.finished - Lease.started)).group_by(Lease.worker_id)
    seconds = dict(session.execute(durations).all())
    rows = _rows(session, select(Worker.id, Worker.name, Worker.blocked).order_by(Worker.id))
    for row in rows:
        count = counts[row["id"]]
        row |= {name: count[name] for name in ("written", "accepted", "rejected", "skipped")}
        row |= {"verified": sum(count[outcome] for outcome in PICKS), "agreed": count["right"]}
        row |= {"reviewed": count["fine"] + count["revise"], "flagged": count["bad_box"]}
        row["seconds_per_task"] = seconds.get(row["id"])
    return rows


def _rooms(session: Session) -> list[Figures]:
    objects = select(func.count()).where(Target.scan_id == ScanEntry.id, DESCRIBABLE).scalar_subquery()
    rooms = select(ScanEntry.id, ScanEntry.approved, ScanEntry.version, objects.label("objects"))
    return _rows(session, rooms.where(ScanEntry.version != "").order_by(ScanEntry.approved, ScanEntry.id))


def _shown_state(settings: Settings) -> ColumnElement[str]:
    """A description waits for a verifier only while its object needs one."""
    waiting = case((object_state(settings) == "open", "pending"), else_="unverified")
    return case({"pending": waiting}, value=TEXT_STATE, else_=TEXT_STATE)


def _objects(settings: Settings) -> Any:
    counts = (ACCEPTED.label("accepted"), FAILURES.label("failures"), FLAGS.label("flags"))
    return select(*_OBJECT, object_state(settings).label("state"), *counts)


def _texts(settings: Settings) -> Any:
    verdict = (
        _shown_state(settings).label("state"),
        OUTCOME.label("outcome"),
        judgement("picked_id").label("picked_id"),
    )
    texts = select(*_OBJECT, Text.text, Text.model_assisted, Worker.name.label("author"), *verdict).select_from(Text)
    return texts.join(Text.target).join(Worker, Worker.id == Text.author_id).where(COLLECTED)


def _rows(session: Session, query: Any) -> list[Figures]:
    return [row._asdict() for row in session.execute(query)]
