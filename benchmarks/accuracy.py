"""What a user gets: default settings, on bare arrays, as a mean over headings.

python benchmarks/accuracy.py SET [--text scanrefer] [--rooms ROOM ...] [--kind complete] [--model RUN]
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tyro
from scipy.spatial.transform import Rotation

from cross3dvg import Grounder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.objects.tables import STRUCTURE

HEADINGS = (0, 100, 200, 300)
"""Degrees. Exact quarter turns would all give one answer."""


def percentages(overlaps: Sequence[float]) -> list[float]:
    return [round(100 * float(np.mean(np.greater(overlaps, least))), 1) for least in (0.25, 0.5)]


def measure(
    grounder: Grounder, prepared: PreparedSet, scan_ids: Sequence[str], text: str, headings: Sequence[float] = HEADINGS
) -> dict[str, object]:
    """Grounding, and recall of the first 64 boxes, at IoU 0.25 and 0.5."""
    asked, grounded, found = defaultdict(list), [], []
    for description in prepared.descriptions(text):
        asked[description.scan_id].append(description)
    for scan_id in scan_ids:
        scan, table = prepared.scan(scan_id), prepared.table(scan_id)
        truth = dict(zip(table.ids, table.bounds, strict=True))
        said = [description for description in asked[scan_id] if description.object_id in truth]
        for turn in Rotation.from_euler("z", np.reshape(headings, (-1, 1)), degrees=True):
            points = turn.apply(scan.points)
            scene = grounder.index(points if scan.colors is None else np.hstack([points, scan.colors]))

            def bounds(thing: object, turn: Rotation = turn) -> np.ndarray:
                return enclosing(turn.inv().apply(thing.box.corners))

            boxes = np.array([bounds(thing) for thing in scene.objects if thing.label not in STRUCTURE][:64])
            found += list(iou(table.bounds[~np.isin(table.labels, STRUCTURE)][:, None], boxes).max(1))
            answers = scene.ground_many([description.text for description in said], top=1) if said else []
            grounded += [iou(bounds(best), truth[one.object_id]) for (best,), one in zip(answers, said, strict=True)]
    counts = {"scans": len(scan_ids), "sentences": len(grounded) // len(headings)}
    return {"grounding": percentages(grounded), "recall": percentages(found)} | counts


def main(
    folder: tyro.conf.Positional[Path],
    text: str = "scanrefer",
    rooms: tuple[str, ...] = (),
    kind: str | None = None,
    model: Path | None = None,
    headings: tuple[float, ...] = HEADINGS,
) -> None:
    prepared = PreparedSet(folder)
    scan_ids = [scan_id for scan_id in prepared.scan_ids(kind) if not rooms or prepared.room(scan_id) in rooms]
    print(json.dumps(measure(Grounder.load(model), prepared, scan_ids, text, headings)))


if __name__ == "__main__":
    tyro.cli(main)
