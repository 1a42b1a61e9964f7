"""Clues that depend on where someone stands: in the room, at a landmark, or at the speaker's own viewpoint."""

import math
from typing import NamedTuple

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.synthetic.sentences.comparisons import ORDINALS, Standing, distance_words, standing
from cross3dvg.synthetic.sentences.drafts import Clue, Draft
from cross3dvg.synthetic.sentences.facts import OFF_CENTER, RoomFacts, rows_in

SIDE_MARGIN = 0.3
FACING = (
    "{facing|facing|when facing|if you face|looking at|as you look at|when you are facing|if you are looking at|"
    "standing in front of|while facing|looking towards}"
)
BACK_TO = "{with your back to|with your back against|facing away from|standing with your back to} <a>"
ENTERING = (
    "{entering through|coming in through|as you walk in through|when you enter by|standing at|"
    "looking into the room from|walking in from} <a>"
)
RESTING = "{sitting on|if you are sitting on|when seated on|if you were on|when you sit on} <a>"
MY_VIEW = "{from where I {stand|am}|from my {point of view|position|perspective}|as I see it|as seen by me}"
MY_SIDES = {
    0: "{in front of me|in front of me|ahead of me|straight ahead of me|right in front of me|in front of us|before me}",
    90: "{on my left|to my left|on my left{| hand} side|to the left of me|left of me|on our left}",
    180: "{behind me|behind me|at my back|right behind me|behind us|behind my back}",
    -90: "{on my right|to my right|on my right{| hand} side|to the right of me|right of me|on our right}",
}
"""By degrees anticlockwise from the way that the speaker faces."""


class Observer(NamedTuple):
    x: float
    y: float
    heading: float
    """Radians."""

    def see(self, point: list[float]) -> tuple[float, float]:
        """Metres ahead, and metres to the right."""
        dx, dy, cos, sin = point[0] - self.x, point[1] - self.y, math.cos(self.heading), math.sin(self.heading)
        return dx * cos + dy * sin, dx * sin - dy * cos


def in_row(draft: Draft, ordinal: bool = False) -> Clue | None:
    """Left and right among namesakes, as seen from the room's middle."""
    facts = draft.facts
    group = [facts.centers[row] for row in rows_in(draft.candidates)]
    dx, dy = (sum(point[axis] for point in group) / len(group) - facts.middle[axis] for axis in (0, 1))
    view = Observer(facts.middle[0], facts.middle[1], math.atan2(dy, dx))
    depths = [view.see(point)[0] for point in group]
    if min(depths) < OFF_CENTER / 2 or math.hypot(dx, dy) < OFF_CENTER:
        return None
    rank = _sideways(draft, view, max(SIDE_MARGIN, (max(depths) - min(depths)) / 2))
    setting = f"{FACING} {{the <nouns>|the <nouns>|them}}" if draft.random.random() < 0.45 else ""
    return _side_clue(draft, rank, ordinal, setting)


def from_landmark(draft: Draft, ordinal: bool = False) -> Clue | None:
    """As in "facing the window", "with your back to the door", "sitting on the bed"."""
    facts = draft.facts
    row = draft.choose(rows_in(facts.named & ~draft.candidates))
    if row is None or max(facts.sizes[row]) < 0.6 or (heading := _front(facts, row)) is None:
        return None
    (x, y, _), label = facts.centers[row], facts.labels[row]
    special = ENTERING if label in ("door", "doors", "doorframe") else RESTING if label in ("bed", "couch") else None
    if draft.random.random() < (0.3 if special else 0.8):
        view, setting = Observer(x, y, heading + math.pi), f"{FACING} <a>"
    else:
        view, setting = Observer(x, y, heading), special if special and draft.random.random() < 0.8 else BACK_TO
    rank = _sideways(draft, view, 1.5 * SIDE_MARGIN)
    # The leftmost of a group that is wholly on the right is not "on the left".
    if rank is None or (not ordinal and view.see(facts.centers[draft.target])[1] * (rank.below - rank.above) < 0):
        return None
    clue, anchor = _side_clue(draft, rank, ordinal, setting), draft.mention(row, definite=True)
    return clue and anchor and clue._replace(anchors=(anchor,))


def from_speaker(draft: Draft) -> Clue | None:
    draft.viewpoint, view = draw_viewpoint(draft)
    choice = draft.random.random()
    if choice < 0.33:
        return _speaker_distance(draft, view)
    if choice < 0.88:
        return _speaker_side(draft, view)
    if any(view.see(draft.facts.centers[row])[0] < 0.5 for row in rows_in(draft.candidates)):
        return None
    clue = _side_clue(draft, _sideways(draft, view, SIDE_MARGIN), draft.random.random() < 0.2, MY_VIEW)
    return clue if clue and "your" not in clue.template else None


