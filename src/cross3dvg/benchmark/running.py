"""Ask a model every description, one scan at a time, and keep each scan's result so that a run can resume."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cross3dvg.benchmark import provenance, sharding
from cross3dvg.benchmark.diagnostics import ORACLE_DETECTOR, Diagnoser, coverage
from cross3dvg.benchmark.outcomes import Outcome, ScanResult, hit_rates, judge, target_rows
from cross3dvg.benchmark.tasks import ScoringTask
from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.point_labels import ObjectIds
from cross3dvg.datasets.stamps import file_times
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.geometry.boxes import Bounds, enclosing
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.questions import check_sentence
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.progress import track
from cross3dvg.scans.scan import Scan

SENTENCES_AT_ONCE = 256


def run_model(
    grounder: Grounder, tasks: Sequence[ScoringTask], true_boxes: bool = False, cache: Path | None = None
) -> list[list[ScanResult]]:
    """Each task's results, by seed and then by scan. Tasks that show the model the same scan share one index.

    `true_boxes` also asks each description over the true objects, for the OracleObjDet diagnostic.
    """
    askers = defaultdict(list)
    for number, task in enumerate(tasks):
        for seed in task.rules.seeds:
            for scan_id in task.questions:
                askers[str(provenance.input_path(task, scan_id)), task.rules.no_frames, scan_id, seed].append(number)
    shared_key = json.dumps([provenance.software(), provenance.model_record(grounder), true_boxes]) if cache else ""
    finished = []
    for (*_, scan_id, seed), numbers in track(sharding.my_share(sorted(askers.items())), "Scans"):
        visit = _Visit(grounder, tasks[numbers[0]], scan_id, seed, true_boxes)
        for number in numbers:
            task = tasks[number]
            result = visit.kept_result(task, cache, shared_key) if cache else visit.result(task)
            finished.append(((number, seed, scan_id), result))
    results = dict(sharding.gather(finished))
    return [
        [results[number, seed, scan_id] for seed in task.rules.seeds for scan_id in task.questions]
        for number, task in enumerate(tasks)
    ]


class _Visit:
    """One model in one scan. The scan is read and indexed only if some result is not kept already."""

    def __init__(self, grounder: Grounder, task: ScoringTask, scan_id: str, seed: int, true_boxes: bool) -> None:
        self.grounder, self.prepared, self.table = grounder, task.prepared, task.table
        self.no_frames = task.rules.no_frames
        self.scan_id, self.seed, self.true_boxes = scan_id, seed, true_boxes

    def kept_result(self, task: ScoringTask, cache: Path, shared_key: str) -> ScanResult:
        path = cache / f"{self.scan_id}.{self._fingerprint(task, shared_key)}.json"
        with suppress(InputError, KeyError, TypeError):  # absent or damaged: work it out again
            kept = read_json(path)
            return ScanResult([Outcome(**fields) for fields in kept["outcomes"]], kept["coverage"])
        result = self.result(task)
        write_json(path, {"outcomes": [outcome.to_json() for outcome in result.outcomes], "coverage": result.coverage})
        return result

    def result(self, task: ScoringTask) -> ScanResult:
        answers = _ask(self._scene, task.questions[self.scan_id], task.rules.viewpoints)
        outcomes = judge(task, self.scan_id, [_best_box(matches) for matches in answers])
        for outcome, matches in zip(outcomes, answers, strict=True):
            outcome.seed, outcome.verdict = self.seed, matches.verdict
            if matches:
                outcome.label, outcome.score, outcome.frames = matches[0].label, matches[0].score, matches[0].frames
        if self.scan_id not in task.truths:
            return ScanResult(outcomes)
        if not self.table:
            _score_masks(outcomes, answers, self._shuffled[1])
        diagnoser = Diagnoser(self._scene, task.truths[self.scan_id], task.classes)
        for outcome, target in zip(outcomes, target_rows(task, self.scan_id), strict=True):
            diagnoser.diagnose(outcome, target)
        if self.true_boxes and self.table != "objects" and self._true_scene:
            answers = _ask(self._true_scene, task.questions[self.scan_id], task.rules.viewpoints)
            for outcome, oracle in zip(outcomes, judge(task, self.scan_id, list(map(_best_box, answers))), strict=True):
                outcome.diagnostics[ORACLE_DETECTOR] = hit_rates([oracle.iou])
        return ScanResult(outcomes, coverage(self._scene, task.truths[self.scan_id]))

    @cached_property
    def _scene(self) -> Scene:
        if hasattr(self.grounder.model, "seed"):  # the paper's models draw their own sample of the points
            self.grounder.model.seed = self.seed
        if self.table:
            return self._index_table(self.table)
        frames = () if self.no_frames else self.prepared.frames(self.scan_id)
        return self.grounder.index(replace(self._shuffled[0], frames=frames), align=False)

    @cached_property
    def _shuffled(self) -> tuple[Scan, ObjectIds]:
        return _shuffled_scan(*self.prepared.labelled_scan(self.scan_id), self.seed)

    @cached_property
    def _true_scene(self) -> Scene | None:
        try:
            return self._index_table("objects")
        except InputError:  # a model that works only on its own proposals
            return None

    def _index_table(self, kind: str) -> Scene:
        return self.grounder.index(_shuffled_table(self.prepared.table(self.scan_id, kind), self.seed), align=False)

    def _fingerprint(self, task: ScoringTask, shared_key: str) -> str:
        """Changes with anything that the result depends on."""
        prepared, scan_id = self.prepared, self.scan_id
        files = [provenance.input_path(task, scan_id), prepared.table_path(scan_id), prepared.faces_path(scan_id)]
        frames = file_times([prepared.frames_path(scan_id)])
        data = provenance.checksum(filter(Path.is_file, files)), frames, task.questions[scan_id], prepared.room(scan_id)
        rules = self.seed, task.table, task.rule, task.rules.viewpoints, self.no_frames
        return hashlib.sha256(repr((shared_key, data, rules)).encode()).hexdigest()[:20]


def _ask(scene: Scene, asked: Sequence[Description], viewpoints: bool) -> list[Matches]:
    answers = [Matches([], item.text, "nothing") for item in asked]
    by_viewpoint = defaultdict(list)
    for position, item in enumerate(asked):
        with suppress(InputError):  # a sentence that the model refuses gets no answer, and counts as wrong
            check_sentence(item.text)
            by_viewpoint[item.viewpoint if viewpoints else None].append(position)
    for viewpoint, positions in by_viewpoint.items():
        for start in range(0, len(positions), SENTENCES_AT_ONCE):
            batch = positions[start : start + SENTENCES_AT_ONCE]
            texts = [asked[position].text for position in batch]
            found = scene.ground_many(texts, 1, Viewpoint(*viewpoint) if viewpoint else None)
            for position, matches in zip(batch, found, strict=True):
                answers[position] = matches
    return answers


def _best_box(matches: Matches) -> Bounds | None:
    return enclosing(matches[0].box.corners) if matches else None


def _score_masks(outcomes: Sequence[Outcome], answers: Sequence[Matches], object_ids: ObjectIds) -> None:
    sizes = dict(zip(*np.unique(object_ids, return_counts=True), strict=True))
    owners: dict[object, np.ndarray] = {None: object_ids[:0]}
    for outcome, matches in zip(outcomes, answers, strict=True):
        if outcome.object_id in sizes:
            if (chosen := matches[0].id if matches else None) not in owners:
                owners[chosen] = object_ids[matches[0].indices]
            shared = np.count_nonzero(owners[chosen] == outcome.object_id)
            outcome.mask_iou = float(shared / (len(owners[chosen]) + sizes[outcome.object_id] - shared))


def _shuffled_scan(scan: Scan, object_ids: ObjectIds, seed: int) -> tuple[Scan, ObjectIds]:
    """A file's points often come object by object, which would give the objects away."""
    order = np.random.default_rng(seed).permutation(len(scan.points))
    colors = None if scan.colors is None else scan.colors[order]
    faces = None if scan.faces is None else np.argsort(order)[scan.faces]
    return replace(scan, points=scan.points[order], colors=colors, faces=faces), object_ids[order]


def _shuffled_table(table: ObjectTable, seed: int) -> ObjectTable:
    order = np.random.default_rng(seed).permutation(len(table))
    return replace(table.take(order), ids=tuple(range(len(table))))
