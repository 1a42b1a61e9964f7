"""The compiled loop of `sampling`. Apart from it, so that reading a cloud or a dense mesh does not import numba."""

import numpy as np

from cross3dvg.geometry.kernels import kernel

# The R2 sequence, which covers a square more evenly than chance does.
EVEN_STEPS = (0.7548776662466927, 0.5698402909980532)
EVEN_START = (0.6369616873214543, 0.2697867137638703)


@kernel
def blend_into(
    out: np.ndarray, values: np.ndarray, corners: np.ndarray, counts: np.ndarray, samples: np.ndarray
) -> None:
    row = 0
    for face in range(len(counts)):
        first, second, third = corners[face, 0], corners[face, 1], corners[face, 2]
        for _ in range(counts[face]):
            u = samples[row] * EVEN_STEPS[0] + EVEN_START[0]
            v = samples[row] * EVEN_STEPS[1] + EVEN_START[1]
            u, v = u - np.floor(u), v - np.floor(v)
            beyond = u + v > 1  # The square's far half folds onto the triangle.
            u, v = abs(beyond - u), abs(beyond - v)
            for column in range(values.shape[1]):
                start = values[first, column]
                out[row, column] = start + u * (values[second, column] - start) + v * (values[third, column] - start)
            row += 1
