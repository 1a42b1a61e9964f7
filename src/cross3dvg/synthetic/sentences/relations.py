"""Clues that are true or false of an object by itself: its colour, its place, its neighbours."""

import math
from collections.abc import Sequence

from cross3dvg.synthetic.sentences.colors import COLOR_NAMES
from cross3dvg.synthetic.sentences.drafts import Clue, Draft, Mention
from cross3dvg.synthetic.sentences.facts import rows_in
from cross3dvg.synthetic.sentences.nouns import draw_name, plural

NUMBERS = {2: "{two|two|2}", 3: "{three|three|3}", 4: "{four|four|4}", 5: "{five|5}", 6: "{six|6}"}
RELATIONS = {
    "next to": "{next to|next to|beside|by|{right|directly|just} {next to|beside|by}|adjacent to|alongside} <a>",
    "near": "{near|near|close to|by|near to|not far from|over by|around|close by} <a>",
    "on": "{on|on|on top of|{sitting|resting|lying|placed|standing} on{| top of}|atop} <a>",
    "above": "{above|above|over|{hanging|mounted|directly|just|right|up} {above|over}} <a>",
    "below": "{under|under|below|beneath|underneath|{directly|just|right} {under|below|beneath}} <a>",
    "in": "{in|in|inside|inside of|within|{stored|kept|sitting} in} <a>",
    "holding": "<a> {on <it>|on <it>|on top|on top of <it>|{sitting|resting|placed|lying} on <it>}",
    "sheltering": "<a> {under|underneath|beneath|below|tucked under} <it>",
    "left": "{{to|on} the left of|left of|{to|on} the left{| hand} side of|{just|directly} {|to the }left of} <a>",
    "right": "{{to|on} the right of|right of|{to|on} the right{| hand} side of|{just|directly} {|to the }right of} <a>",
    "front": "{in front of|in front of|{right|directly|just|standing} in front of|before} <a>",
    "behind": "{behind|behind|{right|directly|just} behind|in back of|at the back of} <a>",
    "opposite": "{opposite|across from|opposite to|across the room from|directly {opposite|across from}|"
    "on the {other|opposite} side of the room from} <a>",
}
HAVING = {
    "next to": "<a> {next to|beside|by|right next to} <it>",
    "near": "<a> {near <it>|close to <it>|nearby|close by}",
    "below": "<a> {above|over|hanging above|hanging over} <it>",
    "above": "<a> {below|under|beneath|underneath} <it>",
    "left": "<a> {to|on} <its> right",
    "right": "<a> {to|on} <its> left",
    "front": "<a> behind <it>",
    "behind": "<a> in front of <it>",
}
"""The same relations, said from the other end."""
DENIALS = {
    "next to": "{not {next to|beside|by}|not the one {next to|beside|by}} <a>",
    "near": "{not {near|close to|by}|not the one {near|by|close to}|away from|nowhere near} <a>",
    "on": "not {on|on top of|the one on|sitting on} <a>",
    "below": "not {under|below|beneath|the one under} <a>",
    "above": "not {above|over|the one above} <a>",
    "holding": "no <bare> {on <it>|on top|on top of <it>}",
}
PLACES = {
    "against wall": "{against|up against|along|pushed against|by|next to|touching} {the|the|a} wall",
    "on wall": "{on|on|hanging on|mounted on|fixed to|attached to} the wall",
    "corner": "{in|in|tucked in|over in|standing in|at} {the|the|a} corner{|| of the room}",
    "middle": "{in|in|at|near} the {middle|center|centre} of the {room|room|room|floor|space}",
    "on floor": "{on|on|down on|sitting on|lying on|standing on} the {floor|floor|ground}",
    "high": "{high up|up high|up near the ceiling|high off the ground}",
    "alone": "{alone|by itself|all by itself|on its own|standing alone|away from everything else}",
}
DENIED_PLACES = {
    "against wall": "{not {against|touching|by|next to} {the|a|any} wall|away from the {wall|walls}}",
    "corner": "not {in|the one in} {the|a} corner",
    "middle": "not {in|the one in} the {middle|center} of the room",
    "on floor": "{not on|off|not the one on} the {floor|ground}",
}


def color(draft: Draft) -> Clue | None:
    colors = draft.facts.colors
    index = draft.choose([index for index, fact in enumerate(colors) if fact.sure >> draft.target & 1])
    if index is None:
        return None
    return Clue("adjective", COLOR_NAMES[index].words, colors[index].possible, sure=colors[index].sure)


def place(draft: Draft) -> Clue | None:
    true = [(name, fact) for name, fact in draft.facts.places.items() if fact.sure >> draft.target & 1]
    if not true:
        return None
    name, fact = draft.random.choice(true)
    return Clue("place", PLACES[name], fact.possible, sure=fact.sure)


def related(draft: Draft, names: Sequence[str] = tuple(RELATIONS)) -> Clue | None:
    """The target stands in one of these relations to an anchor."""
    facts = draft.facts
    allowed = 1 << draft.anchor[0] if draft.anchor else facts.named
    true = [name for name in names if facts.relations[name].anchors[draft.target] & allowed]
    if not true:
        return None
    name = draft.random.choice(true)
    relation = facts.relations[name]
    row = draft.random.choice(rows_in(relation.anchors[draft.target] & allowed))
    anchor = draft.mention(row)
    if anchor is None or any(row in other.rows for clue in draft.clues for other in clue.anchors):
        return None
    possible, sure = _union(relation.possible, anchor.possible), relation.sure[row]
    if name in HAVING and draft.random.random() < 0.12:
        return Clue("having", HAVING[name], possible, (anchor,), sure=sure)
    if name == "next to" and "chair" in facts.labels[draft.target] and facts.labels[row].endswith(("table", "desk")):
        return Clue("place", "{at|at|pulled up to|next to|by|beside} <a>", possible, (anchor,), sure=sure)
    form = "having" if name in ("holding", "sheltering") else "place"
    return Clue(form, RELATIONS[name], possible, (anchor,), sure=sure)  # type: ignore[arg-type]


