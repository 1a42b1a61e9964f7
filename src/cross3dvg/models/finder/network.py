"""The finder's three networks. Between them, outside torch, a merge tree is grown and its best nodes are picked."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from cross3dvg.models.finder.pooling import NeighbourMax, neighbour_max
from cross3dvg.models.layers import mlp, normalised, squash
from cross3dvg.objects.tables import STRUCTURE

PATCH_FEATURES, NODE_FEATURES, OCCUPANCY_FEATURES = 47, 34, 80
NEAR_GEOMETRY, GEOMETRY = 32, 16
LAYERS = ("near", "near", "far", "near", "far", "near", "near")
REACH_OFFSET = 0.1
"""A patch predicts log(distance + this) to each side of its object's box."""
QUALITIES = ("above 0.25", "above 0.5", "overlap", "best for its object")


class GraphLayer(nn.Module):
    def __init__(self, width: int, inner_width: int, geometry_width: int) -> None:
        super().__init__()
        self.pool = NeighbourMax(width, inner_width, geometry_width)
        self.own = nn.Linear(width, inner_width)
        self.out = nn.Linear(inner_width, width)
        self.out.weight.data *= 0.3
        self.own.bias.data -= 1

    def forward(self, states: Tensor, neighbours: Tensor, geometry: Tensor) -> Tensor:
        inputs = normalised(states)
        return states + self.out((self.pool(inputs, neighbours, geometry) + self.own(inputs)).relu_())


class Affinity(nn.Module):
    """Whether two neighbouring patches belong to one object."""

    def __init__(self, width: int, hidden: int = 48, compared: int = 26) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, hidden), nn.Linear(width, hidden, bias=False)
        self.signature = nn.Linear(width, compared, bias=False)
        self.difference = nn.Linear(compared + 6, hidden, bias=False)
        self.seam = nn.Linear(NEAR_GEOMETRY, hidden, bias=False)
        self.out = nn.Linear(hidden, 1)

    def forward(self, states: Tensor, votes: Tensor, pairs: Tensor, geometry: Tensor) -> Tensor:
        first, second = pairs[:, 0], pairs[:, 1]
        signatures = torch.cat([self.signature(states), 3 * votes], 1)
        difference = (signatures.index_select(0, first) - signatures.index_select(0, second)).abs()
        hidden = self.first(states).index_select(0, first) + self.second(states).index_select(0, second)
        return self.out((hidden + self.difference(difference) + self.seam(geometry)).relu_())[:, 0]


class PatchNetwork(nn.Module):
    """Gives each patch a state, a class and a guess at its object's box; and each pair an affinity."""

    def __init__(self, width: int, classes: int, sample_width: int = 48) -> None:
        super().__init__()
        self.sample_placement = nn.Parameter(torch.randn(GEOMETRY, sample_width) * 0.2)
        self.embed = mlp(PATCH_FEATURES + sample_width, width, width)
        self.layers = nn.ModuleList(
            GraphLayer(width, width, NEAR_GEOMETRY if kind == "near" else GEOMETRY) for kind in LAYERS
        )
        self.affinity = Affinity(width)
        self.class_head = nn.Linear(width, classes)
        self.reach_head = nn.Linear(width, 6)
        self.reach_head.weight.data *= 0.2
        self.reach_head.bias.data -= 1

    def forward(
        self,
        features: Float[Tensor, "patches 47"],
        centers: Float[Tensor, "patches 3"],
        samples: Float[Tensor, "patches samples 16"],
        near: Int[Tensor, "patches near"],
        near_geometry: Float[Tensor, "patches near 32"],
        far: Int[Tensor, "patches far"],
        far_geometry: Float[Tensor, "patches far 16"],
        pairs: Int[Tensor, "pairs 2"],
        pair_geometry: Float[Tensor, "pairs 32"],
    ) -> dict[str, Tensor]:
        no_values = samples.new_zeros(1, self.sample_placement.shape[1])
        shape = neighbour_max(no_values, self.sample_placement, torch.zeros_like(samples[..., 0]).long(), samples)
        states = self.embed(torch.cat([features, normalised(shape)], 1)).float()
        for kind, layer in zip(LAYERS, self.layers, strict=True):
            states = layer(states, near, near_geometry) if kind == "near" else layer(states, far, far_geometry)
        states = normalised(states)
        log_reach = self.reach_head(states).float()
        reach = log_reach.detach().clamp(max=2).exp() - REACH_OFFSET
        votes = torch.cat([centers - reach[:, :3], centers + reach[:, 3:]], 1)
        return {
            "states": states,
            "patch_classes": self.class_head(states).float(),
            "log_reach": log_reach,
            "votes": votes,
            "affinities": self.affinity(states, votes, pairs, pair_geometry).float(),
        }


