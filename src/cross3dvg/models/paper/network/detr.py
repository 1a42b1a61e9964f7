"""The DETR3D head: clusters read their neighbours and move before each becomes a box."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from cross3dvg.models.paper.network.detector import CLUSTER_WIDTH, Proposals
from cross3dvg.models.paper.network.layers import DROPOUT, Attention, distances, stages
from cross3dvg.models.paper.network.pointnet import Cloud

WIDTH = 288
FAR = -1e9
"""Finite, so that a query which no key selects reads all keys evenly."""


def neighbourhood_bias(
    queries: Float[Tensor, "scenes queries 3"], keys: Float[Tensor, "scenes keys 3"], count: int
) -> Float[Tensor, "scenes 1 queries keys"]:
    """Each key selects its `count` nearest queries, and shares one unit among them by nearness."""
    apart = distances(queries.detach(), keys.detach())
    nearest, rows = apart.topk(count, dim=1, largest=False)
    nearness = 1 / (nearest + 0.1)
    return torch.full_like(apart, FAR).scatter(1, rows, nearness / nearness.sum(1, keepdim=True))[:, None]


class DecoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attention = Attention(WIDTH, 8, 36)
        self.cross_attention = Attention(WIDTH, 8, 36)
        self.move = nn.Linear(WIDTH, 3)
        self.expand = nn.Linear(WIDTH, 2048)
        self.contract = nn.Linear(2048, WIDTH)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(WIDTH) for _ in range(3))
        self.dropout = nn.Dropout(DROPOUT)
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)

    def forward(self, queries: Cloud, memory: Cloud) -> Cloud:
        # Attention has a residual and a norm of its own. The authors' checkpoints need both pairs.
        positions, x = queries
        x = self.norm1(x + self.dropout(self.self_attention(x, x, neighbourhood_bias(positions, positions, 20))))
        positions = positions + self.move(x)
        bias = neighbourhood_bias(positions, memory.positions, 5)
        x = self.norm2(x + self.dropout(self.cross_attention(x, memory.features, bias)))
        hidden = self.dropout(nn.functional.gelu(self.expand(x)))
        return Cloud(positions, self.norm3(x + self.dropout(self.contract(hidden))))


class Decoder(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.input = nn.Linear(CLUSTER_WIDTH, WIDTH)
        self.layers = nn.ModuleList(DecoderLayer() for _ in range(2))
        self.norm = nn.LayerNorm(WIDTH)
        self.merge = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH), nn.ReLU())
        self.classify = nn.Linear(WIDTH, 2 + classes)
        self.box = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 5 + 4 * classes))

    def forward(self, clusters: Cloud) -> Proposals:
        queries = memory = Cloud(clusters.positions, self.input(clusters.features))
        outputs = []
        for layer in self.layers:
            queries = layer(queries, memory)
            outputs.append(self.norm(queries.features))
        features = self.merge(torch.cat(outputs, -1))
        logits = self.classify(features)
        return Proposals.decode(features, queries.positions, logits[..., :2], logits[..., 2:], self.box(features))


class DetrHead(nn.Module):
    width = WIDTH

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stages = stages(CLUSTER_WIDTH, CLUSTER_WIDTH, CLUSTER_WIDTH, bias=True)
        self.decoder = Decoder(classes)

    def forward(self, clusters: Cloud) -> Proposals:
        return self.decoder(Cloud(clusters.positions, self.stages(clusters.features)))
