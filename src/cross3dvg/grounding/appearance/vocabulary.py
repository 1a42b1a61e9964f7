"""The kinds of thing that pictures choose among, and the names of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cross3dvg.objects.tables import STRUCTURE

LIST = Path(__file__).with_name("vocabulary.txt")
VAGUE = (*STRUCTURE, "object")
CARRIERS = ("chair", "box")
"""A quality's vector is what it adds to these names."""


@dataclass(frozen=True)
class Kind:
    names: tuple[str, ...]
    """The first is its label."""
    place: str
    length: float
    """Its usual longest side, in metres."""


@dataclass(frozen=True)
class Vocabulary:
    kinds: Sequence[Kind]
    """Walls, floors and ceilings come first."""
    rare: Sequence[str]
    qualities: Sequence[str]

    @property
    def names(self) -> list[str]:
        return [name for kind in self.kinds for name in kind.names]


@cache
def vocabulary() -> Vocabulary:
    kinds: list[Kind] = []
    others: defaultdict[str, list[str]] = defaultdict(list)
    for line in LIST.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            heading, items = line.split(": ")
            if " " in heading:
                place, length = heading.split()
                kinds += [Kind(tuple(item.split("/")), place, float(length)) for item in items.split(", ")]
            else:
                others[heading] += items.split(", ")
    return Vocabulary(kinds, others["rare"], others["quality"])


def caption(name: str) -> str:
    return f"a photo of a {name}."
