"""Describe, verify, describe again: which task an object needs next."""

import secrets

from sqlalchemy.orm import Session

from cross3dvg.annotation.schema import Target, Task, TaskKind, Text
from cross3dvg.annotation.settings import Settings

PRIORITY: dict[TaskKind, int] = {"review": 0, "ground": 0, "verify": 1, "describe": 2}


def advance(session: Session, target: Target, settings: Settings) -> None:
    """Bring an object's state and its one open task in line with its descriptions. Safe to repeat."""
    texts = [text for text in target.texts if text.author and not text.author.blocked]
    if target.state not in ("dropped", "excluded"):
        if sum(text.state == "accepted" for text in texts) >= settings.per_object:
            target.state = "done"
        else:
            target.state = "set_aside" if target.failures >= settings.max_failures else "open"
    # No text means "describe".
    pending = next((text for text in texts if text.state == "pending"), None)
    needs_task = target.state == "open"
    for task in target.tasks:
        if task.open and task.kind in ("describe", "verify"):
            if needs_task and task.text is pending:
                needs_task = False
            else:
                close(task)
    if needs_task:
        open_task(session, "verify" if pending else "describe", target, pending)


def open_task(session: Session, kind: TaskKind, target: Target, text: Text | None) -> None:
    # Tasks of one kind come in random order: any other order would hint at the answer.
    rank = PRIORITY[kind] + secrets.SystemRandom().random()
    session.add(Task(kind=kind, scan_id=target.scan_id, target=target, text=text, rank=rank, open=True))


def close(task: Task) -> None:
    task.open = False
    release(task)


def release(task: Task) -> None:
    """Take the task from whoever holds it."""
    task.leased_until = 0
    for lease in task.leases:
        if lease.state == "held":
            lease.state = "expired"
