"""The language module: a GRU over frozen word vectors."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from cross3dvg.models.paper.network.layers import DROPOUT, Attention

SENTENCE_WIDTH = 256
WORD_WIDTH = 128


class Reading(NamedTuple):
    sentences: Float[Tensor, "sentences 256"]
    class_logits: Float[Tensor, "sentences classes"]
    words: Float[Tensor, "sentences tokens width"]
    padding: Float[Tensor, "sentences 1 1 tokens"]
    """The attention bias that hides padding."""


class Language(nn.Module):
    def __init__(self, vector_width: int, classes: int, attends: bool) -> None:
        super().__init__()
        self.gru = nn.GRU(vector_width, SENTENCE_WIDTH, batch_first=True)
        self.classify = nn.Sequential(nn.Linear(SENTENCE_WIDTH, classes), nn.Dropout(0.5))
        self.attends = attends
        if attends:
            self.project = nn.Sequential(
                nn.Linear(SENTENCE_WIDTH, WORD_WIDTH), nn.ReLU(), nn.Dropout(DROPOUT), nn.LayerNorm(WORD_WIDTH)
            )
            self.attention = Attention(WORD_WIDTH, 4, 16)

    def forward(self, vectors: Float[Tensor, "sentences tokens width"], lengths: Int[Tensor, " sentences"]) -> Reading:
        # The GRU reads forwards, so padding cannot reach the states of real words.
        with torch.autocast(vectors.device.type, enabled=False):
            words = self.gru(vectors)[0]
        sentences = words.take_along_dim(lengths[:, None, None] - 1, 1)[:, 0]
        is_word = torch.arange(words.shape[1], device=words.device) < lengths[:, None, None, None]
        padding = torch.where(is_word, 0.0, -torch.inf)
        if self.attends:
            words = self.project(words)
            words = self.attention(words, words, padding)
        return Reading(sentences, self.classify(sentences), words, padding)
