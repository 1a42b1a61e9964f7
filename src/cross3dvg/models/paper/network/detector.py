"""VoteNet: seeds vote for centres, votes gather in clusters, and a head turns each cluster into a box."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from cross3dvg.models.paper.network.layers import stages
from cross3dvg.models.paper.network.pointnet import Cloud, SetAbstraction
from cross3dvg.models.paper.point_ops.dispatch import farthest_points, gather

SEED_WIDTH = 256
CLUSTER_WIDTH = 128


class Proposals(NamedTuple):
    features: Float[Tensor, "scenes proposals width"]
    objectness: Float[Tensor, "scenes proposals 2"]
    """Logits of background and object."""
    class_logits: Float[Tensor, "scenes proposals classes"]
    centers: Float[Tensor, "scenes proposals 3"]
    heading: Float[Tensor, "scenes proposals"]
    """Trained towards 0 and never used: boxes follow the axes."""
    size_logits: Float[Tensor, "scenes proposals classes"]
    size_residuals: Float[Tensor, "scenes proposals classes 3"]
    """As a share of each class's mean size."""

    @classmethod
    def decode(cls, features: Tensor, origins: Tensor, objectness: Tensor, classes: Tensor, box: Tensor) -> "Proposals":
        """`box` holds the offset from `origins`, two heading channels, size logits and size residuals."""
        count = classes.shape[-1]
        offsets, heading, size_logits, residuals = box.float().split([3, 2, count, 3 * count], -1)
        return cls(
            features,
            objectness.float(),
            classes.float(),
            origins + offsets,
            heading[..., 1],
            size_logits,
            residuals.unflatten(-1, (count, 3)),
        )

    @property
    def is_object(self) -> Bool[Tensor, "scenes proposals"]:
        return self.objectness[..., 1] > self.objectness[..., 0]

    def residuals_of(self, classes: Tensor) -> Float[Tensor, "scenes proposals 3"]:
        return self.size_residuals.take_along_dim(classes[..., None, None], 2)[:, :, 0]

    def bounds(self, mean_sizes: Float[Tensor, "classes 3"]) -> Float[Tensor, "scenes proposals 6"]:
        classes = self.size_logits.argmax(-1)
        half = (mean_sizes[classes] * (1 + self.residuals_of(classes))).clamp(min=0) / 2
        return torch.cat([self.centers - half, self.centers + half], -1)


class Voting(nn.Module):
    def __init__(self, proposals: int) -> None:
        super().__init__()
        self.proposals = proposals
        self.stages = stages(SEED_WIDTH, SEED_WIDTH, SEED_WIDTH, bias=True)
        self.output = nn.Linear(SEED_WIDTH, 3 + SEED_WIDTH)
        self.aggregation = SetAbstraction(0.3, 16, SEED_WIDTH, CLUSTER_WIDTH, CLUSTER_WIDTH, CLUSTER_WIDTH)

    def forward(self, seeds: Cloud) -> tuple[Cloud, Float[Tensor, "scenes seeds 3"]]:
        """The clusters, and where the seeds voted."""
        offsets, changes = self.output(self.stages(seeds.features)).split([3, SEED_WIDTH], -1)
        votes = Cloud(seeds.positions + offsets, functional.normalize(seeds.features + changes, dim=-1))
        centers = gather(votes.positions, farthest_points(votes.positions, self.proposals))
        return self.aggregation(votes, centers), votes.positions


class VoteNetHead(nn.Module):
    width = CLUSTER_WIDTH

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.stages = stages(CLUSTER_WIDTH, CLUSTER_WIDTH, CLUSTER_WIDTH)
        self.output = nn.Linear(CLUSTER_WIDTH, 7 + 5 * classes)

    def forward(self, clusters: Cloud) -> Proposals:
        output = self.output(self.stages(clusters.features))
        objectness, box, classes = output.split([2, 5 + 4 * self.classes, self.classes], -1)
        return Proposals.decode(clusters.features, clusters.positions, objectness, classes, box)
