"""The network that reads a table of objects, once for all the sentences about it."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from cross3dvg.models.layers import mlp, normalised
from cross3dvg.models.localiser.features import sample_inputs
from cross3dvg.models.localiser.text import WIDTH as WORD_WIDTH

WIDTHS = {name: values.shape[-1] for name, values in sample_inputs().arrays.items()}
PLANES = list(sample_inputs().planes)
MEASURES = [
    PLANES.index(name)
    for name in (
        "offset right, facing the pair",
        "offset right, facing the anchor",
        "offset right, facing the anchor's wall",
        "distance",
        "gap",
    )
]
"""The planes by which a sentence may rank namesakes: "the second from the left", "the farthest"."""
HEADS, GLANCE_WIDTH, PAIR_HIDDEN = 4, 24, 40
BEARINGS, DIRECTION = 6, 2
PAIR_WIDTH = PAIR_HIDDEN + len(MEASURES) + 1 + DIRECTION
"""A pair's vector: learned values, the measures, the rightward offset by the anchor's own facing, and a direction."""
PULLS = HEADS + sample_inputs().arrays["outwards"].shape[1]
WORD_SCALE = 8
"""Brings the entries of a unit word vector to a size that suits a layer."""
DUPLICATE_PENALTY = 12
"""Log odds against attending to another box of the same object."""
REAL_PRIOR = 3
"""Log odds that an object with a score of 1 is real, before the network has its say."""


def silent(layer: nn.Linear) -> nn.Linear:
    """A branch that starts at zero, so that weights which were trained without it go on unharmed."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class SceneNetwork(nn.Module):
    """Renames objects from their size and company, works out which way they face, and describes every pair."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.label = nn.Linear(WORD_WIDTH, width)
        self.dropout = nn.Dropout(0.1)
        self.shape = mlp(WIDTHS["shapes"], width, width)
        self.belief = nn.Linear(WIDTHS["beliefs"], width)
        self.glance = nn.Linear(WIDTHS["geometry"], GLANCE_WIDTH)
        self.glance_from, self.glance_at = (nn.Linear(width, GLANCE_WIDTH, bias=False) for _ in range(2))
        self.attention = nn.Linear(GLANCE_WIDTH, HEADS)
        self.company = nn.Linear(width, width)
        self.context = mlp(2 * width + HEADS * GLANCE_WIDTH, width, width)
        self.class_head = nn.Linear(width, classes)
        self.confusion_head = silent(nn.Linear(classes, classes, bias=False))
        self.trust_head = mlp(WIDTHS["beliefs"] + 1, 32, 3)
        self.combine = mlp(2 * width, width, width)
        self.real_head = nn.Linear(width, 1)
        self.facing_head = nn.Linear(width, 2 * PULLS)
        self.pair = nn.Linear(WIDTHS["geometry"] + BEARINGS, PAIR_HIDDEN)
        self.pair_from, self.pair_at = (nn.Linear(width, PAIR_HIDDEN, bias=False) for _ in range(2))
        self.arrangement = silent(nn.Linear(WIDTHS["arrangement"], width, bias=False))
        self.placing = silent(nn.Linear(WIDTHS["placing"], PAIR_HIDDEN, bias=False))
        self.neighbours = Neighbours(width)
        self.front_head = silent(nn.Linear(width, 2 * PULLS))

    def forward(
        self,
        label_vectors: Float[Tensor, "labels word"],
        probabilities: Float[Tensor, "objects labels"],
        class_probabilities: Float[Tensor, "objects classes"],
        shapes: Float[Tensor, "objects shape"],
        beliefs: Float[Tensor, "objects belief"],
        arrangement: Float[Tensor, "objects arrangement"],
        log_scores: Float[Tensor, " objects"],
        geometry: Float[Tensor, "objects objects geometry"],
        placing: Float[Tensor, "objects objects placing"],
        gazes: Float[Tensor, "objects 2"],
        offsets: Float[Tensor, "objects objects 2"],
        towards: Float[Tensor, "objects objects 2"],
        outwards: Float[Tensor, "objects 2 2"],
        thinness: Float[Tensor, "objects 2"],
    ) -> dict[str, Tensor]:
        keys, shape = self.label(WORD_SCALE * label_vectors), self.shape(shapes)
        overlaps = geometry[..., PLANES.index("overlap")]
        worth_a_look = log_scores - DUPLICATE_PENALTY * overlaps

        # What each object is, by its own label and by its company.
        context, attention = self._look_around(shape, shape + probabilities @ keys, geometry, worth_a_look)
        renamed = self._rename(context, probabilities, class_probabilities, beliefs, label_vectors)
        own = self.dropout(renamed @ keys) + self.belief(beliefs) + self.arrangement(arrangement)
        objects = normalised(own + shape + self.combine(torch.cat([own, context], 1)))

        # The direction that sentences take left and right from. A speaker's is given.
        pulls = torch.cat([attention @ towards, outwards], 1)
        facing = _direction(self.facing_head(objects), pulls, thinness)
        facing = gazes + (1 - gazes.square().sum(1, keepdim=True)) * facing

        pairs = self._pairs(objects, geometry, placing, offsets, facing)
        placed = self.neighbours(objects, pairs, worth_a_look)
        return {
            "keys": keys,
            "renamed": renamed,
            "objects": placed,
            # Not logsigmoid: its export reaches minus infinity for a speaker, whose score is zero.
            "log_real": -softplus(-self.real_head(placed)[:, 0] - log_scores - REAL_PRIOR),
            "pairs": pairs,
            "duplicates": (3 * overlaps).clamp(max=1),
            "fronts": _direction(self.front_head(placed), pulls, thinness),
        }

    def _look_around(self, shape: Tensor, named: Tensor, geometry: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """An object's own label stays out of this, so that it is a second opinion."""
        glances = (self.glance(geometry) + self.glance_from(shape)[:, None] + self.glance_at(named)).relu_()
        attention = (2 * self.attention(glances).transpose(1, 2) + bias[:, None]).softmax(2)
        inputs = [shape, self.dropout(_attended(attention, self.company(named))), (attention @ glances).flatten(1)]
        return normalised(shape + self.context(torch.cat(inputs, 1))), attention

    def _rename(self, context: Tensor, given: Tensor, by_class: Tensor, beliefs: Tensor, vectors: Tensor) -> Tensor:
        """Mixes the given probabilities with an opinion over the classes. A label of no class is never doubted."""
        in_classes = by_class.sum(1, keepdim=True)
        doubt, own_weight, context_weight = self.trust_head(torch.cat([beliefs, in_classes], 1)).split(1, 1)
        own_opinion = (by_class + 0.003).log() * (1 + own_weight) + self.confusion_head(by_class)
        opinion = (own_opinion + self.class_head(self.dropout(context)) * (0.5 + context_weight)).softmax(1)
        doubt = doubt.sigmoid() * in_classes
        return (1 - doubt) * given + doubt * pad(opinion, (0, vectors.shape[0] - opinion.shape[1]))

    def _pairs(self, objects: Tensor, geometry: Tensor, placing: Tensor, offsets: Tensor, facing: Tensor) -> Tensor:
        x, y = offsets.unbind(2)
        nearness = (x * x + y * y + 0.01).rsqrt()
        facing_x, facing_y = facing.unbind(1)
        ahead, right = x * facing_x + y * facing_y, x * facing_y - y * facing_x
        own_ahead, own_right = -ahead.T * nearness, -right.T * nearness
        bearings = [ahead * nearness, right * nearness, ahead.tanh(), right.tanh(), own_ahead, own_right]
        hidden = self.pair(torch.cat([geometry, torch.stack(bearings, 2)], 2)) + self.placing(placing)
        hidden = (hidden + self.pair_from(objects)[:, None] + self.pair_at(objects)).relu_()
        plain = torch.stack([(right / 2).tanh(), x * nearness, y * nearness], 2)
        return torch.cat([hidden, geometry[..., MEASURES], plain], 2)


