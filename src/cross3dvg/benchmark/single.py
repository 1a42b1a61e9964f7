"""The work of `cross3dvg evaluate`: one model or predictions file on one set, and the files that it leaves."""

from pathlib import Path

from cross3dvg.benchmark import sharding
from cross3dvg.benchmark.evaluation import Evaluation, evaluate_model, score_predictions
from cross3dvg.benchmark.predictions import write_predictions
from cross3dvg.benchmark.tasks import WITH_POINTS, Rules, ScoringTask
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.files import check_outputs, guarding_inputs, note_read
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.models.runs import RECORD_FILE

CACHE_FOLDER = "cache"


@guarding_inputs()
def evaluate(
    folder: Path | str,
    text: str,
    *,
    model: Grounder | Path | str | None = None,
    predictions: Path | str | None = None,
    table: str | None = None,
    kind: str | None = None,
    rules: Rules | None = None,
    max_scans: int | None = None,
    diagnostics: bool = False,
    submission: Path | None = None,
    cache: Path | None = None,
    log: Path | None = None,
) -> Evaluation:
    """Score `predictions`, or else `model`, by default the bundled one.

    `submission` receives the model's answers, and `log` each description's outcome.
    """
    prepared = PreparedSet(folder)
    if predictions is not None:
        if model is not None or submission is not None or diagnostics:
            raise InputError("--predictions scores a file: it takes no --model, --diagnostics or --write-predictions")
        task = ScoringTask(prepared, text, table, kind, rules, max_scans)
        note_read(predictions)
        check_outputs(log)
        return _logged(score_predictions(Path(predictions), task), log)
    if log and submission and Path(log).resolve() == Path(submission).resolve():
        raise InputError(f"{log}: the log and the predictions need a file each")
    task = model_task(prepared, text, table, kind, rules, max_scans)
    if not task.truths and (cache or not submission):
        raise InputError(f"{folder}: has no true objects to score or report on: use --write-predictions FILE alone")
    if submission:
        task.require_distinct_keys()
    grounder = model if isinstance(model, Grounder) else Grounder.load(model)
    note_read(grounder.folder / RECORD_FILE)
    check_outputs(submission, log)
    (evaluation,) = evaluate_model(grounder, [task], diagnostics, cache)
    if submission and sharding.is_main_process():
        write_predictions(submission, task, evaluation.first_pass)
    return _logged(evaluation, log)


def _logged(evaluation: Evaluation, log: Path | None) -> Evaluation:
    if log and sharding.is_main_process():
        evaluation.write_log(log)
    return evaluation


def model_task(
    prepared: PreparedSet,
    text: str,
    table: str | None,
    kind: str | None,
    rules: Rules | None,
    max_scans: int | None,
    name: str | None = None,
) -> ScoringTask:
    """Without a table, a model can be asked only about the scans that have points."""
    if table is None and not prepared.scan_ids():
        raise InputError(
            f"{prepared.folder}: has no scans with points; choose the table 'objects' to give the true boxes"
        )
    return ScoringTask(prepared, text, table, kind or (None if table else WITH_POINTS), rules, max_scans, name)
