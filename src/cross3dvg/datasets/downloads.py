"""What an official download holds: its scans, their rooms and splits, and where their frames are."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from cross3dvg.datasets import rscan
from cross3dvg.datasets.sets import UNKNOWN_DATASET, dataset_of, read_scan_list, room_of
from cross3dvg.errors import InputError

SCAN_FOLDERS = (".", "scans", "scans_test")
EXPORTED_FRAMES = ("frames_square", "posed_images")
SPLIT_LISTS = ("scannetv2_{split}.txt", "ScanRefer_filtered_{split}.txt")
SPLITS = ("train", "val", "test")
_SPLIT_IN_NAME = re.compile(r"(?:^|[_\-. ])(train|val|test)(?:ing|id|idation)?(?=$|[_\-. ])")


@dataclass
class Download:
    folder: Path
    dataset: str
    scans: dict[str, Path]
    splits: dict[str, str] = field(default_factory=dict)
    """By the official lists, which also name scans that were not downloaded."""
    rooms: dict[str, str] = field(default_factory=dict)

    def room(self, scan_id: str) -> str:
        return self.rooms.get(scan_id) or room_of(scan_id)

    def find(self, name: str) -> Path | None:
        """A file that comes with the dataset: in the download's folder, in one inside it, or in the one above."""
        inner = [path for path in sorted(self.folder.glob("*/")) if path.name not in self.scans]
        above = self.folder.resolve().parent
        return next((path / name for path in (self.folder, *inner, above) if (path / name).exists()), None)

    def exported_frames(self) -> list[Path]:
        return list(filter(None, map(self.find, EXPORTED_FRAMES)))


def open_download(folder: Path, lists: tuple[Path, ...] = ()) -> Download:
    """`lists` adds split lists kept elsewhere: scannetv2_val.txt and its like."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    candidates = [folder.resolve(), *(path for part in SCAN_FOLDERS for path in sorted(folder.glob(f"{part}/*/")))]
    scans = {path.name: path for path in candidates if dataset_of(path.name) != UNKNOWN_DATASET}
    datasets = set(map(dataset_of, scans))
    if len(datasets) != 1:
        fault = "both ScanNet and 3RScan scans" if datasets else "no ScanNet or 3RScan scan folders"
        raise InputError(f"{folder}: holds {fault}: give the folder that one dataset was downloaded to")
    download = Download(folder, datasets.pop(), scans)
    download.splits = {scan_id: "test" for scan_id, path in scans.items() if path.parent.name == "scans_test"}
    if download.dataset == "3rscan":
        if not (rooms_file := download.find(rscan.ROOMS_FILE)):
            raise InputError(f"{folder}: has no {rscan.ROOMS_FILE}, which gives the rooms and splits: put it there")
        for scan_id, (room, split) in rscan.read_rooms(rooms_file).items():
            download.rooms[scan_id], download.splits[scan_id] = room, split
    else:
        found = (download.find(name.format(split=split)) for name in SPLIT_LISTS for split in SPLITS)
        lists = (*filter(None, found), *lists)
    for path in lists:
        if not (named := split_in_name(path)):
            raise InputError(f"{path}: a split list's name must hold one of {', '.join(SPLITS)}")
        download.splits |= dict.fromkeys(read_scan_list(path), named)
    return download


def split_in_name(path: Path) -> str | None:
    found = _SPLIT_IN_NAME.findall(path.stem.lower())
    return found[0] if len(found) == 1 else None


def text_name(path: Path) -> str:
    """ScanRefer_filtered_val.json and ScanRefer_filtered_train.json are both "scanrefer"."""
    return _SPLIT_IN_NAME.sub("", path.stem.lower()).replace("_filtered", "").strip("_-. ") or "descriptions"
