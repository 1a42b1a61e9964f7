"""Choosing the best weights on a validation set, through the same path that users take."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cross3dvg.geometry.boxes import iou
from cross3dvg.models.paper.predict import PaperModel
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.train.corpus import Corpus
from cross3dvg.models.runs import RECORD_FILE, RunRecord
from cross3dvg.progress import track

THRESHOLDS = (0.25, 0.5)


@dataclass(frozen=True, eq=False)
class Selection:
    """Keeps two runs in the folder, latest/ and best/; either can be used while training goes on."""

    corpus: Corpus
    folder: Path
    trained_on: Collection[str]

    @property
    def best(self) -> Path:
        return self.folder / "best"

    def consider(self, run: PaperRun, step: int) -> dict[str, float]:
        latest = self.folder / "latest"
        run.write(latest, self.trained_on, step=step)
        figures = accuracy(PaperModel(latest, RunRecord.read(latest)), self.corpus)
        if sum(figures.values()) > self._best_sum(step):
            run.write(self.best, self.trained_on, step=step, validation=figures)
        return figures

    def _best_sum(self, step: int) -> float:
        settings = RunRecord.read(self.best).settings if (self.best / RECORD_FILE).exists() else {}
        # One from this step or a later one is left over from a run that was begun again.
        return sum(settings["validation"].values()) if settings.get("step", step) < step else -1


def accuracy(model: PaperModel, corpus: Corpus) -> dict[str, float]:
    """Percent of descriptions answered rightly. A detector alone gets credit for its best proposal."""
    overlaps = []
    for scan_id, descriptions in track(corpus.descriptions.items(), "Validating"):
        scan, table = corpus.prepared.scan(scan_id), corpus.tables[scan_id]
        if model.architecture.uses_frames:
            scan = replace(scan, frames=corpus.prepared.frames(scan_id))
        found = model.find(scan)
        targets = table.bounds[[table.ids.index(description.object_id) for description in descriptions]]
        pairs = iou(targets[:, None], found.bounds)
        if model.architecture.uses_words:
            rankings = model.encode(found, scan.frames)([description.text for description in descriptions], None)
            overlaps += [row[ranking.probabilities.argmax()] for row, ranking in zip(pairs, rankings, strict=True)]
        else:
            overlaps += list(pairs.max(1))
    return {f"acc@{least}": 100 * float(np.mean(np.array(overlaps) > least)) for least in THRESHOLDS}
