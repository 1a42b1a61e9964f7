"""Make a prepared set of a user's own scans, with the finder's objects standing in for true ones."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.files import write_json
from cross3dvg.geometry.boxes import Points, iou, sizes
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.progress import track
from cross3dvg.scans.writing import write_frames, write_scan

MIN_SCORE = 0.5
MAX_OVERLAP = 0.25
"""Of two boxes that share more than this IoU, a verifier could not tell which is meant."""

log = logging.getLogger(__name__)


def add_scans(folder: Path, sources: Sequence[Path], grounder: Grounder, **options: Any) -> None:
    """`options` are those of `Grounder.index`. A scan that the set has is left alone: descriptions rely on its ids."""
    if folder.exists() and not (folder / "objects").is_dir() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: not a set; name a new folder first, then the scans: annotate my-set room.ply")
    names = [(source.resolve().name if source.is_dir() else source.stem).lstrip(".").strip() for source in sources]
    for source, name in zip(sources, names, strict=True):
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise InputError(f"{source}: another of the scans is also called {name!r}; rename one")
    for source, name in track(list(zip(sources, names, strict=True)), "Finding objects"):
        if (folder / "objects" / f"{name}.json").exists():
            log.warning("%s: left out, since the set already has a scan called %r", source, name)
        else:
            _write(folder, name, source, grounder.index(source, **options))


def _write(folder: Path, name: str, source: Path, scene: Scene) -> None:
    if scene.scan is None:
        raise InputError(f"{source}: has no points, so workers would have nothing to look at")
    table = _distinct(scene.table)
    if all(label in STRUCTURE for label in table.labels):
        raise InputError(f"{source}: no object was found with enough confidence to be described")
    write_json(folder / "matrices" / f"{name}.json", {"matrix": scene.room.matrix.tolist()})
    (folder / "objects").mkdir(exist_ok=True)
    dataset = PreparedSet(folder)
    write_scan(dataset.scan_path(name), scene.scan, _owners(scene.scan.points, table))
    if scene.scan.frames:
        write_frames(dataset.frames_path(name), scene.scan.frames)
    # Written last, since it is what marks the scan as added.
    write_json(dataset.table_path(name), table.to_records(), indent=1)


def _distinct(found: ObjectTable) -> ObjectTable:
    kept: list[int] = []
    for row in np.argsort(-found.scores, kind="stable"):
        if found.scores[row] >= MIN_SCORE and not (iou(found.bounds[kept], found.bounds[row]) > MAX_OVERLAP).any():
            kept.append(int(row))
    return replace(found.take(kept), ids=tuple(range(len(kept))), scores=np.ones(len(kept)), features={})


def _owners(points: Points, table: ObjectTable) -> Int[np.ndarray, " points"]:
    """Each point goes to the smallest box around it, or to -1."""
    owners = np.full(len(points), -1, np.int32)
    for row in np.argsort(-sizes(table.bounds).prod(1)):
        low, high = table.bounds[row].reshape(2, 3)
        rows = np.flatnonzero((points[:, 0] >= low[0]) & (points[:, 0] <= high[0]))
        owners[rows[((points[rows] >= low) & (points[rows] <= high)).all(1)]] = row
    return owners
