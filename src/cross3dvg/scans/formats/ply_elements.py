"""The PLY container: a header, then tables whose cells are numbers or lists of numbers."""

import io
import itertools
import struct
import warnings
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import numpy as np

from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count, check_promise

TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q", "uint64": "Q",
    "float32": "f", "float64": "d",
}  # fmt: skip
BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
MAX_HEADER_LINES = 10_000
MAX_LINE_BYTES = 65_536
BATCH_ROWS = 50_000


class Property(NamedTuple):
    name: str
    type: str
    length_type: str | None = None
    """Set for a list."""


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """A column for a number. Lists lie end to end, or, where that saves a copy, a row each."""
    lengths: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def things(self) -> str:
        return {"vertex": "vertices", "face": "faces"}.get(self.name, f"rows of {self.name!r}")


def read_elements(stream: IO[bytes], size: int) -> tuple[dict[str, Element], list[str]]:
    """The elements by name, and the comments."""
    order, elements, comments = _read_header(stream)
    size -= stream.tell()
    filled = [element for element in elements if element.count and element.properties]
    for element in filled:
        if element.count * len(element.properties) > size:
            raise ValueError(
                f"truncated: the header promises {element.count:,} {element.things}, but only {size:,} bytes follow"
            )
        check_count(element.count, MAX_POINTS if element.name == "vertex" else MAX_FACES, element.things)
    if order:
        body = memoryview(stream.read(size))
        for element in filled:
            body = body[_read_binary(element, body, order) :]
    else:
        with io.TextIOWrapper(stream, "latin-1") as text:
            lines = itertools.filterfalse(str.isspace, text)
            for element in filled:
                _read_ascii(element, lines)
    return {element.name: element for element in filled}, comments


def _read_header(stream: IO[bytes]) -> tuple[str, list[Element], list[str]]:
    order, comments = None, []
    elements: list[Element] = []
    if stream.readline(MAX_LINE_BYTES).decode("utf-8-sig", "replace").strip().lower() != "ply":
        raise ValueError("not a PLY file: it does not begin with 'ply'")
    for _ in range(MAX_HEADER_LINES):
        line = stream.readline(MAX_LINE_BYTES).decode(errors="replace")
        match line.lower().split():
            case ["end_header"] if order is not None:
                return order, elements, comments
            case ["format", encoding, *_] if encoding in BYTE_ORDERS:
                order = BYTE_ORDERS[encoding]
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, int(count)))
            case ["property", kind, name] if elements and kind in TYPES:
                elements[-1].properties.append(Property(name, TYPES[kind]))
            case ["property", "list", length, kind, name] if elements and kind in TYPES and length in TYPES:
                elements[-1].properties.append(Property(name, TYPES[kind], TYPES[length]))
            case ["comment" | "obj_info", *_]:
                comments.append(line.strip().partition(" ")[2])
            case _ if not line.endswith("\n"):
                break
            # Any other line is a remark without its keyword, such as "Created by ...", and is passed over.
            case ["format" | "element" | "property" | "end_header", *_]:
                raise ValueError(f"the PLY header has a line that makes no sense: {line.strip()[:60]!r}")
    raise ValueError("truncated: the PLY header never reaches 'end_header'")


