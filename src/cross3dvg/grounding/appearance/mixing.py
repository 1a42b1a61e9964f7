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
    classes: Weights
    """For a sentence that asks for one of the finder's classes."""
    others: Weights
    """For a sentence that asks for anything else."""


@cache
def fitted_mixing() -> Mixing:
    return Mixing(**json.loads(MIXING.read_bytes()))


def weighed(evidence: Evidence, weights: Weights) -> np.ndarray:
    """Log odds."""
    return np.asarray(sum(weights[name] * values for name, values in evidence.items()))
