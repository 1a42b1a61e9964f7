"""The network that reads a sentence, whatever the scene."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from cross3dvg.models.layers import mlp, normalised
from cross3dvg.models.localiser.scene_network import WORD_SCALE, silent
from cross3dvg.models.localiser.text import WIDTH as WORD_WIDTH

ANCHORS = 3
SLOTS = ANCHORS + 2
"""The target, each anchor, then an anchor's own anchor: "the chair by the table under the window"."""
IMPOSSIBLE = -1e4


class SentenceNetwork(nn.Module):
    """Reads a sentence into slots: what is named, and how each anchor relates to the target."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.word = nn.Linear(WORD_WIDTH, width)
        self.dropout = nn.Dropout(0.15)
        self.onwards, self.backwards = (nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.attention_head = nn.Linear(2 * width, 2 * SLOTS + 1)
        self.name = nn.Linear(2 * width, width)
        self.whole = mlp(4 * width, width, width)
        self.relation = nn.Linear(4 * width, width)
        self.slot_placement = nn.Parameter(torch.randn(SLOTS, width) * 0.3)
        self.whole_to_slot = nn.Linear(width, width, bias=False)
        self.slot = nn.Linear(width, width)
        self.plural_head = silent(nn.Linear(4 * width, 1))

    def forward(
        self, vocabulary: Float[Tensor, "distinct word"], words: Int[Tensor, "sentences words"]
    ) -> dict[str, Tensor]:
        """`words` holds rows of `vocabulary`, then -1."""
        # Each word in its context. Sentences are reversed within their own lengths, so padding changes nothing.
        present, rows = words >= 0, words.clamp(min=0)
        inputs = self._dropped(embedding(rows, self.word(WORD_SCALE * vocabulary)))
        places = present.long().cumsum(1)
        mirrored = places[:, -1:] - places
        backwards = rows_of(self.backwards(rows_of(inputs, mirrored))[0], mirrored)
        states = self._dropped(torch.cat([self.onwards(inputs)[0], backwards], 2))

        # Each slot attends to the words of its name and of its relation; one more head takes the gist.
        logits = 2 * self.attention_head(states) + ~present[..., None] * IMPOSSIBLE
        attention = logits.transpose(1, 2).softmax(2)
        names, relations, gist = (attention @ states).split([SLOTS, SLOTS, 1], 1)
        whole = normalised(self.whole(torch.cat([gist[:, 0], relations[:, 0]], 1)))
        slots = self.relation(torch.cat([names, relations], 2)) + self.slot_placement
        slots = slots + self.whole_to_slot(whole)[:, None]
        return {
            "naming": attention[:, :SLOTS],
            "spoken": normalize(attention[:, :SLOTS] @ embedding(rows, vocabulary), dim=2),
            "names": self.name(names),
            "slots": normalised(self.slot(slots.relu())),
            "whole": whole,
            "plural": self.plural_head(torch.cat([names[:, 0], gist[:, 0]], 1))[:, 0],
        }

    def _dropped(self, states: Tensor) -> Tensor:
        """The same channels are dropped for all of a sentence's words."""
        return states * self.dropout(torch.ones_like(states[:, :1])) if self.training else states


def rows_of(values: Float[Tensor, "sentences all width"], rows: Int[Tensor, "sentences rows"]) -> Tensor:
    """Each sentence's own rows of its own values."""
    starts = torch.arange(rows.shape[0], device=rows.device)[:, None] * values.shape[1]
    return embedding(starts + rows, values.reshape(-1, int(values.shape[2])))
