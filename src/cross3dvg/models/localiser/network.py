"""The localiser's three networks: one reads a scene, one a sentence, and one matches the two."""

from torch import nn

from cross3dvg.models.localiser.match_network import MatchNetwork
from cross3dvg.models.localiser.scene_network import SceneNetwork
from cross3dvg.models.localiser.sentence_network import SentenceNetwork


class LocaliserNetworks(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.scene = SceneNetwork(width, classes)
        self.sentence = SentenceNetwork(width)
        self.match = MatchNetwork(width)
