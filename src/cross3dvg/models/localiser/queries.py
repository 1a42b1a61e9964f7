"""A sentence made ready for the networks, with notes on what in it cannot be used."""

import re
from dataclasses import dataclass

import numpy as np

from cross3dvg.models.localiser.own_names import OwnNames, Quotes
from cross3dvg.models.localiser.storeys import StoreyRequest, storey_request
from cross3dvg.models.localiser.text import MARKS, SPEAKER_WORDS, Lexicon, bare_words, split_words
from cross3dvg.objects.labels import canonical, plain
from cross3dvg.objects.tables import LIKELY_LABELS, ObjectTable

MOST_WORDS = 80
NO_WORDS = ["it"]
COLOR_WORDS = frozenset(
    bare_words("black white gray grey brown beige tan blue navy red green yellow orange pink purple violet")
    + bare_words("darker darkest lighter lightest")
)
ENGLISH_WORDS = frozenset(
    bare_words("the this that is are it of to on by with next near under and from my at not where find all")
)

_FROM_THE_SPEAKER = re.compile(
    r"\b(?:(?:my|our) (?:left|right|back|position|perspective|point of view)"
    r"|(?:(?:front|ahead|left|right) of|(?:close|near|next|far|f[au]rth)\w*(?: away)?(?: to| from)?"
    r"|behind|beside|before|by) (?:me|us)|where i (?:am|stand)|i am (?:looking at|facing))\b"
)


@dataclass(frozen=True, eq=False)
class Query:
    words: list[str]
    quotes: Quotes
    storey: StoreyRequest | None
    has_speaker: bool
    """It says "me" or the like, and a viewpoint was given."""
    is_from_speaker: bool
    """Where that speaker stands decides the answer, as it does not in "show me the bed"."""
    notes: tuple[str, ...]


class QueryReader:
    """Reads the sentences about one table."""

    def __init__(self, table: ObjectTable, storeys: int, classes: set[str], lexicon: Lexicon) -> None:
        self._lexicon, self._storeys = lexicon, storeys
        self._has_color = bool(np.isfinite(table.colors).any())
        self._label_words = frozenset(word for label in set(table.labels) for word in bare_words(label))
        certain = {plain(label) for label, score in zip(table.labels, table.scores, strict=True) if score == 1}
        # Among the finder's guesses, even a common name that someone has given outranks its synonyms.
        is_corrected = LIKELY_LABELS in table.features
        own = [
            name for name in certain if name not in lexicon.rows or (is_corrected and canonical(name) not in classes)
        ]
        self._own_names = OwnNames(sorted(own), lexicon.rows)

    def read(self, text: str, has_viewpoint: bool) -> Query:
        lexicon = self._lexicon
        said = [word for word in split_words(text) if word not in MARKS or word in lexicon.rows]
        # Names come first, since "upstairs printer" may be one.
        named, quotes = self._own_names.quoted_in(said)
        storey = storey_request(named)
        words: list[str] = []
        placed, slips = {}, {}
        for place, word in enumerate(named):
            if storey and place in storey.places:
                continue
            mended = lexicon.mend([word], self._label_words)
            if place in quotes:
                placed[len(words)] = quotes[place]
            elif word.isalpha() and word not in self._label_words and not lexicon.knows(word):
                slips[word] = " ".join(mended)
            words += mended
        notes = _word_notes(said, slips)
        if len(words) > MOST_WORDS:
            notes.append(f"Only the first {MOST_WORDS} words were read.")
        if not self._has_color and (colors := [word for word in words if word in COLOR_WORDS]):
            notes.append(f'There are no colours to go by, so "{colors[0]}" was not used.')
        if storey and self._storeys == 1:
            notes.append(f'There is only one storey, so "{storey.said}" was not used.')
        elif storey and storey.kind in ("first", "1st"):
            notes.append(f'"{storey.said}" was taken as the lowest. Say "upstairs" for the one above it.')
        has_speaker = not SPEAKER_WORDS.isdisjoint(words)
        from_speaker = _FROM_THE_SPEAKER.search(" ".join(words)) if has_speaker else None
        if from_speaker and not has_viewpoint:
            notes.append(f'No viewpoint was given, so "{from_speaker[0]}" was not used.')
        return Query(
            words[:MOST_WORDS] or NO_WORDS,
            {place: labels for place, labels in placed.items() if place < MOST_WORDS},
            storey if self._storeys > 1 else None,
            has_speaker and has_viewpoint,
            bool(from_speaker) and has_viewpoint,
            tuple(notes),
        )


def _word_notes(said: list[str], slips: dict[str, str]) -> list[str]:
    """`slips` holds each unknown word, and what was read in its place."""
    unknown = [word for word, mended in slips.items() if word == mended]
    is_foreign = len(slips) > 1 or not "".join(unknown).isascii()
    if unknown and is_foreign and ENGLISH_WORDS.isdisjoint(said):
        return ["The sentence does not seem to be in English, the only language that is understood."]
    return [
        f'The word "{word}" is unknown.' if word == mended else f'"{word}" was read as "{mended}".'
        for word, mended in slips.items()
    ]
