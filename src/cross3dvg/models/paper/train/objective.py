"""One pass of a batch through a network, to its losses."""

from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor, nn

from cross3dvg.models.paper.network.detector import Proposals
from cross3dvg.models.paper.network.localisers import Candidates
from cross3dvg.models.paper.network.pointnet import Cloud
from cross3dvg.models.paper.network.whole import PaperNetwork
from cross3dvg.models.paper.point_ops.dispatch import gather
from cross3dvg.models.paper.train.batches import Batch, Sentences
from cross3dvg.models.paper.train.losses import detection_losses, localisation_loss, sentence_class_loss, vote_loss
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.models.paper.views import pool_frames


class PaperObjective(nn.Module):
    def __init__(self, network: PaperNetwork, settings: PaperTraining) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        count = {"nothing": 0, "backbone": 1, "voting": 2}[settings.frozen]
        self.frozen = [part.requires_grad_(False) for part in (network.backbone, network.voting)[:count]]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self.frozen:
            part.eval()
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        clusters, losses = self._clusters(batch)
        proposals = self.network.head(clusters)
        losses |= detection_losses(proposals, clusters.positions, batch.boxes, self.network.mean_sizes)
        if batch.sentences:
            losses |= self._language_losses(batch, batch.sentences, proposals)
        return losses

    def _clusters(self, batch: Batch) -> tuple[Cloud, dict[str, Tensor]]:
        seeds, wanted, voters = batch.cloud, batch.votes, batch.voters
        if self.settings.frozen == "voting":
            with torch.no_grad(), torch.autocast(wanted.device.type, enabled=False):
                return self.network.voting(seeds)[0], {}
        if self.settings.frozen == "nothing":
            seeds, picked = self.network.backbone(batch.cloud)
            wanted, voters = gather(wanted, picked), gather(voters, picked)
        clusters, votes = self.network.voting(seeds)
        return clusters, {"vote": vote_loss(votes, wanted, voters)}

    def _language_losses(self, batch: Batch, sentences: Sentences, proposals: Proposals) -> dict[str, Tensor]:
        network = self.network
        reading = network.language(sentences.vectors, sentences.lengths)
        candidates = Candidates(proposals.features, proposals.centers, proposals.is_object)
        views = self._views(batch, sentences, proposals) if batch.photos else None
        heads = network.localiser(network.localiser.prepare(candidates, batch.paste), sentences.counts, reading, views)
        if not self.settings.joint_training:
            heads = heads[:1]
        # After pasting, a background proposal's features are no longer its own.
        eligible = proposals.is_object | (not batch.paste)
        return {
            "localisation": localisation_loss(heads, proposals.bounds(network.mean_sizes), eligible, sentences),
            "sentence class": self.settings.class_loss_weight * sentence_class_loss(reading.class_logits, sentences),
        }

    def _views(
        self, batch: Batch, sentences: Sentences, proposals: Proposals
    ) -> Float[Tensor, "sentences proposals width"]:
        pooled = [
            pool_frames(photos.vectors[photos.chosen_for(centers, self.settings)], photos.texts).expand(count, -1, -1)
            for photos, centers, count in zip(batch.photos, proposals.centers, sentences.counts, strict=True)
        ]
        return torch.cat(pooled)
