"""Take a worker's answer to a task."""

import re
import time
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from sqlalchemy import select
from sqlalchemy.orm import Session

from cross3dvg.annotation.leasing import own_lease, still_held
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Lease, Outcome, Target, Text
from cross3dvg.annotation.words import one_line
from cross3dvg.annotation.workers import shift_of
from cross3dvg.annotation.workflow import advance, close, release
from cross3dvg.errors import InputError

MAX_DESCRIPTION_CHARACTERS = 1000

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class Camera(BaseModel):
    """In the set's frame."""

    position: Vector
    direction: Vector


class Answer(BaseModel):
    """To describe: `text` and `viewpoint`, or "bad_box". To verify: `object_id`, "nothing" or "several".

    To review: "fine" or "revise".
    """

    model_config = ConfigDict(extra="forbid")

    text: str = ""
    viewpoint: Camera | None = None
    object_id: Annotated[int, Field(ge=0, lt=10**15)] | None = None
    flag: Literal["bad_box", "nothing", "several", "fine", "revise"] | None = None


def submit(project: Project, token: str, lease_id: str, answer: Answer) -> None:
    """A repeat of a stored answer changes nothing. Nothing is returned, so a verifier never learns the answer."""
    with project.database.writing() as session:
        shift = shift_of(session, token)
        lease = own_lease(session, shift, lease_id)
        if lease.state == "done":
            return
        task = still_held(lease).task
        if task.kind == "describe":
            lease.outcome = _describe(session, lease, answer, project.settings.min_words)
        elif task.kind == "review":
            lease.outcome = _review(answer)
        else:
            lease.outcome, lease.picked_id = _pick(session, task.target, answer), answer.object_id
        lease.state, lease.finished, lease.draft = "done", time.time(), ""
        if task.kind == "verify" and task.text:
            task.text.state = "accepted" if lease.outcome == "right" else "rejected"
            task.text.verifier_id = lease.worker_id
            task.target.failures += lease.outcome != "right"
        if lease.outcome == "bad_box":
            # The same task goes to someone else; flagging boxes is no way to fill a quota.
            task.target.failures += 1
            release(task)
        else:
            shift.done += 1
            close(task)
        session.flush()
        advance(session, task.target, project.settings)


def _describe(session: Session, lease: Lease, answer: Answer, min_words: int) -> Outcome:
    if answer.flag == "bad_box":
        return "bad_box"
    target = lease.task.target
    text = one_line(answer.text, "A description", MAX_DESCRIPTION_CHARACTERS)
    if len(re.findall(r"\w+", text)) < min_words:
        raise InputError(f"Write at least {min_words} words: what it looks like, and where it is.")
    # The verifier sees every id, so a description that names one would pass without describing anything.
    if re.search(rf"(?<!\d){target.object_id}(?!\d)", text):
        raise InputError(f"Leave out {target.object_id}, the object's id. Write any number in words.")
    if any(text.casefold() == earlier.text.casefold() for earlier in target.texts):
        raise InputError("This object already has that very description. Say it in another way.")
    if answer.viewpoint is None or not any(answer.viewpoint.direction):
        raise InputError("A description needs the viewpoint from which it was written.")
    written = Text(target=target, text=text, state="pending", author_id=lease.worker_id)
    written.viewpoint, written.model_assisted = answer.viewpoint.model_dump(), lease.model_assisted
    session.add(written)
    return "written"


def _review(answer: Answer) -> Outcome:
    if answer.flag not in ("fine", "revise"):
        raise InputError("Say whether the description is fine or needs revising.")
    return answer.flag


def _pick(session: Session, target: Target, answer: Answer) -> Outcome:
    if answer.flag in ("nothing", "several") and answer.object_id is None:
        return answer.flag
    picked = select(Target.id).filter_by(scan_id=target.scan_id, object_id=answer.object_id)
    if answer.flag or session.scalar(picked) is None:
        raise InputError("Pick one of the room's objects, or say that none or several match.")
    return "right" if answer.object_id == target.object_id else "wrong"
