"""Words for objects, and the labels that each word may mean."""

from dataclasses import dataclass
from functools import cache
from random import Random

from cross3dvg.objects.labels import canonical
from cross3dvg.synthetic.sentences import word_lists
from cross3dvg.synthetic.sentences.word_lists import items

IRREGULAR_PLURALS = {"shelf": "shelves", "bookshelf": "bookshelves", "person": "people", "mouse": "mice"}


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


NAMES = _parse(word_lists.NAMES)
BROADER_NAMES = _parse(word_lists.BROADER_NAMES)
USES = _parse(word_lists.USES, is_use=True)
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


def is_plural(word: str) -> bool:
    head = word.partition(" of ")[0]
    return head.endswith("s") and not head.endswith(("ss", "us"))


@cache
def plural(word: str) -> str:
    head, joint, rest = word.partition(" of ")
    before, space, last = head.rpartition(" ")
    if is_plural(word) or last.endswith(("clothing", "seating", "lighting", "equipment", "laundry", "luggage")):
        return word
    if last in IRREGULAR_PLURALS:
        last = IRREGULAR_PLURALS[last]
    elif last.endswith(("s", "x", "ch", "sh")):
        last += "es"
    elif last.endswith("y") and not last.endswith(("ay", "ey", "oy")):
        last = last[:-1] + "ies"
    else:
        last += "s"
    return before + space + last + joint + rest
