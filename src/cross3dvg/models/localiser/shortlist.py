"""Which of a building's zones are worth searching for a sentence, judged by their labels alone."""

from collections.abc import Container, Sequence

import numpy as np
from jaxtyping import Float

from cross3dvg.models.localiser.queries import Query
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.localiser.zones import Zone

ZONES_SEARCHED = 8
SHARPNESS = 4
"""The power of a cosine, so that only near synonyms count."""
QUOTED = 2
MERIT_WEIGHT = 1.5
"""Log odds for a zone, for each of the sentence's nouns that it surely holds."""
NAMED_TOO = 0.1
"""For a set, every zone is searched whose labels fit the name this well, beside the best zone's."""


class Shortlist:
    def __init__(self, zones: Sequence[Zone], labels: np.ndarray, scores: np.ndarray, lexicon: Lexicon) -> None:
        self._zones, self._lexicon = zones, lexicon
        self._labels, label_of = np.unique(labels, return_inverse=True)
        self._vectors = lexicon.vectors(self._labels.tolist())
        rows = np.concatenate([zone.rows for zone in zones])
        self._label_of, self._scores = label_of[rows], scores[rows].astype(np.float32)
        self._starts = np.cumsum([0, *(len(zone.rows) for zone in zones[:-1])])

    def zones(
        self, query: Query, name: Float[np.ndarray, " width"], is_plural: bool, storeys: Container[int]
    ) -> dict[Zone, float]:
        """Those that hold the most of what the sentence names, with weights. `name` is the spoken target."""
        likeness = np.maximum(np.vstack([self._lexicon.vectors(query.words), name]) @ self._vectors.T, 0) ** SHARPNESS
        for word, labels in query.quotes.items():
            likeness[word] = QUOTED * np.isin(self._labels, labels)
        held = np.maximum.reduceat(likeness.take(self._label_of, 1) * self._scores, self._starts, axis=1)
        merits = held.sum(0)
        order = np.argsort(-merits, kind="stable")
        order = order[[self._zones[place].storey in storeys for place in order]]
        if not len(order):
            return {}
        is_chosen = np.arange(len(order)) < ZONES_SEARCHED
        if is_plural:
            for fits in held[[-1, *query.quotes]][:, order]:
                is_chosen |= fits > NAMED_TOO * fits.max()
        weights = np.exp(MERIT_WEIGHT * (merits - merits[order[0]]))
        return {self._zones[place]: float(weights[place]) for place in order[is_chosen]}
