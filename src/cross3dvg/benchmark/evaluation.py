"""One model, or one predictions file, scored on one task."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cross3dvg.benchmark import intervals, metrics, provenance
from cross3dvg.benchmark.outcomes import THRESHOLDS, Outcome, ScanResult, judge
from cross3dvg.benchmark.predictions import read_predictions
from cross3dvg.benchmark.running import run_model
from cross3dvg.benchmark.tasks import WITH_POINTS, ScoringTask
from cross3dvg.datasets.descriptions import key_name
from cross3dvg.datasets.sets import UNKNOWN_DATASET
from cross3dvg.datasets.skipping import Skipped
from cross3dvg.errors import InputError
from cross3dvg.files import guarding_inputs, note_read, replacing
from cross3dvg.grounding.grounder import Grounder

ZERO_SHOT, IN_DOMAIN, UNVERIFIED = "zero-shot", "in-domain", "unverified"

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Evaluation:
    name: str
    task: ScoringTask
    results: list[ScanResult]
    model: dict[str, Any]
    """The record of what answered: at least "trained_on" and "sha256"."""
    predictions: Path | None = None
    unmatched: Skipped = field(default_factory=Skipped)

    @property
    def ran_here(self) -> bool:
        """A model's proposals and scores are known; a predictions file's are not."""
        return self.predictions is None

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """For each seed in turn, one for each of the task's descriptions."""
        return [outcome for result in self.results for outcome in result.outcomes]

    @property
    def first_pass(self) -> list[Outcome]:
        return self.outcomes[: len(self.task.descriptions)]

    @property
    def merit(self) -> list[float]:
        """What ranks the models on one task: overall accuracy, at the lower threshold first."""
        return [self.summary["overall"][f"acc@{threshold}"] or 0 for threshold in THRESHOLDS]

    @property
    def setting(self) -> str:
        """Zero-shot only where the records show that the model never trained on the target's dataset."""
        sources, targets = set(self.model["trained_on"]), self.task.prepared.datasets
        if (sources & targets) - {UNKNOWN_DATASET}:
            return IN_DOMAIN
        return ZERO_SHOT if sources and UNKNOWN_DATASET not in sources | targets else UNVERIFIED

    @cached_property
    def summary(self) -> dict[str, Any]:
        task = self.task
        scored = self.outcomes if task.truths else []
        summary = metrics.accuracies(scored) | {
            "rule": task.rule,
            "setting": self.setting,
            "scans": len(task.questions),
            "rooms": len({outcome.room for outcome in self.outcomes}),
            "model_labelled_scans": task.model_labelled,
            "labels": metrics.by_label(scored),
            "unanswered": sum(outcome.box is None for outcome in self.first_pass),
            "skipped": task.skipped.to_json() | self.unmatched.to_json(),
        }
        if self.ran_here and scored:
            coverage = [overlap for result in self.results for overlap in result.coverage]
            summary |= {
                "recall": metrics.recall(coverage, len(task.rules.seeds)),
                "masks": metrics.masks(scored),
                "errors": metrics.errors(scored),
                "calibration": metrics.calibration(scored),
                "verdicts": metrics.verdicts(scored),
                "diagnostics": metrics.diagnostics(scored),
            }
        method = {"method": intervals.METHOD, "percent": intervals.CONFIDENCE}
        record = {"model": self.model, "data": provenance.task_record(task, self.ran_here), "intervals": method}
        return summary | {"record": provenance.software() | record}

    @guarding_inputs()
    def write_log(self, path: Path) -> None:
        """One JSON line for each description and seed."""
        note_read(self.task.text_path)
        note_read(self.predictions)
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(outcome.to_json()) + "\n" for outcome in self.outcomes)


def best_of(evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """Of models on one task; more than one where they tie."""
    highest = max(item.merit for item in evaluations)
    return [item for item in evaluations if item.merit == highest]


def evaluate_model(
    grounder: Grounder, tasks: Sequence[ScoringTask], true_boxes: bool = False, cache: Path | None = None
) -> list[Evaluation]:
    """Each task needs a table or a kind of scan. With `cache`, finished scans are kept there and not run again."""
    if any(task.table is None and task.kind is None for task in tasks):
        raise ValueError(f"a model needs a task with a table, or with a kind such as {WITH_POINTS!r}")
    record = provenance.model_record(grounder)
    results = run_model(grounder, tasks, true_boxes, cache)
    return [Evaluation(record["name"], task, scans, record) for task, scans in zip(tasks, results, strict=True)]


def score_predictions(path: Path, task: ScoringTask) -> Evaluation:
    """A description without a prediction counts as wrong."""
    if not task.truths:
        raise InputError(f"{task.prepared.folder}: has no true objects to score {path} against")
    task.require_distinct_keys()
    boxes, unmatched = read_predictions(path), Skipped()
    asked = {item.key for item in task.descriptions}
    if boxes and asked.isdisjoint(boxes):
        raise InputError(
            f"{path}: no prediction matches a description in {task.text_path}: the first is for "
            f"{key_name(next(iter(boxes)))}, but the descriptions start with {key_name(min(asked))}"
        )
    for key in boxes.keys() - asked:
        unmatched.add("predictions for descriptions that are not scored", key_name(key))
    results = [
        ScanResult(judge(task, scan_id, [boxes.get(item.key) for item in items]))
        for scan_id, items in task.questions.items()
    ]
    if task.kind is None and {key[0] for key in boxes} == set(task.prepared.scan_ids()) < task.questions.keys():
        log.info("The predictions cover just the scans that have points: --kind %s scores those alone.", WITH_POINTS)
    record: dict[str, Any] = {
        "name": path.name,
        "trained_on": [],
        "budget": None,
        "sha256": {path.name: provenance.checksum([path])},
    }
    return Evaluation(path.name, task, results, record, path, unmatched)
