"""The optimisers, schedule and precision that the finder and the localiser share."""

import torch
from torch import nn

WARM_UP_STEPS = 30
DECAY_SHARE = 0.7
SMALLEST_MATRIX = 24


def muon_and_adam(network: nn.Module, rate: float, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices; AdamW for output heads, placements and vectors."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, weight in network.named_parameters():
        hidden = (
            weight.ndim == 2
            and min(weight.shape) >= SMALLEST_MATRIX
            and "_head" not in name
            and "placement" not in name
        )
        (matrices if hidden else others).append(weight)
    return [
        torch.optim.Muon(matrices, rate, weight_decay=weight_decay, momentum=0.92, ns_steps=4),
        torch.optim.AdamW(others, 0.35 * rate, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
    ]


def trapezoid(peak: float, step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero."""
    return peak * min(1, (step + 1) / WARM_UP_STEPS) * min(1, (1 - step / steps) / DECAY_SHARE)
