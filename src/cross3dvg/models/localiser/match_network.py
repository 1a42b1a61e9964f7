"""The network that scores a scene's objects for a sentence. Scores are log odds throughout, so evidence adds up."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import embedding, hardtanh, linear, pad

from cross3dvg.models.layers import mlp, normalised
from cross3dvg.models.localiser.scene_network import (
    DIRECTION,
    DUPLICATE_PENALTY,
    PAIR_HIDDEN,
    PAIR_WIDTH,
    silent,
)
from cross3dvg.models.localiser.sentence_network import ANCHORS, IMPOSSIBLE, SLOTS, rows_of

CANDIDATES = 20
LOOKS = ANCHORS + 1
"""A candidate looks at each anchor, and at its peers: the other objects that the target's name fits."""
SEEN_WIDTH = PAIR_WIDTH - DIRECTION
LIKENESS_WEIGHT = 10
"""Log odds for each unit of cosine between a spoken name and a label."""
QUOTED_WEIGHT = 40
"""Log odds for a label that the sentence quotes, which outweighs any likeness."""
UNFITTING = 1e-5
"""The least fit of a name to an object, so that relations can still outweigh a wrong label."""
ABSENT_ANCHOR_PRIOR, MISSED_TARGET_PRIOR, CANDIDATE_PRIOR = -4, -3, 2
RANK_SHARPNESS = 12
VERDICT_CLUES, MEMBERSHIP_CLUES = 8, 8


