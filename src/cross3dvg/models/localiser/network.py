"""The localiser's three networks: one reads a scene, one a sentence, and one matches the two."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, pad, softplus

from cross3dvg.models.layers import mlp, normalised

WORD_WIDTH = 384
SHAPE_FEATURES, BELIEF_FEATURES, PAIR_GEOMETRY = 29, 15, 32
OVERLAP_PLANE, MEASURE_PLANES = 26, [2, 6, 10, 15, 16]
"""Columns of the pair geometry: the IoU; and three rightward offsets, the distance and the gap."""
PAIR_HIDDEN, HEADS = 40, 4
PAIR_WIDTH = PAIR_HIDDEN + len(MEASURE_PLANES) + 3
"""A pair's vector: learned values, the measures, the rightward offset by the anchor's own facing, and a direction."""
ANCHORS = 3
# A sentence's slots: the target's name, each anchor's name, then the name of an anchor's own anchor.
NAMED_SLOTS = ANCHORS + 2
CANDIDATES = 20
IMPOSSIBLE = -1e4


class SceneNetwork(nn.Module):
    """Renames objects from their size and company, works out which way they face, and describes every pair."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.label = nn.Linear(WORD_WIDTH, width)
        self.dropout = nn.Dropout(0.1)
        self.shape = mlp(SHAPE_FEATURES, width, width)
        self.belief = nn.Linear(BELIEF_FEATURES, width)
        self.glance = nn.Linear(PAIR_GEOMETRY, 24)
        self.glance_from, self.glance_at = nn.Linear(width, 24, bias=False), nn.Linear(width, 24, bias=False)
        self.attention = nn.Linear(24, HEADS)
        self.company = nn.Linear(width, width)
        self.context = mlp(2 * width + HEADS * 24, width, width)
        self.class_head = nn.Linear(width, classes)
        self.confusion_head = nn.Linear(classes, classes, bias=False)
        self.confusion_head.weight.data.zero_()
        self.trust_head = mlp(BELIEF_FEATURES + 1, 32, 3)
        self.combine = mlp(2 * width, width, width)
        self.real_head = nn.Linear(width, 1)
        self.facing_head = nn.Linear(width, 2 * (HEADS + 2))
        self.pair = nn.Linear(PAIR_GEOMETRY + 6, PAIR_HIDDEN)
        self.pair_from, self.pair_at = (nn.Linear(width, PAIR_HIDDEN, bias=False) for _ in range(2))

    def forward(
        self,
        label_vectors: Float[Tensor, "labels 384"],
        chances: Float[Tensor, "objects labels"],
        class_chances: Float[Tensor, "objects classes"],
        shapes: Float[Tensor, "objects 29"],
        beliefs: Float[Tensor, "objects 15"],
        log_scores: Float[Tensor, " objects"],
        geometry: Float[Tensor, "objects objects 32"],
        gazes: Float[Tensor, "objects 2"],
        offsets: Float[Tensor, "objects objects 2"],
        towards: Float[Tensor, "objects objects 2"],
        outwards: Float[Tensor, "objects 2 2"],
        thinness: Float[Tensor, "objects 2"],
    ) -> dict[str, Tensor]:
        keys, shape = self.label(8 * label_vectors), self.shape(shapes)
        duplicates = geometry[..., OVERLAP_PLANE]
        context, attention = self._look_around(shape, shape + chances @ keys, geometry, log_scores - 12 * duplicates)
        renamed = self._rename(context, chances, class_chances, beliefs, label_vectors)
        own = self.dropout(renamed @ keys) + self.belief(beliefs)
        objects = normalised(own + shape + self.combine(torch.cat([own, context], 1)))
        pulls = torch.cat([attention @ towards, outwards], 1)
        mix = self.facing_head(objects).reshape(-1, HEADS + 2, 2)
        facing = (pulls * (mix[..., :1] + mix[..., 1:] * thinness[:, None])).sum(1)
        facing = facing * (facing.square().sum(1, keepdim=True) + 0.25).rsqrt()
        facing = gazes + (1 - gazes.square().sum(1, keepdim=True)) * facing
        return {
            "keys": keys,
            "renamed": renamed,
            "objects": objects,
            # Not logsigmoid: its export reaches minus infinity for a speaker, whose score is zero.
            "log_real": -softplus(-self.real_head(objects)[:, 0] - log_scores - 3),
            "pairs": self._pairs(objects, geometry, offsets, facing),
            "duplicates": (3 * duplicates).clamp(max=1),
        }

    def _look_around(self, shape: Tensor, named: Tensor, geometry: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """An object's own label stays out of this, so that it is a second opinion."""
        glances = (self.glance(geometry) + self.glance_from(shape)[:, None] + self.glance_at(named)).relu_()
        attention = (2 * self.attention(glances).transpose(1, 2) + bias[:, None]).softmax(2)
        company = self.company(named).reshape(named.shape[0], HEADS, -1).transpose(0, 1)
        seen = (attention.transpose(0, 1) @ company).transpose(0, 1).flatten(1)
        inputs = torch.cat([shape, self.dropout(seen), (attention @ glances).flatten(1)], 1)
        return normalised(shape + self.context(inputs)), attention

    def _rename(
        self, context: Tensor, chances: Tensor, class_chances: Tensor, beliefs: Tensor, vectors: Tensor
    ) -> Tensor:
        in_classes = class_chances.sum(1, keepdim=True)
        doubt, own_weight, context_weight = self.trust_head(torch.cat([beliefs, in_classes], 1)).split(1, 1)
        own_opinion = (class_chances + 0.003).log() * (1 + own_weight) + self.confusion_head(class_chances)
        opinion = (own_opinion + self.class_head(self.dropout(context)) * (0.5 + context_weight)).softmax(1)
        doubt = doubt.sigmoid() * in_classes
        return (1 - doubt) * chances + doubt * pad(opinion, (0, vectors.shape[0] - opinion.shape[1]))

    def _pairs(self, objects: Tensor, geometry: Tensor, offsets: Tensor, facing: Tensor) -> Tensor:
        x, y = offsets.unbind(2)
        nearness = (x * x + y * y + 0.01).rsqrt()
        facing_x, facing_y = facing.unbind(1)
        ahead, right = x * facing_x + y * facing_y, x * facing_y - y * facing_x
        own_ahead, own_right = -ahead.T * nearness, -right.T * nearness
        bearings = [ahead * nearness, right * nearness, ahead.tanh(), right.tanh(), own_ahead, own_right]
        hidden = self.pair(torch.cat([geometry, torch.stack(bearings, 2)], 2))
        hidden = (hidden + self.pair_from(objects)[:, None] + self.pair_at(objects)).relu_()
        plain = torch.stack([(right / 2).tanh(), x * nearness, y * nearness], 2)
        return torch.cat([hidden, geometry[..., MEASURE_PLANES], plain], 2)


class SentenceNetwork(nn.Module):
    """Reads a sentence into slots: what is named, and how each anchor relates to the target."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.word = nn.Linear(WORD_WIDTH, width)
        self.dropout = nn.Dropout(0.15)
        self.onwards, self.backwards = (nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.attention_head = nn.Linear(2 * width, 2 * NAMED_SLOTS + 1)
        self.name = nn.Linear(2 * width, width)
        self.whole = mlp(4 * width, width, width)
        self.relation = nn.Linear(4 * width, width)
        self.slot_placement = nn.Parameter(torch.randn(NAMED_SLOTS, width) * 0.3)
        self.whole_to_slot = nn.Linear(width, width, bias=False)
        self.slot = nn.Linear(width, width)

    def forward(
        self, vocabulary: Float[Tensor, "distinct 384"], words: Int[Tensor, "sentences words"]
    ) -> dict[str, Tensor]:
        """`words` holds rows of `vocabulary`, then -1."""
        present, rows = words >= 0, words.clamp(min=0)
        inputs = self._dropped(nn.functional.embedding(rows, self.word(8 * vocabulary)))
        places = present.long().cumsum(1)
        mirrored = places[:, -1:] - places
        backwards = _rows_of(self.backwards(_rows_of(inputs, mirrored))[0], mirrored)
        states = self._dropped(torch.cat([self.onwards(inputs)[0], backwards], 2))
        logits = 2 * self.attention_head(states) + ~present[..., None] * IMPOSSIBLE
        attention = logits.transpose(1, 2).softmax(2)
        names, relations, gist = (attention @ states).split([NAMED_SLOTS, NAMED_SLOTS, 1], 1)
        whole = normalised(self.whole(torch.cat([gist[:, 0], relations[:, 0]], 1)))
        slots = (
            self.relation(torch.cat([names, relations], 2)) + self.slot_placement + self.whole_to_slot(whole)[:, None]
        )
        return {
            "spoken": normalize(attention[:, :NAMED_SLOTS] @ nn.functional.embedding(rows, vocabulary), dim=2),
            "names": self.name(names),
            "slots": normalised(self.slot(slots.relu())),
            "whole": whole,
        }

    def _dropped(self, states: Tensor) -> Tensor:
        """The same channels are dropped for all of a sentence's words."""
        return states * self.dropout(torch.ones_like(states[:, :1])) if self.training else states


class Modulated(nn.Module):
    """A residual layer over candidates, which the sentence scales and shifts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)
        self.control = nn.Linear(width, 2 * width)

    def forward(self, states: Tensor, sentence: Tensor) -> Tensor:
        scale, shift = self.control(sentence)[:, None].chunk(2, 2)
        return states + self.outer((self.inner(normalised(states)) * (1 + scale) + shift).relu_())


class MatchNetwork(nn.Module):
    """Scores every object by its name and its relations to the anchors, then compares the best with each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.likeness_weights = nn.Parameter(torch.tensor([1.0, 0.5]))
        self.trait = nn.Linear(width, width)
        self.relation_head = nn.Linear(width, PAIR_WIDTH + 3)
        self.relation_head.weight.data *= 0.3
        measures = (ANCHORS + 1) * (len(MEASURE_PLANES) + 2) + 1
        self.candidate = nn.Linear(width, width)
        self.evidence = nn.Linear((ANCHORS + 1) * (PAIR_WIDTH - 2) + 3 * measures + 2 * ANCHORS + 5, width)
        self.sentence = nn.Linear((NAMED_SLOTS + 1) * width, width)
        self.layers = nn.ModuleList(Modulated(width) for _ in range(2))
        self.rivals = nn.Linear(width, width, bias=False)
        self.score_head = nn.Linear(width, 1)
        self.score_head.weight.data *= 0.2
        self.verdict_head = mlp(width + 8, 64, 2)

    def forward(
        self,
        spoken: Float[Tensor, "sentences slots 384"],
        names: Float[Tensor, "sentences slots width"],
        slots: Float[Tensor, "sentences slots width"],
        whole: Float[Tensor, "sentences width"],
        label_vectors: Float[Tensor, "labels 384"],
        keys: Float[Tensor, "labels width"],
        renamed: Float[Tensor, "objects labels"],
        objects: Float[Tensor, "objects width"],
        log_real: Float[Tensor, " objects"],
        pairs: Float[Tensor, "objects objects pair"],
        duplicates: Float[Tensor, "objects objects"],
        speaker: Float[Tensor, "sentences objects"],
    ) -> dict[str, Tensor]:
        """`speaker` is 1 for the object that stands for a sentence's speaker."""
        likeness = _dots(spoken, label_vectors)
        label_logits = _dots(names, keys) / self.width**0.5
        label_logits = label_logits + 10 * likeness * (self.likeness_weights[0] + self.likeness_weights[1] * likeness)
        fit = (label_logits - label_logits.amax(2, keepdim=True)).exp()
        named = (_dots(fit, renamed) + 1e-5).log()
        traits = _dots(self.trait(slots), objects) / self.width**0.5
        target = named[:, 0] + traits[:, 0] + log_real
        anchors = named[:, 1:] + traits[:, 1:] + (log_real * (1 - speaker))[:, None]

        relations, gates, absent_anchor, chained = self.relation_head(slots).split([PAIR_WIDTH, 1, 1, 1], 2)
        gates = gates[..., 0]
        fits = _dots(relations, pairs.flatten(0, 1)).reshape(-1, NAMED_SLOTS, *pairs.shape[:2])
        peer_fits, anchor_fits, chain_fits = fits.split([1, ANCHORS, 1], 1)
        chain, _ = _through_anchors(chain_fits, anchors[:, ANCHORS:], absent_anchor[:, -1:], duplicates)
        anchors = anchors[:, :ANCHORS] + chained[:, 1:-1].sigmoid() * chain
        related, attention = _through_anchors(anchor_fits, anchors, absent_anchor[:, 1:-1], duplicates)
        used = gates[:, 1:-1].sigmoid()
        related = 2 * used[..., None] * related
        peers = target.softmax(1)[:, None] * (1 - duplicates)
        among_peers = (peers * peer_fits[:, 0]).sum(2)
        first_scores = target + related.sum(1) + among_peers

        best, rows = pad(first_scores, (0, CANDIDATES), value=IMPOSSIBLE).topk(CANDIDATES)
        exists, rows = best > IMPOSSIBLE / 2, rows.clamp(max=pairs.shape[0] - 1)
        sentence = normalised(self.sentence(torch.cat([slots.flatten(1), whole], 1)))
        looks = _rows_of(torch.cat([attention * used[..., None, None], peers[:, None]], 1).transpose(1, 2), rows)
        scores = _rows_of(torch.stack([target, named[:, 0], traits[:, 0], among_peers, *related.unbind(1)], 2), rows)
        distinct = (1 - duplicates[rows[:, :, None], rows[:, None]]) * exists[:, None]
        evidence = _evidence(looks @ _taken(pairs, rows), scores, best, distinct)
        states = self.layers[0](
            nn.functional.embedding(rows, self.candidate(objects)) + self.evidence(evidence), sentence
        )
        states = self.layers[1](states + self.rivals(best.softmax(1)[:, None] @ states), sentence)
        boost = (self.score_head(states)[..., 0] + 2) * exists
        final_scores = first_scores + torch.zeros_like(first_scores).scatter_add(1, rows, boost)

        presence = named[:, 0] + log_real
        closest = (likeness[:, 0] @ renamed.T) * log_real.exp()
        clues = [presence.amax(1) / 3, presence.logsumexp(1) / 3, presence.amax(1).exp(), 3 * closest.amax(1)]
        clues += [3 * likeness[:, 0].amax(1), fit[:, 0].sum(1).log(), best[:, 0] / 5]
        clues.append((renamed.amax(1) * log_real.exp()).mean().expand(best.shape[0]) * 3)
        missed, nothing = self.verdict_head(torch.cat([0.3 * whole, torch.stack(clues, 1)], 1)).unbind(1)
        return {
            "scores": final_scores - (missed + target.logsumexp(1) - 3)[:, None],
            "nothing": nothing,
            "attention": attention,
            "gates": gates[:, 1:-1],
            "first_scores": first_scores,
            "label_logits": label_logits[:, 0],
        }


def _dots(slots: Float[Tensor, "sentences slots width"], rows: Float[Tensor, "rows width"]) -> Tensor:
    """`slots @ rows.T`. With a bias it exports as one operation, and the scene is not transposed for each sentence."""
    return linear(slots.flatten(0, 1), rows, slots.new_zeros(1)).reshape(slots.shape[0], NAMED_SLOTS, -1)


def _through_anchors(fits: Tensor, anchors: Tensor, absent: Tensor, duplicates: Tensor) -> tuple[Tensor, Tensor]:
    """Each object's fit with the anchor that suits it best, and its attention over anchors, which may be missing."""
    priors = torch.cat([anchors, absent - 4], 2).log_softmax(2)
    logits = (fits + priors[:, :, None, :-1]).add_(-12 * duplicates)
    odds = nn.functional.hardtanh(logits, -40, 40).exp_()
    total = odds.sum(3) + priors[..., -1:].exp() + 1e-12
    return total.log(), odds * total.reciprocal()[..., None]


def _rows_of(values: Tensor, rows: Int[Tensor, "sentences candidates"]) -> Tensor:
    """Each sentence's own rows of its own values."""
    starts = torch.arange(rows.shape[0], device=rows.device)[:, None] * values.shape[1]
    return _taken(values.flatten(0, 1), starts + rows)


def _taken(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a much faster backward pass."""
    return values.index_select(0, rows.flatten()).reshape(*rows.shape, *values.shape[1:])


def _evidence(seen: Tensor, scores: Tensor, best: Tensor, distinct: Tensor) -> Tensor:
    """What each candidate sees of the anchors and its peers, and its rank among its peers in every measure."""
    seen, directions = seen.split([PAIR_WIDTH - 2, 2], 3)
    to_anchors = directions[:, :, :ANCHORS]
    between = (to_anchors * to_anchors.roll(1, 2)).sum(3)
    measures = torch.cat([seen[..., PAIR_HIDDEN:].flatten(2), scores[..., 2:] / 4], 2)
    like_target = scores[..., 0] - scores[..., 0].amax(1, keepdim=True)
    peers = (like_target + 2).exp().clamp(max=1)[:, None] * distinct
    count = peers.sum(2, keepdim=True)
    ahead = (peers[..., None] * (12 * (measures[:, None] - measures[:, :, None])).sigmoid()).sum(2)
    ranks = [(ahead / 2).tanh() * 2, ((count - ahead) / 2).tanh() * 2, (2 * ahead - count) / (count + 0.3)]
    standing = [like_target[..., None], scores[..., 1:2], (best - best[:, :1])[..., None], scores[..., 4:]]
    standing = [(values / 4).tanh() * 2 for values in standing]
    return torch.cat([seen.flatten(2), *ranks, 2 * between, *standing, count.log1p(), (count / 2).tanh()], 2)


class LocaliserNetworks(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.scene = SceneNetwork(width, classes)
        self.sentence = SentenceNetwork(width)
        self.match = MatchNetwork(width)
