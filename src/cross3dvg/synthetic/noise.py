"""Smooth random fields over space."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points

WAVES = 4


def smooth_field(points: Points, wavelength: float, rng: np.random.Generator) -> Float[np.ndarray, " points"]:
    """Noise of unit variance that changes over about one wavelength."""
    frequencies = rng.standard_normal((WAVES, 3), np.float32) * np.float32(3.6 / wavelength)
    phases = rng.random((WAVES, 1), np.float32) * np.float32(2 * np.pi)
    return np.sin(frequencies @ points.T + phases).sum(0) * np.float32((2 / WAVES) ** 0.5)


def warped(points: Points, wavelength: float, most: float, rng: np.random.Generator) -> Points:
    warp = np.column_stack([smooth_field(points, wavelength, rng) for _ in range(3)])
    return points + warp * np.float32(rng.uniform(0, most))