class Modulated(nn.Module):
    """A residual layer over candidates, which the sentence scales and shifts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)
        self.control = nn.Linear(width, 2 * width)

    def forward(self, states: Tensor, sentence: Tensor) -> Tensor:
        scale, shift = self.control(sentence)[:, None].split(self.inner.out_features, 2)
        return states + self.outer((self.inner(normalised(states)) * (1 + scale) + shift).relu_())


class Relations(NamedTuple):
    related: Float[Tensor, "sentences anchors objects"]
    """How well each object stands to each anchor."""
    among_peers: Float[Tensor, "sentences objects"]
    attention: Float[Tensor, "sentences anchors objects objects"]
    """For each object, which objects it takes for each anchor."""
    peers: Float[Tensor, "sentences objects"]
    gates: Float[Tensor, "sentences anchors"]
    """Whether the sentence has each anchor at all."""


class MatchNetwork(nn.Module):
    """Scores every object by its name and its relations to the anchors, then compares the best with each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.likeness_weights = nn.Parameter(torch.tensor([1.0, 0.5]))
        self.trait = nn.Linear(width, width)
        self.relation_head = nn.Linear(width, PAIR_WIDTH + 3)
        self.relation_head.weight.data *= 0.3
        self.candidate = nn.Linear(width, width)
        self.evidence = nn.Linear(_evidence_width(), width)
        self.sentence = nn.Linear((SLOTS + 1) * width, width)
        self.layers = nn.ModuleList(Modulated(width) for _ in range(2))
        self.rivals = nn.Linear(width, width, bias=False)
        self.score_head = nn.Linear(width, 1)
        self.score_head.weight.data *= 0.2
        self.verdict_head = mlp(width + VERDICT_CLUES, 64, 2)
        self.anchor_traits = silent(nn.Linear(width, width, bias=False))
        self.last_layer = Modulated(width)
        silent(self.last_layer.outer)
        self.membership_head = mlp(MEMBERSHIP_CLUES, 16, 1)

    def forward(
        self,
        spoken: Float[Tensor, "sentences slots word"],
        names: Float[Tensor, "sentences slots width"],
        slots: Float[Tensor, "sentences slots width"],
        whole: Float[Tensor, "sentences width"],
        quoted: Float[Tensor, "sentences slots labels"],
        label_vectors: Float[Tensor, "labels word"],
        keys: Float[Tensor, "labels width"],
        renamed: Float[Tensor, "objects labels"],
        objects: Float[Tensor, "objects width"],
        log_real: Float[Tensor, " objects"],
        pairs: Float[Tensor, "objects objects pair"],
        duplicates: Float[Tensor, "objects objects"],
        speaker: Float[Tensor, "#sentences objects"],
    ) -> dict[str, Tensor]:
        """`quoted` is 1 where a slot quotes a label, and `speaker` for the object that stands for the speaker."""
        # How well each slot's name fits each label, and so each object.
        likeness = _dots(spoken, label_vectors)
        label_logits = _dots(names, keys) / self.width**0.5 + QUOTED_WEIGHT * quoted
        gain, curve = self.likeness_weights
        label_logits = label_logits + LIKENESS_WEIGHT * likeness * (gain + curve * likeness)
        fit = (label_logits - label_logits.amax(2, keepdim=True)).exp()
        named = (_dots(fit, renamed) + UNFITTING).log()

        # With colour, size and place, that gives each object's claim to be the target, and to be each anchor.
        traits = _dots(self.trait(slots), objects) / self.width**0.5
        target = named[:, 0] + traits[:, 0] + log_real
        anchors = named[:, 1:] + traits[:, 1:] + (log_real * (1 - speaker))[:, None]

        # Relations to the anchors give a first score, and the best few are then compared with each other.
        relations = self._relate(slots, target, anchors, pairs, duplicates)
        first_scores = target + relations.related.sum(1) + relations.among_peers
        parts = torch.stack([target, named[:, 0], traits[:, 0], relations.among_peers, *relations.related.unbind(1)], 2)
        sentence = normalised(self.sentence(torch.cat([slots.flatten(1), whole], 1)))
        scores = first_scores + self._compare(first_scores, parts, relations, sentence, objects, pairs, duplicates)

        # Whether the finder missed the target, and whether the room holds none.
        clues = _verdict_clues(named[:, 0], likeness[:, 0], fit[:, 0], first_scores, renamed, log_real)
        missed, nothing = self.verdict_head(torch.cat([0.3 * whole, clues], 1)).unbind(1)
        scores = scores - (missed + MISSED_TARGET_PRIOR + target.logsumexp(1))[:, None]
        return {
            "scores": scores,
            "nothing": nothing,
            "membership": self._membership(scores, first_scores, target, named[:, 0], log_real),
            "attention": relations.attention,
            "gates": relations.gates,
            "first_scores": first_scores,
            "label_logits": label_logits[:, 0],
            "label_fit": fit[:, 0],
        }

    def _relate(self, slots: Tensor, target: Tensor, anchors: Tensor, pairs: Tensor, duplicates: Tensor) -> Relations:
        # A slot's relation is a vector, whose product with a pair's says how well the pair stands in it.
        # The pair's direction is left out, since it would tie the answer to the way that the room is turned.
        relations, _, gates, absent, chained = self.relation_head(slots).split([SEEN_WIDTH, DIRECTION, 1, 1, 1], 2)
        fits = _dots(pad(relations, (0, DIRECTION)), pairs.reshape(-1, PAIR_WIDTH)).reshape(-1, SLOTS, *pairs.shape[:2])
        peer_fits, anchor_fits, chain_fits = fits.split([1, ANCHORS, 1], 1)
        # The last slot narrows down the anchors, and they in turn the target.
        chain, _ = _through_anchors(chain_fits, anchors[:, ANCHORS:], absent[:, -1:], duplicates)
        anchors = anchors[:, :ANCHORS] + chained[:, 1:-1].sigmoid() * chain
        related, attention = _through_anchors(anchor_fits, anchors, absent[:, 1:-1], duplicates)
        # The target's own slot relates it to its peers: "the leftmost", "the bigger one".
        peers = target.softmax(1)
        among_peers = ((peer_fits[:, 0] * (1 - duplicates)) @ peers[..., None])[..., 0]
        gates = gates[:, 1:-1]
        return Relations(2 * gates.sigmoid() * related, among_peers, attention, peers, gates[..., 0])

    def _compare(
        self,
        first_scores: Tensor,
        parts: Tensor,
        relations: Relations,
        sentence: Tensor,
        objects: Tensor,
        pairs: Tensor,
        duplicates: Tensor,
    ) -> Tensor:
        """What to add to each first score: nothing, but for the candidates."""
        count = pairs.shape[0]
        best, rows = pad(first_scores, (0, CANDIDATES), value=IMPOSSIBLE).topk(CANDIDATES)
        exists, rows = best > IMPOSSIBLE / 2, rows.clamp(max=count - 1)
        # What each candidate sees of its anchors and peers: how it stands to them, and what they are like.
        planes = torch.arange(rows.shape[0] * ANCHORS, device=rows.device).reshape(-1, 1, ANCHORS)
        at_anchors = embedding(planes * count + rows[..., None], relations.attention.reshape(-1, count))
        others = 1 - embedding(rows, duplicates)
        at_peers = (relations.peers[:, None] * others)[:, :, None]
        looks = torch.cat([at_anchors * relations.gates.sigmoid().reshape(-1, 1, ANCHORS, 1), at_peers], 2)
        seen = looks @ embedding(rows, pairs.reshape(count, -1)).reshape(-1, CANDIDATES, count, PAIR_WIDTH)
        distinct = rows_of(others.transpose(1, 2), rows).transpose(1, 2) * exists[:, None]
        evidence = _evidence(seen, rows_of(parts, rows), best, distinct)
        traits = self.anchor_traits(objects).reshape(-1, LOOKS, self.width // LOOKS).transpose(0, 1)
        company = (looks.transpose(1, 2) @ traits).transpose(1, 2).reshape(-1, CANDIDATES, self.width)
        states = embedding(rows, self.candidate(objects)) + self.evidence(evidence) + company
        # The sentence weighs that evidence, alone and then beside the leading rivals'.
        states = self.layers[0](states, sentence)
        states = self.layers[1](states + self.rivals(best.softmax(1)[:, None] @ states), sentence)
        boost = (self.score_head(self.last_layer(states, sentence))[..., 0] + CANDIDATE_PRIOR) * exists
        return torch.zeros_like(first_scores).scatter_add(1, rows, boost.to(first_scores.dtype))

    def _membership(self, scores: Tensor, first: Tensor, target: Tensor, named: Tensor, log_real: Tensor) -> Tensor:
        """Log odds that each object is in the set that a sentence asks for. It learns without moving the scores."""
        behind = [values - values.amax(1, keepdim=True) for values in (scores, first, target, named)]
        clues = torch.stack([*behind, named, log_real.expand_as(named), named + log_real, scores.log_softmax(1)], 2)
        return 3 * self.membership_head((clues.detach() / 4).tanh() * 3 + 1)[..., 0]


def _dots(slots: Float[Tensor, "sentences slots width"], rows: Float[Tensor, "rows width"]) -> Tensor:
    """`slots @ rows.T`. With a bias it exports as one operation, and the scene is not transposed for each sentence."""
    return linear(slots.reshape(-1, slots.shape[2]), rows, slots.new_zeros(1)).reshape(slots.shape[0], SLOTS, -1)


def _through_anchors(fits: Tensor, anchors: Tensor, absent: Tensor, duplicates: Tensor) -> tuple[Tensor, Tensor]:
    """Each object's fit with the anchor that suits it best, and its attention over anchors, which may be missing."""
    priors = torch.cat([anchors, absent + ABSENT_ANCHOR_PRIOR], 2).log_softmax(2)
    logits = (fits + priors[:, :, None, :-1]).add_(-DUPLICATE_PENALTY * duplicates)
    odds = hardtanh(logits, -40, 40).exp_()
    total = odds.sum(3) + priors[..., -1:].exp() + 1e-12
    return total.log(), odds * total.reciprocal()[..., None]


def _evidence(seen: Tensor, parts: Tensor, best: Tensor, distinct: Tensor) -> Tensor:
    """What each candidate sees of the anchors and its peers, and its rank among its peers in every measure."""
    seen, directions = seen.split([SEEN_WIDTH, DIRECTION], 3)
    target, named, others = parts.split([1, 1, 2 + ANCHORS], 2)
    # Opposite directions to two anchors put a candidate between them.
    to_anchors = directions[:, :, :ANCHORS]
    between = (to_anchors * to_anchors.roll(1, 2)).sum(3)
    # A soft count of the peers that are ahead in each measure gives "second" and "last" their meaning.
    measures = RANK_SHARPNESS * torch.cat([_by_candidate(seen[..., PAIR_HIDDEN:]), others / 4], 2)
    like_target = target - target.amax(1, keepdim=True)
    peers = (like_target + 2).exp().clamp(max=1).transpose(1, 2) * distinct
    count = peers.sum(2, keepdim=True)
    ahead = (peers[:, :, None] @ (measures[:, None] - measures[:, :, None]).sigmoid())[:, :, 0]
    ranks = [(ahead / 2).tanh() * 2, ((count - ahead) / 2).tanh() * 2, (2 * ahead - count) / (count + 0.3)]
    standing = torch.cat([like_target, named, (best - best[:, :1])[..., None], others[..., 2:]], 2)
    crowd = [count.log1p(), (count / 2).tanh()]
    return torch.cat([_by_candidate(seen), *ranks, 2 * between, (standing / 4).tanh() * 2, *crowd], 2)


def _by_candidate(values: Float[Tensor, "sentences candidates looks width"]) -> Tensor:
    """With sizes that the export can take as fixed, which saves it working them out for each sentence."""
    return values.reshape(-1, CANDIDATES, LOOKS * int(values.shape[3]))


def _evidence_width() -> int:
    seen, parts = torch.zeros(1, CANDIDATES, LOOKS, PAIR_WIDTH), torch.zeros(1, CANDIDATES, 4 + ANCHORS)
    return _evidence(seen, parts, torch.zeros(1, CANDIDATES), torch.zeros(1, CANDIDATES, CANDIDATES)).shape[2]


def _verdict_clues(
    named: Tensor, likeness: Tensor, fit: Tensor, first_scores: Tensor, renamed: Tensor, log_real: Tensor
) -> Tensor:
    presence, real = named + log_real, log_real.exp()
    clues = [
        # Is anything here so named?
        presence.amax(1) / 3,
        presence.logsumexp(1) / 3,
        presence.amax(1).exp(),
        # Is the name like a label in this room, or like any label, and how many labels does it fit?
        3 * ((likeness @ renamed.T) * real).amax(1),
        3 * likeness.amax(1),
        fit.sum(1).log(),
        # Do the relations hold, and how far can this table's labels be trusted?
        first_scores.amax(1) / 5,
        (renamed.amax(1) * real).mean().expand(named.shape[0]) * 3,
    ]
    return torch.stack(clues, 1)
