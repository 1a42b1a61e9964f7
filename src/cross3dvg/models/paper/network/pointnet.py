"""PointNet++: the backbone that turns a cloud into seeds."""

from typing import NamedTuple, cast

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from cross3dvg.models.paper.architecture import FEWEST_POINTS, SEEDS
from cross3dvg.models.paper.network.layers import Stage, stages
from cross3dvg.models.paper.point_ops.dispatch import ball_query, farthest_points, gather, interpolate

ROWS_AT_ONCE = 1024
"""Neighbours that pass through a layer together at inference: few enough to stay in the processor's cache."""


class Cloud(NamedTuple):
    positions: Float[Tensor, "scenes points 3"]
    features: Float[Tensor, "scenes points width"]


class SetAbstraction(nn.Module):
    """Describes each centre by the maximum of a small network over its neighbours."""

    def __init__(self, radius: float, neighbours: int, inputs: int, *widths: int) -> None:
        super().__init__()
        self.radius, self.neighbours = radius, neighbours
        self.stages = stages(3 + inputs, *widths)

    def forward(self, cloud: Cloud, centers: Float[Tensor, "scenes centers 3"]) -> Cloud:
        near = ball_query(cloud.positions, centers, self.radius, self.neighbours)
        if centers.is_cpu and not self.training and not torch.is_grad_enabled():
            return Cloud(
                centers, torch.stack([self._pool(*scene) for scene in zip(*cloud, centers, near, strict=True)])
            )
        offsets = (gather(cloud.positions, near) - centers[:, :, None]) / self.radius
        return Cloud(centers, self.stages(torch.cat([offsets, gather(cloud.features, near)], -1)).max(2).values)

    def _pool(
        self,
        positions: Float[Tensor, "points 3"],
        features: Float[Tensor, "points inputs"],
        centers: Float[Tensor, "centers 3"],
        near: Int[Tensor, "centers neighbours"],
    ) -> Float[Tensor, "centers width"]:
        """The same result for one scene at inference, with less work."""
        folded = (cast(Stage, stage).folded() for stage in self.stages)
        (first, first_bias), (second, second_bias), (third, third_bias) = folded
        # The first layer is linear, so it runs once a point and once a centre rather than once a pair.
        of_points = torch.cat([positions / self.radius, features], 1) @ first.T
        of_centers = torch.addmm(first_bias, centers / -self.radius, first[:, :3].T)
        # Padding repeats a ball's first point. Balls of like size go together, and are cut to their real length.
        counts, order = (1 + (near[:, 1:] != near[:, :1]).sum(1)).sort(descending=True)
        near, of_centers, lengths = near[order], of_centers[order], counts.tolist()
        pooled = centers.new_empty(len(centers), len(third))
        start = 0
        while start < len(centers):
            length = lengths[start]
            balls = slice(start, start + ROWS_AT_ONCE // length)
            hidden = of_points.index_select(0, near[balls, :length].flatten())
            hidden.unflatten(0, (-1, length)).add_(of_centers[balls, None]).relu_()
            hidden = torch.addmm(second_bias, hidden, second.T).relu_() @ third.T
            torch.amax(hidden.unflatten(0, (-1, length)), 1, out=pooled[balls])
            start = balls.stop
        return pooled[order.argsort()].add_(third_bias).relu_()


class FeaturePropagation(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = stages(512, 256, 256)

    def forward(self, fine: Cloud, coarse: Cloud) -> Cloud:
        spread = interpolate(fine.positions, *coarse)
        return Cloud(fine.positions, self.stages(torch.cat([spread, fine.features], -1)))


class Backbone(nn.Module):
    def __init__(self, feature_width: int) -> None:
        super().__init__()
        self.down1 = SetAbstraction(0.2, 64, feature_width, 64, 64, 128)
        self.down2 = SetAbstraction(0.4, 32, 128, 128, 128, 256)
        self.down3 = SetAbstraction(0.8, 16, 256, 128, 128, 256)
        self.down4 = SetAbstraction(1.2, 16, 256, 128, 128, 256)
        self.up1 = FeaturePropagation()
        self.up2 = FeaturePropagation()

    def forward(self, cloud: Cloud) -> tuple[Cloud, Int[Tensor, "scenes seeds"]]:
        """The seeds, and which points they are."""
        picked = farthest_points(cloud.positions, FEWEST_POINTS)
        # Sampling a set that is already in sampling order returns its beginning.
        centers = gather(cloud.positions, picked)
        second = self.down2(self.down1(cloud, centers), centers[:, :SEEDS])
        third = self.down3(second, centers[:, :512])
        fourth = self.down4(third, centers[:, :256])
        return self.up2(second, self.up1(third, fourth)), picked[:, :SEEDS]
