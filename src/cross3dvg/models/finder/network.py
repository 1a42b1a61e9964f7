"""The finder's three networks. Between them, outside torch, a merge tree is grown and its best nodes are picked."""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from cross3dvg.models.finder.pooling import NeighbourMax, neighbour_max
from cross3dvg.models.finder.widths import InputWidths, input_widths
from cross3dvg.models.layers import mlp, normalised, squash
from cross3dvg.objects.tables import STRUCTURE

SIDES = 6
"""A box is its lowest corner, then its highest."""
BALLOT_COLUMNS = 1 + 2 * SIDES
"""What a node's superpoints say of it: their share of structure, and their votes' offset and spread."""
LAYERS = ("near", "near", "far", "near", "far", "near", "near")
REACH_OFFSET = 0.1
"""A superpoint predicts log(distance + this) to each side of its object's box."""
QUALITIES = ("above 0.25", "above 0.5", "overlap", "best for its object")
LARGEST_LOG_REACH = 2
NEW_CLASS_HANDICAP = 1
VOTE_WEIGHT = 3
"""Brings differences between voted boxes, in metres, to the scale of the learned signatures."""
INSIDE_WIDTH, AROUND_WIDTH, PEER_WIDTH = 160, 96, 96
SMALLEST_STEP, STEP_SHARE = 0.03, 0.25
"""The unit of a box's correction: these metres, and this share of its side up to a metre."""


def correction_unit(bounds: Float[Tensor, "boxes 6"]) -> Float[Tensor, "boxes 6"]:
    return ((bounds[:, 3:] - bounds[:, :3]).clamp(max=1) * STEP_SHARE + SMALLEST_STEP).repeat(1, 2)


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that weights which lack it load and answer as they did."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class GraphLayer(nn.Module):
    """One round of messages: each row adds the strongest signal of its neighbours to its state."""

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
    """Whether two neighbouring superpoints belong to one object."""

    def __init__(self, width: int, inputs: InputWidths, hidden: int = 48, compared: int = 26) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, hidden), nn.Linear(width, hidden, bias=False)
        self.signature = nn.Linear(width, compared, bias=False)
        self.difference = nn.Linear(compared + SIDES, hidden, bias=False)
        self.seam = nn.Linear(inputs.near, hidden, bias=False)
        self.out = nn.Linear(hidden, 1)
        self.tint = _silent(inputs.pair_tint, hidden)

    def forward(self, states: Tensor, votes: Tensor, pairs: Tensor, geometry: Tensor, tints: Tensor) -> Tensor:
        first, second = pairs[:, 0], pairs[:, 1]
        signatures = torch.cat([self.signature(states), VOTE_WEIGHT * votes], 1)
        difference = (signatures.index_select(0, first) - signatures.index_select(0, second)).abs()
        hidden = self.first(states).index_select(0, first) + self.second(states).index_select(0, second)
        return self.out((hidden + self.difference(difference) + self.seam(geometry) + self.tint(tints)).relu_())[:, 0]


