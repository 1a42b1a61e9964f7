"""One network class for all of the paper's models."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from cross3dvg.datasets.classes import class_set
from cross3dvg.models.paper.architecture import Architecture
from cross3dvg.models.paper.network.detector import Proposals, VoteNetHead, Voting
from cross3dvg.models.paper.network.detr import DetrHead
from cross3dvg.models.paper.network.language import Language
from cross3dvg.models.paper.network.localisers import MlpLocaliser, TransformerLocaliser
from cross3dvg.models.paper.network.pointnet import Backbone, Cloud


class PaperNetwork(nn.Module):
    mean_sizes: Float[Tensor, "classes 3"]

    def __init__(self, architecture: Architecture, word_width: int = 0, view_width: int = 0) -> None:
        super().__init__()
        self.architecture, self.word_width, self.view_width = architecture, word_width, view_width
        self.class_names = class_set(architecture.classes).names
        classes = len(self.class_names)
        self.register_buffer("mean_sizes", torch.ones(classes, 3))
        self.backbone = Backbone(architecture.feature_width)
        self.voting = Voting(architecture.proposals)
        self.head = DetrHead(classes) if architecture.uses_detr else VoteNetHead(classes)
        if architecture.uses_words:
            attends = architecture.uses_attention
            self.language = Language(word_width, classes, attends)
            self.localiser = TransformerLocaliser(self.head.width, view_width) if attends else MlpLocaliser()

    def detect(self, cloud: Cloud) -> Proposals:
        seeds, _ = self.backbone(cloud)
        clusters, _ = self.voting(seeds)
        return self.head(clusters)