def counted(draft: Draft) -> Clue | None:
    """As in "with two pillows on it", "with four chairs around it"."""
    facts = draft.facts
    name, where = draft.random.choice((("on", "{on <it>|on top}"), ("next to", "{around|next to|by|beside} <it>")))
    relation = facts.relations[name]
    row = draft.choose(rows_in(relation.sure[draft.target] & facts.named))
    if row is None:
        return None
    noun = draw_name(facts.labels[row], draft.random)
    meaning = facts.meaning(noun)

    def bounds(anchor: int) -> range:
        least, most = relation.sure[anchor] & meaning.sure, relation.possible[anchor] & meaning.possible
        return range(least.bit_count(), most.bit_count() + 1)

    counts = bounds(draft.target)
    if len(counts) > 1 or counts[0] not in NUMBERS:
        return None
    possible = sum(1 << rival for rival in rows_in(draft.candidates) if bounds(rival)[-1] >= counts[0])
    things = Mention(plural(draft.word(noun)), rows_in(relation.sure[draft.target] & meaning.sure), meaning.possible)
    return Clue("having", f"{NUMBERS[counts[0]]} <a> {where}", possible, (things,))


def between(draft: Draft) -> Clue | None:
    facts = draft.facts
    nearby = rows_in(facts.relations["near"].possible[draft.target] & facts.named)
    if len(nearby) < 2:
        return None
    for _ in range(6):
        ends = draft.random.sample(nearby, 2)
        if _is_between(facts.centers, draft.target, ends, slack=0.2, end=0.2):
            break
    else:
        return None
    first, second = draft.mention(ends[0]), draft.mention(ends[1])
    if first is None or second is None:
        return None
    pairs = [(a, b) for a in rows_in(first.possible) for b in rows_in(second.possible) if a != b]
    if len(pairs) > 6:
        return None
    possible = sum(
        1 << row
        for row in rows_in(draft.candidates)
        if any(_is_between(facts.centers, row, pair, slack=0.5, end=0) for pair in pairs)
    )
    lead = "{between|between|in between|{right|sitting|halfway} between|in the middle of}"
    if facts.labels[ends[0]] == facts.labels[ends[1]]:
        both = Mention(plural(first.text.partition(" ")[2]), tuple(ends), first.possible)
        return Clue("place", lead + " {two|the two|the} <a>", possible, (both,))
    return Clue("place", lead + " <a> and <b>", possible, (first, second))


def denied(draft: Draft) -> Clue | None:
    """Something that is true of a rival and not of the target."""
    rival = draft.choose(rows_in(draft.candidates & ~(1 << draft.target)))
    if rival is None:
        return None
    return draft.random.choice((_denied_relation,) * 5 + (_denied_place, _denied_color, _bare_top))(draft, rival)


def _denied_relation(draft: Draft, rival: int) -> Clue | None:
    facts = draft.facts
    name = draft.random.choice(tuple(DENIALS))
    relation = facts.relations[name]
    row = draft.choose(rows_in(relation.anchors[rival] & facts.named & ~draft.candidates))
    anchor = None if row is None else draft.mention(row)
    if row is None or anchor is None or _union(relation.possible, anchor.possible) >> draft.target & 1:
        return None
    form = "having" if name == "holding" else "place"
    return Clue(form, DENIALS[name], ~relation.sure[row], (anchor,))  # type: ignore[arg-type]


def _denied_place(draft: Draft, rival: int) -> Clue | None:
    for name, template in DENIED_PLACES.items():
        fact = draft.facts.places[name]
        if fact.sure >> rival & 1 and not fact.possible >> draft.target & 1:
            return Clue("place", template, ~fact.sure)
    return None


def _denied_color(draft: Draft, rival: int) -> Clue | None:
    for name, fact in zip(COLOR_NAMES, draft.facts.colors, strict=True):
        if fact.sure >> rival & 1 and not fact.possible >> draft.target & 1:
            return Clue("place", f"not {{{name.words}|the {name.words} one}}", ~fact.sure)
    return None


def _bare_top(draft: Draft, rival: int) -> Clue | None:
    on = draft.facts.relations["on"]
    if on.possible[draft.target] or not on.sure[rival]:
        return None
    possible = sum(1 << row for row in rows_in(draft.candidates) if not on.sure[row])
    if draft.random.random() < 0.35:
        return Clue("adjective", "{empty|empty|bare|clear}", possible)
    return Clue("having", "nothing {on <it>|on top|on top of <it>|sitting on <it>}", possible)


def _union(sets: list[int], anchors: int) -> int:
    union = 0
    for row in rows_in(anchors):
        union |= sets[row]
    return union


def _is_between(centers: list[list[float]], row: int, ends: Sequence[int], slack: float, end: float) -> bool:
    """Whether the row lies off the line by under `slack` of its length, and at least `end` of it from both ends."""
    (x, y, z), (ax, ay, az), (bx, by, bz) = centers[row], centers[ends[0]], centers[ends[1]]
    dx, dy = bx - ax, by - ay
    length = math.hypot(dx, dy)
    if length < 0.5 or abs(z - (az + bz) / 2) > 5 * slack:
        return False
    along, off = ((x - ax) * dx + (y - ay) * dy) / length**2, ((x - ax) * dy - (y - ay) * dx) / length**2
    return end < along < 1 - end and abs(off) < slack
