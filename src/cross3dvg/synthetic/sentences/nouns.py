"""Words for objects, and the labels that each word may mean."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from random import Random

from cross3dvg.objects.labels import canonical
from cross3dvg.synthetic.sentences import word_lists
from cross3dvg.synthetic.sentences.word_lists import items

IRREGULAR_PLURALS = {"shelf": "shelves", "bookshelf": "bookshelves", "person": "people", "mouse": "mice"}
_AFTER_HEAD = re.compile(r" (?:of|for|used|meant|that|which) .*")


@dataclass(frozen=True, eq=False)
class Noun:
    """Interchangeable words, the most usual first."""

    words: tuple[str, ...]
    labels: frozenset[str]
    """Objects with these labels are surely so called."""
    similar: frozenset[str] = frozenset()
    """Someone might call these so too."""
    is_use: bool = False

    def might_mean(self, label: str) -> bool:
        """A "bottle" might be a "wine bottle" and the reverse, whether or not the lists say so."""
        if label in self.labels or label in self.similar:
            return True
        label, word = canonical(label), canonical(self.words[0])
        return label == word or label.endswith(f" {word}") or word.endswith(f" {label}")


def _parse(lines: str, is_use: bool = False) -> tuple[Noun, ...]:
    nouns = []
    for line in lines.strip().splitlines():
        words, meanings = line.split("=")
        labels, _, similar = meanings.partition("~")
        nouns.append(Noun(items(words), frozenset(items(labels)), frozenset(items(similar)), is_use))
    return tuple(nouns)


def _paraphrases(lines: str, *joints: str) -> list[Noun]:
    return [
        replace(noun, words=tuple(map(" ".join, product(("thing", "object", "item"), joints, noun.words))))
        for noun in _parse(lines)
    ]


NAMES = _parse(word_lists.NAMES)
BROADER_NAMES = _parse(word_lists.BROADER_NAMES)
USES = _parse(word_lists.USES, is_use=True)
PARAPHRASES = (
    *_paraphrases(word_lists.PURPOSES, "for", "used for", "meant for"),
    *_paraphrases(word_lists.TRAITS, "that", "which"),
)
"""Phrases that stand for a name: "thing used for sitting", "object that has drawers"."""
ANYTHING = Noun(("thing", "object", "item"), frozenset())
COMMON_REQUESTS = items(word_lists.COMMON_REQUESTS)
RARE_REQUESTS = items(word_lists.RARE_REQUESTS)
LISTED_LABELS = tuple(sorted({label for noun in NAMES + USES for label in noun.labels}))


@cache
def covering(nouns: tuple[Noun, ...], label: str) -> tuple[Noun, ...]:
    return tuple(noun for noun in nouns if label in noun.labels)


@cache
def noun_for(word: str) -> Noun:
    """The word by itself, with all that it means."""
    listed = [noun for noun in NAMES if word == noun.words[0]] or [noun for noun in NAMES if word in noun.words]
    labels = frozenset({word}).union(*(noun.labels for noun in listed))
    kin = listed or covering(NAMES, word)
    return Noun((word,), labels, frozenset().union(*(noun.labels | noun.similar for noun in kin)))


@cache
def names_of(label: str) -> tuple[Noun, ...]:
    return covering(NAMES, label) or (noun_for(label),)


def draw_name(label: str, random: Random) -> Noun:
    return noun_for(label) if random.random() < 0.4 else random.choice(names_of(label))


@cache
def is_akin(noun: Noun, label: str) -> bool:
    """Whether someone who asked for the noun might settle for an object with this label."""
    if noun.might_mean(label) or any(
        not noun.labels.isdisjoint(name.labels | name.similar) for name in names_of(label)
    ):
        return True
    asked = {canonical(part) for word in noun.labels for part in (word, *word.split())}
    return not asked.isdisjoint(map(canonical, (label, *label.split())))


def _split_at_head(word: str) -> tuple[str, str]:
    """Up to the word that takes the plural, and the rest: "chest" and " of drawers"."""
    rest = _AFTER_HEAD.search(word)
    return (word[: rest.start()], rest[0]) if rest else (word, "")


def is_plural(word: str) -> bool:
    head = _split_at_head(word)[0]
    return head.endswith("s") and not head.endswith(("ss", "us"))


@cache
def plural(word: str) -> str:
    head, rest = _split_at_head(word)
    before, space, last = head.rpartition(" ")
    if is_plural(word) or last.endswith(
        ("clothing", "seating", "lighting", "equipment", "laundry", "luggage", "furniture")
    ):
        return word
    if last in IRREGULAR_PLURALS:
        last = IRREGULAR_PLURALS[last]
    elif last.endswith(("s", "x", "ch", "sh")):
        last += "es"
    elif last.endswith("y") and not last.endswith(("ay", "ey", "oy")):
        last = last[:-1] + "ies"
    else:
        last += "s"
    return before + space + last + rest


def made_up_word(random: Random) -> str:
    """A word that no dictionary holds, as a brand's name or a foreign word may be."""
    return "".join(random.choice("bdgkvxz") + random.choice("aiou") for _ in range(4))
