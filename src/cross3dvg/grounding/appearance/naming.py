"""Naming an object from its shape, its picture, its size and its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.boxes import sizes
from cross3dvg.grounding.appearance.encoders import Encoder
from cross3dvg.grounding.appearance.mixing import Evidence, Mixing, weighed
from cross3dvg.grounding.appearance.vocabulary import Kind, vocabulary
from cross3dvg.models.runtime import sigmoid, softmax
from cross3dvg.models.siglip import Vectors
from cross3dvg.objects.names import label_probabilities
from cross3dvg.objects.storeys import FLOOR_HEIGHT
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, STRUCTURE, ObjectTable

# Keys of ObjectTable.features, as saved scenes spell them.
LOOKS = "looks"
"""The vector of the object's picture; zeros if it has none."""
PHOTOGRAPH, LOOKED_WITH = "photograph", "looked_with"
FROM_POINTS, IS_REGION = "looks_from_points", "color_region"
SHAPE_LABELS, SHAPE_PROBABILITIES = "shape_labels", "shape_chances"
"""The finder's own opinion."""

THINGS = slice(len(STRUCTURE), None)
UNLIKELY = 0.003
"""The probability that shape leaves to any label."""
COSINE_UNIT = 0.01
CLARITY = 0.5
LEAST_REGION_SCORE, HIGHEST_SCORE = 0.03, 0.95


@dataclass(frozen=True, eq=False)
class Opinion:
    """About each row of a table."""

    probabilities: Float[np.ndarray, "objects labels"]
    seen: Bool[np.ndarray, " objects"]
    sharpness: Float[np.ndarray, " objects"]
    """Log odds for each unit of cosine; 0 without a picture."""
    hurdle: Float[np.ndarray, " objects"]
    """The sharpened cosine at which a name outside the vocabulary is as likely as all those in it."""


