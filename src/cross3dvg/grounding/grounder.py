"""The entrance: load a model, index a scan."""

from pathlib import Path

import numpy as np

from cross3dvg.datasets.tables import ObjectTable, read_table
from cross3dvg.errors import InputError, require_extra
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.model import Model, RunRecord
from cross3dvg.grounding.scene import Scene
from cross3dvg.scans.scan import Scan

BUNDLED_RUN = Path(__file__).parent / "weights"

Source = str | Path | np.ndarray | Scan | ObjectTable


class Grounder:
    def __init__(self, model: Model, record: RunRecord, folder: Path) -> None:
        self.model = model
        self.record = record
        self.folder = folder

    @classmethod
    def load(cls, run: str | Path | None = None) -> "Grounder":
        """The bundled model, or a folder written by `cross3dvg train` or `cross3dvg import-weights`."""
        folder = BUNDLED_RUN if run is None else Path(run)
        record = RunRecord.read(folder)
        if record.family == "default":
            from cross3dvg.grounding.default_model import DefaultModel

            return cls(DefaultModel(folder, record), record, folder)
        if record.family == "paper":
            require_extra("train", "torch", "safetensors")
            from cross3dvg.grounding.paper_model import PaperModel

            return cls(PaperModel(folder, record), record, folder)
        raise InputError(f"{folder}: unknown model family {record.family!r}")

    def index(
        self,
        source: Source,
        *,
        align: bool = True,
        up: str | None = None,
        unit: str | None = None,
        frames: str | Path | None = None,
    ) -> Scene:
        """Do a room's work once."""
        from cross3dvg.geometry.levelling import find_room_frame
        from cross3dvg.scans.reading import read_scan

        if isinstance(source, str | Path) and Path(source).suffix == ".json":
            source = read_table(Path(source))
        if isinstance(source, ObjectTable):
            return Scene(self.model, source, RoomFrame())
        scan = source if isinstance(source, Scan) else read_scan(source, frames)
        room = RoomFrame()
        if align:
            room = find_room_frame(scan.points, up=up, unit=unit, usual_up=scan.usual_up, usual_unit=scan.usual_unit)
        scan = scan.in_room_frame(room)
        return Scene(self.model, self.model.find(scan), room, scan, scan.notes + room.notes)
