"""Two tiny networks: one scores each way up, the other each size that a room may have."""

from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

WEIGHTS = Path(__file__).with_name("scorers.npz")


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


def log_odds(scorer: str, features: Float[np.ndarray, "choices features"]) -> Float[np.ndarray, " choices"]:
    """The score of each choice by the scorer named "up" or "size"."""
    weights = _weights()
    hidden = np.maximum(features @ weights[f"{scorer}_hidden"] + weights[f"{scorer}_bias"], 0)
    return hidden @ weights[f"{scorer}_out"]


def normalised(odds: np.ndarray) -> np.ndarray:
    """Log probabilities from log odds."""
    return odds - np.logaddexp.reduce(odds)
