"""The localiser at inference."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Int

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.localiser.features import lay_out
from cross3dvg.models.localiser.text import Lexicon, split_words
from cross3dvg.models.localiser.zones import Zone, split_into_zones
from cross3dvg.models.protocol import Ranking
from cross3dvg.models.runtime import sigmoid, softmax
from cross3dvg.objects.labels import plain
from cross3dvg.objects.tables import ObjectTable

SPEAKER_WORDS = frozenset({"me", "my", "i", "myself", "us", "our", "we"})
ZONES_SEARCHED = 24
EXPLAINED = 10
RELIED_ON = 0.25
"""An anchor is shown when its slot is in use and gives it at least this much attention."""
SAME_OBJECT_IOU = (0.1, 0.5)
"""Between these overlaps, two boxes go from being two objects to being one."""
TEMPERATURE = 1.2
"""The network is a little too sure of itself in rooms that it never saw."""

Arrays = dict[str, Any]
RunNetwork = Callable[[str, Arrays], Arrays]


@dataclass(frozen=True, eq=False)
class Localiser:
    members: Sequence[RunNetwork]
    """Each runs "scene", "sentence" or "match" on named inputs. They were trained apart; their scores are averaged."""
    classes: Sequence[str]
    lexicon: Lexicon

    def read(self, text: str, also_known: Collection[str] = ()) -> tuple[list[str], np.ndarray, list[Arrays]]:
        """A sentence's words, their vectors, and each member's slots."""
        words = self.lexicon.words(text, also_known) or ["."]
        vectors = self.lexicon.vectors(words)
        inputs = {"vocabulary": vectors, "words": np.arange(len(words))[None]}
        return words, vectors, [run("sentence", inputs) for run in self.members]

    def match(self, sentences: Sequence[Arrays], scenes: Sequence[Arrays]) -> Arrays:
        """The anchors are the first member's, since each fills its slots in its own way."""
        inputs = zip(self.members, sentences, scenes, strict=True)
        matches = [run("match", sentence | scene) for run, sentence, scene in inputs]
        return matches[0] | {key: sum(match[key] for match in matches) / len(matches) for key in ("scores", "nothing")}


@dataclass(frozen=True, eq=False)
class _EncodedZone:
    zone: Zone
    scenes: list[Arrays]
    sameness: np.ndarray
    """How far each pair of rows is one object."""


