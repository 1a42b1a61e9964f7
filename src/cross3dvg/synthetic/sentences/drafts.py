"""A sentence in the making: a target, its noun, and the clues gathered so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal, NamedTuple

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.synthetic.sentences.facts import RoomFacts
from cross3dvg.synthetic.sentences.nouns import Noun, draw_name


class Mention(NamedTuple):
    """Words for an anchor, and the rows that a listener could take them for."""

    text: str
    rows: tuple[int, ...]
    possible: int


class Clue(NamedTuple):
    """One true thing to say. Its templates name the anchors as <a> and <b>."""

    form: Literal["adjective", "place", "having"]
    template: str
    possible: int
    """The rows that it might be said of."""
    anchors: tuple[Mention, ...] = ()
    setting: str = ""
    """Where the listener is to stand: "facing <a>"."""
    ranks: bool = False
    """Whether it compares the target with its namesakes."""
    sure: int = 0
    """For plurals: the rows that it is surely true of."""


@dataclass(slots=True)
class Draft:
    facts: RoomFacts
    random: Random
    target: int
    noun: Noun
    candidates: int
    """The rows that all said so far might mean."""
    clues: list[Clue] = field(default_factory=list)
    viewpoint: Viewpoint | None = None
    anchor: tuple[int, Mention] | None = None
    """The anchor that the next clue must use, if it has been chosen already."""

    def add(self, clue: Clue | None) -> bool:
        if clue is None or any(clue.template == other.template for other in self.clues):
            return False
        self.clues.append(clue)
        self.candidates &= clue.possible
        return True

    @property
    def is_settled(self) -> bool:
        return self.candidates == 1 << self.target

    def choose(self, options: Sequence[int]) -> int | None:
        return self.random.choice(options) if options else None

    def word(self, noun: Noun) -> str:
        return noun.words[0] if self.random.random() < 0.3 else self.random.choice(noun.words)

    def mention(self, row: int, definite: bool = False) -> Mention | None:
        """Says "the bed" if there is one, "a chair" if there are several; None if only "the" would do."""
        if self.anchor:
            return self.anchor[1]
        noun = draw_name(self.facts.labels[row], self.random)
        sure, possible = self.facts.meaning(noun)
        if possible & ~(1 << self.target) == 1 << row and not sure >> self.target & 1:
            return Mention(f"the {self.word(noun)}", (row,), 1 << row)
        if definite:
            return None
        article = "another" if sure >> self.target & 1 else self.random.choice(("a", "a", "the"))
        return Mention(f"{article} {self.word(noun)}", (row,), possible)
