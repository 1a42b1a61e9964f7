"""Unfinished answers. A draft belongs to its worker and object, so it outlasts a lease and changes device."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, FiniteFloat
from sqlalchemy import select
from sqlalchemy.orm import Session

from cross3dvg.annotation.schema import Job, Lease
from cross3dvg.annotation.words import MAX_DESCRIPTION_CHARACTERS, printable

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class WritersView(BaseModel):
    """In the set's coordinates."""

    position: Vector
    direction: Vector


class Draft(BaseModel):
    text: str = Field(default="", max_length=2 * MAX_DESCRIPTION_CHARACTERS)
    viewpoint: WritersView | None = None
    written: FiniteFloat = 0
    """When it was last changed, by the server's clock, since devices' clocks differ."""


def drafts_of(session: Session, lease: Lease) -> Sequence[Lease]:
    """The worker's turns at the same question, oldest first."""
    turns = select(Lease).filter_by(target_id=lease.target_id, worker_id=lease.worker_id)
    return session.scalars(turns.where(Lease.task.has(Job.text_id == lease.task.text_id)).order_by(Lease.started)).all()


def newest_draft(turns: Sequence[Lease]) -> Draft:
    """An answer leaves an empty draft of its own time, which outdates those that other devices still hold."""
    lease = max(turns, key=lambda turn: (turn.drafted, bool(turn.draft)))
    viewpoint = WritersView(**lease.draft_viewpoint) if lease.draft_viewpoint else None
    return Draft(text=lease.draft, viewpoint=viewpoint, written=lease.drafted)


def keep_draft(lease: Lease, draft: Draft) -> None:
    if draft.written >= lease.drafted:
        lease.draft, lease.drafted = printable(draft.text), draft.written
        lease.draft_viewpoint = draft.viewpoint.model_dump() if draft.viewpoint else None
