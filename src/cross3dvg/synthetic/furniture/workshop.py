"""Furniture to measure: a catalogue's model stretched to fit, or else a random design."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.random import Generator

from cross3dvg.geometry.boxes import Points, turn_about_z
from cross3dvg.synthetic.furniture import DESIGNS, Sketch
from cross3dvg.synthetic.furniture.catalogue import Catalogue

EVEN_ODDS_MODELS = 6
"""A kind with this many models is taken from the catalogue half the time. A few would soon be learnt by heart."""
LARGEST_STRETCH = 2.0
IN_RUNS = ("kitchen cabinet", "cabinet", "bookshelf", "shelf", "wardrobe", "window")
"""A long box of one of these holds several side by side."""
SMALLEST_SIDE = 0.05


@dataclass(frozen=True, eq=False)
class Workshop:
    """Its pieces have the middle of their foot at the origin."""

    catalogue: Catalogue = field(default_factory=dict)

    @cached_property
    def _sizes(self) -> dict[str, np.ndarray]:
        return {label: np.array([model.max(0) for model in models]) + 1e-3 for label, models in self.catalogue.items()}

    def __contains__(self, label: str) -> bool:
        return label in DESIGNS or label in self.catalogue

    def wideness(self, label: str) -> float:
        """1 if this kind's front is its longer side, -1 if the shorter, near 0 if either."""
        if label in DESIGNS:
            return DESIGNS[label].is_wide
        widths, depths, _ = self._sizes[label].T
        return float(np.tanh(3 * np.median(np.log(widths / depths))))

    def make(self, label: str, size: np.ndarray, angle: float, rng: Generator) -> Points | None:
        """None if there is no design, and no model was drawn that comes near the size."""
        size, points = np.maximum(size, SMALLEST_SIDE), None
        models = len(self.catalogue.get(label, ()))
        if rng.random() * (models + EVEN_ODDS_MODELS) < models:
            points = self._fitted(label, size, rng)
        if points is None and label in DESIGNS:
            sketch = Sketch(size, rng)
            DESIGNS[label].draw(sketch)
            points = sketch.points()
        return None if points is None else _stood(points, size, angle, rng)

    def pick(self, label: str, angle: float, rng: Generator) -> Points:
        """One of the catalogue's models, at about its true size."""
        model = self.catalogue[label][int(rng.integers(len(self.catalogue[label])))]
        model = model * np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.07, 3))
        return _stood(model, model.max(0), angle, rng)

    def _fitted(self, label: str, size: np.ndarray, rng: Generator) -> Points | None:
        models = self.catalogue[label]
        own_sizes = self._sizes[label]
        repeats = np.ones_like(own_sizes)
        if label in IN_RUNS:
            repeats[:, 0] = np.maximum(np.rint(size[0] / own_sizes[:, 0]), 1)
        misfits = np.abs(np.log((size + 0.1) / (own_sizes * repeats + 0.1))).max(1)
        chosen = int((misfits - 0.15 * rng.gumbel(size=len(models))).argmin())
        if misfits[chosen] > np.log(LARGEST_STRETCH):
            return None
        unit = size / repeats[chosen]
        one = models[chosen] / own_sizes[chosen] * unit
        return np.concatenate([one + np.array([place * unit[0], 0, 0]) for place in range(int(repeats[chosen, 0]))])


def _stood(points: Points, size: np.ndarray, angle: float, rng: Generator) -> Points:
    """Centred, mirrored at random, and turned."""
    centred = (points - [size[0] / 2, size[1] / 2, 0]) * [rng.choice([-1, 1]), 1, 1]
    return (centred @ turn_about_z(angle).T).astype(np.float32)