class SuperpointNetwork(nn.Module):
    """Gives each superpoint a state, a class and a guess at its object's box; and each pair an affinity."""

    def __init__(self, width: int, classes: int, inputs: InputWidths, sample_width: int = 48) -> None:
        super().__init__()
        self.sample_placement = nn.Parameter(torch.randn(inputs.sample, sample_width) * 0.2)
        self.embed = mlp(inputs.superpoint + sample_width, width, width)
        self.layers = nn.ModuleList(
            GraphLayer(width, width, inputs.near if kind == "near" else inputs.far) for kind in LAYERS
        )
        self.affinity = Affinity(width, inputs)
        self.class_head = nn.Linear(width, classes)
        self.reach_head = nn.Linear(width, SIDES)
        self.reach_head.weight.data *= 0.2
        self.reach_head.bias.data -= 1
        self.tint = _silent(inputs.tint, width)

    def forward(
        self,
        features: Float[Tensor, "superpoints features"],
        centers: Float[Tensor, "superpoints 3"],
        samples: Float[Tensor, "superpoints samples sample"],
        near: Int[Tensor, "superpoints near"],
        near_geometry: Float[Tensor, "superpoints near seam"],
        far: Int[Tensor, "superpoints far"],
        far_geometry: Float[Tensor, "superpoints far placement"],
        pairs: Int[Tensor, "pairs 2"],
        pair_geometry: Float[Tensor, "pairs seam"],
        tints: Float[Tensor, "superpoints tint"],
        pair_tints: Float[Tensor, "pairs pair_tint"],
    ) -> dict[str, Tensor]:
        # What each superpoint looks like by itself.
        no_values = samples.new_zeros(1, self.sample_placement.shape[1])
        shape = neighbour_max(no_values, self.sample_placement, torch.zeros_like(samples[..., 0]).long(), samples)
        states = (self.embed(torch.cat([features, normalised(shape)], 1)) + self.tint(tints)).float()
        # What lies around it.
        for kind, layer in zip(LAYERS, self.layers, strict=True):
            states = layer(states, near, near_geometry) if kind == "near" else layer(states, far, far_geometry)
        states = normalised(states)
        # Its vote for the box of the whole object.
        log_reach = self.reach_head(states).float()
        reach = log_reach.detach().clamp(max=LARGEST_LOG_REACH).exp() - REACH_OFFSET
        votes = torch.cat([centers - reach[:, :3], centers + reach[:, 3:]], 1)
        return {
            "states": states,
            "superpoint_classes": self.class_head(states).float(),
            "log_reach": log_reach,
            "votes": votes,
            "affinities": self.affinity(states, votes, pairs, pair_geometry, pair_tints).float(),
        }


class Screen(nn.Module):
    """A quick look at every node of the merge tree, through means that running sums give at no cost."""

    def __init__(self, summary_width: int, hidden: int = 96) -> None:
        super().__init__()
        self.judge = nn.Sequential(nn.Linear(summary_width, hidden), nn.ReLU(), mlp(hidden, 64, len(QUALITIES)))

    def forward(
        self,
        states: Float[Tensor, "superpoints width"],
        superpoint_classes: Float[Tensor, "superpoints classes"],
        votes: Float[Tensor, "superpoints 6"],
        superpoint_areas: Float[Tensor, " superpoints"],
        order: Int[Tensor, " superpoints"],
        starts: Int[Tensor, " nodes"],
        stops: Int[Tensor, " nodes"],
        bounds: Float[Tensor, "nodes 6"],
        features: Float[Tensor, "nodes features"],
    ) -> dict[str, Tensor]:
        def node_means(values: Tensor, areas: Tensor) -> Tensor:
            weighted = torch.cat([areas, values * areas], 1).index_select(0, order)
            running = nn.functional.pad(weighted.cumsum(0), (0, 0, 1, 0))
            totals = running.index_select(0, stops) - running.index_select(0, starts)
            return (totals[:, 1:] / totals[:, :1].clamp(min=1e-4)).float()

        structure = superpoint_classes.detach().softmax(1)[:, : len(STRUCTURE)].sum(1, keepdim=True)
        # The votes' variance is a small difference of large sums, so it needs double precision.
        ballots = torch.cat([structure.double(), votes.double(), votes.double() ** 2], 1)
        tally = node_means(ballots, superpoint_areas.double()[:, None])
        structure, mean_vote = tally[:, :1], tally[:, 1:7]
        disagreement = ((tally[:, 7:] - mean_vote**2).clamp(min=0) + 1e-3).sqrt()
        summary = [node_means(states, superpoint_areas[:, None]), features, structure, 2 * squash(mean_vote - bounds)]
        summaries = torch.cat([*summary, 3 * squash(disagreement) - 1], 1)
        return {"summaries": summaries, "qualities": self.judge(summaries).float(), "structure": structure[:, 0]}


