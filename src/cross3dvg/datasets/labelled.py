"""A dataset's mesh with its objects, and the segment files that ScanNet and 3RScan share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from cross3dvg.datasets.point_labels import UNLABELLED
from cross3dvg.files import read_json
from cross3dvg.geometry.boxes import enclosing
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.storage import blaming


@dataclass(frozen=True, eq=False)
class LabelledObject:
    id: int
    label: str
    vertices: Int[np.ndarray, " members"]


@dataclass(frozen=True, eq=False)
class LabelledMesh:
    scan: Scan
    """With every vertex, in the file's order."""
    objects: list[LabelledObject]
    """None at all for a test scan. An object may have no vertices."""

    def in_room_frame(self, room: RoomFrame) -> "LabelledMesh":
        return LabelledMesh(self.scan.in_room_frame(room), self.objects)

    def object_ids(self) -> Int[np.ndarray, " points"]:
        """Where objects claim the same vertex, the first keeps it."""
        object_ids = np.full(len(self.scan.points), UNLABELLED, np.int32)
        for item in reversed(self.objects):
            object_ids[item.vertices] = item.id
        return object_ids

    def table(self) -> ObjectTable:
        """A true box spans an object's vertices."""
        found, colors = [item for item in self.objects if len(item.vertices)], self.scan.colors
        return ObjectTable(
            tuple(item.id for item in found),
            tuple(item.label for item in found),
            np.array([enclosing(self.scan.points[item.vertices]) for item in found]).reshape(-1, 6),
            np.ones(len(found)),
            np.array([[np.nan] * 3 if colors is None else colors[item.vertices].mean(0) for item in found]).reshape(
                -1, 3
            ),
        )


def read_groups(path: Path) -> list[dict[str, Any]]:
    """The objects of ScanNet's aggregation file or 3RScan's semseg file."""
    top = read_json(path)
    with blaming(path):
        return [
            {"id": int(group["objectId"]), "label": group["label"].strip(), "segments": group["segments"]}
            for group in top["segGroups"]
        ]


def objects_from_segments(groups_path: Path, segments_path: Path, vertex_count: int) -> list[LabelledObject]:
    groups, top = read_groups(groups_path), read_json(segments_path)
    with blaming(segments_path):
        segment_of = np.array(top["segIndices"], dtype=np.int64)
        if len(segment_of) != vertex_count:
            raise ValueError(f"has {len(segment_of):,} vertices, but the mesh has {vertex_count:,}")
    labels: dict[int, str] = {}
    segments: dict[int, list[int]] = {}
    for group in groups:  # an id that is listed twice is one object
        labels.setdefault(group["id"], group["label"])
        segments[group["id"]] = [*segments.get(group["id"], ()), *group["segments"]]
    return [
        LabelledObject(number, labels[number], np.flatnonzero(np.isin(segment_of, segments[number])))
        for number in sorted(labels)
    ]
