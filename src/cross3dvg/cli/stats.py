import json as json_module
from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.benchmark.stats_report import count_tables, write_report
from cross3dvg.datasets.statistics import count


def run(
    sources: Annotated[list[Path], tyro.conf.arg(metavar="SET [SET ...]")],
    /,
    text: tuple[str, ...] = (),
    by_dataset: bool = False,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Compare datasets by their counts, words and classes.

    Args:
        sources: Sets, or description files alone.
        text: Only the sets' description files of these names.
        by_dataset: Add together the sets of one dataset, such as its splits, as the paper does.
        out: Write a report with plots and word clouds to this folder.
        json: Print JSON.
    """
    statistics = count(sources, text, by_dataset)
    if out:
        write_report(statistics, out)
    tables = (table.to_text() for table in count_tables(statistics))
    print(json_module.dumps(statistics.to_json()) if json else "\n\n".join(tables))