class Namer(nn.Module):
    """A close look at each proposal, and at those around it: its class, its quality and a better box."""

    def __init__(
        self, width: int, classes: int, summary_width: int, inputs: InputWidths, hidden: int = 256, dropout: float = 0.2
    ) -> None:
        super().__init__()
        self.inside = NeighbourMax(width, INSIDE_WIDTH, inputs.place)
        self.around = NeighbourMax(width, AROUND_WIDTH, inputs.place)
        self.dropout = nn.Dropout(dropout)
        self.embed = nn.Linear(INSIDE_WIDTH + AROUND_WIDTH + inputs.occupancy + summary_width, hidden)
        self.refine = mlp(hidden, hidden, hidden)
        self.among_company, self.among_rivals = (GraphLayer(hidden, PEER_WIDTH, inputs.place) for _ in range(2))
        self.class_head = nn.Linear(hidden, classes)
        self.quality_head = nn.Linear(hidden, len(QUALITIES))
        self.box_head = nn.Linear(hidden, SIDES)
        self.box_head.weight.data *= 0.05

    def forward(
        self,
        states: Float[Tensor, "superpoints width"],
        superpoint_classes: Float[Tensor, "superpoints classes"],
        summaries: Float[Tensor, "proposals summary"],
        members: Int[Tensor, "proposals members"],
        member_geometry: Float[Tensor, "proposals members place"],
        surroundings: Int[Tensor, "proposals surroundings"],
        surrounding_geometry: Float[Tensor, "proposals surroundings place"],
        occupancy: Float[Tensor, "proposals occupancy"],
        bounds: Float[Tensor, "proposals 6"],
        company: Int[Tensor, "proposals company"],
        company_geometry: Float[Tensor, "proposals company place"],
        rivals: Int[Tensor, "proposals rivals"],
        rivals_geometry: Float[Tensor, "proposals rivals place"],
    ) -> dict[str, Tensor]:
        # The proposal by itself: its own superpoints, those around it, and its shape.
        inside = normalised(self.inside(states, members, member_geometry))
        around = normalised(self.around(states, surroundings, surrounding_geometry))
        width = states.shape[1]
        learned = self.dropout(torch.cat([inside, around, occupancy, summaries[:, :width]], 1))
        hidden = self.embed(torch.cat([learned, summaries[:, width:]], 1))
        # Among the objects close by, then among the other boxes of its own object.
        hidden = self.among_company(hidden + self.refine(hidden.relu()), company, company_geometry)
        hidden = self.among_rivals(hidden, rivals, rivals_geometry).relu()
        return {
            "classes": self.class_head(hidden).float(),
            "member_classes": nn.functional.embedding(members, superpoint_classes.detach().log_softmax(1)).mean(1),
            "qualities": self.quality_head(hidden).float(),
            "boxes": bounds + self.box_head(hidden).float() * correction_unit(bounds),
        }


class FinderNetworks(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        inputs = input_widths()
        summary_width = width + inputs.node + BALLOT_COLUMNS
        self.superpoints = SuperpointNetwork(width, classes, inputs)
        self.screen = Screen(summary_width)
        self.namer = Namer(width, classes, summary_width, inputs)

    @torch.no_grad()
    def shift_classes(self, logits: Float[Tensor, " classes"]) -> None:
        for head in (self.superpoints.class_head, self.namer.class_head):
            head.bias.add_(logits)

    @torch.no_grad()
    def fall_back(self, start: "FinderNetworks", kept: float) -> None:
        """Keep only this share of what has changed since `start`. Newer classes have nothing to go back to."""
        for weight, first in zip(self.parameters(), start.parameters(), strict=True):
            weight[: len(first)].lerp_(first.to(weight.device), 1 - kept)

    @torch.no_grad()
    def add_classes(self, likes: Sequence[int]) -> None:
        """Each new class starts as a rare variant of the known class whose number is given."""
        for head in (self.superpoints.class_head, self.namer.class_head):
            head.weight = nn.Parameter(torch.cat([head.weight, head.weight[list(likes)]]))
            head.bias = nn.Parameter(torch.cat([head.bias, head.bias[list(likes)] - NEW_CLASS_HANDICAP]))
            head.out_features += len(likes)
