"""Work out from a text file's first lines how its points are written."""

import csv
import math
import re
import statistics
from dataclasses import dataclass, field

import numpy as np

from cross3dvg.scans.formats.columns import MAX_COLUMNS, color_names
from cross3dvg.scans.formats.row_labels import TRAJECTORY, check_not_trajectory, count_row_labels

DELIMITERS = (";", "\t", "|", None, ",")
"""None is any run of spaces. The comma comes last, since beside another delimiter it is a decimal mark."""
MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
AXIS_NAMES = {"easting": "x", "northing": "y", "elevation": "z", "points:0": "x", "points:1": "y", "points:2": "z"}
NAME_WITH_UNIT = re.compile(r"(?:(?:pos|position|point|coord)[ _.]?)?(.*?)(?:[ _]*[(\[_]\s*(m|cm|mm|ft|in)[)\]]?)?")
GROUPING_SPACE = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}(?!\d))")
NUMBER = re.compile(
    r"[-+−]?(?:(?:\d{1,3}(?:[., \xa0\u202f'’]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf)", re.I
)
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
LINES_EXAMINED = 200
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
    thousands_mark: str = ""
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

    def number(self, cell: str) -> float | None:
        """NaN for a missing value; None for anything that is not a number."""
        plain = GROUPING_SPACE.sub("", cell).replace(self.thousands_mark, "").replace("−", "-")
        try:
            return float(plain.replace(",", ".") if self.decimal_comma else plain)
        except ValueError:
            return math.nan if cell.lower() in MISSING else None


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "\x1a")) and not SPREADSHEET_ERROR.match(line)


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
    data = _data_rows({number: cells for number, cells in rows.items() if not is_comment(lines[number])})
    if not data:
        return None
    if delimiter is None and all(cells[0].endswith(",") or cells[1].endswith(",") for cells in data.values()):
        return None  # The spaces only follow commas.
    layout.first_line, layout.width = min(data), statistics.mode(map(len, data.values()))
    above = [cells for number, cells in rows.items() if number < layout.first_line]
    if counts := [cells[0] for cells in above[-2:] if len(cells) == 1 and cells[0].isdecimal()]:
        layout.count = int(counts[-1])
    is_numbered = _are_row_numbers([cells[0] for cells in data.values()])
    has_header = any(_take_header(layout, cells, is_numbered) for cells in reversed(above))
    has_index = bool(above) and not above[-1][0] and len(above[-1]) >= layout.width  # As pandas leaves it unnamed.
    whole_rows = [cells for cells in data.values() if len(cells) == layout.width]
    if not has_header and not _guess_columns(layout, whole_rows, has_index):
        return None
    _find_marks(layout, [cells[column] for cells in data.values() for column in layout.columns if column < len(cells)])
    return layout


def _data_rows(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """The rows that are points, sound or damaged, as opposed to titles and headers."""
    numbers = {number: len(_numeric_columns(cells)) for number, cells in rows.items()}
    sound = [number for number, count in numbers.items() if count >= 3]
    if not sound:
        return {}
    usual = statistics.mode(numbers[number] for number in reversed(sound))
    width = statistics.mode(len(rows[number]) for number in reversed(sound))
    # A title may hold numbers too, but few of them for its length.
    data = {
        number: cells
        for number, cells in rows.items()
        if (numbers[number] >= usual - 1 and len(cells) == width) or 3 <= numbers[number] > len(cells) / 2
    }
    first, *rest = data.values()
    # pandas numbers the columns that have no names.
    numbered = [first[column] for column in _numeric_columns(first)]
    places = list(range(len(numbered)))
    is_index_header = not first[0] and [Layout(None, decimal_comma=True).number(cell) for cell in numbered] == places
    if is_index_header or (numbered == list(map(str, places)) and "." in str(rest[:9])):
        del data[min(data)]
    return data


def _guess_columns(layout: Layout, rows: list[list[str]], has_index: bool) -> bool:
    columns = max(map(_numeric_columns, rows), key=len)
    if layout.width - len(columns) > MAX_TEXT_COLUMNS:
        return False
    columns = [column for column in columns if column or not has_index]
    if len(columns) > 3:
        _find_marks(layout, [cells[column] for cells in rows for column in columns])
        table = np.array([[layout.number(cells[column]) for column in columns] for cells in rows], float)
        check_not_trajectory(table)
        columns = columns[count_row_labels(table) :]
    layout.columns = columns[:MAX_COLUMNS]
    return len(columns) >= 3 and columns[2] - columns[0] == 2


def _find_marks(layout: Layout, values: list[str]) -> None:
    """A number with both marks settles it. Commas among decimal points are left for a message to name."""
    if both := next((cell for cell in values if "," in cell and "." in cell), None):
        layout.thousands_mark = min(",.", key=both.index)
        layout.decimal_comma = layout.thousands_mark == "."
    else:
        layout.thousands_mark = ""
        layout.decimal_comma = not any("." in cell for cell in values)


def _numeric_columns(cells: list[str]) -> list[int]:
    """Under either decimal mark."""
    return [column for column, cell in enumerate(cells) if NUMBER.fullmatch(cell)]


def _are_row_numbers(cells: list[str]) -> bool:
    """With gaps or in any order, as after filtering or sorting."""
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells) > 3


def _take_header(layout: Layout, header: list[str], is_numbered: bool) -> bool:
    cells = [header[0].lstrip("#/ "), *header[1:]]
    if layout.delimiter is None:  # "# X (m) Y (m) Z (m)" splits into more words than there are columns.
        cells = re.sub(r" (?=[(\[])", "", " ".join(cells)).split()
    parts = [NAME_WITH_UNIT.fullmatch(cell[:40].lower().strip("'")) for cell in cells]
    names = [AXIS_NAMES.get(part[1], part[1]) if part else "" for part in parts]
    if not all(axis in names for axis in "xyz"):
        return False
    if "qw" in names:
        raise ValueError(TRAJECTORY)
    if layout.delimiter == "," and layout.width > len(names) + 1:
        raise ValueError(
            f"its header names {len(names)} columns, but its rows have {layout.width}: "
            "if commas also mark decimals, save it with semicolons between the columns"
        )
    if is_numbered and layout.width == len(names) + 1:  # R gives no name to its column of row numbers.
        names, parts = ["", *names], [None, *parts]
    wanted = {names.index(name): name for name in (*"xyz", *(color_names(names) or {"rgb"} & set(names)))}
    if layout.delimiter is None and len(names) > layout.width and max(wanted) >= len(wanted):
        return False  # Names with spaces in them have shifted the others.
    layout.columns = sorted(wanted)
    layout.names = [wanted[column] for column in layout.columns]
    layout.header = header
    x_part = parts[names.index("x")]
    layout.unit = x_part[2] if x_part else None
    return True
