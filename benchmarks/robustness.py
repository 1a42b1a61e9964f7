"""What `cross3dvg evaluate` does not measure: degraded scans, each way of asking, and objects that a room lacks.

python benchmarks/robustness.py SET [--text scanrefer] [--rooms ROOM ...] [--model RUN]
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro
from depth_camera import walked_through

from cross3dvg import Grounder, Matches, Scene
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Bounds, Points, enclosing, iou
from cross3dvg.models.default.judging import names_given
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.rooms.labelled import load_room, refilled
from cross3dvg.synthetic.sentences import SentenceWriter

GENERATED_PER_ROOM = 150


def degraded(
    prepared: PreparedSet, scan_id: str, rng: np.random.Generator
) -> Iterator[tuple[str, Points, ObjectTable]]:
    """Versions of a scan, each with its true objects."""
    points, table = prepared.labelled_scan(scan_id)[0].points, prepared.table(scan_id)
    yield "as scanned", points, table
    yield "1 cm noise", points + rng.normal(0, 0.01, points.shape), table
    yield "20,000 points", rng.permutation(points)[:20_000], table
    yield "another camera", walked_through(refilled(load_room(prepared, scan_id), rng).cloud()[0], rng), table


def overlap(matches: Matches, truth: Bounds) -> float:
    return float(iou(enclosing(matches[0].box.corners), truth).max())


def in_input(scene: Scene) -> ObjectTable:
    return replace(scene.table, bounds=scene.room.to_input(scene.table.bounds.reshape(-1, 3)).reshape(-1, 6))


def percent(hits: list[bool] | np.ndarray) -> float:
    return round(100 * float(np.mean(hits)), 1)


def degraded_scans(grounder: Grounder, prepared: PreparedSet, scan_ids: list[str], text: str) -> dict[str, list[float]]:
    """Recall of the first 64 boxes, naming and grounding, at IoU 0.25 and 0.5; then the count."""
    rng, overlaps, asked = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for description in prepared.descriptions(text):
        asked[description.scan_id].append(description)
    for scan_id in scan_ids:
        for name, points, table in degraded(prepared, scan_id, rng):
            truth = dict(zip(table.ids, table.bounds, strict=True))
            things = table.bounds[~np.isin(table.labels, STRUCTURE)]
            scene = grounder.index(points, align=False)
            boxes = np.array([enclosing(o.box.corners) for o in scene.objects if o.label not in STRUCTURE][:64])
            overlaps[f"{name}: recall"] += list(iou(things[:, None], boxes).max(1))
            overlaps[f"{name}: naming"] += [label == given for label, given in names_given(table, in_input(scene))]
            overlaps[f"{name}: grounding"] += [
                overlap(scene.ground(d.text), truth[d.object_id]) for d in asked[scan_id] if d.object_id in truth
            ]
    return {
        name: [*(percent(np.array(values) > least) for least in (0.25, 0.5)), len(values)]
        for name, values in overlaps.items()
    }


def ways_of_asking(grounder: Grounder, prepared: PreparedSet, scan_ids: list[str]) -> dict[str, dict[str, float]]:
    """Accuracy at IoU 0.25 on generated sentences, by kind. For "absent", how often it says that nothing fits."""
    rng, hits = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    for scan_id in scan_ids:
        table = prepared.table(scan_id)
        scenes = {
            "true table": grounder.index(table),
            "points": grounder.index(prepared.scan_path(scan_id), align=False),
        }
        writer = SentenceWriter(table)
        for sentence in (writer.write(rng) for _ in range(GENERATED_PER_ROOM)):
            for name, scene in scenes.items():
                matches = scene.ground(sentence.text, viewpoint=sentence.viewpoint)
                if sentence.targets:
                    hits[sentence.kind][name].append(overlap(matches, table.bounds[list(sentence.targets)]) > 0.25)
                else:
                    hits["absent"][name].append(matches.verdict == "nothing")
    return {
        kind: {name: percent(values) for name, values in by_input.items()} for kind, by_input in sorted(hits.items())
    }


def main(
    folder: tyro.conf.Positional[Path], text: str = "scanrefer", rooms: tuple[str, ...] = (), model: Path | None = None
) -> None:
    grounder, prepared = Grounder.load(model), PreparedSet(folder)
    scan_ids = [scan_id for scan_id in prepared.scan_ids() if not rooms or prepared.room(scan_id) in rooms]
    print(json.dumps(degraded_scans(grounder, prepared, scan_ids, text)))
    print(json.dumps(ways_of_asking(grounder, prepared, scan_ids)))


if __name__ == "__main__":
    tyro.cli(main)
