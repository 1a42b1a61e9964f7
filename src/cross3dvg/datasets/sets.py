"""A prepared set: scans in the room frame, their true objects, and descriptions.

scans/ID.ply      x y z [red green blue] objectId
objects/ID.json   the true objects; detected/ID.json may hold a detector's
NAME.json         descriptions
KIND.txt          ids of the "complete" and the "thinned" scans
faces/ID.npy      the mesh's triangles (optional)
frames/ID/        posed photographs (optional)
matrices/ID.json  for a user's own scan, the way from its coordinates to the room frame
meta/             set.json, ScanNet's label table, and in boxes/ those that the points were labelled for (optional)
"""

import itertools
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.datasets.classes import LABEL_TABLE_FILE, ClassSet, class_set
from cross3dvg.datasets.descriptions import Description, read_descriptions
from cross3dvg.datasets.point_labels import Extent, ObjectIds, boxes_by_id, following_table, presumed_boxes
from cross3dvg.errors import InputError
from cross3dvg.files import check_outputs, note_read, read_json, replacing, write_json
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

    @classmethod
    def create(cls, folder: Path) -> "PreparedSet":
        """The set in `folder`, which is made if the folder is new or empty."""
        if not (folder / "objects").is_dir():
            if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
                raise InputError(f"{folder}: is neither a set nor empty; name a new folder for the set")
            write_json(folder / MANIFEST, {"format": SET_FORMAT})
            (folder / "objects").mkdir()
        return cls(folder)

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

    def matrix_path(self, scan_id: str) -> Path:
        return self.folder / "matrices" / f"{scan_id}.json"

    def is_model_labelled(self, scan_id: str) -> bool:
        """Whether the scan is a user's own, whose objects began as a model's. Only those have a matrix."""
        return self.matrix_path(scan_id).is_file()

    def note_as_input(self) -> None:
        """Keep a command's outputs off the set's descriptions and tables, even those that it does not read."""
        tables = [path for kind in ("objects", "detected") for path in self.folder.glob(f"{kind}/*.json")]
        for path in (*self.folder.glob("*.json"), *self.folder.glob("*.[ct]sv"), *tables, self.folder / MANIFEST):
            note_read(path)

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

    def scan(self, scan_id: str) -> Scan:
        """The points, with their faces if the set has them, and without labels or frames."""
        return self._read_ply(scan_id)[0]

    def labelled_scan(self, scan_id: str) -> tuple[Scan, ObjectIds]:
        """The scan and each point's object id, -1 where unlabelled. The ids follow any edit to objects/ID.json."""
        scan, stored = self._read_ply(scan_id)
        if not self.table_path(scan_id).is_file():
            return scan, stored
        table = self.table(scan_id)
        return scan, following_table(scan.points, stored, self._labelled_for(scan_id, scan, stored, table), table)

    def frames(self, scan_id: str) -> tuple[Frame, ...]:
        """The scan's photographs, posed in its room frame; none if the set has none."""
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

    def write_table(self, scan_id: str, table: ObjectTable) -> None:
        write_json(self.table_path(scan_id), table.to_records(), indent=1)

    def write_labelled_scan(self, scan_id: str, scan: Scan, object_ids: ObjectIds, table: ObjectTable) -> None:
        """`table` holds the boxes that these labels go with, by which later edits are told. It is not itself stored."""
        from cross3dvg.scans.writing import write_scan

        write_scan(self.scan_path(scan_id), scan, object_ids)
        write_json(self._boxes_path(scan_id), {number: box.tolist() for number, box in boxes_by_id(table).items()})
        if scan.faces is None:
            self.faces_path(scan_id).unlink(missing_ok=True)
        else:
            with replacing(self.faces_path(scan_id)) as scratch:
                np.save(scratch, scan.faces.astype(np.int32))

    def write_frames(self, scan_id: str, frames: Iterable[Frame]) -> None:
        """Earlier frames go only once all the new ones are written."""
        from cross3dvg.scans.writing import write_frames

        folder = self.frames_path(scan_id)
        check_outputs(*folder.rglob("*"))
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            write_frames(written := Path(scratch, scan_id), frames)
            self.remove_frames(scan_id)
            written.rename(folder)

    def remove_frames(self, scan_id: str) -> None:
        """A link to frames that are kept elsewhere is only unlinked."""
        if (folder := self.frames_path(scan_id)).is_symlink():
            folder.unlink()
        elif folder.is_dir():
            shutil.rmtree(folder)

    def _read_ply(self, scan_id: str) -> tuple[Scan, ObjectIds]:
        from cross3dvg.scans.reading import read_labelled_ply

        scan, object_ids = read_labelled_ply(self.scan_path(scan_id))
        if (path := self.faces_path(scan_id)).is_file():
            scan = replace(scan, faces=np.load(path))
        return scan, object_ids

    def _boxes_path(self, scan_id: str) -> Path:
        return self.folder / MANIFEST.parent / "boxes" / f"{scan_id}.json"

    def _labelled_for(self, scan_id: str, scan: Scan, stored: ObjectIds, table: ObjectTable) -> dict[int, Extent]:
        if (path := self._boxes_path(scan_id)).is_file():
            try:
                return {int(number): np.array(box, float).reshape(6) for number, box in read_json(path).items()}
            except (AttributeError, TypeError, ValueError) as error:
                raise InputError(f"{path}: this record of the scan's first boxes is damaged; delete it") from error
        # A thinned scan has no points of object 0, which is therefore no addition.
        is_thinned = (path := self.folder / "thinned.txt").is_file() and scan_id in read_scan_list(path)
        unseen = {number: box for number, box in boxes_by_id(table).items() if is_thinned and number == 0}
        return unseen | presumed_boxes(scan.points, stored, table)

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
    note_read(path)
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
