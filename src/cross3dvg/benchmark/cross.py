"""The work of `cross3dvg benchmark`: every model of a config on every target."""

import logging
from pathlib import Path

from cross3dvg.benchmark.config import ModelEntry, read_config
from cross3dvg.benchmark.evaluation import Evaluation, evaluate_model, score_predictions
from cross3dvg.benchmark.report import Report
from cross3dvg.benchmark.single import CACHE_FOLDER, model_task
from cross3dvg.benchmark.tasks import ScoringTask
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.models.runs import BUNDLED_RUN, RECORD_FILE, RunRecord

log = logging.getLogger(__name__)


def run_benchmark(config_path: Path, sets: Path, runs: Path, out: Path, skip_missing: bool = False) -> Report:
    """Finished scans are kept under `out`, so a second call does only what is new."""
    config = read_config(config_path)
    missing = [entry for entry in config.model if skip_missing and not all(map(Path.is_file, _files(entry, runs)))]
    entries = [entry for entry in config.model if entry not in missing]
    if not entries:
        raise InputError(f"{config_path}: none of its models is in {runs}")
    for entry in entries:
        _check(entry, runs, config_path)
    tasks = {}
    for target in config.target:
        prepared = PreparedSet(sets / target.set)
        # All rows of a table answer the same descriptions, so files are held to the scans that a model can be given.
        make = ScoringTask if all(entry.predictions for entry in entries) else model_task
        tasks[target.title] = make(
            prepared, target.text, target.table, target.kind, config.rules, target.max_scans, target.title
        )
    models = [_evaluate(entry, tasks, runs, out / CACHE_FOLDER) for entry in entries]
    diagnosed = [item for entry, row in zip(entries, models, strict=True) if entry.diagnostics for item in row]
    notes = list(config.notes)
    if missing:
        names = [f"{entry.name} ({entry.run})" if entry.run else entry.name for entry in missing]
        notes.append(f"Not run, for want of their files: {', '.join(names)}.")
    return Report(config.title, models, diagnosed, notes, config.published, config.gallery)


def _files(entry: ModelEntry, runs: Path) -> list[Path]:
    return [runs / path for path in entry.predictions.values()] or [_run_folder(entry, runs) / RECORD_FILE]


def _run_folder(entry: ModelEntry, runs: Path) -> Path:
    return BUNDLED_RUN if entry.run is None else runs / entry.run


def _check(entry: ModelEntry, runs: Path, config_path: Path) -> None:
    """Fail before hours of other models' work."""
    if absent := [path for path in _files(entry, runs) if not path.is_file()]:
        raise InputError(f"{absent[0]}: no such file, for the model {entry.name!r}; --skip-missing leaves it out")
    if entry.trained_on and not entry.predictions:
        recorded = RunRecord.read(_run_folder(entry, runs)).trained_on
        if hidden := sorted(set(map(str.lower, recorded)) - set(map(str.lower, entry.trained_on))):
            raise InputError(
                f"{config_path}: the record of {entry.name!r} shows that it also trained on {', '.join(hidden)}, "
                "so its results there are not zero-shot: correct its trained_on"
            )


def _evaluate(entry: ModelEntry, tasks: dict[str, ScoringTask], runs: Path, cache: Path) -> list[Evaluation]:
    log.info("Evaluating %s", entry.name)
    if entry.predictions:
        evaluations = [score_predictions(runs / path, tasks[title]) for title, path in entry.predictions.items()]
    else:
        chosen = [tasks[title] for title in entry.targets or tasks]
        if unlabelled := [task for task in chosen if not task.truths]:
            raise InputError(f"{unlabelled[0].prepared.folder}: has no true objects, so it cannot be a target")
        evaluations = evaluate_model(Grounder.load(_run_folder(entry, runs)), chosen, entry.diagnostics, cache)
    for evaluation in evaluations:
        trained_on = sorted({*evaluation.model["trained_on"], *map(str.lower, entry.trained_on)})
        evaluation.name, evaluation.model = entry.name, evaluation.model | {"trained_on": trained_on}
    return evaluations
