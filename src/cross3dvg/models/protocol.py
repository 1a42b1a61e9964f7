"""What a model gives a Grounder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan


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


class Ranker(Protocol):
    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]: ...


class Model(Protocol):
    """Everything here is in the room frame."""

    def find(self, scan: Scan) -> ObjectTable:
        """The scan's objects, most confident first, with all that `encode` needs in `features`."""

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> Ranker:
        """Do the work that all sentences about one scene share."""
