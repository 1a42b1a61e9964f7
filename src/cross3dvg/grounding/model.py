"""What a model gives a Grounder, and the record that describes a trained run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.tables import ObjectTable
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.grounding.results import Viewpoint
from cross3dvg.scans.scan import Frame, Scan

RECORD_FILE = "model.json"
RUN_FORMAT = 2
"""Format 1 has one finder and one localiser, and its namer takes fewer inputs."""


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


@dataclass(frozen=True)
class RunRecord:
    """`model.json` in a run's folder."""

    family: str
    """"default" for the finder and localiser, "paper" for the models of the paper."""
    name: str
    trained_on: list[str]
    """Datasets seen in training, in lower case: "scannet", "3rscan"."""
    settings: dict[str, Any] = field(default_factory=dict)
    format: int = RUN_FORMAT

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD_FILE, asdict(self), indent=1)

    @classmethod
    def read(cls, folder: Path) -> "RunRecord":
        path = folder / RECORD_FILE
        if not path.is_file():
            raise InputError(f"{folder}: not a finished run of 'train' or 'import-weights': it has no {RECORD_FILE}")
        fields = read_json(path)
        if isinstance(fields, dict) and fields.get("format", RUN_FORMAT) not in range(1, RUN_FORMAT + 1):
            raise InputError(f"{path}: run format {fields['format']} needs a newer cross3dvg")
        try:
            return cls(**fields)
        except TypeError as error:
            raise InputError(f"{path}: not a model record: {error}") from error