class Namer:
    """Its labels are walls, floors and ceilings, the vocabulary's kinds, the finder's other classes, and "object"."""

    def __init__(self, classes: Sequence[str], encoder: Encoder) -> None:
        listed = {kind.names[0] for kind in vocabulary().kinds} | {"object"}
        others = [Kind((name,), "rests", np.nan) for name in classes if name not in listed]
        self.kinds = [*vocabulary().kinds, *others, Kind(("object",), "rests", np.nan)]
        self.encoder, self.labels = encoder, [kind.names[0] for kind in self.kinds]
        self.is_class = np.isin(self.labels, classes)
        self.vectors = encoder.embed_names([name for kind in self.kinds for name in kind.names])
        self._starts = np.cumsum([0, *(len(kind.names) for kind in self.kinds[:-1])])
        self._lengths = np.array([kind.length for kind in self.kinds])
        self._places = np.array([kind.place for kind in self.kinds])

    def by_shape(self, table: ObjectTable) -> Float[np.ndarray, "objects labels"]:
        own = {LIKELY_LABELS: table.features[SHAPE_LABELS], LABEL_PROBABILITIES: table.features[SHAPE_PROBABILITIES]}
        return label_probabilities(replace(table, features=own), self.labels)[1][:, : len(self.labels)]

    def clarity(self, vectors: Vectors) -> Float[np.ndarray, " items"]:
        """A weight for each view. The back of a thing looks like nothing much, and should not blur its front."""
        cosines = self._cosines(vectors)
        return np.exp(CLARITY * (cosines[:, THINGS].max(1) - cosines.mean(1)))

    def evidence(self, table: ObjectTable) -> Evidence:
        """Arrays with a row for each object, which must have a picture, and a column for each label."""
        cosines = self._cosines(table.features[LOOKS])
        is_region = _flags(table, IS_REGION)[:, None]
        shape, is_vague = self.by_shape(table) * ~is_region, np.arange(len(self.labels)) == len(self.labels) - 1
        size = sizes(table.bounds)
        stretch = np.log(np.maximum(size.max(1, keepdims=True), 0.01) / self._lengths)
        evidence = {
            "picture": (cosines - cosines.mean(1, keepdims=True)) * ~is_vague,
            "shape": np.log1p(shape / UNLIKELY),
            "shape is vague": shape[:, -1:] * ~self.is_class,
            "too large": np.nan_to_num(np.clip(stretch, 0, 2)) ** 2,
            "too small": np.nan_to_num(np.clip(stretch, -2, 0)) ** 2,
            "out of place": self._out_of_place(table),
            "unknown to the finder": ~self.is_class & ~is_region,
            "no name": is_vague,
        }
        return {name: np.broadcast_to(values, cosines.shape).astype(np.float32) for name, values in evidence.items()}

    def opinion(self, table: ObjectTable, mixing: Mixing) -> Opinion:
        probabilities, seen = self.by_shape(table), table.features[LOOKS].any(1) & (table.scores < 1)
        sharpness, hurdle = np.zeros(len(table)), np.full(len(table), np.inf)
        for from_points, weights in enumerate((mixing.pictures, mixing.points)):
            rows = np.flatnonzero(seen & (_flags(table, FROM_POINTS) == from_points))
            if not len(rows):
                continue
            part = table.take(rows)
            logits = weighed(self.evidence(part), weights)[:, THINGS]
            # A picture of a piece of wall shows whatever stands before it, so only shape says what is structure.
            probabilities[rows, THINGS] = probabilities[rows, THINGS].sum(1, keepdims=True) * softmax(logits)
            sharpness[rows] = weights["picture"] / COSINE_UNIT
            usual = self._cosines(part.features[LOOKS]).mean(1)
            hurdle[rows] = np.logaddexp.reduce(logits, 1) + weights["picture"] * usual
            hurdle[rows] -= weights["unknown to the finder"]
        return Opinion(probabilities, seen, sharpness, hurdle)

    def region_evidence(self, regions: ObjectTable, probabilities: Float[np.ndarray, "regions labels"]) -> Evidence:
        evidence, best = self.evidence(regions), (np.arange(len(regions)), probabilities.argmax(1))
        return {
            "always": np.ones(len(regions)),
            "stands out": np.log(regions.scores),
            "has one name": np.log(probabilities[best]),
            "is no wall or floor": np.tanh(
                (evidence["picture"][best] - evidence["picture"][:, : THINGS.start].max(1)) / 4
            ),
            "misfit": sum(evidence[name][best] for name in ("too large", "too small", "out of place")),
            "from points": _flags(regions, FROM_POINTS).astype(float),
        }

    def named(self, table: ObjectTable, mixing: Mixing) -> ObjectTable:
        """With names that suit all the evidence, and without the colour regions that look like nothing."""
        opinion, features, scores = self.opinion(table, mixing), dict(table.features), table.scores.copy()
        likely = np.argsort(-opinion.probabilities, 1, kind="stable")[:, : features[SHAPE_LABELS].shape[1]]
        labels, seen = np.array(self.labels), opinion.seen[:, None]
        features[LIKELY_LABELS] = np.where(seen, labels[likely], features[SHAPE_LABELS])
        probabilities = np.take_along_axis(opinion.probabilities, likely, 1)
        # What is left over goes to "object". Else an unsure opinion, cut to a few labels, would seem a sure one.
        features[LIKELY_LABELS][opinion.seen, -1], probabilities[:, -1] = "object", 1 - probabilities[:, :-1].sum(1)
        features[LABEL_PROBABILITIES] = np.where(seen, probabilities, features[SHAPE_PROBABILITIES])
        best = np.where(opinion.seen, labels[THINGS][opinion.probabilities[:, THINGS].argmax(1)], table.labels)
        is_region = _flags(table, IS_REGION)
        if is_region.any():
            evidence = self.region_evidence(table.take(np.flatnonzero(is_region)), opinion.probabilities[is_region])
            scores[is_region] = np.minimum(sigmoid(weighed(evidence, mixing.regions)), HIGHEST_SCORE)
        order = np.argsort(-scores, kind="stable")
        order = order[(~is_region | (scores > LEAST_REGION_SCORE))[order]]
        return replace(table, labels=tuple(best.tolist()), scores=scores, features=features).take(order)

    def _cosines(self, vectors: Vectors) -> Float[np.ndarray, "objects labels"]:
        """A kind fits as well as the best of its names."""
        cosines = vectors.astype(np.float32) @ self.vectors.T
        return np.maximum.reduceat(cosines, self._starts, 1) / COSINE_UNIT

    def _out_of_place(self, table: ObjectTable) -> Float[np.ndarray, "objects labels"]:
        """From 0 to 1."""
        size, base = sizes(table.bounds) + 0.01, table.bounds[:, 2] - table.features.get(FLOOR_HEIGHT, 0)
        lowness, thinness = size[:, 2] / size[:, :2].max(1), size[:, :2].min(1) / size.max(1)
        lies_flat = np.interp(size[:, 2], (0.06, 0.14), (1, 0)) * np.interp(lowness, (0.15, 0.35), (1, 0))
        is_sheet = np.interp(thinness, (0.05, 0.12), (1, 0))
        misfits = {
            "floor": np.max([np.interp(base, (0.25, 0.8), (0, 1)), lies_flat, is_sheet], 0),
            "rests": lies_flat * np.interp(base, (0.05, 0.15), (1, 0)),
            "lying": np.interp(lowness, (0.2, 0.6), (0, 1)),
            "upright": np.maximum(np.interp(thinness, (0.35, 0.8), (0, 1)), lies_flat),
            "high": np.interp(base + size[:, 2], (1.4, 2.0), (1, 0)),
        }
        return sum(np.outer(misfit, self._places == place) for place, misfit in misfits.items())  # type: ignore[return-value]


def is_from_points(table: ObjectTable) -> bool:
    """Whether most of what was seen is views of coloured points."""
    return bool(2 * np.count_nonzero(_flags(table, FROM_POINTS)) > np.count_nonzero(table.features[LOOKS].any(1)))


def _flags(table: ObjectTable, name: str) -> Bool[np.ndarray, " objects"]:
    """Scenes of format 1 have none."""
    return table.features.get(name, np.zeros(len(table), bool))
