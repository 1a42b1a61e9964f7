"""The localiser at inference: each zone of a table is encoded once, and sentences are matched to it in batches."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.localiser.answers import Arrays, ZoneAnswer, ZoneObjects, joined, zone_answers
from cross3dvg.models.localiser.features import scene_inputs
from cross3dvg.models.localiser.queries import MOST_WORDS, NO_WORDS, Query, QueryReader
from cross3dvg.models.localiser.shortlist import Shortlist
from cross3dvg.models.localiser.target_phrase import phrase_around
from cross3dvg.models.localiser.text import Lexicon, split_words
from cross3dvg.models.localiser.zones import Zone, split_into_zones
from cross3dvg.models.protocol import Ranking
from cross3dvg.objects.labels import kind_with_front, plain
from cross3dvg.objects.storeys import FLOOR_HEIGHT, STOREY
from cross3dvg.objects.tables import ObjectTable

BATCH = 16
ZONES_KEPT = 128
"""An encoded zone takes about 3 MB. A larger table's zones are encoded when a sentence needs them."""
SAME_OBJECT_IOU = (0.1, 0.5)
"""Between these overlaps, two boxes go from being two objects to being one."""
QUOTING = 0.3
"""The share of a slot's attention from which it quotes a name."""
CERTAIN = 20
"""Log odds."""
SURE_FRONT = 0.3

RunNetwork = Callable[[str, Arrays], Arrays]


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked one inherits no threads."""
    return ThreadPoolExecutor(thread_name_prefix="localiser")


@dataclass(frozen=True, eq=False)
class Localiser:
    members: Sequence[RunNetwork]
    """Each runs "scene", "sentence" or "match" on named inputs. They were trained apart; their scores are averaged."""
    classes: Sequence[str]
    lexicon: Lexicon

    def run(self, network: str, inputs: Sequence[Arrays]) -> list[Arrays]:
        """Each member on its own inputs, side by side."""
        pool = _helpers(os.getpid())
        jobs = [pool.submit(run, network, own) for run, own in zip(self.members[1:], inputs[1:], strict=True)]
        return [self.members[0](network, inputs[0]), *(job.result() for job in jobs)]

    def read(self, sentences: Sequence[Sequence[str]]) -> list[Arrays]:
        """Each member's slots, for a batch of sentences given as words."""
        rows: dict[str, int] = {}
        padded = np.full((len(sentences), max(map(len, sentences))), -1)
        for row, words in zip(padded, sentences, strict=True):
            row[: len(words)] = [rows.setdefault(word, len(rows)) for word in words]
        inputs = {"vocabulary": self.lexicon.vectors(list(rows)), "words": padded}
        return self.run("sentence", [inputs] * len(self.members))

    def match(self, sentences: Sequence[Arrays], scenes: Sequence[Arrays]) -> Arrays:
        """The anchors are the first member's, since each fills its slots in its own way."""
        first, *others = self.run("match", [own | scene for own, scene in zip(sentences, scenes, strict=True)])
        averaged = first.keys() & {"scores", "nothing", "membership"} if others else ()
        return first | {key: np.mean([match[key] for match in (first, *others)], 0) for key in averaged}

    def target_phrase(self, text: str) -> str:
        """The words that name what is asked for, such as "red rug". Empty where nothing is named."""
        words = self.lexicon.mend(split_words(text))[:MOST_WORDS] or NO_WORDS
        likeness = self.lexicon.vectors(words) @ self.read([words])[0]["spoken"][0, 0]
        return phrase_around(words, likeness, self.lexicon.rows)


@dataclass(frozen=True, eq=False)
class _EncodedZone:
    objects: ZoneObjects
    scenes: list[Arrays]
    """Each member's outputs, and the inputs that the match network shares. These are large; answers keep none."""


