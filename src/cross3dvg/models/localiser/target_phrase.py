"""The words of a sentence that name its target, for comparing with pictures."""

from collections.abc import Container

import numpy as np
from jaxtyping import Float

from cross3dvg.models.localiser.text import MARKS, split_words

NOT_IN_A_NAME = frozenset(
    split_words(
        """a an the this that these those my your our its it 's is are was be i me you we there here which what where
        some any all both each every other another not no and or but with without of to for from on in at by near next
        beside behind under below above over between against across opposite inside closest nearest farthest furthest
        closer nearer left right leftmost rightmost middle first second third last find show select pick choose locate
        get grab bring take see want need count many has have do"""
    )
) | set(MARKS)
VAGUE = frozenset(
    split_words("one ones thing things object objects item items something somewhere anything place spot")
)
PART_OF_THE_NAME = 0.4
"""The cosine with the spoken name from which a later word belongs to it, as "screen" does in "projector screen"."""
LONGEST = 4


def phrase_around(words: list[str], likeness: Float[np.ndarray, " words"], names: Container[str]) -> str:
    """The word that is most like the target's spoken name, with the words that describe it."""
    head = int(likeness.argmax())
    # "Somewhere to sit" and "used for cooking" say what a thing does.
    if head and words[head - 1] in ("to", "for", "i", "can") and words[0] != "go":
        return ""
    start, stop = head, head + 1
    stop += " ".join(words[head : head + 2]) in names
    while stop < len(words) and words[stop] not in NOT_IN_A_NAME and likeness[stop] > PART_OF_THE_NAME:
        stop += 1
    while start and words[start - 1] not in NOT_IN_A_NAME and stop - start < LONGEST:
        start -= 1
    if start and words[start - 1] in ("that", "which") and VAGUE.intersection(words[:start]):
        return ""
    return " ".join(word for word in words[start:stop] if word not in VAGUE and word not in NOT_IN_A_NAME)
