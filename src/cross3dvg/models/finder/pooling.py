"""The finder's one graph operation: a maximum over neighbours of their values plus a term for where they lie."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from cross3dvg.geometry.kernels import kernel


class NeighbourMax(nn.Module):
    def __init__(self, width: int, out_width: int, geometry_width: int) -> None:
        super().__init__()
        self.values = nn.Linear(width, out_width, bias=False)
        self.placement = nn.Parameter(torch.randn(geometry_width, out_width) * 0.6 / geometry_width**0.5)

    def forward(
        self,
        states: Float[Tensor, "superpoints width"],
        neighbours: Int[Tensor, "rows count"],
        geometry: Float[Tensor, "rows count geometry"],
    ) -> Float[Tensor, "rows out_width"]:
        return neighbour_max(self.values(states), self.placement, neighbours, geometry)


def neighbour_max(values: Tensor, placement: Tensor, neighbours: Tensor, geometry: Tensor) -> Tensor:
    if torch.is_grad_enabled() and values.device.type == "cpu" and not torch.compiler.is_exporting():
        with torch.autocast("cpu", enabled=False):
            return _SparseBackward.apply(values.float(), placement, neighbours, geometry)
    return plain_neighbour_max(values, placement, neighbours, geometry)


def plain_neighbour_max(values: Tensor, placement: Tensor, neighbours: Tensor, geometry: Tensor) -> Tensor:
    gathered = nn.functional.embedding(neighbours.reshape(-1), values)
    candidates = gathered.addmm(geometry.reshape(-1, int(placement.shape[0])), placement)
    candidates = candidates.reshape(-1, int(neighbours.shape[1]), int(placement.shape[1]))
    if torch.onnx.is_in_onnx_export():
        # ONNX Runtime pools three times as fast as it reduces.
        return nn.functional.max_pool2d(candidates[None], (int(candidates.shape[1]), 1)).squeeze(2).squeeze(0)
    return candidates.amax(1)


class _SparseBackward(torch.autograd.Function):
    """Only the winning neighbour has a gradient, so the backward pass need not touch the others."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, placement: Tensor, neighbours: Tensor, geometry: Tensor) -> Tensor:
        best, winners = _best_neighbours(values.detach().numpy(), neighbours.numpy(), (geometry @ placement).numpy())
        ctx.saved = (winners, neighbours.numpy(), geometry.numpy(), len(values))
        return torch.from_numpy(best)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        of_values, of_placement = _credit_winners(gradients[0].contiguous().numpy(), *ctx.saved)
        return torch.from_numpy(of_values), torch.from_numpy(of_placement).T.contiguous(), None, None


@kernel
def _best_neighbours(values: np.ndarray, neighbours: np.ndarray, placed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, count, width = placed.shape
    best, winners = np.full((rows, width), -np.inf, np.float32), np.zeros((rows, width), np.int32)
    for row in range(rows):
        for slot in range(count):
            source, number = np.uint32(neighbours[row, slot]), np.int32(slot)
            for channel in range(width):
                candidate, leader, winner = (
                    values[source, channel] + placed[row, slot, channel],
                    best[row, channel],
                    winners[row, channel],
                )
                best[row, channel] = max(candidate, leader)
                winners[row, channel] = max(winner, np.int32(number * (candidate > leader)))
    return best, winners


@kernel
def _credit_winners(
    gradient: np.ndarray, winners: np.ndarray, neighbours: np.ndarray, geometry: np.ndarray, sources: int
) -> tuple[np.ndarray, np.ndarray]:
    rows, width = gradient.shape
    of_values, of_placement = np.zeros((sources, width), np.float32), np.zeros((width, geometry.shape[2]), np.float32)
    for row in range(rows):
        for channel in range(width):
            share, slot = gradient[row, channel], np.uint32(winners[row, channel])
            of_values[np.uint32(neighbours[row, slot]), channel] += share
            for column in range(geometry.shape[2]):
                of_placement[channel, column] += share * geometry[row, slot, column]
    return of_values, of_placement
