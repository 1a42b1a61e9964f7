"""The finder's losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from cross3dvg.geometry.boxes import Bounds, iou
from cross3dvg.models.finder.examples import Cut
from cross3dvg.models.finder.linkage import MergeTree
from cross3dvg.models.finder.network import REACH_OFFSET, FinderNetworks, correction_unit
from cross3dvg.models.finder.proposals import soft_nms
from cross3dvg.models.finder.stages import FinderPass, Outputs, run_stages
from cross3dvg.objects.tables import STRUCTURE
from cross3dvg.synthetic.rooms.labelled import UNLABELLED

OTHER = "object"
PROPOSALS = (70, 130)
TIE = 0.04
LOSS_WEIGHTS = {
    "affinity": 4.0,
    "superpoint class": 0.4,
    "reach": 1.0,
    "screen": 6.0,
    "quality": 3.0,
    "class": 0.6,
    "box": 1.5,
}
AGREEMENT_WEIGHT = 0.5
IGNORED = -100


@dataclass(frozen=True, eq=False)
class FinderExample:
    cut: Cut
    classes: np.ndarray
    """Of each object; the last entry, which UNLABELLED picks, is ignored by the losses."""
    rng: np.random.Generator


class ClassOpinion(NamedTuple):
    """What a finder makes of each true object."""

    class_logits: Tensor
    overlaps: np.ndarray
    """Of its best box."""


class FinderObjective(nn.Module):
    def __init__(self, networks: FinderNetworks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, examples: Sequence[FinderExample]) -> dict[str, Tensor]:
        return self.judge(*examples)[0]

    def judge(self, example: FinderExample) -> tuple[dict[str, Tensor], ClassOpinion]:
        cut, rng = example.cut, example.rng
        truth = np.nan_to_num(cut.bounds, nan=1e3)

        def choose(tree: MergeTree, quality: np.ndarray, structure: np.ndarray) -> np.ndarray:
            priority = quality * (1.1 - structure) * np.exp(0.5 * rng.standard_normal(len(tree), np.float32))
            return soft_nms(tree.bounds, priority, int(rng.integers(*PROPOSALS)), 0.3, 0.95)[0]

        done = run_stages(cut.superpoints, self._run, choose, lambda tensor: tensor.detach().cpu().numpy())
        losses, opinion = self._proposal_losses(done, truth, example.classes)
        losses |= self._superpoint_losses(done, example)
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}, opinion

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.networks.namer.box_head.bias.device)

    def _run(self, network: str, inputs: dict[str, Any]) -> Outputs:
        return getattr(self.networks, network)(**{name: self._tensor(values) for name, values in inputs.items()})

    def _mean(self, losses: Tensor, weights: np.ndarray, floor: float = 1e-6) -> Tensor:
        return (losses * self._tensor((weights / (weights.sum() + floor)).astype(np.float32))).sum()

    def _superpoint_losses(self, done: FinderPass, example: FinderExample) -> dict[str, Tensor]:
        cut, seen = example.cut, done.superpoints
        rows, classes = cut.rows, example.classes[cut.rows]
        labelled, is_object = rows != UNLABELLED, classes >= len(STRUCTURE)
        # Small objects have few superpoints, so each of theirs counts for more.
        weights = np.bincount(rows - UNLABELLED)[rows - UNLABELLED] ** -0.5 * np.where(is_object, 1, 0.6)
        first, second = done.graph.inputs["pairs"].T
        same = rows[first] == rows[second]
        two_walls = (classes[first] == 0) & (classes[second] == 0) & ~same
        pair_weights = (labelled[first] | labelled[second]) * np.maximum(weights[first], weights[second])
        pair_weights *= done.graph.pair_weights * np.where(two_walls, 0.3, 1)
        affinity = binary_cross_entropy_with_logits(seen["affinities"], self._tensor(same).float(), reduction="none")
        naming = cross_entropy(
            seen["superpoint_classes"], self._tensor(classes), reduction="none", label_smoothing=0.03
        )
        reach = (np.nan_to_num(cut.bounds[rows]) - np.tile(cut.superpoints.centers, 2)) * np.array(
            [-1, -1, -1, 1, 1, 1], np.float32
        )
        reach_error = (seen["log_reach"] - self._tensor(np.log(np.maximum(reach, 0) + REACH_OFFSET))).abs().mean(1)
        weights = weights * labelled * cut.purity
        return {
            "affinity": self._mean(affinity, pair_weights),
            "superpoint class": self._mean(naming, weights),
            "reach": self._mean(reach_error, weights * np.where(is_object, 1, 0.2)),
        }

    def _proposal_losses(
        self, done: FinderPass, truth: Bounds, classes: np.ndarray
    ) -> tuple[dict[str, Tensor], ClassOpinion]:
        overlaps = iou(done.tree.bounds[:, None], truth)
        nearest, overlap = overlaps.argmax(1), overlaps.max(1)
        is_best = (overlaps.argmax(0)[nearest] == np.arange(len(nearest))) & (overlap > 0.2)
        screen = self._quality_loss(done.screen["qualities"], overlap, is_best)
        nearest, overlap = nearest[done.nodes], overlap[done.nodes]
        boxes, targets = done.namer["boxes"], self._tensor(truth[nearest])
        corrected = _paired_iou(boxes, targets)
        step = correction_unit(targets)
        weights = (overlap > 0.15) * overlap
        weights = weights / np.sqrt(np.bincount(nearest, weights)[nearest] + 1e-6)
        naming = cross_entropy(
            done.namer["classes"], self._tensor(classes[nearest]), reduction="none", label_smoothing=0.03
        )
        reached = corrected.detach().cpu().numpy()
        best_reached = np.zeros(len(truth), np.float32)
        np.maximum.at(best_reached, nearest, reached)
        # The credit for an object is shared by the boxes that fit it about as well as any.
        credit = np.exp((reached - best_reached[nearest]) / TIE) * np.clip(reached * 10 - 1.5, 0, 1)
        credit /= np.maximum(np.bincount(nearest, credit), 1)[nearest]
        shares = np.equal.outer(np.arange(len(truth)), nearest) * credit
        opinion = ClassOpinion(
            self._tensor(shares / (shares.sum(1, keepdims=True) + 1e-6)).float() @ done.namer["classes"], best_reached
        )
        losses = {
            "screen": screen,
            "quality": self._quality_loss(done.namer["qualities"], reached, credit),
            "class": self._mean(naming, weights, floor=1),
            "box": self._mean(
                1 - corrected + 0.15 * ((boxes - targets) / step).abs().clamp(max=4).mean(1), weights, floor=1
            ),
        }
        return losses, opinion

    def _quality_loss(self, logits: Tensor, overlap: np.ndarray, is_best: np.ndarray) -> Tensor:
        above = [np.clip((overlap - threshold) / 0.2 + 0.5, 0, 1) for threshold in (0.25, 0.5)]
        targets = np.column_stack([*above, overlap, is_best]).astype(np.float32)
        return binary_cross_entropy_with_logits(logits, self._tensor(targets))


class JointObjective(nn.Module):
    """Two finders see one cloud, each in its own superpoints and heading, and must also agree on what things are."""

    def __init__(self, finders: Sequence[FinderNetworks]) -> None:
        super().__init__()
        self.members = nn.ModuleList(map(FinderObjective, finders))

    def forward(self, examples: Sequence[FinderExample]) -> dict[str, Tensor]:
        members = cast(Sequence[FinderObjective], self.members)
        judged = [member.judge(example) for member, example in zip(members, examples, strict=True)]
        losses = {name: torch.stack([own[name] for own, _ in judged]).sum() for name in LOSS_WEIGHTS}
        return losses | {"agreement": AGREEMENT_WEIGHT * _disagreement(*(opinion for _, opinion in judged))}


def _disagreement(first: ClassOpinion, second: ClassOpinion) -> Tensor:
    """The symmetric Kullback-Leibler divergence, over the objects that both found."""
    logs, other_logs = first.class_logits.log_softmax(1), second.class_logits.log_softmax(1)
    found = torch.as_tensor(np.minimum(first.overlaps, second.overlaps) > 0.3, device=logs.device)
    return (((logs.exp() - other_logs.exp()) * (logs - other_logs)).sum(1) * found).sum() / (found.sum() + 1)


def _paired_iou(first: Tensor, second: Tensor) -> Tensor:
    def volume(low: Tensor, high: Tensor) -> Tensor:
        x, y, z = (high - low).clamp(min=0).unbind(1)
        return x * y * z

    shared = volume(torch.maximum(first[:, :3], second[:, :3]), torch.minimum(first[:, 3:], second[:, 3:]))
    return shared / (volume(first[:, :3], first[:, 3:]) + volume(second[:, :3], second[:, 3:]) - shared + 1e-9)
