"""The public VoteNet as `cross3dvg import-weights` runs it: its recall, and its speed beside the yardstick's.

    python benchmarks/votenet.py SET [--shared ../shared] [--cpu-time]

Indexing includes reading the file, levelling and suppression; the yardstick is timed from points in memory.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro

from cross3dvg import Grounder, Scene
from cross3dvg.cli import import_weights
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Bounds, iou
from cross3dvg.objects.tables import STRUCTURE


def proposals(scene: Scene) -> Bounds:
    """Every proposal of an unturned scene, in the input's frame, with the suppressed ones last."""
    return scene.room.to_input(scene.table.bounds.reshape(-1, 3)).reshape(-1, 6)


def recall(grounder: Grounder, prepared: PreparedSet) -> dict[str, list[float]]:
    """Percent of objects, structure aside, that some box overlaps by more than 0.25 and 0.5."""
    overlaps = []
    for scan_id in prepared.scan_ids():
        truth = prepared.table(scan_id)
        found = proposals(grounder.index(prepared.scan_path(scan_id), align=False))
        overlaps.append(iou(truth.bounds[~np.isin(truth.labels, STRUCTURE), None], found))
    pairs = np.concatenate(overlaps)
    return {
        f"recall_of_{kept}": [round(100 * np.mean(pairs[:, :kept].max(1) > least), 1) for least in (0.25, 0.5)]
        for kept in (256, 64)
    }


def speed(grounder: Grounder, prepared: PreparedSet, clock: Callable[[], float]) -> dict[str, float]:
    import baseline

    yardstick, rows = baseline.VoteNet(), []
    for scan_id in prepared.scan_ids():
        points = prepared.labelled_scan(scan_id)[0].points
        start = clock()
        yardstick.boxes(points)
        middle = clock()
        grounder.index(prepared.scan_path(scan_id))
        theirs, ours = middle - start, clock() - middle
        rows.append((theirs, ours, theirs / ours))
    medians = np.median(rows[1:], 0).round(3).tolist()  # the first scan warms both up
    return dict(zip(("yardstick_seconds", "index_seconds", "speedup"), medians, strict=True))


def main(
    folder: tyro.conf.Positional[Path], shared: Path = Path(__file__).parents[2] / "shared", cpu_time: bool = False
) -> None:
    """Print the recall and the median times as JSON.

    Args:
        folder: A prepared set.
        shared: The folder that holds bench/baseline.py and data/raw/votenet.
        cpu_time: Count processor time, for a machine that is busy with other work.
    """
    sys.path.append(str(shared / "bench"))
    with tempfile.TemporaryDirectory() as run:
        import_weights.run(shared / "data/raw/votenet/xyz_height.pth", Path(run))
        grounder = Grounder.load(run)
    prepared, clock = PreparedSet(folder), time.process_time if cpu_time else time.perf_counter
    print(json.dumps(recall(grounder, prepared) | speed(grounder, prepared, clock)))


if __name__ == "__main__":
    tyro.cli(main)
