"""Localisers score every proposal for every sentence, in two steps: once a scene, then once a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from cross3dvg.models.paper.network.language import SENTENCE_WIDTH, Reading
from cross3dvg.models.paper.network.layers import Attention, BatchNorm, distances

WIDTH = 128
HEADS = 4


class Candidates(NamedTuple):
    """What a localiser reads of the proposals."""

    features: Float[Tensor, "scenes proposals width"]
    centers: Float[Tensor, "scenes proposals 3"]
    is_object: Bool[Tensor, "scenes proposals"]


class Context(NamedTuple):
    """The work that all sentences about a scene share."""

    features: Float[Tensor, "scenes proposals 128"]
    layout: Tensor
    """For the MLP, which proposals are objects; for the Transformer, the attention bias."""


def per_sentence(values: Tensor, counts: Sequence[int]) -> Tensor:
    """Repeat each scene's row for each of its sentences, which are listed scene by scene."""
    return torch.cat([row.expand(count, *row.shape) for row, count in zip(values, counts, strict=True)])


class MlpLocaliser(nn.Module):
    """ScanRefer's."""

    def __init__(self) -> None:
        super().__init__()
        self.fuse = nn.Linear(WIDTH + SENTENCE_WIDTH, WIDTH)
        hidden = [layer for _ in range(2) for layer in (nn.Linear(WIDTH, WIDTH), nn.ReLU(), BatchNorm(WIDTH))]
        self.score = nn.Sequential(*hidden, nn.Linear(WIDTH, 1))

    def prepare(self, candidates: Candidates, paste: bool = False) -> Context:
        features = functional.linear(candidates.features, self.fuse.weight[:, :WIDTH], self.fuse.bias)
        return Context(features, candidates.is_object[..., None])

    def forward(
        self, context: Context, counts: Sequence[int], reading: Reading, views: None = None
    ) -> list[Float[Tensor, "sentences proposals"]]:
        of_sentences = functional.linear(reading.sentences, self.fuse.weight[:, WIDTH:])
        fused = (per_sentence(context.features, counts) + of_sentences[:, None]).relu()
        return [self.score(fused * per_sentence(context.layout, counts))[..., 0].float()]


class ChannelPrelu(nn.PReLU):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).view_as(features)


def _score_head() -> nn.Sequential:
    hidden = [layer for _ in range(2) for layer in (nn.Linear(WIDTH, WIDTH), BatchNorm(WIDTH), nn.PReLU())]
    return nn.Sequential(*hidden, nn.Linear(WIDTH, 1))


class TransformerLocaliser(nn.Module):
    """3DVG-Transformer's; with `view_width`, the paper's own, which adds pooled frame features."""

    def __init__(self, proposal_width: int, view_width: int) -> None:
        super().__init__()
        self.narrow: nn.Module = nn.Identity()
        if proposal_width != WIDTH:
            self.narrow = nn.Sequential(
                nn.Linear(proposal_width, WIDTH), BatchNorm(WIDTH), ChannelPrelu(WIDTH), nn.Linear(WIDTH, WIDTH)
            )
        self.self_attention = nn.ModuleList(Attention(WIDTH, HEADS, 32) for _ in range(2))
        self.cross_attention = nn.ModuleList(Attention(WIDTH, HEADS, 32) for _ in range(2))
        self.score = _score_head()
        if view_width:
            self.project_views = nn.Sequential(nn.Linear(view_width, WIDTH), nn.LayerNorm(WIDTH))
            self.score_2d, self.score_3d = _score_head(), _score_head()

    def prepare(self, candidates: Candidates, paste: bool = False) -> Context:
        bias = distance_bias(candidates.centers)
        features = self.narrow(candidates.features)
        features = self.self_attention[0](features, features, bias)
        return Context(paste_objects(features, candidates.is_object) if paste else features, bias)

    def forward(
        self,
        context: Context,
        counts: Sequence[int],
        reading: Reading,
        views: Float[Tensor, "sentences proposals view_width"] | None = None,
    ) -> list[Float[Tensor, "sentences proposals"]]:
        """The fused logits; in training with frames, also those from frames alone and from points alone."""
        x = self.cross_attention[0](per_sentence(context.features, counts), reading.words, reading.padding)
        scenes = zip(x.split(list(counts)), context.layout, strict=True)
        x = torch.cat([self.self_attention[1](part, part, bias[None]) for part, bias in scenes])
        of_points = self.cross_attention[1](x, reading.words, reading.padding)
        if views is None:
            return [self.score(of_points)[..., 0].float()]
        of_frames = self.project_views(views)
        logits = [self.score(of_frames + of_points)]
        if self.training:
            logits += [self.score_2d(of_frames), self.score_3d(of_points)]
        return [head[..., 0].float() for head in logits]


def distance_bias(centers: Float[Tensor, "scenes proposals 3"]) -> Float[Tensor, "scenes 4 proposals proposals"]:
    """Two heads prefer near proposals, each in its own way; two are left free."""
    apart = distances(centers.detach(), centers.detach())
    nearness, free = 1 / (apart + 0.01), torch.zeros_like(apart)
    return torch.stack([nearness / nearness.sum(1, keepdim=True), -apart, free, free], 1)


def paste_objects(
    features: Float[Tensor, "scenes proposals width"], is_object: Bool[Tensor, "scenes proposals"]
) -> Float[Tensor, "scenes proposals width"]:
    """Make harder scenes: background proposals take the features of objects from the scenes that follow."""
    pasted = features.clone()
    for scene in range(len(features)):
        following = torch.arange(scene + 1, scene + len(features), device=features.device) % len(features)
        donors = features[following][is_object[following]]
        rows = (~is_object[scene]).nonzero()[: len(donors), 0]
        pasted[scene, rows] = donors[: len(rows)]
    return pasted