def _read_binary(element: Element, body: memoryview, order: str) -> int:
    """Returns the number of bytes used."""
    offset = 0

    def take(kind: str, count: int) -> Sequence[float]:
        nonlocal offset
        layout = f"{order}{count}{kind}"
        numbers = struct.unpack_from(layout, body, offset)
        offset += struct.calcsize(layout)
        return numbers

    try:
        row = _row_type(element, take, order)
        held = min(len(body) // row.itemsize, element.count)
        is_uniform = _fill_uniform(element, np.frombuffer(body, row, held))
        # Rows shorter than the first may still fit in what is left, but only a few of them.
        missing, left = element.count - held, len(body) - held * row.itemsize
        if is_uniform and not (element.lengths and 0 < missing <= left):
            check_promise(element.count, held, element.things)
            return element.count * row.itemsize
        offset = 0
        _fill_ragged(element, take)
    except struct.error as error:
        raise ValueError(f"truncated: the file ends within its {element.count:,} {element.things}") from error
    return offset


def _read_ascii(element: Element, lines: Iterator[str]) -> None:
    rows = itertools.islice(lines, element.count)
    if not any(prop.length_type for prop in element.properties):
        _read_ascii_table(element, rows)
        return
    parts = []
    while batch := list(itertools.islice(rows, BATCH_ROWS)):
        parts.append(Element(element.name, len(batch), element.properties))
        _read_ascii_lists(parts[-1], batch)
    check_promise(element.count, sum(part.count for part in parts), element.things)
    element.values = {name: np.concatenate([part.values[name].ravel() for part in parts]) for name in parts[0].values}
    element.lengths = {name: np.concatenate([part.lengths[name] for part in parts]) for name in parts[0].lengths}


def _read_ascii_lists(element: Element, lines: list[str]) -> None:
    try:
        table = np.loadtxt(lines, ndmin=2, comments=None)
        if _fill_uniform(element, table.view(_row_type(element, _word_taker(lines), None))[:, 0]):
            return
    except ValueError:
        pass  # Rows of several lengths, or a fault that the careful reading below names.
    _fill_ragged(element, _word_taker(lines))


def _read_ascii_table(element: Element, rows: Iterator[str]) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # An empty table is reported below.
            table = np.loadtxt(rows, ndmin=2, comments=None, usecols=range(len(element.properties)))
    except ValueError as error:
        raise ValueError(f"truncated or damaged within its {element.count:,} {element.things}: {error}") from error
    check_promise(element.count, len(table), element.things)
    element.values = {prop.name: column for prop, column in zip(element.properties, table.T, strict=True)}


Take = Callable[[str, int], Sequence[float]]
"""Hands out the next so many numbers of a type."""


def _word_taker(lines: list[str]) -> Take:
    words = itertools.chain.from_iterable(map(str.split, lines))

    def take(kind: str, count: int) -> Sequence[float]:
        numbers = [float(word) for word in itertools.islice(words, max(count, 0))]
        if len(numbers) != count:
            raise ValueError("truncated: a row holds fewer numbers than it promises")
        return numbers

    return take


def _row_type(element: Element, take: Take, order: str | None) -> np.dtype:
    """The layout of the first row. Text, which has no byte order, is read as doubles throughout."""
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for index, prop in enumerate(element.properties):
        shape: tuple[int, ...] = ()
        if prop.length_type:
            shape = (int(take(prop.length_type, 1)[0]),)
            fields.append((f"length{index}", order + prop.length_type if order else "d", ()))
        take(prop.type, shape[0] if shape else 1)
        fields.append((f"value{index}", order + prop.type if order else "d", shape))
    return np.dtype(fields)


def _fill_uniform(element: Element, rows: np.ndarray) -> bool:
    """Succeeds if every list is as long as in the first row."""
    for index, prop in enumerate(element.properties):
        element.values[prop.name] = values = rows[f"value{index}"]
        if prop.length_type:
            element.lengths[prop.name] = lengths = rows[f"length{index}"]
            if (lengths != values.shape[1]).any():
                return False
    return True


def _fill_ragged(element: Element, take: Take) -> None:
    columns = [(prop, array("d"), array("q")) for prop in element.properties]
    for _ in range(element.count):
        for prop, values, lengths in columns:
            length = int(take(prop.length_type, 1)[0]) if prop.length_type else 1
            lengths.append(length)
            values.extend(take(prop.type, length))
    element.values = {prop.name: np.asarray(values) for prop, values, _ in columns}
    element.lengths = {prop.name: np.asarray(lengths) for prop, _, lengths in columns if prop.length_type}
