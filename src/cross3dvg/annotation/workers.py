"""Invitation links, and the workers who come by them."""

import secrets

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.errors import DeniedError
from cross3dvg.annotation.exports import update_exports
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Invitation, InvitationKind, Lease, Shift, Target, Worker
from cross3dvg.annotation.words import one_line, printable
from cross3dvg.annotation.workflow import advance, release
from cross3dvg.errors import InputError

MAX_NAME_CHARACTERS = 100
CROWD_QUOTA = 10
NO_SUCH_LINK = "This link is not valid, or was withdrawn. Ask the person who sent it."


def invite(
    project: Project, name: str, kind: InvitationKind = "personal", quota: int | None = None, code: str | None = None
) -> Invitation:
    """A personal link is one worker. A crowd link is anyone who adds a worker id to it, for `quota` tasks."""
    invitation = Invitation(
        kind=kind,
        name=one_line(name, "the name", MAX_NAME_CHARACTERS),
        quota=quota or (None if kind == "personal" else CROWD_QUOTA),
        completion_code=one_line(code, "the completion code", MAX_NAME_CHARACTERS) if code else None,
    )
    with project.database.writing() as session:
        session.add(invitation)
    return invitation


def revoke(project: Project, invitation_id: int) -> None:
    with project.database.writing() as session:
        session.get_one(Invitation, invitation_id).revoked = True
        _take_tasks_back(session, Lease.shift_id.in_(select(Shift.id).filter_by(invitation_id=invitation_id)))


def join(project: Project, secret: str, worker_id: str = "", assignment: str = "") -> Shift:
    """Start a shift, or return to the one that the same link, worker and assignment began.

    A withdrawn link starts none, but still leads back to a shift's completion code.
    """
    with project.database.writing() as session:
        invitation = session.scalar(select(Invitation).filter_by(secret=printable(secret)))
        if invitation is None:
            raise DeniedError(NO_SUCH_LINK)
        worker = _worker(session, invitation, worker_id)
        assignment = "" if invitation.kind == "personal" else printable(assignment)
        keys = {"invitation": invitation, "worker": worker, "assignment": assignment}
        shift = session.scalar(select(Shift).filter_by(**keys))
        if shift is None and not invitation.revoked:
            code = None if invitation.kind == "personal" else invitation.completion_code or secrets.token_hex(5).upper()
            session.add(shift := Shift(**keys, completion_code=code))
        return _admitted(shift, even_withdrawn=invitation.kind != "personal")


def shift_of(session: Session, token: str, even_withdrawn: bool = False) -> Shift:
    return _admitted(session.scalar(select(Shift).filter_by(token=printable(token))), even_withdrawn)


def set_blocked(project: Project, worker_id: int, blocked: bool) -> None:
    """Nothing that a blocked worker did counts, so their objects go back to others. Unblocking undoes it."""
    with project.database.writing() as session:
        session.get_one(Worker, worker_id).blocked = blocked
        if blocked:
            _take_tasks_back(session, Lease.worker_id == worker_id)
        advance(session, project.settings, Target.id.in_(select(Lease.target_id).filter_by(worker_id=worker_id)))
    update_exports(project)


def _take_tasks_back(session: Session, leases: ColumnElement[bool]) -> None:
    for lease in session.scalars(select(Lease).where(leases, Lease.state == "held")).all():
        release(lease.task)


def _worker(session: Session, invitation: Invitation, worker_id: str) -> Worker:
    """A person is the same worker under every link, so a second link never lets them verify their own words."""
    if invitation.kind == "personal":
        name, origin = invitation.name, "invited"
    elif worker_id.strip() and not worker_id.lstrip().startswith(("{", "$")):
        name, origin = one_line(worker_id, "the worker id", MAX_NAME_CHARACTERS), "crowd"
    else:
        raise InputError("This link lacks your worker id. Open it from the platform's own page.")
    identity = f"{origin}:{name.casefold()}"
    worker = session.scalar(select(Worker).filter_by(identity=identity))
    if worker is None:
        session.add(worker := Worker(identity=identity, name=name))
        session.flush()
    return worker


def _admitted(shift: Shift | None, even_withdrawn: bool) -> Shift:
    if shift is None or (shift.invitation.revoked and not even_withdrawn):
        raise DeniedError(NO_SUCH_LINK)
    if shift.worker.blocked:
        raise DeniedError("The owner of this project has ended your access.")
    return shift
