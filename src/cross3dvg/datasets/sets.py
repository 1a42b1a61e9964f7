"""A prepared set: scans/ID.ply, objects/ID.json, optional frames/ID/, and NAME.json description files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Int

from cross3dvg.datasets.tables import ObjectTable, read_table
from cross3dvg.errors import InputError
from cross3dvg.files import read_json
from cross3dvg.scans.reading import read_labelled_ply
from cross3dvg.scans.scan import Scan


@dataclass(frozen=True)
class Description:
    scan_id: str
    object_id: int
    ann_id: str
    object_name: str
    text: str


class PreparedSet:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not (self.folder / "objects").is_dir():
            raise InputError(f"{folder}: not a prepared set: it has no objects/ folder (see 'cross3dvg prepare')")

    def table_ids(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("objects/*.json"))

    def scan_ids(self) -> list[str]:
        """The scans that have points."""
        return sorted(path.stem for path in self.folder.glob("scans/*.ply"))

    def text_names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def scan_path(self, scan_id: str) -> Path:
        return self.folder / "scans" / f"{scan_id}.ply"

    def table(self, scan_id: str, kind: str = "objects") -> ObjectTable:
        return read_table(self.folder / kind / f"{scan_id}.json")

    def labelled_scan(self, scan_id: str) -> tuple[Scan, Int[np.ndarray, " points"]]:
        """The scan and each point's object id, -1 where unlabelled."""
        return read_labelled_ply(self.scan_path(scan_id))

    def descriptions(self, name: str) -> list[Description]:
        return [
            Description(r["scene_id"], int(r["object_id"]), str(r["ann_id"]), r["object_name"], r["description"])
            for r in read_json(self.folder / f"{name}.json")
        ]


def room_of(scan_id: str) -> str:
    """ScanNet's scans of one room share the part before the underscore."""
    return scan_id.split("_")[0]
