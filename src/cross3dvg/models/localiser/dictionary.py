"""MiniLM's vectors for the rarer English words. They come with the package, so no sentence needs a download."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8

from cross3dvg.files import replacing

DICTIONARY_FILE = Path(__file__).with_name("dictionary.npz")
DICTIONARY_FORMAT = 1
LEVELS, STEP = 16, 0.0135
"""Each number takes four bits, which leaves a cosine of 0.99 with the exact vector."""
ENDINGS = [("ies", "y"), ("ves", "f"), ("s", ""), ("es", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")]
ENDINGS += [("er", ""), ("est", ""), ("ish", ""), ("ly", "")]
PLURAL_EXAMPLES = ("chair", "table", "lamp", "window", "picture", "bottle", "machine", "bag")


class Dictionary:
    def __init__(self, words: Sequence[str], codes: UInt8[np.ndarray, "words bytes"], mean: np.ndarray) -> None:
        self.rows = {word: row for row, word in enumerate(words)}
        self._codes, self._mean = codes, mean

    @classmethod
    def build(cls, words: Sequence[str], vectors: Float[np.ndarray, "words width"]) -> "Dictionary":
        mean = vectors.mean(0)
        levels = np.floor((vectors - mean) / STEP + LEVELS / 2).clip(0, LEVELS - 1).astype(np.uint8)
        return cls(words, levels[:, ::2] * LEVELS + levels[:, 1::2], mean)

    def save(self, path: Path) -> None:
        words = np.frombuffer(" ".join(self.rows).encode(), np.uint8)
        with replacing(path) as scratch:
            np.savez(scratch, format=DICTIONARY_FORMAT, words=words, codes=self._codes, mean=self._mean)

    def stem(self, word: str) -> str | None:
        """The entry that this word is, or is a form of."""
        stems = (word.removesuffix(ending) + put_back for ending, put_back in ENDINGS if word.endswith(ending))
        return word if word in self.rows else next((s for s in stems if len(s) > 3 and s in self.rows), None)

    def vector(self, word: str) -> Float[np.ndarray, " width"] | None:
        """A plural that has no entry lies as far from its singular as common plurals do from theirs."""
        stem = self.stem(word)
        if stem is None:
            return None
        if stem == word or not word.endswith("s"):
            return self._entry(stem)
        return self._entry(stem) + np.mean([self._entry(f"{one}s") - self._entry(one) for one in PLURAL_EXAMPLES], 0)

    def _entry(self, word: str) -> np.ndarray:
        levels = np.column_stack(np.divmod(self._codes[self.rows[word]], LEVELS)).ravel()
        return self._mean + (levels.astype(np.float32) - (LEVELS - 1) / 2) * STEP


@cache
def bundled_dictionary() -> Dictionary:
    with np.load(DICTIONARY_FILE) as stored:
        return Dictionary(stored["words"].tobytes().decode().split(), stored["codes"], stored["mean"])
