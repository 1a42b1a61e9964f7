"""Measure a dataset as the paper does: the need-refine rate on one sample, people's accuracy on another."""

import math
import random
import secrets
from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from cross3dvg.annotation.exports import counted_texts
from cross3dvg.annotation.project import Project
from cross3dvg.annotation.schema import Audit, Target, Text
from cross3dvg.annotation.tallies import COLLECTED, IN_SAMPLE, OUTCOME, PICKS
from cross3dvg.annotation.words import printable
from cross3dvg.annotation.workflow import advance, new_task
from cross3dvg.datasets.descriptions import Description
from cross3dvg.errors import InputError

COLLECTED_HERE = "collected here"
Z_95 = 1.959964


def start_audit(project: Project, source: str | None, size: int, seed: int | None = None) -> int:
    """Queue two samples of `size` that share no description, from one of the set's files or what was collected here."""
    if source is not None and source not in project.set.text_names():
        raise InputError(f"no descriptions {source!r}; the set has {', '.join(project.set.text_names()) or 'none'}")
    descriptions = project.set.descriptions(source) if source else []
    seed = secrets.randbelow(10**9) if seed is None else seed
    with project.database.writing() as session:
        if source:
            population = _in_these_rooms(session, descriptions)
        else:
            population = [(text.target, text.text, text.author_id) for text in session.scalars(counted_texts())]
        if not 0 < 2 * size <= len(population):
            raise InputError(
                f"two samples of {size:,} need {2 * size:,} descriptions; {source or 'this project'} has "
                f"{len(population):,} in scans with points"
            )
        session.add(audit := Audit(source=source or COLLECTED_HERE, population=len(population), seed=seed))
        session.flush()
        drawn = random.Random(seed).sample(population, 2 * size)
        texts = [Text(target=target, text=text, author_id=author, audit_id=audit.id) for target, text, author in drawn]
        session.add_all(texts)
        session.flush()
        for place, text in enumerate(texts):
            session.add(new_task("review" if place < size else "ground", text.target.scan_id, text.target_id, text.id))
        _advance(project, session, audit.id)
        return audit.id


def cancel_audit(project: Project, audit_id: int) -> None:
    """Its open tasks close. The answers so far stay in its report."""
    with project.database.writing() as session:
        session.get_one(Audit, audit_id).cancelled = True
        _advance(project, session, audit_id)


def audit_reports(session: Session) -> list[dict[str, Any]]:
    counts: dict[int | None, Counter[str | None]] = defaultdict(Counter)
    sampled = select(Text.audit_id, OUTCOME).join(Text.target).where(IN_SAMPLE)
    for audit_id, outcome in session.execute(sampled):
        counts[audit_id][outcome] += 1
    sizes = dict(session.execute(select(Text.audit_id, func.count()).where(~COLLECTED).group_by(Text.audit_id)).all())
    reports = []
    for audit in session.scalars(select(Audit).order_by(Audit.id.desc())):
        count = counts[audit.id]
        reports.append(
            {name: getattr(audit, name) for name in ("id", "source", "population", "seed", "cancelled")}
            | {"sample": sizes[audit.id] // 2, "unanswered": count[None]}
            | {"need_refine": share(count["revise"], count["revise"] + count["fine"])}
            | {"accuracy": share(count["right"], sum(count[outcome] for outcome in PICKS))}
        )
    return reports


def share(hits: int, count: int) -> dict[str, Any]:
    """A rate with its 95% Wilson interval, which suits a simple random sample of the descriptions."""
    if not count:
        return {"n": 0, "rate": None, "interval": None}
    middle = (hits + Z_95**2 / 2) / (count + Z_95**2)
    half = Z_95 * math.sqrt(hits * (count - hits) / count + Z_95**2 / 4) / (count + Z_95**2)
    return {"n": count, "rate": hits / count, "interval": [max(middle - half, 0), min(middle + half, 1)]}


def _in_these_rooms(session: Session, descriptions: list[Description]) -> list[tuple[Target, str, int | None]]:
    """Each with its author, where the file holds words that were written here."""
    targets = {(row.scan_id, row.object_id): row for row in session.scalars(select(Target).filter_by(in_set=True))}
    written = session.execute(select(Text.target_id, Text.text, Text.author_id).where(COLLECTED))
    authors = {(target_id, text): author_id for target_id, text, author_id in written}
    return [
        (target, printable(item.text), authors.get((target.id, item.text)))
        for item in descriptions
        if (target := targets.get((item.scan_id, item.object_id)))
    ]


def _advance(project: Project, session: Session, audit_id: int) -> None:
    sampled = select(Text.target_id).filter_by(audit_id=audit_id).correlate(None)
    advance(session, project.settings, Target.id.in_(sampled))
