"""The fitted weights that mix shape and appearance. scripts/appearance/fit.py writes them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

MIXING = Path(__file__).with_name("weights") / "mixing.json"

Weights = dict[str, float]
Evidence = dict[str, np.ndarray]


@dataclass(frozen=True)
class Mixing:
    pictures: Weights
    """For naming from photographs and textures."""
    points: Weights
    """For naming from views of coloured points."""
    regions: Weights
    """For whether a colour region is an object."""
    asking: dict[str, Weights]
    """For answering a sentence, by `situation_of`."""


def situation_of(is_class: bool, is_from_points: bool) -> str:
    """Pictures count for less against a class that the finder knows, and views of points for less than pictures."""
    return f"{'classes' if is_class else 'others'}, by {'points' if is_from_points else 'pictures'}"


@cache
def fitted_mixing() -> Mixing:
    return Mixing(**json.loads(MIXING.read_bytes()))


def weighed(evidence: Evidence, weights: Weights) -> np.ndarray:
    """Log odds."""
    return np.asarray(sum(weights[name] * values for name, values in evidence.items()))
