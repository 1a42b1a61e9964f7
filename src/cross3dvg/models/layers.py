"""Small pieces that the finder and the localiser share."""

from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


def normalised(states: Tensor) -> Tensor:
    return nn.functional.layer_norm(states, [int(states.shape[-1])])


def squash(lengths: Tensor) -> Tensor:
    """A signed square root that stays linear near zero."""
    return lengths * (lengths.abs() + 0.02).rsqrt()
