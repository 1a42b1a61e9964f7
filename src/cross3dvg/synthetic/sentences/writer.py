"""Draws a target, gathers clues until they single it out, and puts them into words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from random import Random

import numpy as np

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.synthetic.sentences import comparisons, nouns, relations, views, wording
from cross3dvg.synthetic.sentences.comparisons import ELEVATION, HEIGHT, SHADE, SIZE, WIDTH
from cross3dvg.synthetic.sentences.drafts import Clue, Draft, Mention
from cross3dvg.synthetic.sentences.facts import RoomFacts, rows_in
from cross3dvg.synthetic.sentences.nouns import Noun

ClueMaker = Callable[[Draft], Clue | None]

SHARES = {
    "name": 6,
    "use": 4,
    "general": 9,
    "correction": 4,
    "color": 4,
    "size": 6,
    "distance": 10,
    "ordinal": 22,
    "near": 6,
    "vertical": 6,
    "place": 5,
    "holding": 9,
    "between": 4,
    "direction": 6,
    "facing": 8,
    "negation": 14,
    "chain": 15,
    "double": 11,
    "plural": 7,
    "speaker": 7,
    "absent": 9,
}
"""How often each kind is tried. Those that few rooms allow are tried more."""
KINDS = tuple(SHARES)
ATTEMPTS = 12
SPEAKER_WORDS = re.compile(r"\b(?:me|my|I|myself|us|our|we)\b")
VIEW_WORDS = re.compile("left|right|front|behind|back|before|middle|cent|between")

_CUMULATIVE_SHARES = list(accumulate(SHARES.values()))
_near = partial(relations.related, names=("next to", "near"))
_vertical = partial(relations.related, names=("on", "on", "above", "below", "in"))
_holding = partial(relations.related, names=("holding", "holding", "sheltering"))
_size = partial(comparisons.superlative, scales=(SIZE, SIZE, HEIGHT, HEIGHT, WIDTH, ELEVATION))
_FILTERS: tuple[ClueMaker, ...] = (_near, _vertical, relations.related, relations.place, relations.color)
_ANCHOR_CLUES: tuple[ClueMaker, ...] = (*_FILTERS, comparisons.distance, comparisons.distance, _size)
_SECOND_CLUES: tuple[ClueMaker, ...] = (*_ANCHOR_CLUES, relations.denied, views.in_row)
_MAKERS: dict[str, tuple[ClueMaker, ...]] = {
    "color": (relations.color, relations.color, partial(comparisons.superlative, scales=(SHADE,))),
    "size": (_size,),
    "distance": (comparisons.distance,),
    "ordinal": (
        *[partial(comparisons.distance, ordinal=True)] * 3,
        *[partial(views.in_row, ordinal=True)] * 3,
        partial(views.from_landmark, ordinal=True),
        *[partial(comparisons.superlative, scales=(SIZE, SIZE, HEIGHT, ELEVATION), ordinal=True)] * 2,
    ),
    "near": (_near,),
    "vertical": (_vertical,),
    "place": (relations.place,),
    "holding": (_holding, relations.counted),
    "between": (relations.between,),
    "direction": (partial(relations.related, names=("left", "right", "left", "right", "front", "behind", "opposite")),),
    "facing": (views.in_row, views.from_landmark, views.from_landmark),
    "negation": (relations.denied,),
    "speaker": (views.from_speaker,),
}
_BY_NOUN_ALONE = ("name", "use")
_NEED_RIVALS = ("size", "ordinal", "facing", "negation", "double", "plural")


@dataclass(frozen=True)
class Sentence:
    text: str
    targets: tuple[int, ...]
    """Table rows: none when nothing fits, several for a plural or a name that fits several."""
    anchors: tuple[int, ...]
    viewpoint: Viewpoint | None
    """Some sentences carry one that does not matter, as "show me the bed" does when a robot says it."""
    kind: str
    is_plural: bool = False
    """Whether it asks for all that it fits."""


class SentenceWriter:
    def __init__(self, table: ObjectTable) -> None:
        self._facts = facts = RoomFacts(table)
        groups: dict[str, list[int]] = {}
        for row in rows_in(facts.named) or range(len(table)):
            groups.setdefault(facts.labels[row], []).append(row)
        self._groups = list(groups.values())
        self._crowds = [group for group in self._groups if len(group) > 1] or self._groups
        self._rows_of_three = [group for group in self._groups if len(group) > 2] or self._crowds
        self._present = frozenset(facts.labels)

    def write(self, rng: np.random.Generator, kind: str | None = None) -> Sentence:
        """A sentence of the given kind or, if the room does not readily allow one, of another."""
        random = Random(rng.random())
        special = {"absent": self._absent, "correction": self._correction}
        while True:
            kind = kind or random.choices(KINDS, cum_weights=_CUMULATIVE_SHARES)[0]
            for _ in range(ATTEMPTS):
                if sentence := special.get(kind, partial(self._attempt, kind))(random):
                    return sentence
            kind = None

    def _attempt(self, kind: str, random: Random) -> Sentence | None:
        draft = self._draft(kind, random)
        targets = draft and _gather(draft, kind)
        if not draft or not targets:
            return None
        sure, possible = self._facts.meaning(draft.noun)
        namesakes = sure.bit_count() if sure == possible and draft.noun is not nouns.ANYTHING else 0
        subject = wording.Subject(draft.word(draft.noun), namesakes, kind == "plural", draft.noun.is_use)
        anchors = dict.fromkeys(row for clue in draft.clues for anchor in clue.anchors for row in anchor.rows)
        return _finish(draft, subject, targets, tuple(row for row in anchors if row not in targets), kind)

    def _draft(self, kind: str, random: Random) -> Draft | None:
        facts = self._facts
        contested = kind in _NEED_RIVALS or (kind not in (*_BY_NOUN_ALONE, "general") and random.random() < 0.8)
        groups = self._rows_of_three if kind == "ordinal" else self._crowds if contested else self._groups
        target = random.choice(random.choice(groups))
        if kind == "name" and random.random() < 0.03:
            target = random.randrange(len(facts.labels))
        label, choice = facts.labels[target], random.random()
        if kind == "use" or (kind in ("distance", "near", "speaker") and choice < 0.04):
            options = nouns.covering(nouns.USES, label)
        elif kind == "general" or choice > 0.9:
            is_paraphrase = kind != "plural" and random.random() < 0.5
            options = nouns.covering(nouns.PARAPHRASES if is_paraphrase else nouns.BROADER_NAMES, label)
        elif choice > 0.8 and kind in ("vertical", "between", "double", "chain", "color", "holding"):
            options = (nouns.ANYTHING,)
        else:
            options = (nouns.draw_name(label, random),)
        if not options:
            return None
        noun = random.choice(options)
        return Draft(facts, random, target, noun, facts.meaning(noun).possible | 1 << target)

    def _correction(self, random: Random) -> Sentence | None:
        """As in "not the chair, the table": something that is here is named only to be ruled out."""
        draft = self._draft(kind := random.choice(("name", "name", "name", "near", "distance", "color")), random)
        targets = draft and _gather(draft, kind)
        if not draft or not targets or draft.noun.is_use:
            return None
        label = self._facts.labels[random.choice(random.choice(self._groups))]
        other = nouns.draw_name(label, random)
        if draft.noun.might_mean(label) or any(self._facts.meaning(other).possible >> row & 1 for row in targets):
            return None
        wanted = wording.noun_phrase(draft.word(draft.noun), draft.clues, random)
        return Sentence(wording.correction(wanted, draft.word(other), random), targets, (), None, "correction")

    def _absent(self, random: Random) -> Sentence | None:
        """A true sentence with its noun swapped, so that only the noun gives it away."""
        noun = _draw_request(random)
        if any(nouns.is_akin(noun, label) for label in self._present):
            return None
        kind = "name" if noun.is_use or random.random() < 0.4 else random.choice((*_MAKERS, "double", "plural"))
        for _ in range(ATTEMPTS):
            draft = self._draft(kind, random)
            if draft and _gather(draft, kind):
                if any(anchor.text.startswith("another") for clue in draft.clues for anchor in clue.anchors):
                    continue
                subject = wording.Subject(draft.word(noun), random.choice((0, 2, 3)), kind == "plural", noun.is_use)
                return _finish(draft, subject, (), (), "absent")
        return None


def _draw_request(random: Random) -> Noun:
    choice = random.random()
    if choice < 0.12:
        return random.choice(random.choice((nouns.USES, nouns.BROADER_NAMES, nouns.PARAPHRASES)))
    if choice < 0.3:
        return random.choice(nouns.NAMES)
    if choice > 0.96:
        return Noun((nouns.made_up_word(random),), frozenset())
    words = nouns.COMMON_REQUESTS if choice < 0.65 else nouns.LISTED_LABELS if choice < 0.8 else nouns.RARE_REQUESTS
    return nouns.noun_for(random.choice(words))


def _gather(draft: Draft, kind: str) -> tuple[int, ...]:
    """Add the clues of this kind of sentence. Returns its targets, or nothing if it would be unfair."""
    random = draft.random
    if kind in _BY_NOUN_ALONE or (kind == "general" and random.random() < 0.6):
        return rows_in(draft.facts.meaning(draft.noun).sure)
    if kind == "plural":
        return _gather_plural(draft)
    if kind == "chain":
        added = _chain(draft)
    elif kind == "general":
        added = draft.add(random.choice(_ANCHOR_CLUES)(draft))
    elif kind == "double":
        added = _double(draft)
    else:
        added = draft.add(random.choice(_MAKERS[kind])(draft))
    if not (added and draft.is_settled):
        return ()
    # People say more than they need to. An extra clue would change what an ordinal counts.
    if kind not in ("ordinal", "speaker", "color") and not draft.noun.is_use and random.random() < 0.2:
        draft.add(random.choice((relations.color, relations.color, *_FILTERS))(draft))
    return (draft.target,)


def _gather_plural(draft: Draft) -> tuple[int, ...]:
    sure = draft.facts.meaning(draft.noun).sure
    if draft.random.random() < 0.55:
        if not draft.add(draft.random.choice(_FILTERS)(draft)):
            return ()
        sure &= draft.clues[0].sure
    # With no clue, what only might be so called is left out of the set, not held against the sentence.
    return rows_in(sure) if (sure == draft.candidates or not draft.clues) and sure.bit_count() > 1 else ()


def _double(draft: Draft) -> bool:
    """The first clue leaves several candidates, and the second chooses among those."""
    random, before = draft.random, draft.candidates
    if not draft.add(random.choice(_FILTERS)(draft)) or draft.is_settled:
        return False
    if draft.candidates == before and random.random() < 0.7:
        return False
    return any(draft.add(random.choice(_SECOND_CLUES)(draft)) for _ in range(3))


def _chain(draft: Draft) -> bool:
    """The anchor has namesakes too, and needs a clue of its own."""
    facts, random = draft.facts, draft.random
    by_distance = random.random() < 0.3
    nearby = facts.named if by_distance else facts.relations["near"].sure[draft.target] & facts.named
    row = draft.choose(rows_in(nearby & ~draft.candidates))
    if row is None:
        return False
    noun = nouns.draw_name(facts.labels[row], random)
    inner = Draft(facts, random, row, noun, facts.meaning(noun).possible)
    if inner.is_settled and random.random() < 0.85:
        return False
    clue = random.choice(_ANCHOR_CLUES)(inner)
    if clue is None or not inner.add(clue) or not inner.is_settled:
        return False
    further = tuple(other for anchor in clue.anchors for other in anchor.rows)
    if any(draft.candidates >> other & 1 for other in further):
        return False
    text = wording.noun_phrase(inner.word(noun), inner.clues, random)
    draft.anchor = row, Mention(text, (row, *further), 1 << row)
    outer = comparisons.distance(draft) if by_distance else relations.related(draft)
    draft.anchor = None
    return outer is not None and outer.form == "place" and draft.add(outer)


def _finish(
    draft: Draft, subject: wording.Subject, targets: tuple[int, ...], anchors: tuple[int, ...], kind: str
) -> Sentence:
    text, viewpoint = wording.sentence(subject, draft.clues, draft.random), draft.viewpoint
    if not viewpoint and draft.random.random() < 0.3 and SPEAKER_WORDS.search(text) and not VIEW_WORDS.search(text):
        viewpoint = views.draw_viewpoint(draft)[0]
    return Sentence(text, targets, anchors, viewpoint, kind, subject.several)
