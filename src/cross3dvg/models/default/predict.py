"""The default model: the finder and the localiser, on ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from cross3dvg.models.default.files import LEXICON_FILE, Part, graph_path, members, read_weights, weights_path
from cross3dvg.models.default.format2 import OldNetwork
from cross3dvg.models.localiser.predict import Localiser, SceneRanker
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.runs import RunRecord
from cross3dvg.models.runtime import OnnxNetwork
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

if TYPE_CHECKING:
    from cross3dvg.models.finder.predict import Finder

Network = Callable[[dict[str, Any]], dict[str, np.ndarray]]


class DefaultModel:
    def __init__(self, folder: Path, record: RunRecord) -> None:
        self.folder, self.record = folder, record
        self.classes: list[str] = record.settings["classes"]
        self.localiser = Localiser(self._runners("localiser"), self.classes, Lexicon.load(folder / LEXICON_FILE))
        self._networks: dict[tuple[str, int], Network] = {}
        self._loading = Lock()

    @cached_property
    def finder(self) -> "Finder":
        """Loaded late: tables and saved scenes need neither it nor numba."""
        from cross3dvg.models.finder.predict import Finder, FinderOptions

        settings = self.record.settings
        classes = self.classes + settings.get("more_classes", [])
        return Finder(self._runners("finder"), classes, FinderOptions.of(settings))

    def find(self, scan: Scan) -> ObjectTable:
        return self.finder.find(scan.points, scan.colors)

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> SceneRanker:
        return SceneRanker(self.localiser, objects)

    def _runners(self, part: Part) -> list[Callable[[str, dict[str, Any]], dict[str, np.ndarray]]]:
        return [partial(self._run, part, member) for member in members(self.record, part)]

    def _run(self, part: Part, member: int, network: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        with self._loading:
            if (network, member) not in self._networks:
                self._networks[network, member] = self._load(part, member, network)
        return self._networks[network, member](inputs)

    def _load(self, part: Part, member: int, network: str) -> Network:
        if self.record.format == 2:
            return OldNetwork(self.folder, network, member)
        weights = read_weights(weights_path(self.folder, part, member), f"{network}.")
        return OnnxNetwork(graph_path(self.folder, network), weights)
