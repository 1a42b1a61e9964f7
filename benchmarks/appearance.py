"""Measure what photographs add to the default model, on the labelled samples that have them.

    python benchmarks/appearance.py RAW SETS [--model RUN] [--rendered]

RAW holds the sample files (scannet/, 3rscan/) and SETS the prepared scannet-train and scannet-dev. `--rendered` also
tries pictures drawn from the coloured points of scannet-dev's complete scans, which the product does not use.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cross3dvg import Grounder
from cross3dvg.datasets import rscan
from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.rscan_alignment import align_folder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.appearance.names import VAGUE
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.reading import read_frames, read_scan
from cross3dvg.scans.scan import Scan

OVERLAP = 0.25
ABSENT = ("piano", "treadmill", "aquarium", "giraffe", "motorcycle", "crib", "pool table", "harp", "tent", "canoe")
RENDERED_OBJECTS = 60
RENDERED_WEIGHT = 0.25
"""Relative to a photograph; more did no better."""


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    scan: Scan
    truth: ObjectTable
    descriptions: list[Description]


def set_sample(prepared: PreparedSet, scan_id: str, scan: Scan, texts: tuple[str, ...]) -> Sample:
    truth = prepared.table(scan_id)
    said = [item for name in texts for item in prepared.descriptions(name) if item.scan_id == scan_id]
    return Sample(scan_id, scan, truth, [item for item in said if item.object_id in truth.ids])


def photographed(raw: Path, sets: Path) -> Iterator[Sample]:
    train, scannet = PreparedSet(sets / "scannet-train"), raw / "scannet"
    for points, alignment in (
        ("scans/scene0000_00/scene0000_00_vh_clean_2.ply", "scans/scene0000_00/scene0000_00.txt"),
        ("points/scene0448_01.bin", "points/scene0448_01.txt"),
    ):
        scan_id = Path(alignment).stem
        scan = read_scan(scannet / points, scannet / "posed_images" / scan_id)
        yield set_sample(
            train, scan_id, scan.in_room_frame(stated_alignment(scannet / alignment)), ("scanrefer", "nr3d")
        )
    (folder,) = raw.glob("3rscan/7272e16c*")
    mesh, room = rscan.read_labelled(folder), align_folder(folder)
    scan = replace(mesh.scan, frames=read_frames(folder)).in_room_frame(room)
    yield Sample("3RScan 7272e16c", scan, mesh.in_room_frame(room).table(), [])


def stated_alignment(path: Path) -> RoomFrame:
    settings = dict(line.split(" = ") for line in path.read_text().splitlines())
    return RoomFrame(np.array(settings["axisAlignment"].split(), float).reshape(4, 4))


def figures(scene: Scene, sample: Sample) -> dict[str, str]:
    """Counts, as "right of all"."""
    truth, labels = sample.truth, np.array([canonical(label) for label in sample.truth.labels])

    def overlaps(texts: list[str]) -> np.ndarray:
        """Of each answer with each true box."""
        boxes = [enclosing(scene.ground(text)[0].box.corners) for text in texts]
        return iou(np.reshape(boxes, (-1, 1, 6)), truth.bounds)

    found = iou(truth.bounds[:, None], np.array([enclosing(item.box.corners) for item in scene.objects]))
    boxed = [row for row, label in enumerate(labels) if label not in VAGUE and found[row].max() > OVERLAP]
    kinds = sorted(set(labels.tolist()) - set(VAGUE))
    asked = overlaps([f"the {kind}" for kind in kinds])
    rows = [truth.ids.index(item.object_id) for item in sample.descriptions]
    described = overlaps([item.text for item in sample.descriptions])[np.arange(len(rows)), rows]
    outcomes = {
        "named": [scene.objects[found[row].argmax()].label == labels[row] for row in boxed],
        "asked by name": [asked[row, labels == kind].max() > OVERLAP for row, kind in enumerate(kinds)],
        "sentences at 0.25": described > OVERLAP,
        "sentences at 0.5": described > 0.5,
        "absent refused": [scene.ground(f"the {kind}").verdict == "nothing" for kind in ABSENT],
    }
    return {name: f"{sum(hits)} of {len(hits)}" for name, hits in outcomes.items() if len(hits)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("raw", type=Path)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--rendered", action="store_true")
    options = parser.parse_args()
    loaded = Grounder.load(options.model)
    base = getattr(loaded.model, "base", loaded.model)
    model = AppearanceModel(base)
    plain, seeing = (Grounder(one, loaded.record, loaded.folder) for one in (base, model))

    def report(sample: Sample, using: str, scene: Scene) -> None:
        started = time.process_time()
        line = {"scan": sample.name, "using": using} | figures(scene, sample)
        print(json.dumps(line | {"CPU seconds asking": round(time.process_time() - started, 1)}), flush=True)

    for sample in photographed(options.raw, options.sets):
        report(sample, "shape", plain.index(sample.scan, align=False))
        report(sample, "photographs", seeing.index(sample.scan, align=False))


if __name__ == "__main__":
    main()
