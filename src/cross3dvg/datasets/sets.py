"""A prepared set: scans in the room frame, their true objects, and descriptions.

scans/ID.ply      x y z [red green blue] objectId
objects/ID.json   the true objects; detected/ID.json may hold a detector's
NAME.json         descriptions
KIND.txt          ids of the "complete" and the "thinned" scans
faces/ID.npy      the mesh's triangles (optional)
frames/ID/        posed photographs (optional)
meta/             what `cross3dvg prepare` knew: set.json, and ScanNet's label table (optional)
"""

import itertools
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from cross3dvg.datasets.classes import LABEL_TABLE_FILE, ClassSet, class_set
from cross3dvg.datasets.descriptions import Description, read_descriptions
from cross3dvg.errors import InputError
from cross3dvg.files import read_json
from cross3dvg.objects.tables import STRUCTURE, ObjectTable, read_table
from cross3dvg.scans.scan import Frame, Scan

__all__ = ["Description", "PreparedSet", "dataset_of", "room_of"]

SET_FORMAT = 1
MANIFEST = Path("meta/set.json")
TEXT_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")
SCAN_IDS = {
    "scannet": re.compile(r"scene\d{4}_\d{2}"),
    "3rscan": re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
}
UNKNOWN_DATASET = "unknown"


class PreparedSet:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        if not (self.folder / "objects").is_dir():
            raise InputError(f"{folder}: not a prepared set: it has no objects/ folder (see 'cross3dvg prepare')")

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @cached_property
    def datasets(self) -> frozenset[str]:
        """Where the scans come from: "scannet", "3rscan" or "unknown". Recorded, or else told by their ids."""
        if "dataset" in self._manifest:
            return frozenset([str(self._manifest["dataset"]).lower()])
        return frozenset(map(dataset_of, self.table_ids() + self.scan_ids())) or frozenset([UNKNOWN_DATASET])

    @property
    def dataset(self) -> str:
        """`datasets` as one name, joined by "+" for a mixed set."""
        return "+".join(sorted(self.datasets))

    def table_ids(self, kind: str = "objects") -> list[str]:
        return self._stems(f"{kind}/*.json")

    def scan_ids(self, kind: str | None = None) -> list[str]:
        """The scans that have points: all, or those that KIND.txt lists, such as "complete" or "thinned"."""
        scan_ids = self._stems("scans/*.ply")
        if kind is None:
            return scan_ids
        if kind not in (kinds := self._stems("*.txt")):
            raise InputError(f"{self.folder}: no scans of kind {kind!r}; it has {', '.join(kinds) or 'no KIND.txt'}")
        return sorted(set(read_scan_list(self.folder / f"{kind}.txt")).intersection(scan_ids))

    def text_names(self) -> list[str]:
        return sorted({name for suffix in TEXT_SUFFIXES for name in self._stems(f"*{suffix}")})

    def scan_path(self, scan_id: str) -> Path:
        return self.folder / "scans" / f"{scan_id}.ply"

    def table_path(self, scan_id: str, kind: str = "objects") -> Path:
        return self.folder / kind / f"{scan_id}.json"

    def faces_path(self, scan_id: str) -> Path:
        return self.folder / "faces" / f"{scan_id}.npy"

    def frames_path(self, scan_id: str) -> Path:
        return self.folder / "frames" / scan_id

    def text_path(self, name: str) -> Path:
        """The set's description file of that name, in any letter case, or else the file at that path."""
        for path in sorted(self.folder.iterdir()):
            if path.suffix.lower() in TEXT_SUFFIXES and name.lower() in (path.stem.lower(), path.name.lower()):
                return path
        if Path(name).is_file():
            return Path(name)
        raise InputError(f"{self.folder}: no descriptions {name!r}; it has {', '.join(self.text_names()) or 'none'}")

    def table(self, scan_id: str, kind: str = "objects") -> ObjectTable:
        return read_table(self.table_path(scan_id, kind))

    def labelled_scan(self, scan_id: str) -> tuple[Scan, Int[np.ndarray, " points"]]:
        """The scan, with its faces if the set has them, and each point's object id, -1 where unlabelled."""
        from cross3dvg.scans.reading import read_labelled_ply

        scan, object_ids = read_labelled_ply(self.scan_path(scan_id))
        if (path := self.faces_path(scan_id)).is_file():
            scan = replace(scan, faces=np.load(path))
        return scan, object_ids

    def frames(self, scan_id: str) -> tuple[Frame, ...]:
        """The scan's photographs, posed in its aligned frame; none if the set has none."""
        if not self.frames_path(scan_id).is_dir():
            return ()
        from cross3dvg.scans.reading import read_frames

        return read_frames(self.frames_path(scan_id))

    def descriptions(self, name: str) -> list[Description]:
        return read_descriptions(self.text_path(name))

    def classes(self, name: str) -> ClassSet:
        """A class set that maps labels by ScanNet's label table, if `prepare` found that."""
        table = self.folder / MANIFEST.parent / LABEL_TABLE_FILE
        return class_set(name, table if table.is_file() else None)

    def room(self, scan_id: str) -> str:
        """A name that all scans of one room share."""
        return self._rooms.get(scan_id) or room_of(scan_id)

    def _stems(self, pattern: str) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(pattern) if not path.name.startswith("."))

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        manifest = read_json(path) if path.is_file() else {}
        if not isinstance(manifest, dict) or manifest.get("format", SET_FORMAT) != SET_FORMAT:
            raise InputError(f"{path}: not a set record of format {SET_FORMAT}; a newer cross3dvg may read it")
        return manifest

    @cached_property
    def _rooms(self) -> dict[str, str]:
        if self._manifest.get("rooms"):
            return dict(self._manifest["rooms"])
        rescans = [scan_id for scan_id in self.table_ids() if dataset_of(scan_id) == "3rscan"]
        return _rooms_by_shared_objects({scan_id: self.table(scan_id) for scan_id in rescans})


def dataset_of(scan_id: str) -> str:
    return next((name for name, pattern in SCAN_IDS.items() if pattern.fullmatch(scan_id)), UNKNOWN_DATASET)


def room_of(scan_id: str) -> str:
    """ScanNet's scans of one room share the part before the underscore. `PreparedSet.room` knows 3RScan's too."""
    return scan_id.split("_")[0] if dataset_of(scan_id) == "scannet" else scan_id


def read_scan_list(path: Path) -> list[str]:
    """Scan ids, one a line."""
    try:
        return path.read_text(encoding="utf-8-sig").split()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not a readable list of scan ids: {error}") from error


def _rooms_by_shared_objects(tables: dict[str, ObjectTable]) -> dict[str, str]:
    """3RScan's objects keep their ids in rescans, so scans that share a third of their (id, label) pairs are a room."""
    objects = {
        scan_id: {pair for pair in zip(table.ids, table.labels, strict=True) if pair[1] not in STRUCTURE}
        for scan_id, table in tables.items()
    }
    rooms = {scan_id: scan_id for scan_id in objects}
    for first, second in itertools.combinations(objects, 2):
        fewest = min(len(objects[first]), len(objects[second]))
        if rooms[first] != rooms[second] and len(objects[first] & objects[second]) >= max(2, fewest / 3):
            kept, merged = sorted((rooms[first], rooms[second]))
            rooms = {scan_id: kept if room == merged else room for scan_id, room in rooms.items()}
    return rooms
