"""People's sentences said in other ways, which keep their meaning."""

import re

import numpy as np

from cross3dvg.models.localiser.text import split_words
from cross3dvg.objects.labels import plain
from cross3dvg.synthetic.sentences import nouns

MIRRORED_WORDS = {"left": "right", "leftmost": "rightmost", "lefthand": "righthand", "clockwise": "counterclockwise"}
MIRRORED_WORDS |= {second: first for first, second in MIRRORED_WORDS.items()}
AFTER_RIGHT_MEANING_JUST = set(
    split_words("next beside by under underneath below beneath above over behind near up against across outside")
    + split_words("inside in between before after there")
)


def mirrored_text(text: str) -> str:
    """Swap left and right, but not in "right next to"."""
    words = split_words(text)
    return " ".join(
        word
        if word == "right" and after in AFTER_RIGHT_MEANING_JUST and before not in ("the", "your")
        else MIRRORED_WORDS.get(word, word)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
    )


def with_other_name(text: str, label: str, rng: np.random.Generator) -> str:
    """The target is called by a synonym, by a general word, or just "the thing", so that the rest must find it."""
    label = plain(label)
    kinds = (nouns.NAMES, nouns.BROADER_NAMES, (nouns.ANYTHING,))
    kind = kinds[rng.choice(len(kinds), p=(0.45, 0.3, 0.25))]
    options = kind if nouns.ANYTHING in kind else nouns.covering(kind, label)
    words = [word for noun in options for word in noun.words] or [label]
    return re.sub(rf"\b{re.escape(label)}\b", words[rng.integers(len(words))], text.lower())


def with_more_said(text: str, other: str) -> str:
    """Adds the last clause of someone else's description of the same object."""
    clauses = _clauses(other)
    return f"{text} {clauses[-1]}" if len(clauses) > 1 else text


def with_other_ending(text: str, other: str) -> str:
    """The first clause goes on as someone else's description of the same object does."""
    return ".".join([*_clauses(text)[:1], *_clauses(other)[1:]]) if len(_clauses(other)) > 1 else text


def _clauses(text: str) -> list[str]:
    return [clause for clause in text.split(".") if clause.strip()]
