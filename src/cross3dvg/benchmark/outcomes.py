"""What became of each description. Every table can be rebuilt from these records, which hold no sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cross3dvg.benchmark.tasks import ScoringTask
from cross3dvg.datasets.point_labels import rows_by_id
from cross3dvg.geometry.boxes import Bounds, iou

THRESHOLDS = (0.25, 0.5)
"""A box is right when its IoU with the true one is strictly above the threshold."""
NO_BOX = (0.0,) * 6


@dataclass(slots=True)
class Outcome:
    scene_id: str
    object_id: int
    ann_id: str
    room: str
    subsets: Sequence[str]
    box: list[float] | None
    """The answer's lowest corner, then its highest; None for no answer, which counts as wrong."""
    true_label: str | None = None
    true_box: list[float] | None = None
    iou: float = 0.0
    # Only a model that runs here gives the rest.
    seed: int | None = None
    label: str | None = None
    score: float | None = None
    verdict: str | None = None
    frames: Sequence[str] = ()
    mask_iou: float | None = None
    """Of the answer's points and the target's; None where the model had no points, or the target has none."""
    error: str | None = None
    found_as: str | None = None
    """The label of the proposal that best covers the target, if any does."""
    diagnostics: dict[str, list[float]] = field(default_factory=dict)
    """Each diagnostic's probability of being right, at each threshold."""

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass
class ScanResult:
    outcomes: list[Outcome]
    coverage: list[float] = field(default_factory=list)
    """For each true object but walls, floor and ceiling, its best IoU among the model's first boxes."""


def judge(task: ScoringTask, scan_id: str, answers: Sequence[Bounds | None]) -> list[Outcome]:
    """Compare one answer for each of the scan's descriptions with the truth."""
    asked, room = task.questions[scan_id], task.prepared.room(scan_id)
    boxes = np.array([NO_BOX if answer is None else answer for answer in answers], dtype=float)
    outcomes = [
        Outcome(*item.key, room, subsets, None if answer is None else box)
        for item, subsets, answer, box in zip(asked, task.subsets(scan_id), answers, boxes.tolist(), strict=True)
    ]
    if truth := task.truths.get(scan_id):
        rows = target_rows(task, scan_id)
        overlaps = iou(boxes, truth.bounds[rows]).tolist()
        for outcome, row, true_box, overlap in zip(outcomes, rows, truth.bounds[rows].tolist(), overlaps, strict=True):
            outcome.true_label, outcome.true_box, outcome.iou = truth.labels[row], true_box, overlap
    return outcomes


def target_rows(task: ScoringTask, scan_id: str) -> list[int]:
    rows = rows_by_id(task.truths[scan_id])
    return [rows[item.object_id] for item in task.questions[scan_id]]


def hit_rates(overlaps: Sequence[float] | np.ndarray) -> list[float]:
    """The share of `overlaps` above each threshold; zero if there are none."""
    return [float(np.mean(np.greater(overlaps, threshold))) if len(overlaps) else 0.0 for threshold in THRESHOLDS]