class SceneRanker:
    """Answers sentences about one table."""

    def __init__(self, localiser: Localiser, table: ObjectTable) -> None:
        self._storeys = table.features.get(STOREY, np.zeros(len(table), int))
        self._floors = table.features.get(FLOOR_HEIGHT, np.zeros(len(table)))
        self._localiser, self._storey_count = localiser, int(self._storeys.max()) + 1
        self._table = table = replace(table, bounds=table.bounds - np.outer(self._floors, [0, 0, 1, 0, 0, 1]))
        self._reader = QueryReader(table, self._storey_count, set(localiser.classes), localiser.lexicon)
        self._zones = split_into_zones(table, self._storeys)
        # Not a cache of a method: that cycle would keep a dropped scene's memory until the collector ran.
        self._encoded = lru_cache(ZONES_KEPT)(lambda zone: _encode(localiser, table, zone))
        self._last_view: tuple[Viewpoint, _EncodedZone] | None = None
        for zone in self._zones if len(self._zones) <= ZONES_KEPT else ():
            self._encoded(zone)

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        queries = [self._reader.read(text, viewpoint is not None) for text in sentences]
        # Sentences of like length go together, so that little is padding.
        order = sorted(range(len(queries)), key=lambda place: len(queries[place].words))
        rankings: dict[int, Ranking] = {}
        for start in range(0, len(order), BATCH):
            batch = order[start : start + BATCH]
            rankings.update(zip(batch, self._rank([queries[place] for place in batch], viewpoint), strict=True))
        return [rankings[place] for place in range(len(queries))]

    @cached_property
    def facings(self) -> Float[np.ndarray, "objects 2"] | None:
        fronts = np.zeros((len(self._table), 2))
        for zone in self._zones:
            scenes = self._encoded(zone).scenes
            if "fronts" not in scenes[0]:
                return None
            fronts[zone.own_rows] = np.mean([scene["fronts"][: zone.own] for scene in scenes], 0)
        lengths = np.linalg.norm(fronts, axis=1)
        is_known = (lengths > SURE_FRONT) & np.array([bool(kind_with_front(label)) for label in self._table.labels])
        return fronts / np.where(is_known, lengths, np.nan)[:, None]

    def _rank(self, queries: list[Query], viewpoint: Viewpoint | None) -> list[Ranking]:
        readings = self._localiser.read([query.words for query in queries])
        plurals = (np.mean([reading.get("plural", np.zeros(len(queries))) for reading in readings], 0) > 0).tolist()
        asking: dict[Zone | _EncodedZone, dict[int, float]] = defaultdict(dict)
        for place, query in enumerate(queries):
            for zone, weight in self._zones_for(
                query, readings[0]["spoken"][place, 0], plurals[place], viewpoint
            ).items():
                asking[zone][place] = weight
        answers: list[list[ZoneAnswer]] = [[] for _ in queries]
        for zone, weights in asking.items():
            places = list(weights)
            encoded = zone if isinstance(zone, _EncodedZone) else self._encoded(zone)
            read = [{name: values[places] for name, values in reading.items()} for reading in readings]
            for place, answer in zip(places, self._match([queries[p] for p in places], read, encoded), strict=True):
                answers[place].append(answer._replace(odds=answer.odds * weights[place]))
        parts = zip(answers, plurals, queries, strict=True)
        return [joined(found, self._table, is_plural, query.notes) for found, is_plural, query in parts]

    def _match(self, queries: list[Query], readings: list[Arrays], encoded: _EncodedZone) -> list[ZoneAnswer]:
        zone, labels = encoded.objects.zone, encoded.objects.labels
        sentences = [reading | {"quoted": _quoted(queries, reading, labels)} for reading in readings]
        match = self._localiser.match(sentences, encoded.scenes)
        for row, query in enumerate(queries if "naming" in readings[0] else ()):
            for word, names in query.quotes.items():
                if readings[0]["naming"][row, 0, word] > QUOTING:
                    # A target that is called by its own name is one of the objects that have it, and is not missing.
                    has_name = np.isin(self._labels[zone.own_rows], names)
                    match["scores"][row, : zone.own] += np.where(has_name, CERTAIN, -np.inf)
                    match["membership"][row, : zone.own][~has_name] = -CERTAIN
                    match["nothing"][row] = -CERTAIN if has_name.any() else CERTAIN
        return zone_answers(encoded.objects, match)

    def _zones_for(
        self, query: Query, name: np.ndarray, is_plural: bool, viewpoint: Viewpoint | None
    ) -> Mapping[Zone, float] | Mapping[_EncodedZone, float]:
        """The zones to search, with their weights. The speaker's comes encoded, with the speaker in it."""
        here = self._storey_of(viewpoint) if viewpoint else None
        storeys = query.storey.storeys(self._storey_count, here) if query.storey else range(self._storey_count)
        # In a building, "show me the piano" is no reason to search only the speaker's room.
        if viewpoint and query.has_speaker and here in storeys and (query.is_from_speaker or len(self._zones) == 1):
            return {self._seen_from(viewpoint): 1.0}
        if len(self._zones) == 1 and not query.storey:
            return {self._zones[0]: 1.0}
        return self._shortlist.zones(query, name, is_plural, storeys)

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array([plain(label) for label in self._table.labels])

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self._zones, self._labels, self._table.scores, self._localiser.lexicon)

    def _storey_of(self, viewpoint: Viewpoint) -> int:
        """That of the highest floor under it."""
        return int(self._storeys[self._floors <= viewpoint.position[2]].max(initial=self._storeys.min()))

    def _seen_from(self, viewpoint: Viewpoint) -> _EncodedZone:
        """The speaker's zone with the speaker in it. The last one is kept, for someone who asks twice."""
        view = self._last_view
        if view is None or view[0] != viewpoint:
            storey, (x, y, z) = self._storey_of(viewpoint), viewpoint.position
            speaker = replace(viewpoint, position=(x, y, z - np.median(self._floors[self._storeys == storey])))
            zone = min((z for z in self._zones if z.storey == storey), key=lambda zone: zone.distance(speaker.position))
            encoded = _encode(self._localiser, self._table, replace(zone, own=len(zone.rows)), [speaker])
            view = self._last_view = viewpoint, encoded
        return view[1]


