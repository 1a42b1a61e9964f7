"""Turn one downloaded scan into a set's files. A receipt, written last, lets an interrupted run resume."""

import hashlib
import itertools
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cross3dvg.datasets import rscan, scannet
from cross3dvg.datasets.labelled import LabelledMesh
from cross3dvg.datasets.sets import MANIFEST, SET_FORMAT, PreparedSet, dataset_of
from cross3dvg.datasets.stamps import file_times
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.frames.layouts import find_capture
from cross3dvg.scans.scan import Frame

FRAME_STEPS = {"scannet": 20, "3rscan": 5}
"""The paper keeps every so many frames of a recording."""


@dataclass(frozen=True)
class Job:
    source: Path
    prepared: PreparedSet
    frames: Path | None
    """The scan's own folder, for its recording, or a folder of exported frames."""
    frame_step: int | None
    """None keeps the paper's share of a recording, and all exported frames."""
    alignments: Path | None
    relies_on: tuple[Path, ...]
    """What else decides the result: 3RScan's lists, and the folder of the reference scan that aligns a rescan."""
    needs_objects: bool

    @property
    def scan_id(self) -> str:
        return self.source.name

    @property
    def receipt_path(self) -> Path:
        return self.prepared.folder / MANIFEST.parent / "scans" / f"{self.scan_id}.json"

    def stamp(self) -> str:
        """Changes when the download or an option does."""
        files = file_times(filter(None, (self.source, self.frames, self.alignments, *self.relies_on)))
        return _digest((SET_FORMAT, files, bool(self.frames), self.frame_step))


@dataclass
class Receipt:
    stamp: str = ""
    matrix: list[list[float]] = field(default_factory=list)
    """From the download's coordinates to the set's."""
    object_ids: list[int] = field(default_factory=list)
    frames: int = 0
    notes: list[str] = field(default_factory=list)
    failure: str | None = None
    table: str = ""
    """A digest of the download's objects, by which a user's edits to the set's are told."""
    set_aside: list[str] = field(default_factory=list)


def kept_receipt(job: Job) -> Receipt | None:
    """The receipt of an earlier run, if its files are still there and still right."""
    prepared, scan_id, receipt = job.prepared, job.scan_id, _earlier_receipt(job)
    needed = [prepared.scan_path(scan_id)]
    needed += [prepared.table_path(scan_id)] * bool(receipt.object_ids)
    needed += [prepared.frames_path(scan_id)] * bool(receipt.frames)
    return receipt if all(path.exists() for path in needed) and receipt.stamp == job.stamp() else None


def convert(job: Job) -> Receipt:
    """A fault in the download costs this scan alone; a fault in writing stops the run."""
    stamp = job.stamp()
    try:
        mesh, room = _read(job)
    except InputError as error:
        return Receipt(failure=str(error))
    table, earlier = mesh.table(), _earlier_receipt(job)
    receipt = Receipt(stamp, room.matrix.tolist(), list(map(int, table.ids)), table=_digest(table.to_records()))
    receipt.notes += [*mesh.scan.notes, *room.notes]
    if empty := [str(item.id) for item in mesh.objects if not len(item.vertices)]:
        receipt.notes.append(f"left out the objects {', '.join(empty)}, which have no vertices")
    write_json(job.receipt_path, asdict(replace(earlier, stamp="")))
    job.prepared.write_labelled_scan(job.scan_id, mesh.scan, mesh.object_ids(), table)
    _store_table(job, table, earlier, receipt)
    _store_frames(job, room, earlier, receipt)
    write_json(job.receipt_path, asdict(replace(receipt, set_aside=[])))
    return receipt


def _earlier_receipt(job: Job) -> Receipt:
    with suppress(InputError, TypeError):
        return Receipt(**read_json(job.receipt_path))
    return Receipt()


def _read(job: Job) -> tuple[LabelledMesh, RoomFrame]:
    is_scannet = dataset_of(job.scan_id) == "scannet"
    mesh = (scannet if is_scannet else rscan).read_labelled(job.source)
    if job.needs_objects and not mesh.objects:
        raise InputError(f"{job.source}: its object labels were not downloaded")
    if is_scannet:
        room = scannet.axis_alignment(job.source)
    else:
        from cross3dvg.datasets.rscan_alignment import align_folder, read_matrices

        room = align_folder(job.source, read_matrices(job.alignments) if job.alignments else None)
    return mesh.in_room_frame(room), room


def _store_table(job: Job, table: ObjectTable, earlier: Receipt, receipt: Receipt) -> None:
    """A user's edits stay while the download's objects are the same, and are set aside when those change."""
    path, stored = job.prepared.table_path(job.scan_id), None
    # The first release kept no digest.
    first_written = earlier.table or (receipt.table if earlier.matrix == receipt.matrix else "")
    with suppress(InputError):
        stored = _digest(read_json(path))
    if path.exists() and stored not in (first_written, receipt.table):
        if first_written == receipt.table:
            receipt.notes.append(f"kept the edits in {path}; delete it to get the download's objects")
            return
        _set_aside(path, job, receipt)
    if len(table):
        job.prepared.write_table(job.scan_id, table)
    else:
        path.unlink(missing_ok=True)


def _store_frames(job: Job, room: RoomFrame, earlier: Receipt, receipt: Receipt) -> None:
    """Frames that the set has go only when new ones replace them, or on request: their source may be gone."""
    prepared, folder = job.prepared, job.prepared.frames_path(job.scan_id)
    try:
        if capture := job.frames and find_capture(job.frames):
            receipt.notes += capture.notes
            if frames := _thinned(capture.frames, job):
                prepared.write_frames(job.scan_id, (replace(f, pose=room.pose_to_room(f.pose)) for f in frames))
                receipt.frames = len(frames)
                return
    except InputError as error:
        if isinstance(error.__cause__, OSError) and str(folder.parent) in str(error):
            raise
        receipt.notes.append(f"left out its frames: {error}")
    if job.frames is None and earlier.frames:
        prepared.remove_frames(job.scan_id)
    elif folder.exists() and earlier.matrix not in ([], receipt.matrix):
        _set_aside(folder, job, receipt)
    elif folder.exists():
        receipt.frames = earlier.frames


def _set_aside(path: Path, job: Job, receipt: Receipt) -> None:
    places = (job.prepared.folder / MANIFEST.parent / "set-aside" / f"{n}-{path.name}" for n in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(exist_ok=True)
    path.rename(place)
    receipt.set_aside.append(f"{path} no longer fits the download, and was moved to {place}")


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _thinned(frames: list[Frame], job: Job) -> list[Frame]:
    """A recording goes by frame numbers, so that lost poses and a download thinned already shift nothing."""
    if job.frames != job.source:
        return frames[:: job.frame_step]
    step = job.frame_step or FRAME_STEPS[dataset_of(job.scan_id)]
    return [frame for frame in frames if int(re.sub(r"\D", "", frame.name) or 0) % step == 0]
