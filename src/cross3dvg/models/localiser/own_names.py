"""Names that people give their own things, such as "Dad's chair" or "dock 3". They are matched to the letter."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from cross3dvg.models.localiser.text import bare_words

STAND_IN = "statue"
"""What the sentence network reads in a name's place: a noun that it has met on objects of every shape."""
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

Quotes = dict[int, tuple[str, ...]]
"""By the place of a word, the labels that it stands for: none for "dock 7" where there is only a dock 3."""

_DIGITS = {word: str(number) for number, word in enumerate(NUMBERS)}
_NUMBER = re.compile(r"\d+")


class OwnNames:
    def __init__(self, labels: Iterable[str], common_words: Collection[str]) -> None:
        self._labels: dict[str, tuple[str, ...]] = defaultdict(tuple)
        self._common_words, self._longest = common_words, 0
        for label in labels:
            if words := bare_words(label):
                self._labels[_key(words)] += (label,)
                # One word more, since "dock3" may be typed as two.
                self._longest = max(self._longest, len(words) + 1)
        self._series = {_NUMBER.sub("#", key) for key in self._labels} - {"#"}

    def quoted_in(self, words: list[str]) -> tuple[list[str], Quotes]:
        """The words with a stand-in for each name, the longest first."""
        if not self._labels:
            return words, {}
        kept: list[str] = []
        quotes, start = {}, 0
        while start < len(words):
            word, length = words[start], 1
            for stop in range(min(start + self._longest, len(words)), start, -1):
                key = _key(words[start:stop])
                if key in self._labels or _NUMBER.sub("#", key) in self._series:
                    quotes[len(kept)], length = self._labels.get(key, ()), stop - start
                    # A name such as "Red" may also be meant as a word, so the network is left to judge it.
                    word = word if length == 1 and word in self._common_words else STAND_IN
                    break
            kept.append(word)
            start += length
        return kept, quotes


def _key(words: list[str]) -> str:
    """The same for "Dad's chair" and "dads chair", and for "dock 3" and "dock three"."""
    return "".join(_DIGITS.get(word, word) for word in words).replace("'", "")
