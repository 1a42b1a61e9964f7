"""The database's tables. They hold what people did; tallies.py derives every count and state from that.

Any change here needs a new file in migrations/versions; a test holds the two equal.
"""

import secrets
import time
from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

TaskKind = Literal["describe", "verify", "review", "ground"]
"""An audit has "review" (does this need revising?) and "ground", which workers cannot tell from "verify"."""
InvitationKind = Literal["personal", "crowd", "mturk"]
Outcome = Literal["written", "bad_box", "right", "wrong", "nothing", "several", "fine", "revise"]


def new_secret() -> str:
    return secrets.token_urlsafe(18)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {float: Double, dict[str, Any]: JSON, Literal: String}  # noqa: RUF012


class Header(Row):
    """The one row about the whole project."""

    __tablename__ = "project"

    id: Mapped[int] = mapped_column(primary_key=True)
    owner_token: Mapped[str | None]
    settings: Mapped[dict[str, Any]]
    revision: Mapped[int] = mapped_column(BigInteger)
    """Every writer raises this first, and so waits its turn."""


class Invitation(Row):
    __tablename__ = "invitations"

    id: Mapped[int] = mapped_column(primary_key=True)
    secret: Mapped[str] = mapped_column(unique=True, default=new_secret)
    kind: Mapped[InvitationKind]
    name: Mapped[str]
    quota: Mapped[int | None]
    """Tasks in one shift; no limit when empty."""
    completion_code: Mapped[str | None]
    """For platforms that want the same code from everyone."""
    revoked: Mapped[bool] = mapped_column(default=False)


class Worker(Row):
    __tablename__ = "workers"

    id: Mapped[int] = mapped_column(primary_key=True)
    identity: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    blocked: Mapped[bool] = mapped_column(default=False)


class Shift(Row):
    """One worker's work under one link: an assignment, in a crowd platform's words."""

    __tablename__ = "shifts"
    __table_args__ = (UniqueConstraint("invitation_id", "worker_id", "assignment"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    token: Mapped[str] = mapped_column(unique=True, default=new_secret)
    invitation_id: Mapped[int] = mapped_column(ForeignKey("invitations.id"))
    worker_id: Mapped[int] = mapped_column(ForeignKey("workers.id"))
    assignment: Mapped[str]
    completion_code: Mapped[str | None]
    last_seen: Mapped[float] = mapped_column(default=0.0)

    invitation: Mapped[Invitation] = relationship(lazy="joined")
    worker: Mapped[Worker] = relationship(lazy="joined")


class ScanEntry(Row):
    """A room of the set."""

    __tablename__ = "scans"

    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    """Of the objects file that `targets` follows; empty while the set lacks the room."""
    approved: Mapped[bool] = mapped_column(default=False)
    """The owner has looked it over."""


class Target(Row):
    """An object that is, or was, in the set."""

    __tablename__ = "targets"
    __table_args__ = (UniqueConstraint("scan_id", "object_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[str]
    object_id: Mapped[int] = mapped_column(BigInteger)
    label: Mapped[str]
    in_set: Mapped[bool] = mapped_column(default=True)
    dropped: Mapped[bool] = mapped_column(default=False)


class Audit(Row):
    __tablename__ = "audits"

    id: Mapped[int] = mapped_column(primary_key=True)
    source: Mapped[str]
    population: Mapped[int]
    seed: Mapped[int] = mapped_column(BigInteger)
    cancelled: Mapped[bool] = mapped_column(default=False)


class Text(Row):
    """A description: written here, or copied for an audit."""

    __tablename__ = "texts"

    id: Mapped[int] = mapped_column(primary_key=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), index=True)
    text: Mapped[str]
    viewpoint: Mapped[dict[str, Any] | None]
    model_assisted: Mapped[bool] = mapped_column(default=False)
    author_id: Mapped[int | None] = mapped_column(ForeignKey("workers.id"), index=True)
    audit_id: Mapped[int | None] = mapped_column(ForeignKey("audits.id"))

    target: Mapped[Target] = relationship()


class Job(Row):
    """A task in the queue. `workflow.advance` opens and closes them."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "open", "rank"), Index(None, "open", "scan_id", "rank"))

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[TaskKind]
    scan_id: Mapped[str]
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"), index=True)
    text_id: Mapped[int | None] = mapped_column(ForeignKey("texts.id"), index=True)
    rank: Mapped[float]
    open: Mapped[bool] = mapped_column(default=True)
    leased_until: Mapped[float] = mapped_column(default=0.0)

    target: Mapped[Target] = relationship()
    text: Mapped[Text | None] = relationship()
    leases: Mapped[list["Lease"]] = relationship(back_populates="task")


class Lease(Row):
    """One worker's turn at a task. Workers know a task by this random id alone, which says nothing of the object."""

    __tablename__ = "leases"
    __table_args__ = (Index(None, "worker_id", "started"), Index(None, "target_id", "worker_id"))

    id: Mapped[str] = mapped_column(primary_key=True, default=new_secret)
    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), index=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("targets.id"))
    worker_id: Mapped[int] = mapped_column(ForeignKey("workers.id"))
    shift_id: Mapped[int] = mapped_column(ForeignKey("shifts.id"), index=True)
    state: Mapped[Literal["held", "done", "skipped", "expired"]] = mapped_column(default="held")
    showed_object: Mapped[bool]
    """Then its worker knows the answer to every search for that object."""
    draft: Mapped[str] = mapped_column(default="")
    draft_viewpoint: Mapped[dict[str, Any] | None]
    drafted: Mapped[float] = mapped_column(default=0.0)
    model_assisted: Mapped[bool] = mapped_column(default=False)
    """The model check answered a draft."""
    outcome: Mapped[Outcome | None]
    picked_id: Mapped[int | None] = mapped_column(BigInteger)
    sender: Mapped[str] = mapped_column(default="")
    """The window that the answer came from."""
    forgiven: Mapped[bool] = mapped_column(default=False)
    """A skip, flag or failure that no longer holds its object back."""
    started: Mapped[float] = mapped_column(default=time.time)
    finished: Mapped[float | None]

    task: Mapped[Job] = relationship(back_populates="leases", lazy="joined")


class Withheld(Row):
    """Records that were taken out of an exported file, and go back in if they count again."""

    __tablename__ = "withheld"

    file_name: Mapped[str] = mapped_column(primary_key=True)
    records: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
