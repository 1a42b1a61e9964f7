import json as json_module
from pathlib import Path
from typing import Annotated, Literal

import tyro

from cross3dvg.benchmark import sharding
from cross3dvg.benchmark.result_tables import describe
from cross3dvg.benchmark.single import CACHE_FOLDER, evaluate
from cross3dvg.benchmark.tasks import Rules

DEFAULT_RULES = Rules()


def run(
    folder: Annotated[Path, tyro.conf.arg(metavar="SET")],
    /,
    text: str,
    model: Path | None = None,
    predictions: Path | None = None,
    table: Literal["objects", "detected"] | None = None,
    kind: str | None = None,
    max_scans: int | None = None,
    rules: Annotated[Rules, tyro.conf.arg(name="")] = DEFAULT_RULES,
    diagnostics: bool = False,
    write_predictions: Path | None = None,
    log: Path | None = None,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Score a model, or a predictions file in the ScanRefer submission format, on a set.

    Args:
        folder: A set, as 'cross3dvg prepare' writes it.
        text: The name of one of the set's description files, such as scanrefer, or the path of your own.
        model: A run's folder. The default is the bundled model.
        predictions: Score this pred.json or .zip in place of a model. A missing prediction counts as wrong.
        table: Give the model the true objects, or a detector's, in place of points.
        kind: Only the scans that are complete, that are thinned, or that have points.
        max_scans: Only the first scans, for a quick look.
        diagnostics: Show the Random and Oracle rows too.
        write_predictions: Write the model's answers as a submission, in a .json or .zip file.
        log: Write a JSON line for each description: boxes, overlaps and kind of error.
        out: Write a report to this folder, and resume from the scans that it holds.
        json: Print JSON.
    """
    evaluation = evaluate(
        folder,
        text,
        model=model,
        predictions=predictions,
        table=table,
        kind=kind,
        rules=rules,
        max_scans=max_scans,
        diagnostics=diagnostics,
        submission=write_predictions,
        cache=out and out / CACHE_FOLDER,
        log=log,
    )
    if not sharding.is_main_process():
        return
    if out:
        from cross3dvg.benchmark.report import Report

        Report.of_one(evaluation, diagnostics).write(out)
    print(json_module.dumps(evaluation.summary) if json else describe(evaluation, diagnostics))
