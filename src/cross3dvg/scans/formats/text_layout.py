"""Work out from a text file's first lines how its points are written."""

import csv
import math
import re
from dataclasses import dataclass, field

from cross3dvg.scans.formats.columns import MAX_COLUMNS, color_names

DELIMITERS = (";", "\t", "|", None, ",")
"""None is any run of spaces. The comma comes last, since beside another delimiter it is a decimal mark."""
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
AXIS_NAMES = {"easting": "x", "northing": "y", "elevation": "z", "points:0": "x", "points:1": "y", "points:2": "z"}
NAME_WITH_UNIT = re.compile(r"(?:(?:pos|position|point|coord)[ _.]?)?(.*?)(?:[ _]*[(\[_]\s*(m|cm|mm|ft|in)[)\]]?)?")
LINES_EXAMINED = 300
MAX_TEXT_COLUMNS = 2
"""A point may have a name and a remark. A table with more words than that must name its x, y and z."""


@dataclass
class Layout:
    delimiter: str | None
    first_line: int = 0
    width: int = 0
    """Values in the first row."""
    columns: list[int] = field(default_factory=list)
    """Those worth reading, in rising order."""
    names: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    decimal_comma: bool = False
    count: int | None = None
    unit: str | None = None

    def cells(self, line: str) -> list[str]:
        """Without the empty ones at the end."""
        if '"' in line:
            cells = next(csv.reader([line.strip("\n")], delimiter=self.delimiter or " ", skipinitialspace=True), [])
        else:
            cells = line.split(self.delimiter)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "\x1a")) and not line.startswith("#N/A")


def to_number(cell: str, decimal_comma: bool = True) -> float | None:
    """NaN for a missing value; None for anything that is not a number."""
    try:
        return float((cell.replace(",", ".") if decimal_comma else cell).replace("−", "-"))
    except ValueError:
        return math.nan if cell.lower() in MISSING else None


def find_layout(lines: list[str]) -> Layout:
    if any("\0" in line for line in lines):
        raise ValueError("holds binary data, not rows of text")
    lines = lines[:LINES_EXAMINED]
    layouts = [layout for delimiter in DELIMITERS if (layout := _try_delimiter(lines, delimiter))]
    if not layouts:
        example = next((line.strip() for line in lines if re.match(r"\W*\d", line)), lines[0])
        raise ValueError(f"found no rows of plain x, y and z numbers; a line reads {example[:60]!r}")
    return min(layouts, key=lambda layout: (not layout.names, layout.first_line))


def _try_delimiter(lines: list[str], delimiter: str | None) -> Layout | None:
    layout = Layout(delimiter)
    rows = {number: cells for number, line in enumerate(lines) if (cells := layout.cells(line))}
    numeric = {number: _numeric_columns(cells) for number, cells in rows.items() if not is_comment(lines[number])}
    data = [number for number, columns in numeric.items() if len(columns) >= 3]
    # A title may hold three numbers too, but not in the columns where the rows have them.
    if len(data) > 2 and numeric[data[0]] != numeric[data[1]] and len(numeric[data[0]]) < len(rows[data[0]]):
        data = data[1:]
    # pandas numbers the columns that have no names.
    if data and [cell for cell in rows[data[0]] if cell] == [str(index) for index in range(len(numeric[data[0]]))]:
        data = data[1:] if len(data) > 1 and any("." in cell for cell in rows[data[1]]) else data
    if not data:
        return None
    layout.first_line, layout.width = data[0], len(rows[data[0]])
    above = [cells for number, cells in rows.items() if number < data[0]]
    if counts := [cells[0] for cells in above[-2:] if len(cells) == 1 and cells[0].isdecimal()]:
        layout.count = int(counts[-1])
    if not any(_take_header(layout, cells) for cells in reversed(above)):
        layout.columns = numeric[data[0]]
        if len(layout.columns) > 3 and _counts_up([rows[number][layout.columns[0]] for number in data]):
            layout.columns = layout.columns[1:]
        if layout.width - len(numeric[data[0]]) > MAX_TEXT_COLUMNS or layout.columns[2] - layout.columns[0] > 2:
            return None
        layout.columns = layout.columns[:MAX_COLUMNS]
    values = [cell for number in data for column, cell in enumerate(rows[number]) if column in layout.columns]
    layout.decimal_comma = any("," in cell for cell in values) or not (delimiter == "," or "." in "".join(values))
    if any("," in cell for cell in values) and any("." in cell for cell in values):
        layout.decimal_comma = False  # Then one of the two marks groups thousands: a message will name the cell.
    return layout


def _numeric_columns(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell and to_number(cell) is not None]


def _counts_up(cells: list[str]) -> bool:
    """Whether a column numbers the rows."""
    return len(cells) > 20 and cells[0].isdecimal() and cells == [str(int(cells[0]) + n) for n in range(len(cells))]


def _take_header(layout: Layout, header: list[str]) -> bool:
    cells = [header[0].lstrip("#/ "), *header[1:]]
    if layout.delimiter is None:  # "# X (m) Y (m) Z (m)" splits into more words than there are columns.
        cells = re.sub(r" (?=[(\[])", "", " ".join(cells)).split()
    parts = [NAME_WITH_UNIT.fullmatch(cell.lower().strip("'")) for cell in cells]
    names = [AXIS_NAMES.get(part[1], part[1]) if part else "" for part in parts]
    if not all(axis in names for axis in "xyz"):
        return False
    if layout.delimiter == "," and layout.width > len(names) + 1:
        raise ValueError(
            f"its header names {len(names)} columns, but its rows have {layout.width}: "
            "if commas also mark decimals, save it with semicolons between the columns"
        )
    wanted = {names.index(name): name for name in (*"xyz", *(color_names(names) or {"rgb"} & set(names)))}
    layout.columns = sorted(wanted)
    layout.names = [wanted[column] for column in layout.columns]
    layout.header = header
    x_part = parts[names.index("x")]
    layout.unit = x_part[2] if x_part else None
    return True