def _encode(localiser: Localiser, table: ObjectTable, zone: Zone, speakers: Sequence[Viewpoint] = ()) -> _EncodedZone:
    count = len(zone.rows)
    inputs = scene_inputs(table.take(zone.rows), localiser.classes, localiser.lexicon, speakers)
    speaker = (np.arange(count + len(speakers)) >= count).astype(np.float32)[None]
    shared = {"label_vectors": inputs.arrays["label_vectors"], "speaker": speaker}
    scenes = [scene | shared for scene in localiser.run("scene", [inputs.arrays] * len(localiser.members))]
    # Objects that are known to be real are never one another's duplicates.
    doubtful = table.scores[zone.rows] < 1
    overlaps = inputs.planes["overlap"][:count, :count]
    sameness = np.interp(overlaps, SAME_OBJECT_IOU, (0, 1)) * (doubtful[:, None] | doubtful)
    np.fill_diagonal(sameness, 1)
    return _EncodedZone(ZoneObjects(zone, inputs.labels, scenes[0]["renamed"], sameness.astype(np.float32)), scenes)


def _quoted(queries: list[Query], reading: Arrays, labels: list[str]) -> Float[np.ndarray, "sentences slots labels"]:
    quoted = np.zeros((*reading["slots"].shape[:2], len(labels)), np.float32)
    for row, query in enumerate(queries if "naming" in reading else ()):
        for word, names in query.quotes.items():
            quoted[row] += np.outer(reading["naming"][row, :, word] > QUOTING, np.isin(labels, names))
    return quoted