def draw_viewpoint(draft: Draft) -> tuple[Viewpoint, Observer]:
    """Anywhere in the room, at the height of a robot or of a person."""
    facts, random = draft.facts, draft.random
    dx, dy = (random.uniform(-0.42, 0.42) * side for side in facts.extent)
    position = (facts.middle[0] + dx, facts.middle[1] + dy, facts.floor + random.uniform(0.2, 1.8))
    if random.random() < 0.2 and math.hypot(dx, dy) > 1:
        return Viewpoint(position), Observer(*position[:2], math.atan2(-dy, -dx))
    heading = random.uniform(-math.pi, math.pi)
    return Viewpoint(position, (math.cos(heading), math.sin(heading), 0.0)), Observer(*position[:2], heading)


def _speaker_distance(draft: Draft, view: Observer) -> Clue | None:
    rank = standing(draft, lambda row: math.hypot(*view.see(draft.facts.centers[row])), 0.5)
    words = distance_words(rank, ordinal=bool(rank and min(rank) == 1))
    if words is None:
        return None
    speaker = "{me|me|me|me|us|where I am|where I stand|my position}"
    return Clue("place", f"{words} {speaker}", 1 << draft.target, ranks=True)


def _speaker_side(draft: Draft, view: Observer) -> Clue | None:
    def off_by(row: int, side: int) -> float:
        ahead, right = view.see(draft.facts.centers[row])
        return abs((math.degrees(math.atan2(-right, ahead)) - side + 180) % 360 - 180)

    side = draft.random.choice((0, 90, 90, 180, -90, -90))
    sure, possible = (65, 95) if side % 180 else (35, 70)
    if off_by(draft.target, side) > sure or math.hypot(*view.see(draft.facts.centers[draft.target])) < 0.5:
        return None
    rows = sum(1 << row for row in rows_in(draft.candidates) if off_by(row, side) < possible)
    if side == 0 and draft.random.random() < 0.25:
        return Clue("place", "{the one|what} {I am|I'm} {looking at|facing}", rows)
    return Clue("place", MY_SIDES[side], rows)


def _front(facts: RoomFacts, row: int) -> float | None:
    """The heading of an object that faces into the room: along a bed, and across anything else that is long."""
    (x, y, _), (width, depth, _) = facts.centers[row], facts.sizes[row]
    inward = (facts.middle[0] - x, facts.middle[1] - y)
    if math.hypot(*inward) < OFF_CENTER:
        return None
    if max(width, depth) < 1.25 * min(width, depth):
        return math.atan2(inward[1], inward[0])
    axis = int((depth < width) != (facts.labels[row] == "bed"))
    if abs(inward[axis]) < 0.6 * math.hypot(*inward):
        return None
    return math.atan2(inward[1] * axis, inward[0] * (1 - axis))


def _sideways(draft: Draft, view: Observer, margin: float) -> Standing | None:
    return standing(draft, lambda row: view.see(draft.facts.centers[row])[1], margin)


def _side_clue(draft: Draft, rank: Standing | None, ordinal: bool, setting: str) -> Clue | None:
    if rank is None or sum(rank) == 0 or bool(min(rank)) != ordinal or min(rank) > 3:
        return None
    random, only = draft.random, 1 << draft.target
    side = "right" if rank.below > rank.above else "left"
    if ordinal and rank.below == rank.above and random.random() < 0.75:
        adjective, phrase = "{middle|middle|center|central}", "{in the middle|in the center|between the others}"
    elif ordinal:
        passed = random.choice(rank) if max(rank) <= 3 else min(rank)
        adjective, phrase = "", f"{ORDINALS[passed]} from the {'left' if passed == rank.below else 'right'}"
    elif sum(rank) == 1:
        adjective = f"{side}{{|||most| hand}}"
        your = "your" if setting not in ("", MY_VIEW) and random.random() < 0.4 else "the"
        phrase = f"{{on|on|to}} {your} {side}{{||| side| hand side}}"
    else:
        adjective = f"{{{side}most|{side}most|far {side}|{side}-most}}"
        phrase = f"{{on the far|furthest to the|farthest|all the way to the|first from the|on the very}} {side}"
    if adjective and random.random() < 0.35:
        return Clue("adjective", adjective, only, setting=setting, ranks=True)
    return Clue("place", phrase, only, setting=setting, ranks=True)
