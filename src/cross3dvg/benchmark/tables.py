"""Tables of text, written once and shown on the terminal, in Markdown and in HTML."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cross3dvg.files import replacing

ABSENT = "–"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Shown smaller or in brackets: an interval, a count, a tag."""
    is_best: bool = False

    def __str__(self) -> str:
        asides = ", ".join(filter(None, (self.aside, "best" * self.is_best)))
        return f"{self.text} ({asides})" if asides else self.text


@dataclass
class Table:
    title: str
    header: Sequence[str | Cell]
    rows: list[Sequence[str | Cell]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """The leading columns that hold words; the rest hold figures."""
    minor_rows: set[int] = field(default_factory=set)
    """Rows that belong to the one above, such as a model's diagnostics."""

    def add_minor(self, *cells: str | Cell) -> None:
        self.minor_rows.add(len(self.rows))
        self.rows.append(cells)

    def to_text(self) -> str:
        lines = [[str(cell) for cell in self.header], *self._row_texts("  ")]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligns = [str.ljust if column < self.text_columns else str.rjust for column in range(len(widths))]
        padded = ["  ".join(map(lambda align, text, width: align(text, width), aligns, line, widths)) for line in lines]
        text = "\n".join([self.title, *(line.rstrip() for line in padded), *self.notes])
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)

    def to_markdown(self) -> str:
        rule = ["---" if column < self.text_columns else "---:" for column in range(len(self.header))]
        header, *rows = [[markdown(str(cell)) for cell in row] for row in [self.header, *self._row_texts("↳ ")]]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        return "\n\n".join([f"### {markdown(self.title)}", grid, *map(markdown, self.notes)])

    def _row_texts(self, indent: str) -> list[list[str]]:
        return [
            [(indent if number in self.minor_rows else "") + str(first), *map(str, rest)]
            for number, (first, *rest) in enumerate(self.rows)
        ]


def markdown(text: str) -> str:
    """Users' text stays text."""
    return re.sub(r"([\\`*_|<>\[\]&])", r"\\\1", " ".join(text.split()))


def figure(value: float | None, sign: str = "") -> str:
    return ABSENT if value is None else f"{value:{sign}.1f}"


def write_csv(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    rows = list(rows)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
