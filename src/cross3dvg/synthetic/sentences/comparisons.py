"""Clues that rank the target among its namesakes: by size, height, shade or distance."""

import math
from collections.abc import Callable
from typing import NamedTuple

from cross3dvg.synthetic.sentences.drafts import Clue, Draft
from cross3dvg.synthetic.sentences.facts import RoomFacts, rows_in

ORDINALS = {1: "{second|second|2nd}", 2: "{third|third|3rd}", 3: "{fourth|4th}"}
"""By the number of objects that come earlier."""
NEAREST = "{closest to|closest to|nearest|nearest to}"
FARTHEST = "{farthest|furthest}{|| away} from"


class Standing(NamedTuple):
    """How many namesakes measure less than the target, and how many more."""

    below: int
    above: int


class Scale(NamedTuple):
    measure: Callable[[RoomFacts, int], float]
    margin: float
    least: str
    most: str
    lesser: str
    """For one of two."""
    greater: str


def _bulk(facts: RoomFacts, row: int) -> float:
    """Log area of the two longest sides: the thickness of a door or a picture is mostly noise."""
    _, middle, longest = sorted(facts.sizes[row])
    return math.log(middle * longest)


SIZE = Scale(
    _bulk,
    0.35,
    "{smallest|smallest|tiniest|littlest}",
    "{largest|biggest}",
    "{smaller|small|little|smallest}",
    "{larger|bigger|big|large|largest|biggest}",
)
HEIGHT = Scale(
    lambda facts, row: math.log(facts.sizes[row][2] + 0.2),
    0.18,
    "shortest",
    "tallest",
    "{shorter|short|shortest}",
    "{taller|tall|tallest}",
)
WIDTH = Scale(
    lambda facts, row: math.log(max(facts.sizes[row][:2]) + 0.1),
    0.22,
    "narrowest",
    "{widest|longest}",
    "{narrower|narrow|narrowest}",
    "{wider|longer|long|wide|widest|longest}",
)
ELEVATION = Scale(
    lambda facts, row: facts.centers[row][2],
    0.25,
    "{lowest|lowest|bottom|bottommost}",
    "{highest|highest|top|topmost|uppermost}",
    "{lower|bottom|lowest|low}",
    "{higher|upper|top|highest}",
)
SHADE = Scale(
    lambda facts, row: facts.brightness[row],
    30,
    "darkest",
    "{lightest|brightest|palest}",
    "{darker|darker colored|darkest}",
    "{lighter|lighter colored|brighter|paler}",
)


def standing(draft: Draft, measure: Callable[[int], float], margin: float) -> Standing | None:
    """None if a rival measures within the margin of the target, or cannot be measured."""
    own, below, above = measure(draft.target), 0, 0
    for row in rows_in(draft.candidates & ~(1 << draft.target)):
        lead = measure(row) - own
        if lead > margin:
            above += 1
        elif lead < -margin:
            below += 1
        else:
            return None
    return Standing(below, above)


def superlative(draft: Draft, scales: tuple[Scale, ...], ordinal: bool = False) -> Clue | None:
    scale = draft.random.choice(scales)
    rank = standing(draft, lambda row: scale.measure(draft.facts, row), scale.margin)
    if rank is None or sum(rank) == 0 or min(rank) != ordinal:
        return None
    if sum(rank) == 1:
        words = scale.greater if rank.below else scale.lesser
    else:
        words = scale.most if rank.below > rank.above else scale.least
    return Clue("adjective", f"{ORDINALS[1]} {words}" if ordinal else words, 1 << draft.target, ranks=True)


def distance_words(rank: Standing | None, ordinal: bool) -> str | None:
    """The words that go before the anchor."""
    if rank is None or bool(min(rank)) != ordinal or min(rank) > 2:
        return None
    words = FARTHEST if rank.below > rank.above else NEAREST
    if ordinal:
        return f"{ORDINALS[min(rank)]} {words}"
    if sum(rank) != 1:
        return words
    comparative = "{{farther|further}{| away} from|far from|far away from}" if rank.below else "{closer|nearer} to"
    return f"{{{words}|{words}|{comparative}}}"


def distance(draft: Draft, ordinal: bool = False) -> Clue | None:
    """People measure between centres or between edges, so both must agree."""
    facts = draft.facts
    row = draft.anchor[0] if draft.anchor else draft.choose(rows_in(facts.named & ~draft.candidates))
    if row is None or draft.candidates >> row & 1:
        return None
    centers = facts.centers
    margin = 0.2 + 0.06 * math.dist(centers[draft.target], centers[row])
    rank = standing(draft, lambda other: math.dist(centers[other], centers[row]), margin)
    words = distance_words(rank, ordinal)
    if words is None or rank != standing(draft, lambda other: facts.gaps[other, row], 0.08):
        return None
    if draft.is_settled and facts.gaps[draft.target, row] > 1:
        return None
    anchor = draft.mention(row, definite=True)
    return anchor and Clue("place", f"{words} <a>", 1 << draft.target, (anchor,), ranks=True)
