"""The look that all plots share, and their way into a page."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cross3dvg.benchmark.pages import data_uri

Arguments = ParamSpec("Arguments")
WIDTH = 11.0
PANELS_ACROSS = 3
INK, MUTED, RULE = "#1c2430", "#667085", "#e3e7ed"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b")
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.constrained_layout.wspace": 0.05,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "svg.hashsalt": "cross3dvg",
}


def chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return it as an image's address."""

    @wraps(draw)
    def embedded(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        svg = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables beside a plot show such names whole
            draw(*arguments, **options).savefig(svg, format="svg", metadata={"Date": None})
        return data_uri(svg.getvalue(), "image/svg+xml")

    return embedded


def panels(count: int, height: float, across: int = PANELS_ACROSS, **shared: Any) -> tuple[Figure, list[Axes]]:
    """`count` plots in rows, each row `height` inches high."""
    across = min(count, across)
    down = -(-count // across)
    figure = Figure((WIDTH, height * down), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False, **shared).ravel().tolist()
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def line_style(number: int) -> dict[str, Any]:
    dashes = ("-", "--", ":", "-.")
    return {"color": PALETTE[number % len(PALETTE)], "linestyle": dashes[number // len(PALETTE) % len(dashes)]}


def add_legend(figure: Figure, columns: int = 4) -> None:
    """One legend for all panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)
