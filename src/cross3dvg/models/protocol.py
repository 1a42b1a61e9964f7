"""What a model gives a Grounder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

Verdict = Literal["found", "several", "nothing"]

LIKELY_ENOUGH = 0.3
"""Nothing fits unless all objects together have this probability, and none is "found" unless it has it alone."""
RIVAL_SHARE = 0.2
"""A runner-up with this share of the winner's probability fits too."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """A model's answer to one sentence, by row of the object table."""

    probabilities: Float[np.ndarray, " objects"]
    nothing: float = 0.0
    """The probability that the room holds no such object."""
    anchors: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """For the leading rows, the rows of the objects that the choice relied on."""
    frames: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """For the leading rows, the names of the frames that were used."""
    labels: dict[int, str] = field(default_factory=dict)
    """For the leading rows, what each was found as, where that is not the table's label."""
    notes: tuple[str, ...] = ()
    """What in the sentence could not be used, in whole sentences."""
    group: tuple[int, ...] = ()
    """For a sentence that asks for a set, such as "all the chairs", the rows of that set."""

    @cached_property
    def selected(self) -> tuple[int, ...]:
        """Every row that the sentence fits, best first."""
        probabilities = self.probabilities
        if probabilities.sum() < LIKELY_ENOUGH:
            return ()
        rows, best = np.array(self.group, int), probabilities.max()
        if not self.group:
            rows = np.flatnonzero(probabilities > RIVAL_SHARE * best)
            if len(rows) == 1 and best < LIKELY_ENOUGH:
                rows = np.argpartition(-probabilities, 1)[:2]
        return tuple(rows[np.argsort(-probabilities[rows], kind="stable")].tolist())

    @property
    def verdict(self) -> Verdict:
        """It counts the selected rows, so the two always agree."""
        count = len(self.selected)
        return "nothing" if count == 0 else "found" if count == 1 else "several"


class Ranker(Protocol):
    @property
    def facings(self) -> Float[np.ndarray, "objects 2"] | None:
        """The level unit vector that each row's front faces; NaN for one with no front, None if the model has none."""

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]: ...


class Model(Protocol):
    """Everything here is in the room frame."""

    def find(self, scan: Scan) -> ObjectTable:
        """The scan's objects, most confident first, with all that `encode` needs in `features`."""

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> Ranker:
        """Do the work that all sentences about one scene share.

        An object whose score is 1 is certain, label and all, whatever its features say. In a building, the features
        "storey" and "floor_height" give each object's storey, from 0, and the height of the floor that it stands on.
        """
