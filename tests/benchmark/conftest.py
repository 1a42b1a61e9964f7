"""A tiny set whose every figure can be worked out on paper, and a model whose mistakes are known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cross3dvg import Grounder, InputError
from cross3dvg.geometry.boxes import Box, centers
from cross3dvg.models.protocol import Ranking
from cross3dvg.models.runs import RunRecord
from cross3dvg.objects.tables import table_from_records

SCANS = ["scene0001_00", "scene0001_01", "scene0002_00", "scene0003_00"]


def cube(label, x, **more):
    return {"label": label, "center": [x, 0, 0.5], "size": [1, 1, 1], **more}


TRUTH = [
    cube("chair", 0, id=0),
    cube("office chair", 2, id=1),
    cube("sofa", 4, id=2),
    cube("lamp", 6, id=3),
    cube("desk", 8, id=4),
    cube("desk", 10, id=5),
    {"id": 6, "label": "floor", "center": [5, 0, -0.05], "size": [12, 2, 0.1]},
]
LOWEST_CORNER = (-1, -1, -0.125)
"""A point of every scan, by which the model knows how the room was moved."""
# The first chair is a loose fit (IoU 3/7), the second is misnamed, the sofa has a synonym and the lamp is missed.
FOUND = [cube("chair", 0.4), cube("toilet", 2), cube("couches", 4), cube("desk", 8), cube("desk", 10)]
SENTENCES = {
    0: "the chair on the left",  # right at 0.25 alone
    1: "the other chair",  # misnamed
    2: "the desk-side seat",  # wrong instance
    3: "the lamp",  # not found
    4: "the desk",  # right at both
}


class FirstMention:
    """Finds FOUND in any scan, and picks the leftmost object whose label the sentence holds."""

    def __init__(self, takes_tables=True):
        self.indexed, self.viewpoints, self.takes_tables = [], [], takes_tables

    def find(self, scan):
        self.indexed.append(scan)
        found, shift = table_from_records(FOUND, "found"), scan.points.min(0) - LOWEST_CORNER
        return replace(found, bounds=found.bounds + np.tile(shift, 2))

    def encode(self, objects, frames):
        if not self.takes_tables and len(objects) != len(FOUND):
            raise InputError("this model needs points")

        def rank(sentences, viewpoint):
            self.viewpoints.append(viewpoint)
            return [self._rank(objects, sentence) for sentence in sentences]

        return rank

    def _rank(self, objects, sentence):
        named = np.array([label in sentence for label in objects.labels])
        best = np.lexsort([centers(objects.bounds)[:, 0], ~named])[0]
        return Ranking(np.eye(len(objects))[best] * (0.8 if named.any() else 0.1), nothing=0 if named.any() else 0.9)


@pytest.fixture
def make_grounder(tmp_path):
    def make(name="toy", trained_on=("scannet",), **options):
        record = RunRecord("default", name, list(trained_on), {"budget": "no training"})
        record.write(tmp_path / "runs" / name)
        return Grounder(FirstMention(**options), record, tmp_path / "runs" / name)

    return make


@pytest.fixture
def make_set(tmp_path):
    def make(name="toy", scan_ids=SCANS):
        folder = tmp_path / "sets" / name
        for part in ("objects", "scans"):
            (folder / part).mkdir(parents=True)
        rng = np.random.default_rng(0)
        points = [rng.uniform(-0.5, 0.5, (200, 3)) * item["size"] + item["center"] for item in TRUTH]
        points[-1][0] = LOWEST_CORNER
        rows = np.array(
            [(point, n) for n, cloud in enumerate(points) for point in cloud], [("xyz", "<f4", 3), ("id", "<i4")]
        )
        fields = "property float x\nproperty float y\nproperty float z\nproperty int objectId\n"
        for scan_id in scan_ids:
            (folder / f"objects/{scan_id}.json").write_text(json.dumps(TRUTH))
        for scan_id in scan_ids[:3]:
            header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n{fields}end_header\n"
            (folder / f"scans/{scan_id}.ply").write_bytes(header.encode() + rows.tobytes())
        (folder / "complete.txt").write_text(f"{scan_ids[0]}\n")
        records = [
            {"scene_id": s, "object_id": str(n), "object_name": TRUTH[n]["label"], "ann_id": "0", "description": text}
            for s in scan_ids
            for n, text in SENTENCES.items()
        ]
        (folder / "talk.json").write_text(json.dumps(records))
        return folder

    return make


@pytest.fixture
def toy_set(make_set):
    return make_set()


@pytest.fixture
def perfect_entries():
    """A submission with every true box."""
    boxes = {n: Box(np.array(TRUTH[n]["center"]), np.ones(3)).corners.tolist() for n in SENTENCES}
    return [{"scene_id": s, "object_id": str(n), "ann_id": "0", "bbox": boxes[n]} for s in SCANS for n in SENTENCES]
