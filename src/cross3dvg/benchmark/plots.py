"""The benchmark's plots. A column is every model's evaluation on one target."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cross3dvg.benchmark.charts import INK, MUTED, PALETTE, RULE, add_legend, chart, line_style, panels
from cross3dvg.benchmark.diagnostics import MISNAMED, NOT_FOUND, WRONG_INSTANCE
from cross3dvg.benchmark.evaluation import Evaluation
from cross3dvg.benchmark.outcomes import THRESHOLDS
from cross3dvg.benchmark.result_tables import full_name

Columns = Sequence[Sequence[Evaluation]]
ERROR_COLORS = {WRONG_INSTANCE: "#f0c05a", MISNAMED: "#e8894a", NOT_FOUND: "#b5533c"}
NARROWEST_LABELLED_BAR = 4


@chart
def accuracy(columns: Columns, diagnosed: Sequence[Evaluation]) -> Figure:
    """Each model's and diagnostic's overall accuracy, with its interval."""
    names = _names(columns)
    rows_by_target = []
    for column in columns:
        rows = {}
        for item in column:
            rows[names[item], ""] = item.summary["overall"]
            if item in diagnosed:
                rows |= {(names[item], name): figures for name, figures in item.summary["diagnostics"].items()}
        rows_by_target.append(rows)
    order = list(dict.fromkeys(key for rows in rows_by_target for key in rows))
    figure, grid = panels(len(columns), 1.1 + 0.36 * len(order), sharey=True)
    for axes, column, rows in zip(grid, columns, rows_by_target, strict=True):
        for threshold, shift, color in zip(THRESHOLDS, (-0.14, 0.14), PALETTE, strict=False):
            for key, figures in rows.items():
                place = order.index(key) + shift
                axes.plot(figures[f"interval@{threshold}"] or [np.nan] * 2, [place] * 2, color=color, lw=3, alpha=0.3)
                face = "white" if key[1] else color
                label = None if key[1] else f"Acc@{threshold}"
                axes.plot(figures[f"acc@{threshold}"], place, "o", color=color, mfc=face, label=label, clip_on=False)
        axes.set(title=column[0].task.name, xlim=(0, 100), ylim=(len(order) - 0.5, -0.5), xlabel="% of descriptions")
        axes.set_yticks(range(len(order)), [diagnostic or model for model, diagnostic in order])
        for tick, (_, diagnostic) in zip(axes.get_yticklabels(), order, strict=False):
            tick.set(color=MUTED if diagnostic else INK, fontweight="normal" if diagnostic else "bold")
        axes.grid(axis="x")
    add_legend(figure)
    return figure


@chart
def overlap_curves(columns: Columns) -> Figure:
    """Accuracy at every IoU threshold, which shows how tight the boxes are."""
    names, thresholds = _names(columns), np.linspace(0.01, 0.99, 99)
    models = list(dict.fromkeys(names.values()))
    figure, grid = panels(len(columns), 3.2, sharey=True)
    for axes, column in zip(grid, columns, strict=True):
        for item in column:
            overlaps = np.sort([outcome.iou for outcome in item.outcomes])
            above = 100 - 100 * np.searchsorted(overlaps, thresholds, side="right") / len(overlaps)
            axes.plot(thresholds, above, label=names[item], **line_style(models.index(names[item])))
        axes.set(title=column[0].task.name, xlim=(0, 1), xticks=np.linspace(0, 1, 5), xlabel="IoU threshold")
        axes.grid()
    grid[0].set(ylim=(0, None), ylabel="Accuracy, %")
    add_legend(figure)
    return figure


@chart
def error_bars(evaluations: Sequence[Evaluation]) -> Figure:
    """What became of every description."""
    figure, (axes,) = panels(1, 0.9 + 0.42 * len(evaluations))
    strict, loose = (np.array([item.summary["overall"][f"acc@{t}"] for item in evaluations]) for t in THRESHOLDS[::-1])
    parts = [
        (f"right at {THRESHOLDS[1]}", strict, "#2f8f6b"),
        (f"right at {THRESHOLDS[0]} only", loose - strict, "#9fd3bb"),
    ]
    for kind, color in ERROR_COLORS.items():
        parts.append((kind, np.array([item.summary["errors"][kind]["percent"] for item in evaluations]), color))
    start = np.zeros(len(evaluations))
    for number, (label, widths, color) in enumerate(parts):
        bars = axes.barh(range(len(widths)), widths, 0.72, left=start, color=color, edgecolor="white", label=label)
        texts = [f"{width:.0f}" if width >= NARROWEST_LABELLED_BAR else "" for width in widths]
        axes.bar_label(bars, texts, label_type="center", color="white" if number in (0, len(parts) - 1) else INK)
        start += widths
    axes.set_yticks(range(len(evaluations)), [f"{full_name(i, evaluations)}: {i.task.name}" for i in evaluations])
    axes.set(xlim=(0, 100), ylim=(len(evaluations) - 0.5, -0.5))
    add_legend(figure, len(parts))
    return figure


@chart
def reliability(columns: Columns) -> Figure:
    """The top match's score against how often it is right; a dot's area is its share of the descriptions."""
    names = _names(columns)
    models = list(dict.fromkeys(names.values()))
    figure, grid = panels(len(columns), 3.4, sharey=True)
    for axes, column in zip(grid, columns, strict=True):
        axes.plot([0, 100], [0, 100], color=RULE, lw=2)
        for item in filter(lambda item: item.ran_here, column):
            bins, style = item.summary["calibration"]["bins"], line_style(models.index(names[item]))
            score, right, share = np.array([[part["score"], part["acc"], part["share"]] for part in bins]).T
            axes.plot(score, right, lw=1, label=names[item], **style)
            axes.scatter(score, right, 6 * share, color=style["color"], zorder=3, clip_on=False)
        axes.set(title=column[0].task.name, xlim=(0, 100), ylim=(0, 100), xlabel="Score of the top match, %")
    grid[0].set(ylabel=f"Right at IoU {THRESHOLDS[0]}, %")
    add_legend(figure)
    return figure


def _names(columns: Columns) -> dict[Evaluation, str]:
    evaluations = [item for column in columns for item in column]
    return {item: full_name(item, evaluations) for item in evaluations}