class Neighbours(nn.Module):
    """A second look around, now that pairs are known: a chair learns that it stands at the head of a table."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.Linear(PAIR_HIDDEN, HEADS)
        self.company = nn.Linear(width, width)
        self.inner = nn.Linear(2 * width + HEADS * PAIR_HIDDEN, width)
        self.dropout = nn.Dropout(0.1)
        self.outer = silent(nn.Linear(width, width))

    def forward(self, objects: Tensor, pairs: Tensor, bias: Tensor) -> Tensor:
        learned = pairs[..., :PAIR_HIDDEN]
        attention = (2 * self.attention(learned).transpose(1, 2) + bias[:, None]).softmax(2)
        seen = torch.cat([objects, _attended(attention, self.company(objects)), (attention @ learned).flatten(1)], 1)
        return normalised(objects + self.outer(self.dropout(self.inner(seen).relu())))


def _attended(attention: Float[Tensor, "rows heads objects"], values: Float[Tensor, "objects width"]) -> Tensor:
    """Each head gathers its own share of the values' width."""
    shares = values.reshape(values.shape[0], HEADS, -1).transpose(0, 1)
    return (attention.transpose(0, 1) @ shares).transpose(0, 1).flatten(1)


def _direction(weights: Tensor, pulls: Tensor, thinness: Tensor) -> Float[Tensor, "objects 2"]:
    """A weighted sum of directions, drawn to the box's thin or long axis. It turns with the room; doubt shortens it."""
    mix = weights.reshape(-1, PULLS, 2)
    direction = (pulls * (mix[..., :1] + mix[..., 1:] * thinness[:, None])).sum(1)
    return direction * (direction.square().sum(1, keepdim=True) + 0.25).rsqrt()
