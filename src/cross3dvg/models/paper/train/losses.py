"""The paper's losses, each already weighted for the total."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from cross3dvg.geometry.boxes import iou
from cross3dvg.models.paper.network.detector import Proposals
from cross3dvg.models.paper.network.layers import distances
from cross3dvg.models.paper.network.localisers import per_sentence
from cross3dvg.models.paper.point_ops.dispatch import gather
from cross3dvg.models.paper.train.batches import Sentences, TrueBoxes

DETECTION_WEIGHT = 10
MINOR_WEIGHT = 0.1
"""Of the detector's three classifications, against its regressions."""
LOCALISATION_WEIGHT = 0.3
POSITIVE_DISTANCE = 0.3
BACKGROUND_AND_OBJECT_WEIGHTS = (0.2, 0.8)
LEAST_LABEL_IOU = 0.25


def vote_loss(
    votes: Float[Tensor, "scenes seeds 3"],
    wanted: Float[Tensor, "scenes seeds 3"],
    voters: Bool[Tensor, "scenes seeds"],
) -> Tensor:
    return DETECTION_WEIGHT * _masked_mean((votes - wanted).abs().sum(-1), voters)


def detection_losses(
    proposals: Proposals,
    clusters: Float[Tensor, "scenes proposals 3"],
    boxes: TrueBoxes,
    mean_sizes: Float[Tensor, "classes 3"],
) -> dict[str, Tensor]:
    low, high = boxes.bounds.split(3, -1)
    true_centers = (low + high) / 2
    distance, assigned = (
        distances(clusters.detach(), true_centers).masked_fill(~boxes.is_real[:, None], torch.inf).min(2)
    )
    positive = distance < POSITIVE_DISTANCE
    classes = gather(boxes.classes, assigned)

    def cross_entropy(logits: Tensor) -> Tensor:
        return MINOR_WEIGHT * _masked_mean(functional.cross_entropy(logits.mT, classes, reduction="none"), positive)

    weights = clusters.new_tensor(BACKGROUND_AND_OBJECT_WEIGHTS)
    objectness = functional.cross_entropy(proposals.objectness.mT, positive.long(), weights, reduction="none")
    to_assigned = (proposals.centers - gather(true_centers, assigned)).norm(dim=-1)
    to_nearest = (true_centers[:, :, None] - proposals.centers[:, None]).norm(dim=-1).amin(2)
    residuals = gather(high - low, assigned) / mean_sizes[classes] - 1
    size = functional.huber_loss(proposals.residuals_of(classes), residuals, reduction="none").mean(-1)
    heading = functional.huber_loss(proposals.heading, torch.zeros_like(proposals.heading), reduction="none")
    losses = {
        "objectness": MINOR_WEIGHT * objectness.mean(),
        "center": _masked_mean(to_assigned, positive) + _masked_mean(to_nearest, boxes.is_real),
        "size": cross_entropy(proposals.size_logits) + _masked_mean(size, positive),
        "heading": _masked_mean(heading, positive),
        "class": cross_entropy(proposals.class_logits),
    }
    return {name: DETECTION_WEIGHT * loss for name, loss in losses.items()}


def localisation_loss(
    heads: list[Float[Tensor, "sentences proposals"]],
    bounds: Float[Tensor, "scenes proposals 6"],
    eligible: Bool[Tensor, "scenes proposals"],
    sentences: Sentences,
) -> Tensor:
    """Summed over the score heads. The label is the eligible proposal that best overlaps the target."""
    proposed = per_sentence(bounds.detach(), sentences.counts).cpu().numpy()
    overlaps = torch.from_numpy(iou(proposed, sentences.target_bounds.cpu().numpy()[:, None])).to(bounds.device)
    best, labels = (overlaps * per_sentence(eligible, sentences.counts)).max(1, keepdim=True)
    surprise = -(torch.stack(heads).softmax(2).take_along_dim(labels[None], 2) + 1e-8).log().sum(0)
    return LOCALISATION_WEIGHT * _mean_of_scenes(surprise * (best >= LEAST_LABEL_IOU), sentences)


def sentence_class_loss(logits: Float[Tensor, "sentences classes"], sentences: Sentences) -> Tensor:
    losses = functional.cross_entropy(logits.float(), sentences.target_classes, reduction="none")
    return _mean_of_scenes(losses, sentences)


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.sum() + 1e-6)


def _mean_of_scenes(values: Tensor, sentences: Sentences) -> Tensor:
    return torch.stack([scene.mean() for scene in values.split(sentences.counts)]).mean()
