"""Take a worker's answer to a task."""

import re
import time
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from cross3dvg.annotation.drafts import Draft, drafts_of
from cross3dvg.annotation.errors import ExpiredError
from cross3dvg.annotation.leasing import own_lease, still_held
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Job, Lease, Outcome, Target, Text
from cross3dvg.annotation.words import MAX_DESCRIPTION_CHARACTERS, gives_id_away, one_line, printable, tidied
from cross3dvg.annotation.workers import shift_of
from cross3dvg.annotation.workflow import advance, release
from cross3dvg.errors import InputError


class Answer(Draft):
    """To describe: `text` and `viewpoint`, or "bad_box". To verify: `object_id`, "nothing" or "several".

    To review: "fine" or "revise".
    """

    model_config = ConfigDict(extra="forbid")

    object_id: Annotated[int, Field(ge=0, lt=10**15)] | None = None
    flag: Literal["bad_box", "nothing", "several", "fine", "revise"] | None = None
    sender: str = Field("", max_length=100)
    """Names the window. It may send newer words, since it cannot know whether an attempt with no reply arrived."""


def submit(project: Project, token: str, lease_id: str, answer: Answer) -> None:
    """A repeat of a stored answer changes nothing. Nothing is returned, so a verifier never learns the answer."""
    with project.database.writing() as session:
        shift = shift_of(session, token)
        lease = own_lease(session, shift, lease_id)
        if lease.state == "done":
            _answer_again(session, lease, answer, project.settings.min_words)
            return
        task, turns = still_held(lease).task, drafts_of(session, lease)
        if task.kind == "describe" and answer.flag == "bad_box":
            lease.outcome = "bad_box"
        elif task.kind == "describe":
            text = Text(target_id=task.target_id, author_id=lease.worker_id)
            # The model may have shaped a draft that came back from an earlier turn.
            text.model_assisted = lease.model_assisted or any(turn.model_assisted and turn.draft for turn in turns)
            _write(session, text, task.target, answer, project.settings.min_words)
            lease.outcome = "written"
        elif task.kind == "review":
            lease.outcome = _review(answer)
        else:
            lease.outcome, lease.picked_id = _pick(session, task.target, answer), answer.object_id
        lease.state, lease.shift_id, lease.sender = "done", shift.id, printable(answer.sender)
        lease.finished = shift.last_seen = time.time()
        for turn in turns:
            turn.draft, turn.draft_viewpoint = "", None
        lease.drafted = answer.written or lease.finished
        release(task)
        advance(session, project.settings, Target.id == task.target_id)


def _answer_again(session: Session, lease: Lease, answer: Answer, min_words: int) -> None:
    if lease.outcome != "written":
        if answer.flag == lease.outcome or (answer.object_id is not None and answer.object_id == lease.picked_id):
            return
        raise ExpiredError("You had already answered this task, so this answer was not stored.")
    own = select(Text).filter_by(target_id=lease.target_id, author_id=lease.worker_id, audit_id=None)
    texts = session.scalars(own.order_by(Text.id)).all()
    if any(text.text == tidied(answer.text) for text in texts):
        return
    text = texts[-1]
    was_read = session.scalar(select(Job.id).where(Job.text_id == text.id, Job.leases.any()).limit(1))
    is_newer = answer.sender and answer.sender == lease.sender and answer.written > lease.drafted
    if was_read or not is_newer:
        raise ExpiredError(f"You had already submitted “{text.text}” for this object, so this was not stored.")
    _write(session, text, lease.task.target, answer, min_words)
    lease.drafted = answer.written


def _write(session: Session, text: Text, target: Target, answer: Answer, min_words: int) -> None:
    words = one_line(answer.text, "A description", MAX_DESCRIPTION_CHARACTERS)
    if len(re.findall(r"\w+", words)) < min_words:
        raise InputError(f"Write at least {min_words} words: what it looks like, and where it is.")
    # The verifier sees every id, so a description that names one would pass without describing anything.
    if gives_id_away(words, target.object_id, target.label):
        raise InputError(f"Leave out {target.object_id}, the object's id. Say what it looks like, and where it is.")
    earlier = session.scalars(select(Text).filter_by(target_id=target.id))
    if any(other is not text and other.text.casefold() == words.casefold() for other in earlier):
        raise InputError("This object already has that very description. Say it in another way.")
    if answer.viewpoint is None or not any(answer.viewpoint.direction):
        raise InputError("A description needs the viewpoint from which it was written.")
    text.text, text.viewpoint = words, answer.viewpoint.model_dump()
    session.add(text)


def _review(answer: Answer) -> Outcome:
    if answer.flag not in ("fine", "revise"):
        raise InputError("Say whether the description is fine or needs revising.")
    return answer.flag


def _pick(session: Session, target: Target, answer: Answer) -> Outcome:
    if answer.flag in ("nothing", "several") and answer.object_id is None:
        return answer.flag
    picked = select(Target.id).filter_by(scan_id=target.scan_id, object_id=answer.object_id, in_set=True)
    if answer.flag or session.scalar(picked) is None:
        raise InputError("Pick one of the room's objects, or say that none or several match.")
    return "right" if answer.object_id == target.object_id else "wrong"
