"""Layers that the paper's models share. Channels come last, so a convolution of size 1 is a linear layer."""

from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.1


class BatchNorm(nn.BatchNorm1d):
    """Over all axes but the last."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).view_as(features)


class Stage(nn.Module):
    """Linear, batch norm, ReLU."""

    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias)
        self.norm = BatchNorm(outputs)

    def forward(self, features: Float[Tensor, "*rows inputs"]) -> Float[Tensor, "*rows outputs"]:
        if self.training:
            return self.norm(self.linear(features)).relu_()
        return functional.linear(features, *self.folded()).relu_()

    def folded(self) -> tuple[Float[Tensor, "outputs inputs"], Float[Tensor, " outputs"]]:
        """The weight and bias of the one linear layer that does the work of both, at inference."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        return nn.utils.fuse_linear_bn_weights(
            self.linear.weight, self.linear.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )


def stages(*widths: int, bias: bool = False) -> nn.Sequential:
    return nn.Sequential(*(Stage(inputs, outputs, bias) for inputs, outputs in pairwise(widths)))


class Attention(nn.Module):
    """LayerNorm(x + Dropout(multi-head attention)), with no feed-forward part."""

    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(width, heads * head_width) for _ in range(3))
        self.output = nn.Linear(heads * head_width, width)
        self.dropout = nn.Dropout(DROPOUT)
        self.norm = nn.LayerNorm(width)
        for projection in (self.query, self.key, self.value, self.output):
            nn.init.xavier_uniform_(projection.weight)
            nn.init.zeros_(projection.bias)

    def forward(
        self, asking: Float[Tensor, "batch queries width"], asked: Float[Tensor, "batch keys width"], bias: Tensor
    ) -> Float[Tensor, "batch queries width"]:
        """`bias` is added to the logits, and broadcasts to (batch, heads, queries, keys)."""
        projected = self.query(asking), self.key(asked), self.value(asked)
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in projected)
        # Not the fused kernel: its backward pass loses the normaliser of a row whose biases are all -1e9.
        logits = query * query.shape[-1] ** -0.5 @ key.mT
        read = logits.add_(bias.to(logits.dtype)).softmax(-1) @ value
        return self.norm(asking + self.dropout(self.output(read.transpose(1, 2).flatten(2))))


def distances(
    first: Float[Tensor, "scenes first 3"], second: Float[Tensor, "scenes second 3"]
) -> Float[Tensor, "scenes first second"]:
    """Exact at zero, where the matrix-product shortcut is off by millimetres."""
    return torch.cdist(first.float(), second.float(), compute_mode="donot_use_mm_for_euclid_dist")