class SceneRanker:
    """Answers sentences about one table."""

    def __init__(self, localiser: Localiser, table: ObjectTable) -> None:
        self._localiser, self._table = localiser, table
        self._zones = [self._encode(zone) for zone in split_into_zones(table)]
        labels, self._label_of = np.unique([plain(label) for label in table.labels], return_inverse=True)
        self._label_words = frozenset(word for label in labels for word in split_words(label))
        self._label_vectors = localiser.lexicon.vectors(labels.tolist())
        self._last_view: tuple[Viewpoint, _EncodedZone] | None = None

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        return [self._rank(sentence, viewpoint) for sentence in sentences]

    @property
    def facings(self) -> np.ndarray | None:
        return None

    def _encode(self, zone: Zone, speakers: Sequence[Viewpoint] = ()) -> _EncodedZone:
        localiser, count = self._localiser, len(zone.rows)
        layout = lay_out(self._table.take(zone.rows), localiser.classes, localiser.lexicon, speakers)
        speaker = (np.arange(count + len(speakers)) >= count).astype(np.float32)[None]
        shared = {"label_vectors": layout.inputs["label_vectors"], "speaker": speaker}
        with ThreadPoolExecutor(len(localiser.members)) as pool:
            scenes = list(pool.map(lambda run: run("scene", layout.inputs) | shared, localiser.members))
        # Objects that are known to be real are never one another's duplicates.
        doubtful = self._table.scores[zone.rows] < 1
        sameness = np.interp(layout.overlaps[:count, :count], SAME_OBJECT_IOU, (0, 1)) * (doubtful[:, None] | doubtful)
        np.fill_diagonal(sameness, 1)
        return _EncodedZone(zone, scenes, sameness.astype(np.float32))

    def _seen_from(self, viewpoint: Viewpoint) -> _EncodedZone:
        """The speaker's zone with the speaker in it. The last one is kept, for someone who asks twice."""
        view = self._last_view
        if view is None or view[0] != viewpoint:
            zone = min((encoded.zone for encoded in self._zones), key=lambda zone: zone.distance(viewpoint.position))
            view = self._last_view = viewpoint, self._encode(Zone(zone.rows, len(zone.rows), zone.extent), [viewpoint])
        return view[1]

    def _likely_zones(self, vectors: np.ndarray) -> list[_EncodedZone]:
        """In a building, only the zones that hold the most of what the sentence names."""
        if len(self._zones) <= ZONES_SEARCHED:
            return self._zones
        named = (np.maximum(self._label_vectors @ vectors.T, 0) ** 4)[self._label_of] * self._table.scores[:, None]
        return sorted(self._zones, key=lambda encoded: -named[encoded.zone.rows].max(0).sum())[:ZONES_SEARCHED]

    def _rank(self, text: str, viewpoint: Viewpoint | None) -> Ranking:
        words, vectors, sentences = self._localiser.read(text, self._label_words)
        if viewpoint and not SPEAKER_WORDS.isdisjoint(words):
            zones = [self._seen_from(viewpoint)]
        else:
            zones = self._likely_zones(vectors)
        matches = [self._localiser.match(sentences, encoded.scenes) for encoded in zones]
        nothing = float(sigmoid(min(match["nothing"][0] for match in matches)))
        # Scores are relative to "the finder missed it", so they compare across zones.
        scores = np.full(len(self._table) + 1, -np.inf)
        scores[-1] = 0
        for encoded, match in zip(zones, matches, strict=True):
            scores[encoded.zone.own_rows] = match["scores"][0, : encoded.zone.own]
        shares = softmax(scores / TEMPERATURE)[:-1] * (1 - nothing)
        probabilities = np.zeros(len(shares))
        anchors: dict[int, tuple[int, ...]] = {}
        for encoded, match in sorted(
            zip(zones, matches, strict=True), key=lambda pair: -shares[pair[0].zone.own_rows].max()
        ):
            zone, explain = encoded.zone, len(anchors) < EXPLAINED * 3
            probabilities[zone.own_rows] = shares[zone.own_rows]
            if explain:
                pooled, leaders = _pool_duplicates(shares[zone.own_rows], encoded.sameness[: zone.own, : zone.own])
                probabilities[zone.own_rows] = pooled
                anchors |= _anchors(match, leaders, zone.rows, encoded.sameness)
        return Ranking(probabilities, nothing, anchors)


def _pool_duplicates(shares: np.ndarray, sameness: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Several boxes of one object split its probability. Give it all to the box that agrees best with the rest."""
    left, pooled, leaders = shares.astype(np.float32), np.zeros(len(shares)), []
    for _ in range(min(EXPLAINED, len(shares))):
        support = sameness @ left
        leader = int((support + 0.5 * left).argmax())
        if leader in leaders:
            break
        leaders.append(leader)
        pooled[leader] = support[leader]
        left *= 1 - sameness[leader]
    return pooled + left, leaders


def _anchors(
    match: Arrays, leaders: list[int], rows: Int[np.ndarray, " members"], sameness: np.ndarray
) -> dict[int, tuple[int, ...]]:
    attention = match["attention"][0][match["gates"][0] > 0][:, leaders, : len(rows)]
    chosen = attention.argmax(2)
    relied_on = (attention * sameness[chosen]).sum(2) > RELIED_ON
    return {
        int(rows[leader]): tuple(dict.fromkeys(rows[chosen[relied_on[:, place], place]].tolist()))
        for place, leader in enumerate(leaders)
    }
