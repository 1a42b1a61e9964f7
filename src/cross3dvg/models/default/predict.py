"""The default model: the finder and the localiser, on ONNX Runtime."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from cross3dvg.models.localiser.predict import Localiser, SceneRanker
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.runs import RunRecord
from cross3dvg.models.runtime import OnnxNetwork
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

if TYPE_CHECKING:
    from cross3dvg.models.finder.predict import Finder

LEXICON_FILE = "words.npz"


def member_name(name: str, member: int) -> str:
    """For the files and folders of a run: "match", "match-2" and so on."""
    return f"{name}-{member + 1}" if member else name


class DefaultModel:
    def __init__(self, folder: Path, record: RunRecord) -> None:
        self.folder = folder
        self.classes: list[str] = record.settings["classes"]
        self._finders, localisers = (
            [partial(self._run, member) for member in range(record.settings.get(kind, 1))]
            for kind in ("finders", "localisers")
        )
        self.localiser = Localiser(localisers, self.classes, Lexicon.load(folder / LEXICON_FILE))
        self._networks: dict[str, OnnxNetwork] = {}
        self._loading = Lock()

    @cached_property
    def finder(self) -> "Finder":
        """Loaded late: tables and saved scenes need neither it nor numba."""
        from cross3dvg.models.finder.predict import Finder

        return Finder(self._finders, self.classes)

    def find(self, scan: Scan) -> ObjectTable:
        return self.finder.find(scan.points, scan.colors)

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> SceneRanker:
        return SceneRanker(self.localiser, objects)

    def _run(self, member: int, network: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        name = member_name(network, member)
        with self._loading:
            if name not in self._networks:
                self._networks[name] = OnnxNetwork(self.folder / f"{name}.onnx", is_optimised=True)
        return self._networks[name](inputs)
