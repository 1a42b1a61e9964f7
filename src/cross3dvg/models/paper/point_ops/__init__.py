"""Sampling and neighbour search, in plain torch, in numba and in Triton."""
