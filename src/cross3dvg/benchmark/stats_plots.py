"""The paper's dataset figures: word clouds, description lengths, and instances and points by class."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from wordcloud import STOPWORDS, WordCloud

from cross3dvg.benchmark.charts import PALETTE, add_legend, chart, line_style, panels
from cross3dvg.benchmark.pages import picture_uri
from cross3dvg.datasets.statistics import COMMONEST

CLASSES_A_ROW = 50
SHOWN_SHARE_OF_LENGTHS = 0.995


def word_cloud(words: Counter[str]) -> str | None:
    telling = {word: number for word, number in words.items() if word.isalpha() and word not in STOPWORDS}
    if not telling:
        return None
    colors = ListedColormap(["#0b4f7c", "#0072b2", "#00795a", "#b86e00", "#475467"])
    cloud = WordCloud(
        findfont("DejaVu Sans"),
        width=480,
        height=280,
        scale=2,
        max_font_size=64,
        margin=4,
        max_words=COMMONEST,
        background_color="white",
        colormap=colors,
        random_state=0,
    )
    return picture_uri(cloud.generate_from_frequencies(telling).to_image())


@chart
def lengths(columns: Mapping[str, Counter[int]]) -> Figure:
    figure, (axes,) = panels(1, 3.4)
    longest = max(np.quantile(list(counts.elements()), SHOWN_SHARE_OF_LENGTHS) for counts in columns.values())
    steps = range(int(longest) + 2)
    for number, (name, counts) in enumerate(columns.items()):
        shares = [100 * counts[length] / counts.total() for length in steps]
        axes.plot(steps, shares, label=name, **line_style(number))
        axes.fill_between(steps, shares, color=line_style(number)["color"], alpha=0.08)
    axes.set(xlim=(0, steps[-1]), ylim=(0, None), xlabel="Tokens", ylabel="% of descriptions")
    axes.grid(axis="y")
    add_legend(figure)
    return figure


@chart
def per_class(columns: Mapping[str, Counter[str]], unit: str) -> Figure:
    """The commonest classes, in the order of the first column."""
    order = list(dict.fromkeys(label for counts in columns.values() for label, _ in counts.most_common()))[:COMMONEST]
    rows = [order[start : start + CLASSES_A_ROW] for start in range(0, len(order), CLASSES_A_ROW)]
    figure, grid = panels(len(rows), 3.1, across=1, sharey=True)
    width = 0.8 / len(columns)
    for axes, labels in zip(grid, rows, strict=True):
        for number, (name, counts) in enumerate(columns.items()):
            places = np.arange(len(labels)) - 0.4 + (number + 0.5) * width
            color = PALETTE[number % len(PALETTE)]
            axes.bar(places, [counts[label] for label in labels], width, color=color, label=name, log=True)
        axes.set_xticks(range(len(labels)), labels, rotation=55, ha="right", rotation_mode="anchor", size=8)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.set(xlim=(-0.7, len(rows[0]) - 0.3), ylabel=unit)
        axes.grid(axis="y")
    add_legend(figure)
    return figure
