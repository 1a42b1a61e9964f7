import json as json_module
from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.benchmark import sharding
from cross3dvg.benchmark.cross import run_benchmark


def run(
    config: Annotated[Path, tyro.conf.arg(metavar="CONFIG")],
    /,
    sets: Path = Path("sets"),
    runs: Path = Path("runs"),
    out: Path | None = None,
    skip_missing: bool = False,
    json: bool = False,
) -> None:
    """Score every model of a config on every target, and write the report. Run it again to resume.

    Args:
        config: A TOML file of models and targets.
        sets: The folder that holds the config's sets.
        runs: The folder that holds the config's runs and predictions files.
        out: Where the report goes. The default is results/ and the config's name.
        skip_missing: Leave out, and name, the models whose files are not there.
        json: Print JSON.
    """
    out = out or Path("results") / config.stem
    report = run_benchmark(config, sets, runs, out, skip_missing)
    if sharding.is_main_process():
        report.write(out)
        print(json_module.dumps(report.to_json()) if json else report.to_text())
