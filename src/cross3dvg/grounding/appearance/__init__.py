"""The default model, helped by photographs where a scan has them. Without any, it changes nothing and costs nothing."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.appearance.names import SHAPE_CHANCES, SHAPE_LABELS, VAGUE, caption, renamed, vocabulary
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.models.image_text import SIGLIP, Image, ImageTextEncoder, Vectors
from cross3dvg.models.protocol import Ranker, Ranking
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.scans.scan import Frame, Scan

if TYPE_CHECKING:
    from cross3dvg.scans.projection import View

# Keys of ObjectTable.features: the crop's vector (zeros if there is none), its frame's name, and the encoder's.
LOOKS, PHOTOGRAPH, LOOKED_WITH = "looks", "photograph", "looked_with"
MOST_CROPS = 400
LEAST_VISIBLE = 0.25
CROP_MARGIN = 0.05
SENTENCE_WEIGHT = 15
"""Log odds for each unit of cosine between a sentence and a crop."""

log = logging.getLogger(__name__)


class AppearanceModel:
    def __init__(self, base: DefaultModel, encoder: str | Path = SIGLIP) -> None:
        """`encoder` is a SigLIP or CLIP model on the Hugging Face hub, or a folder."""
        self.base, self.encoder_name = base, str(encoder)
        self.names = vocabulary(base.classes)

    @cached_property
    def encoder(self) -> ImageTextEncoder:
        return ImageTextEncoder(self.encoder_name)

    @cached_property
    def name_vectors(self) -> Vectors:
        return self.encoder.embed_texts([caption(name) for name in self.names], keep=True)

    def find(self, scan: Scan) -> ObjectTable:
        return self.look(scan, self.base.find(scan))

    def look(self, scan: Scan, table: ObjectTable, floors: Floors | None = None) -> ObjectTable:
        """The finder's table, with what the scan's pictures add."""
        views = _best_view_by_row(scan, table) if scan.frames else {}
        if not views:
            return table
        try:
            vectors = self.encoder.embed_images(_crops(list(views.values())), len(views))
            looks = np.zeros((len(table), vectors.shape[1]), np.float16)
            looks[list(views)] = vectors
            fits = looks @ self.name_vectors.T
        except InputError as error:
            log.warning("%s: its photographs are not used: %s", scan.name, error)
            return table
        photographs = np.array([views[row].frame.name if row in views else "" for row in range(len(table))])
        features = {LOOKS: looks, PHOTOGRAPH: photographs, LOOKED_WITH: np.full(len(table), self.encoder_name)}
        return renamed(replace(table, features={**table.features, **features}), self.names, fits)

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> Ranker:
        needed = {LOOKS, PHOTOGRAPH, LOOKED_WITH, SHAPE_LABELS, SHAPE_CHANCES}
        if needed <= set(objects.features) and (objects.features[LOOKED_WITH] == self.encoder_name).all():
            return _RankerWithLooks(self, objects)
        return self.base.encode(objects, frames)


class _RankerWithLooks:
    facings = None

    def __init__(self, model: AppearanceModel, table: ObjectTable) -> None:
        self._model, self._table = model, table
        self._looks = table.features[LOOKS].astype(np.float32)
        self._seen = self._looks.any(1)
        self._frames: dict[int, tuple[str, ...]] = {
            row: (str(name),) for row, name in enumerate(table.features[PHOTOGRAPH]) if name
        }
        self._known_words = {canonical(word) for name in (*model.names, *VAGUE) for word in (name, *name.split())}
        self._usual = model.base.encode(table, ())
        self._last_new_word: tuple[str, Ranker] = ("", self._usual)
        self._has_encoder = True

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        if self._has_encoder:
            try:
                fits = self._model.encoder.embed_texts(sentences) @ self._looks.T
            except InputError as error:
                # A saved scene may be opened on a machine without the encoder. Its names still hold.
                log.warning("Sentences are not compared with this scene's photographs: %s", error)
                self._has_encoder = False
            else:
                return [self._rank(text, viewpoint, row) for text, row in zip(sentences, fits, strict=True)]
        return [replace(ranking, frames=self._frames) for ranking in self._usual(sentences, viewpoint)]

    def _rank(self, text: str, viewpoint: Viewpoint | None, fits: np.ndarray) -> Ranking:
        """Probability moves among the photographed objects, to those that look like the sentence."""
        (ranking,) = self._ranker_for(self._target_word(text))([text], viewpoint)
        probabilities = ranking.probabilities.copy()
        weighted = probabilities[self._seen] * np.exp(SENTENCE_WEIGHT * fits[self._seen])
        probabilities[self._seen] = weighted * probabilities[self._seen].sum() / max(weighted.sum(), 1e-30)
        return replace(ranking, probabilities=probabilities, frames=self._frames)

    def _target_word(self, text: str) -> str:
        """The word that the localiser takes to name what is asked for."""
        return self._model.base.localiser.target_phrase(text).rpartition(" ")[2]

    def _ranker_for(self, word: str) -> Ranker:
        """A word outside the vocabulary competes with it for every photograph."""
        if not word.isalpha() or canonical(word) in self._known_words:
            return self._usual
        model, (last_word, ranker) = self._model, self._last_new_word
        if word == last_word:
            return ranker
        vectors = np.vstack([model.name_vectors, model.encoder.embed_texts([caption(word)])])
        table = renamed(self._table, [*model.names, word], self._looks @ vectors.T)
        ranker = model.base.encode(table, ()) if word in table.labels else self._usual
        self._last_new_word = word, ranker
        return ranker


def _best_view_by_row(scan: Scan, table: ObjectTable) -> "dict[int, View]":
    """For the most confident objects that some frame shows, in the order of the frames."""
    from cross3dvg.scans.projection import best_views

    rows = [row for row, label in enumerate(table.labels) if label not in STRUCTURE][:MOST_CROPS]
    found = best_views(scan, [Box.from_bounds(table.bounds[row]) for row in rows], count=1)
    shown = [(row, view) for row, views in zip(rows, found, strict=True) for view in views]
    return dict(
        sorted((pair for pair in shown if pair[1].visible_share > LEAST_VISIBLE), key=lambda pair: pair[1].frame.name)
    )


def _crops(views: "list[View]") -> Iterator[Image]:
    for frame, its_views in groupby(views, lambda view: view.frame):
        image = frame.read_color()
        yield from (view.crop(CROP_MARGIN, image) for view in its_views)
