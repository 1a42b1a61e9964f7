"""The optimisers and schedule that the finder and the localiser share."""

import torch
from torch import nn

WARM_UP_STEPS = 30
DECAY_SHARE = 0.7
SMALLEST_MATRIX = 24


class Muon(torch.optim.Muon):
    """In single precision. torch's own always uses bfloat16, which on most processors is 25 times as slow."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                velocity = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - group["momentum"])
                update = _orthogonalised(weight.grad.lerp(velocity, group["momentum"]), group)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * max(1, weight.shape[0] / weight.shape[1]) ** 0.5)


def _orthogonalised(matrix: torch.Tensor, group: dict) -> torch.Tensor:
    """Newton-Schulz steps, which bring all singular values close to one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, group).T
    linear, cubic, quintic = group["ns_coefficients"]
    matrix = matrix / matrix.norm().clamp(min=group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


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
        Muon(matrices, rate, weight_decay=weight_decay, momentum=0.92, ns_steps=4),
        torch.optim.AdamW(others, 0.35 * rate, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
    ]


def trapezoid(peak: float, step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall to zero."""
    return peak * min(1, (step + 1) / WARM_UP_STEPS) * min(1, (1 - step / steps) / DECAY_SHARE)