class Screen(nn.Module):
    """A quick look at every node of the merge tree, through means that running sums give at no cost."""

    def __init__(self, width: int, hidden: int = 96) -> None:
        super().__init__()
        self.judge = nn.Sequential(
            nn.Linear(width + NODE_FEATURES + 13, hidden), nn.ReLU(), mlp(hidden, 64, len(QUALITIES))
        )

    def forward(
        self,
        states: Float[Tensor, "patches width"],
        patch_classes: Float[Tensor, "patches classes"],
        votes: Float[Tensor, "patches 6"],
        patch_areas: Float[Tensor, " patches"],
        order: Int[Tensor, " patches"],
        starts: Int[Tensor, " nodes"],
        stops: Int[Tensor, " nodes"],
        bounds: Float[Tensor, "nodes 6"],
        features: Float[Tensor, "nodes 34"],
    ) -> dict[str, Tensor]:
        def node_means(values: Tensor, areas: Tensor) -> Tensor:
            weighted = torch.cat([areas, values * areas], 1).index_select(0, order)
            running = nn.functional.pad(weighted.cumsum(0), (0, 0, 1, 0))
            totals = running.index_select(0, stops) - running.index_select(0, starts)
            return (totals[:, 1:] / totals[:, :1].clamp(min=1e-4)).float()

        structure = patch_classes.detach().softmax(1)[:, : len(STRUCTURE)].sum(1, keepdim=True)
        # The votes' variance is a small difference of large sums, so it needs double precision.
        ballots = torch.cat([structure.double(), votes.double(), votes.double() ** 2], 1)
        tally = node_means(ballots, patch_areas.double()[:, None])
        structure, mean_vote = tally[:, :1], tally[:, 1:7]
        disagreement = ((tally[:, 7:] - mean_vote**2).clamp(min=0) + 1e-3).sqrt()
        summary = [node_means(states, patch_areas[:, None]), features, structure, 2 * squash(mean_vote - bounds)]
        summaries = torch.cat([*summary, 3 * squash(disagreement) - 1], 1)
        return {"summaries": summaries, "qualities": self.judge(summaries).float(), "structure": structure[:, 0]}


class Namer(nn.Module):
    """A close look at each proposal, and at those around it: its class, its quality and a better box."""

    def __init__(self, width: int, classes: int, hidden: int = 256, dropout: float = 0.2) -> None:
        super().__init__()
        self.inside = NeighbourMax(width, 160, GEOMETRY)
        self.around = NeighbourMax(width, 96, GEOMETRY)
        self.dropout = nn.Dropout(dropout)
        self.embed = nn.Linear(160 + 96 + OCCUPANCY_FEATURES + width + NODE_FEATURES + 13, hidden)
        self.refine = mlp(hidden, hidden, hidden)
        self.among_company, self.among_rivals = (GraphLayer(hidden, 96, GEOMETRY) for _ in range(2))
        self.class_head = nn.Linear(hidden, classes)
        self.quality_head = nn.Linear(hidden, len(QUALITIES))
        self.box_head = nn.Linear(hidden, 6)
        self.box_head.weight.data *= 0.05

    def forward(
        self,
        states: Float[Tensor, "patches width"],
        patch_classes: Float[Tensor, "patches classes"],
        summaries: Float[Tensor, "proposals summary"],
        members: Int[Tensor, "proposals members"],
        member_geometry: Float[Tensor, "proposals members 16"],
        surroundings: Int[Tensor, "proposals surroundings"],
        surrounding_geometry: Float[Tensor, "proposals surroundings 16"],
        occupancy: Float[Tensor, "proposals 80"],
        bounds: Float[Tensor, "proposals 6"],
        company: Int[Tensor, "proposals company"],
        company_geometry: Float[Tensor, "proposals company 16"],
        rivals: Int[Tensor, "proposals rivals"],
        rivals_geometry: Float[Tensor, "proposals rivals 16"],
    ) -> dict[str, Tensor]:
        inside = normalised(self.inside(states, members, member_geometry))
        around = normalised(self.around(states, surroundings, surrounding_geometry))
        width = states.shape[1]
        learned = self.dropout(torch.cat([inside, around, occupancy, summaries[:, :width]], 1))
        hidden = self.embed(torch.cat([learned, summaries[:, width:]], 1))
        hidden = self.among_company(hidden + self.refine(hidden.relu()), company, company_geometry)
        hidden = self.among_rivals(hidden, rivals, rivals_geometry).relu()
        step = (bounds[:, 3:] - bounds[:, :3]).clamp(max=1) * 0.25 + 0.03
        return {
            "classes": self.class_head(hidden).float(),
            "member_classes": nn.functional.embedding(members, patch_classes.detach().log_softmax(1)).mean(1),
            "qualities": self.quality_head(hidden).float(),
            "boxes": bounds + self.box_head(hidden).float() * step.repeat(1, 2),
        }


class FinderNetworks(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.patches = PatchNetwork(width, classes)
        self.screen = Screen(width)
        self.namer = Namer(width, classes)
