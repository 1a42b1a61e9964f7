"""Words, and vectors for words and labels. Each is embedded alone, so that both lie in one space."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.models.localiser.dictionary import bundled_dictionary

WIDTH = 384
STEPS = 400
"""Stored vectors are whole multiples of one over this."""
MARKS = (".", ",", "?")
CONTRACTIONS = {"n't": " not", "'re": " are", "'m": " am"}
SPEAKER_WORDS = frozenset({"me", "my", "i", "myself", "us", "our", "we"})
LAST_WORD_WEIGHT = 1.5
"""A name's last word usually says what kind of thing it is."""
SHORTEST_PART = 3

_WORD = re.compile(r"'s\b|[^\W_]+|[.,?]")
_COURTESY = re.compile(r"\b(?:please|pls|plz|kindly|thanks|thank\W+you)\b")
_WITHOUT_APOSTROPHE = re.compile(r"\b(is|are|was|do|does|has|ca)nt\b")
_APOSTROPHES = str.maketrans("’‘`´", "''''")


def split_words(text: str) -> list[str]:
    """Lower-case words and the marks between them, without the words of politeness."""
    text = unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).lower()
    text = _WITHOUT_APOSTROPHE.sub(r"\1n't", _COURTESY.sub(" ", text))
    for short, long in CONTRACTIONS.items():
        text = text.replace(short, long)
    return _WORD.findall(text)


def bare_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in MARKS]


def respelt(word: str, known: Sequence[str]) -> str | None:
    """The first known word that is a typing slip away."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if len(word) < 3 or not word.isalpha():
        return None
    closest = process.extractOne(word, known, scorer=OSA.distance, score_cutoff=1 if len(word) < 9 else 2)
    return closest and closest[0]


class Lexicon:
    """The words and labels that a model learnt from, commonest first. Other words come from the dictionary."""

    def __init__(self, phrases: Sequence[str], steps: np.ndarray, mean: Float[np.ndarray, " width"]) -> None:
        self.rows = {phrase: row for row, phrase in enumerate(phrases)}
        self.mean, self._steps = mean, steps
        self._composed = lru_cache(maxsize=8192)(self._compose)
        self._mended = lru_cache(maxsize=8192)(self._mend)

    @classmethod
    def build(
        cls, phrases: Sequence[str], embed: Callable[[str], np.ndarray], mean: np.ndarray | None = None
    ) -> "Lexicon":
        """Weights that are trained further need the `mean` of the lexicon that they began with."""
        vectors = np.array([embed(phrase) for phrase in phrases])
        # All short phrases share one large component; without it, cosines tell synonyms from strangers.
        mean = vectors.mean(0) if mean is None else mean
        return cls(phrases, np.rint(_unit(vectors - mean) * STEPS).clip(-127, 127).astype(np.int8), mean)

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        try:
            with np.load(path) as stored:
                return cls(stored["phrases"].tolist(), stored["steps"], stored["mean"])
        except Exception as error:  # NumPy, zipfile and zlib each have their own.
            raise InputError(f"{path}: missing, or not a readable vocabulary") from error

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            np.savez_compressed(scratch, phrases=list(self.rows), steps=self._steps, mean=self.mean)

    def vectors(self, phrases: Sequence[str]) -> Float[np.ndarray, "phrases width"]:
        """Unit vectors, for any text."""
        rows = [self.rows.get(phrase, -1) for phrase in phrases]
        vectors = self._steps[rows] / np.float32(STEPS)
        for place, row in enumerate(rows):
            if row < 0:
                vectors[place] = self._composed(phrases[place])
        return vectors

    def knows(self, word: str) -> bool:
        return word in self.rows or bundled_dictionary().stem(word) is not None

    def mend(self, words: Sequence[str], also_known: Collection[str] = ()) -> list[str]:
        """With typing slips put right. Marks are dropped, unless the model learnt to read them."""
        return [
            part
            for word in words
            for part in ((word,) if word in self.rows or word in also_known else self._mended(word))
        ]

    def _mend(self, word: str) -> tuple[str, ...]:
        if word in MARKS:
            return ()
        if self.knows(word):
            return (word,)
        if common := respelt(word, list(self.rows)):
            return (common,)
        for cut in range(SHORTEST_PART, len(word) - SHORTEST_PART + 1):
            if word[cut:] in self.rows and self.knows(word[:cut]):
                return word[:cut], word[cut:]
        # Some rare word lies a slip away from nearly any short one.
        return ((len(word) > 6 and respelt(word, list(bundled_dictionary().rows))) or word,)

    def _compose(self, phrase: str) -> Float[np.ndarray, " width"]:
        words = self.mend(bare_words(phrase))
        if words and words != [phrase]:
            parts = np.array([self.vectors([word])[0] if word in self.rows else self._rare(word) for word in words])
            return _unit(parts[:-1].sum(0) + LAST_WORD_WEIGHT * parts[-1])
        return self._rare(phrase)

    def _rare(self, word: str) -> Float[np.ndarray, " width"]:
        """A word that nobody knows gets a direction of its own, so that it matches itself and nothing else."""
        vector = bundled_dictionary().vector(word)
        if vector is None:
            return _unit(np.random.default_rng(zlib.crc32(word.encode(errors="replace"))).normal(size=WIDTH))
        return _unit(vector - self.mean)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
