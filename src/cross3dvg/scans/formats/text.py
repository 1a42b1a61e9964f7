"""Points as rows of text: XYZ, PTS, TXT and CSV, as scanners' software and spreadsheets save them."""

import io
import json
import warnings
from typing import IO

import numpy as np
from jaxtyping import Float

from cross3dvg.scans.formats.columns import COLOR_STARTS, from_named, from_unnamed
from cross3dvg.scans.formats.text_layout import Layout, find_layout, is_comment
from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, open_binary
from cross3dvg.scans.surface import Surface

HEAD_CHARACTERS = 2**16
CHUNK_CHARACTERS = 2**20
PTS_COLOR_STARTS = (4, 3, 6, 7)
"""PTS puts an intensity before the colour."""

Table = Float[np.ndarray, "rows columns"]


def read(file: Location) -> Surface:
    with open_binary(file) as stream:
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        with io.TextIOWrapper(stream, encoding, errors="replace") as text:
            layout = find_layout(text.read(HEAD_CHARACTERS).split("\n"))
            text.seek(0)
            table = _read_rows(text, layout)
    if layout.names:
        surface = from_named(dict(zip(layout.names, table.T, strict=True)))
    else:
        surface = from_unnamed(table, PTS_COLOR_STARTS if file.name.lower().endswith(".pts") else COLOR_STARTS)
    surface.usual_unit, surface.unit_is_declared = layout.unit, layout.unit is not None
    return surface


def _read_rows(text: IO[str], layout: Layout) -> Table:
    for _ in range(layout.first_line):
        text.readline()
    chunks, done, rows, promised, last_line = [], layout.first_line, 0, layout.count or 0, "\n"
    while lines := text.readlines(CHUNK_CHARACTERS):
        try:
            chunk = _parse_clean(lines, layout)
        except ValueError:
            chunk, more = _parse_untidy(lines, layout, done + 1)
            promised += more
        chunks.append(chunk)
        done, rows, last_line = done + len(lines), rows + len(chunk), lines[-1]
        check_count(rows, MAX_POINTS, "points")
    if not last_line.endswith("\n") and not is_comment(last_line) and 0 < len(layout.cells(last_line)) < layout.width:
        raise ValueError(f"truncated: line {done:,} stops short of {layout.width} values")
    check_promise(promised, rows, "points")
    return _joined(chunks, rows)


def _joined(chunks: list[Float[np.ndarray, "_ columns"]], rows: int) -> Table:
    """Unlike np.concatenate, this frees each chunk as it goes."""
    table = np.empty((rows, chunks[0].shape[1]))
    while chunks:
        chunk = chunks.pop()
        table[rows - len(chunk) : rows] = chunk
        rows -= len(chunk)
    return table


def _parse_clean(lines: list[str], layout: Layout) -> Table:
    if layout.thousands_mark:
        raise ValueError("1.234 may mean a thousand")
    if layout.decimal_comma and layout.delimiter != ",":
        lines = [line.replace(",", ".") for line in lines]
    with warnings.catch_warnings(action="ignore"):  # A chunk may be all blank lines.
        return np.loadtxt(
            lines, delimiter=layout.delimiter, usecols=layout.columns, quotechar='"', comments=None, ndmin=2
        )


def _parse_untidy(lines: list[str], layout: Layout, first_number: int) -> tuple[Table, int]:
    """Line by line: the rows, and how many more points the count lines among them promise."""
    rows, promised = [], 0
    for number, line in enumerate(lines, first_number):
        cells = layout.cells(line)
        if not cells or is_comment(line) or cells == layout.header:
            continue
        if layout.count is not None and len(cells) == 1 and cells[0].isdecimal():
            promised += int(cells[0])
            continue
        if len(cells) < layout.width and (
            layout.delimiter is None or line.count(layout.delimiter) < layout.columns[-1]
        ):
            shortfall = f"line {number:,} has {len(cells)} of {layout.width} values"
            raise ValueError(f"truncated or damaged: {shortfall}: {line.strip()[:60]!r}")
        cells += [""] * (layout.columns[-1] + 1 - len(cells))
        row = [layout.number(cells[column]) for column in layout.columns]
        if None in row:
            cell = cells[layout.columns[row.index(None)]]
            raise ValueError(f"line {number:,}: {cell[:40]!r} is not a plain number")
        rows.append(row)
    return np.array(rows, float).reshape(-1, len(layout.columns)), promised
