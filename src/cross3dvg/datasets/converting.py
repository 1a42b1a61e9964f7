"""Turn one downloaded scan into a set's files. A receipt, written last, lets an interrupted run resume."""

import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from cross3dvg.datasets import rscan, scannet
from cross3dvg.datasets.labelled import LabelledMesh
from cross3dvg.datasets.sets import MANIFEST, SET_FORMAT, PreparedSet, dataset_of
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, replacing, write_json
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.frames.layouts import find_capture
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.writing import write_frames, write_scan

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
    reference: Path | None
    """The folder of a 3RScan room's reference scan, whose alignment its rescans take."""
    needs_objects: bool

    @property
    def scan_id(self) -> str:
        return self.source.name

    @property
    def receipt_path(self) -> Path:
        return self.prepared.folder / MANIFEST.parent / "scans" / f"{self.scan_id}.json"

    def stamp(self) -> str:
        """Changes when the download or an option does."""
        folders = {self.source, self.frames or self.source}
        files = sorted((path.name, path.stat().st_size) for folder in folders for path in folder.iterdir())
        alignments = self.alignments and (self.alignments.name, self.alignments.stat().st_mtime_ns)
        return repr((SET_FORMAT, files, bool(self.frames), self.frame_step, alignments, bool(self.reference)))


@dataclass
class Receipt:
    stamp: str = ""
    matrix: list[list[float]] = field(default_factory=list)
    """From the download's frame to the set's."""
    object_ids: list[int] = field(default_factory=list)
    frames: int = 0
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


def kept_receipt(job: Job) -> Receipt | None:
    """The receipt of an earlier run, if its files are still there and still right."""
    prepared, scan_id = job.prepared, job.scan_id
    with suppress(InputError, TypeError, OSError):
        receipt = Receipt(**read_json(job.receipt_path))
        needed = [prepared.scan_path(scan_id)]
        needed += [prepared.table_path(scan_id)] * bool(receipt.object_ids)
        needed += [prepared.frames_path(scan_id)] * bool(receipt.frames)
        if receipt.stamp == job.stamp() and all(path.exists() for path in needed):
            return receipt
    return None


def convert(job: Job) -> Receipt:
    """A fault in the download costs this scan alone; a fault in writing stops the run."""
    try:
        mesh, room = _read(job)
    except InputError as error:
        return Receipt(failure=str(error))
    prepared, scan_id, table = job.prepared, job.scan_id, mesh.table()
    receipt = Receipt(
        job.stamp(), room.matrix.tolist(), list(map(int, table.ids)), notes=[*mesh.scan.notes, *room.notes]
    )
    if empty := [str(item.id) for item in mesh.objects if not len(item.vertices)]:
        receipt.notes.append(f"left out the objects {', '.join(empty)}, which have no vertices")
    job.receipt_path.unlink(missing_ok=True)
    write_scan(prepared.scan_path(scan_id), mesh.scan, mesh.object_ids())
    if mesh.scan.faces is not None:
        with replacing(prepared.faces_path(scan_id)) as scratch:
            np.save(scratch, mesh.scan.faces.astype(np.int32))
    if len(table):
        write_json(prepared.table_path(scan_id), table.to_records())
    _convert_frames(job, room, receipt)
    write_json(job.receipt_path, asdict(receipt))
    return receipt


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


def _convert_frames(job: Job, room: RoomFrame, receipt: Receipt) -> None:
    folder = job.prepared.frames_path(job.scan_id)
    shutil.rmtree(folder, ignore_errors=True)  # an earlier run's frames may be posed in another frame
    try:
        if capture := job.frames and find_capture(job.frames):
            receipt.notes += capture.notes
            frames = _thinned(capture.frames, job)
            if frames:
                write_frames(folder, (replace(frame, pose=room.pose_to_room(frame.pose)) for frame in frames))
            receipt.frames = len(frames)
    except InputError as error:
        if isinstance(error.__cause__, OSError) and str(folder) in str(error):
            raise
        shutil.rmtree(folder, ignore_errors=True)
        receipt.notes.append(f"left out its frames: {error}")


def _thinned(frames: list[Frame], job: Job) -> list[Frame]:
    """A recording goes by frame numbers, so that lost poses and a download thinned already shift nothing."""
    if job.frames != job.source:
        return frames[:: job.frame_step]
    step = job.frame_step or FRAME_STEPS[dataset_of(job.scan_id)]
    return [frame for frame in frames if int(re.sub(r"\D", "", frame.name) or 0) % step == 0]
