"""Measure a dataset as the paper does: the need-refine rate on one sample, people's accuracy on another."""

import math
import random
from collections import Counter
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.exports import counted_texts
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Audit, Lease, Target, Task, Text
from cross3dvg.annotation.words import printable
from cross3dvg.annotation.workflow import open_task
from cross3dvg.errors import InputError

COLLECTED = "collected here"
Z_95 = 1.959964


def start_audit(project: Project, source: str | None, size: int, seed: int = 0) -> None:
    """Queue two samples of `size` that share no description, from one of the set's files or what was collected here."""
    if source is not None and source not in project.set.text_names():
        raise InputError(f"no descriptions {source!r}; the set has {', '.join(project.set.text_names()) or 'none'}")
    descriptions = project.set.descriptions(source) if source else []
    with project.database.writing() as session:
        population: list[dict[str, Any]]
        if source:
            present = select(Target).where(Target.scan_id.in_(project.set.scan_ids()))
            targets = {(target.scan_id, target.object_id): target for target in session.scalars(present)}
            population = [
                {"target": targets[item.scan_id, item.object_id], "text": printable(item.text)}
                for item in descriptions
                if (item.scan_id, item.object_id) in targets
            ]
        else:
            copied = ("target", "text", "author_id", "verifier_id")
            population = [{name: getattr(text, name) for name in copied} for text in session.scalars(counted_texts())]
        if not 0 < 2 * size <= len(population):
            raise InputError(
                f"two samples of {size:,} need {2 * size:,} descriptions; {source or 'this project'} has "
                f"{len(population):,} in scans with points"
            )
        session.add(audit := Audit(source=source or COLLECTED, population=len(population), seed=seed))
        session.flush()
        for position, fields in enumerate(random.Random(seed).sample(population, 2 * size)):
            text = Text(**fields, state="sampled", audit_id=audit.id)
            open_task(session, "review" if position < size else "ground", fields["target"], text)


def audit_reports(session: Session) -> list[dict[str, Any]]:
    reports = []
    for audit in session.scalars(select(Audit).order_by(Audit.id.desc())).all():
        sampled = select(func.count()).select_from(Text).filter_by(audit_id=audit.id)
        answers = select(Lease.outcome).join(Lease.task).join(Task.text).where(Text.audit_id == audit.id)
        count = Counter(session.scalars(answers))
        picks = sum(count[outcome] for outcome in ("right", "wrong", "nothing", "several"))
        reports.append(
            {
                "source": audit.source,
                "population": audit.population,
                "seed": audit.seed,
                "sample": session.execute(sampled).scalar_one() // 2,
                "need_refine": share(count["revise"], count["revise"] + count["fine"]),
                "accuracy": share(count["right"], picks),
            }
        )
    return reports


def share(hits: int, count: int) -> dict[str, Any]:
    """A rate with its 95% Wilson interval, which suits a simple random sample of the descriptions."""
    if not count:
        return {"n": 0, "rate": None, "interval": None}
    middle = (hits + Z_95**2 / 2) / (count + Z_95**2)
    half = Z_95 * math.sqrt(hits * (count - hits) / count + Z_95**2 / 4) / (count + Z_95**2)
    return {"n": count, "rate": hits / count, "interval": [max(middle - half, 0), min(middle + half, 1)]}
