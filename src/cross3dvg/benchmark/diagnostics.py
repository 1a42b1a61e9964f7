"""What a model's proposals allow, apart from its choice among them, and what kind of mistake each wrong answer is."""

from collections.abc import Sequence

import numpy as np

from cross3dvg.benchmark.outcomes import THRESHOLDS, Outcome, hit_rates
from cross3dvg.datasets.classes import ClassSet
from cross3dvg.geometry.boxes import Bounds, Box, centers, enclosing, iou
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

RECALL_BOXES = 64

RANDOM = "Random (any proposal)"
RANDOM_IN_CLASS = "Random (class-aware)"
ORACLE_LOCALISER = "OracleObjLoc"
ORACLE_SNAPPED = "OracleObjDet (snapped)"
ORACLE_DETECTOR = "OracleObjDet (true boxes)"
DIAGNOSTICS = {
    RANDOM: "any of the model's proposals: the exact mean over all choices",
    RANDOM_IN_CLASS: "any proposal that lies on an object of the target's class: the exact mean",
    ORACLE_LOCALISER: "the proposal that best overlaps the target: the most that a better localiser could give",
    ORACLE_SNAPPED: "the model's answer, moved onto the true object that it lies on",
    ORACLE_DETECTOR: "the model's localiser, given the true boxes and labels in place of its proposals",
}

NOT_FOUND, MISNAMED, WRONG_INSTANCE = "not found", "misnamed", "wrong instance"
ERRORS = {
    NOT_FOUND: f"no proposal overlaps the target by more than {THRESHOLDS[0]}: mend the finding of objects",
    MISNAMED: "proposals cover the target, but none has its name or a synonym: mend the naming",
    WRONG_INSTANCE: "the target was found and named, and another object chosen: mend the reading of sentences",
}


def coverage(scene: Scene, truth: ObjectTable) -> list[float]:
    """For each true object, its best IoU among the first boxes. Walls, floor and ceiling count on neither side."""
    first = _bounds_of([item.box for item in scene.objects if item.label not in STRUCTURE][:RECALL_BOXES])
    wanted = truth.bounds[[label not in STRUCTURE for label in truth.labels]]
    return iou(wanted[:, None], first).max(axis=1, initial=0.0).tolist()


class Diagnoser:
    """All the boxes that a model chooses among in one scene, set against the true objects."""

    def __init__(self, scene: Scene, truth: ObjectTable, classes: ClassSet) -> None:
        self._labels, self._truth = scene.table.labels, truth
        bounds = _bounds_of(list(map(scene.room.box_to_input, scene.table.bounds)))
        self._overlaps = iou(truth.bounds[:, None], bounds)
        self._classes = np.array([classes.index(label) for label in truth.labels])
        self._assigned_classes = self._classes[self._assign(bounds)]

    def diagnose(self, outcome: Outcome, target: int) -> None:
        """Fill in the outcome's diagnostics and error; `target` is its row among the true objects."""
        overlaps, true_bounds = self._overlaps[target], self._truth.bounds
        in_class = overlaps[self._assigned_classes == self._classes[target]]
        snapped = true_bounds[self._assign(np.array([outcome.box] if outcome.box else []).reshape(-1, 6))]
        outcome.diagnostics = {
            RANDOM: hit_rates(overlaps),
            RANDOM_IN_CLASS: hit_rates(in_class if len(in_class) else overlaps[:1]),
            ORACLE_LOCALISER: hit_rates([overlaps.max(initial=0.0)]),
            ORACLE_SNAPPED: hit_rates(iou(snapped, true_bounds[target])),
        }
        covering = np.flatnonzero(overlaps > THRESHOLDS[0])
        outcome.found_as = self._labels[overlaps.argmax()] if len(covering) else None
        if outcome.iou <= THRESHOLDS[0]:
            names = {canonical(self._labels[column]) for column in covering}
            named = canonical(self._truth.labels[target]) in names
            outcome.error = WRONG_INSTANCE if named else MISNAMED if names else NOT_FOUND

    def _assign(self, bounds: np.ndarray) -> np.ndarray:
        """The true object that each box lies on: the one it overlaps most, or the nearest if it touches none."""
        overlaps = iou(bounds[:, None], self._truth.bounds)
        distances = np.linalg.norm(centers(bounds)[:, None] - centers(self._truth.bounds), axis=-1)
        return np.where(overlaps.any(axis=1), overlaps.argmax(axis=1), distances.argmin(axis=1))


def _bounds_of(boxes: Sequence[Box]) -> Bounds:
    return enclosing(np.array([box.corners for box in boxes]).reshape(-1, 8, 3))
