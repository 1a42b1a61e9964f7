"""The paper's augmentation of scans and of sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from cross3dvg.geometry.boxes import CORNER_SIGNS, Bounds, centers, enclosing, sizes
from cross3dvg.models.paper.glove import MASKED_WORD
from cross3dvg.models.paper.inputs import Sample, unit_rows

MIRROR_PROBABILITY = 0.3
LARGEST_TURN_DEGREES = 5
LARGEST_LOG_STRETCH = 0.1
LARGEST_SHIFT = 0.5


@dataclass(frozen=True, eq=False)
class Distortion:
    """An affine map of a scan. The default changes nothing."""

    linear: Float[np.ndarray, "3 3"] = field(default_factory=lambda: np.eye(3))
    shift: Float[np.ndarray, "3"] = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Distortion":
        mirror = np.where(rng.random(3) < [MIRROR_PROBABILITY, MIRROR_PROBABILITY, 0], -1, 1)
        turn = Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * LARGEST_TURN_DEGREES, degrees=True).as_matrix()
        stretch = np.exp(rng.uniform(-1, 1, 3) * LARGEST_LOG_STRETCH)
        return cls(stretch[:, None] * turn * mirror, rng.uniform(-1, 1, 3) * LARGEST_SHIFT)

    def of_points(self, points: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 3"]:
        return points @ self.linear.T + self.shift

    def of_bounds(self, bounds: Bounds) -> Bounds:
        return enclosing(self.of_points(centers(bounds)[:, None] + CORNER_SIGNS * sizes(bounds)[:, None] / 2))

    def of_sample(self, sample: Sample) -> Sample:
        features = dict(sample.features)
        if "normals" in features:
            features["normals"] = unit_rows(features["normals"] @ np.linalg.inv(self.linear))
        if "height" in features:
            features["height"] = features["height"] * np.linalg.norm(self.linear[2])
        return Sample(self.of_points(sample.positions), features)

    def undoing(self) -> Float[np.ndarray, "4 3"]:
        """The map back to where the cameras are: `moved @ rows[:3] + rows[3]`."""
        inverse = np.linalg.inv(self.linear).T
        return np.vstack([inverse, -self.shift @ inverse])


def disturb_sentences(
    sentences: Sequence[Sequence[str]], target_labels: Sequence[str], rng: np.random.Generator
) -> list[list[str]]:
    """Mask a fifth of the words; and, each in half of the batches, hide the target's name and reorder sentences."""
    hide_target, reorder = rng.random(2) < 0.5
    disturbed = []
    for sentence, label in zip(sentences, target_labels, strict=True):
        tokens, noun = list(sentence), label.lower().split()[-1]
        first_end = tokens.index(".") + 1 if "." in tokens else 0
        if hide_target and noun in tokens:
            tokens[tokens.index(noun)] = MASKED_WORD
        for position in rng.choice(len(tokens), len(tokens) // 5):
            tokens[position] = MASKED_WORD
        disturbed.append(tokens[first_end:] + tokens[:first_end] if reorder else tokens)
    return disturbed
