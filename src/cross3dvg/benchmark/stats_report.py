"""Datasets side by side: the tables, plots and word clouds of `cross3dvg stats`."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from cross3dvg.benchmark.published import dataset_counts
from cross3dvg.benchmark.tables import Table, write_csv
from cross3dvg.datasets.statistics import ObjectCounts, Statistics, TextCounts
from cross3dvg.files import write_json

TITLE = "Dataset statistics"
PER_ITEM = ("lengths", "commonest_words", "instances", "points")

log = logging.getLogger(__name__)


def count_tables(statistics: Statistics) -> list[Table]:
    tables = []
    if statistics.texts:
        tables.append(_side_by_side("Descriptions", statistics.texts))
        tables[-1].notes.append("Lengths and vocabulary are in tokens, punctuation included.")
    if statistics.sets:
        tables.append(_side_by_side("Objects", statistics.sets))
    return tables


def write_report(statistics: Statistics, folder: Path) -> None:
    from cross3dvg.benchmark import stats_plots
    from cross3dvg.benchmark.pages import write_markdown, write_page

    tables, texts, sets = count_tables(statistics), statistics.texts, statistics.sets
    instances = {name: counts.instances for name, counts in sets.items() if counts.instances}
    points = {name: +counts.points for name, counts in sets.items() if counts.points.total()}
    write_json(folder / "stats.json", statistics.to_json(), indent=1)
    write_csv(
        folder / "classes.csv",
        (
            {"set": name, "class": label, "instances": number, "points": counts.points.get(label)}
            for name, counts in sets.items()
            for label, number in counts.instances.most_common()
        ),
    )
    write_markdown(folder / "stats.md", TITLE, (), [*tables, dataset_counts()])
    write_page(
        folder / "stats.html",
        "stats.html",
        title=TITLE,
        tables=tables,
        paper=dataset_counts(),
        length_plot=stats_plots.lengths({name: counts.lengths for name, counts in texts.items()}) if texts else None,
        clouds={name: stats_plots.word_cloud(counts.words) for name, counts in texts.items()},
        instance_plot=stats_plots.per_class(instances, "Instances") if instances else None,
        point_plot=stats_plots.per_class(points, "Points") if points else None,
        exclusive=_exclusive_classes(instances) if len(instances) > 1 else {},
    )
    log.info("Wrote %s, with Markdown, CSV and JSON beside it", folder / "stats.html")


def _side_by_side(title: str, columns: Mapping[str, TextCounts | ObjectCounts]) -> Table:
    figures = [counts.to_json() for counts in columns.values()]
    table = Table(title, ["", *columns])
    for key in figures[0]:
        if key not in PER_ITEM:
            cells = [format(column[key], "," if isinstance(column[key], int) else ",.2f") for column in figures]
            table.rows.append([key.replace("_", " ").capitalize(), *cells])
    return table


def _exclusive_classes(instances: dict[str, Counter[str]]) -> dict[str, list[tuple[str, int]]]:
    """Each set's commonest classes that no other set has."""
    holders = Counter(label for counts in instances.values() for label in counts)
    return {
        name: [(label, number) for label, number in counts.most_common() if holders[label] == 1][:12]
        for name, counts in instances.items()
    }
