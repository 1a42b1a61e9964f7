"""From the match network's outputs, zone by zone, to one ranking of the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.models.localiser.zones import Zone
from cross3dvg.models.protocol import Ranking
from cross3dvg.models.runtime import sigmoid
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

EXPLAINED = 10
RELIED_ON = 0.25
"""An anchor is shown when its slot is in use and gives it at least this much attention."""
TEMPERATURE = 1.2
"""The network is a little too sure of itself in rooms that it never saw."""
SUREST = 60
"""Log odds."""
OWN_SHARE = 0.5
"""How much a box's own probability counts, beside its duplicates', in the choice of which stands for them all."""
MEMBER = 0.35
"""The probability from which an object is counted in a set."""
ONE_MEMBER = 0.3
"""The sameness from which two boxes are counted as one member."""
VAGUE_LABELS = (*STRUCTURE, "object")

Arrays = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ZoneObjects:
    zone: Zone
    labels: list[str]
    probabilities: Float[np.ndarray, "objects labels"]
    """As the scene network has renamed the objects."""
    sameness: Float[np.ndarray, "members members"]
    """How far each pair of rows is one object."""


class ZoneAnswer(NamedTuple):
    """To one sentence. Its arrays are by the zone's own rows."""

    objects: ZoneObjects
    odds: Float[np.ndarray, " own"]
    """Against "the finder missed it", so they compare across zones."""
    nothing: float
    anchors: dict[int, tuple[int, ...]]
    membership: Float[np.ndarray, " own"] | None
    label_fit: Float[np.ndarray, " labels"] | None
    """Runs of format 2 give neither of these two."""


def zone_answers(objects: ZoneObjects, match: Arrays) -> list[ZoneAnswer]:
    """For all the sentences of a batch at once."""
    own, rows = objects.zone.own, objects.zone.rows
    odds = np.exp(np.clip(match["scores"][:, :own] / TEMPERATURE, -SUREST, SUREST))
    pooled, leaders = _pool_duplicates(odds, objects.sameness[:own, :own])
    anchors = _anchors(match, leaders, rows, objects.sameness)
    absent = [None] * len(odds)
    memberships = sigmoid(match["membership"][:, :own]) if "membership" in match else absent
    parts = zip(
        pooled, sigmoid(match["nothing"]).tolist(), anchors, memberships, match.get("label_fit", absent), strict=True
    )
    return [ZoneAnswer(objects, *part) for part in parts]


def joined(answers: Sequence[ZoneAnswer], table: ObjectTable, is_plural: bool, notes: tuple[str, ...]) -> Ranking:
    nothing = min((answer.nothing for answer in answers), default=1.0)
    odds, group = np.zeros(len(table)), []
    anchors: dict[int, tuple[int, ...]] = {}
    for answer in answers:
        # A zone that seems to hold no such thing has less say.
        presence = (1 - answer.nothing + 1e-9) / (1 - nothing + 1e-9)
        odds[answer.objects.zone.own_rows] = answer.odds * presence
        anchors |= answer.anchors
        if is_plural:
            group += _members(answer, presence)
    probabilities = odds * ((1 - nothing) / (1 + odds.sum()))
    if is_plural:
        group = group or [int(probabilities.argmax())]
    ranking = Ranking(probabilities, nothing, anchors, notes=notes, group=tuple(group))
    labels = _found_as(answers, [row for row in ranking.selected if table.scores[row] < 1], table)
    return replace(ranking, labels=labels) if labels else ranking


def _pool_duplicates(odds: np.ndarray, sameness: np.ndarray) -> tuple[np.ndarray, Int[np.ndarray, "sentences leaders"]]:
    """Several boxes of one object split its probability. Give it all to the box that agrees best with the rest."""
    count = min(EXPLAINED, odds.shape[1])
    if np.count_nonzero(sameness) == len(sameness):
        return odds, np.argsort(-odds, 1)[:, :count]
    left, leaders, shares = odds.copy(), [], []
    merits = sameness + OWN_SHARE * np.eye(len(sameness), dtype=sameness.dtype)
    for _ in range(count):
        leaders.append((left @ merits).argmax(1))
        shares.append(left * sameness.take(leaders[-1], 0))
        left -= shares[-1]
    np.add.at(left, (np.arange(len(odds)), np.array(leaders)), np.sum(shares, 2))
    return left, np.transpose(leaders)


def _anchors(
    match: Arrays, leaders: np.ndarray, rows: np.ndarray, sameness: np.ndarray
) -> list[dict[int, tuple[int, ...]]]:
    attention = match["attention"][np.arange(len(leaders))[:, None], :, leaders, : len(rows)]
    chosen = attention.argmax(3)
    relied_on = (np.einsum("slan,slan->sla", attention, sameness[chosen]) > RELIED_ON) & (match["gates"] > 0)[:, None]
    return [
        {leader: tuple({row: None for row in used if row >= 0}) for leader, used in zip(*parts, strict=True)}
        for parts in zip(rows[leaders].tolist(), np.where(relied_on, rows[chosen], -1).tolist(), strict=True)
    ]


def _members(answer: ZoneAnswer, presence: float) -> list[int]:
    """The likely members of a set, with one box for each object."""
    if answer.membership is None:
        return []
    members: list[int] = []
    for row in np.argsort(-answer.membership)[: np.count_nonzero(answer.membership * presence > MEMBER)].tolist():
        if not (answer.objects.sameness[row, members] > ONE_MEMBER).any():
            members.append(row)
    return answer.objects.zone.rows[members].tolist()


def _found_as(answers: Sequence[ZoneAnswer], rows: list[int], table: ObjectTable) -> dict[int, str]:
    """Of all that each object may be, the label that best explains why the sentence chose it."""
    labels, wanted = {}, set(rows)
    for answer in answers if rows else ():
        objects = answer.objects
        for place, row in enumerate(objects.zone.own_rows.tolist()):
            if row in wanted and answer.label_fit is not None:
                label = objects.labels[(answer.label_fit * objects.probabilities[place]).argmax()]
                if label != table.labels[row].lower() and label not in VAGUE_LABELS:
                    labels[row] = label
    return labels
