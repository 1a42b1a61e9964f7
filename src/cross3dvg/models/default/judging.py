"""How well a finder and a localiser do on labelled scans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cross3dvg.geometry.boxes import iou
from cross3dvg.geometry.levelling import floor_height
from cross3dvg.models.default.own_rooms import OwnScan
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.localiser.predict import Localiser, SceneRanker
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.sentences import SentenceWriter

LEAST_IOU = 0.25
BOXES_COUNTED = 64
SENTENCES, MOST_DESCRIPTIONS = 600, 600
"""Generated ones, and people's, over all the scans."""


class Figures(NamedTuple):
    """Percentages."""

    found: float
    named: float
    answered: float


class Exam:
    """Fixed questions about some scans. Generated sentences fill in where people wrote few or none."""

    def __init__(self, scans: Sequence[OwnScan], rng: np.random.Generator) -> None:
        self.scans = scans
        self._questions = [_questions(scan, len(scans), rng) for scan in scans]

    def figures(self, found: Sequence[ObjectTable], localiser: Localiser) -> Figures:
        """`found` holds a table for each scan."""
        objects, answers = [], []
        for scan, table, questions in zip(self.scans, found, self._questions, strict=True):
            objects += [(given is not None, given == label) for label, given in names_given(scan.table, table)]
            rankings = SceneRanker(localiser, table)([text for text, _ in questions], None)
            for ranking, (_, targets) in zip(rankings, questions, strict=True):
                chosen = table.bounds[ranking.probabilities.argmax()]
                answers.append(iou(chosen, scan.table.bounds[list(targets)]).max() > LEAST_IOU)
        share_found, share_named = np.mean(objects, 0).tolist()
        return Figures(100 * share_found, 100 * share_named, 100 * float(np.mean(answers or [0])))


def find_in(scan: OwnScan, finder: Finder) -> ObjectTable:
    points, _ = scan.room.cloud()
    floor = np.array([0, 0, floor_height(points)])
    found = finder.find(points - floor, scan.room.cloud_colors())
    return replace(found, bounds=found.bounds + np.tile(floor, 2))


def _questions(scan: OwnScan, among: int, rng: np.random.Generator) -> list[tuple[str, tuple[int, ...]]]:
    rows = {object_id: row for row, object_id in enumerate(scan.table.ids)}
    said = [(told.text, (rows[told.object_id],)) for told in scan.descriptions if told.object_id in rows]
    said = [said[place] for place in rng.permutation(len(said))[: MOST_DESCRIPTIONS // among]]
    writer = SentenceWriter(scan.table)
    written = (writer.write(rng) for _ in range(SENTENCES // among - len(said)))
    return [*said, *((one.text, one.targets) for one in written if one.targets and one.viewpoint is None)]


def names_given(truth: ObjectTable, found: ObjectTable) -> list[tuple[str, str | None]]:
    """Each true object's name, and that of the best leading box on it, if there is one."""
    rows = np.flatnonzero(~np.isin(found.labels, STRUCTURE))[:BOXES_COUNTED]
    results = []
    for label, bounds in zip(map(canonical, truth.labels), truth.bounds, strict=True):
        overlaps = iou(bounds, found.bounds[rows])
        merits = overlaps * (overlaps > LEAST_IOU) * found.scores[rows]
        if label not in STRUCTURE:
            results.append((label, found.labels[rows[merits.argmax()]] if merits.any() else None))
    return results
