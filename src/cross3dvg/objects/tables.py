"""Tables of labelled boxes: true objects, a detector's output, or the finder's."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.errors import InputError
from cross3dvg.files import note_read, read_json
from cross3dvg.geometry.boxes import Bounds, bounds_from, centers, enclosing, sizes

STRUCTURE = ("wall", "floor", "ceiling")
MAX_OBJECTS = 20_000
MAX_TABLE_BYTES = 100 * 2**20
MAX_LABEL_CHARACTERS = 200
MAX_COORDINATE = 1e12

ObjectId = int | str
Mask = Callable[[], Int[np.ndarray, " members"]]
"""Gives an object's rows of its scan's points, in rising order. The work is done only when it is called."""


@dataclass(frozen=True, eq=False)
class ObjectTable:
    ids: tuple[ObjectId, ...]
    labels: tuple[str, ...]
    bounds: Bounds
    scores: Float[np.ndarray, " objects"]
    """A detector's confidence; 1 for objects known to be real."""
    colors: Float[np.ndarray, "objects 3"]
    """Mean colour from 0 to 255; NaN where unknown."""
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Whatever else a model keeps about each object: arrays with one row an object."""
    masks: tuple[Mask, ...] | None = None
    """None where the objects have no points, or the model does not know them."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Sequence[int] | np.ndarray) -> "ObjectTable":
        rows = np.asarray(rows, dtype=int)
        return replace(
            self,
            ids=tuple(self.ids[row] for row in rows),
            labels=tuple(self.labels[row] for row in rows),
            bounds=self.bounds[rows],
            scores=self.scores[rows],
            colors=self.colors[rows],
            features={name: values[rows] for name, values in self.features.items()},
            masks=self.masks and tuple(self.masks[row] for row in rows),
        )

    @classmethod
    def joined(cls, tables: Sequence["ObjectTable"]) -> "ObjectTable":
        """All the rows of tables that have the same features, with ids counted anew."""
        labels = tuple(label for table in tables for label in table.labels)
        return cls(
            tuple(range(len(labels))),
            labels,
            np.concatenate([table.bounds for table in tables]),
            np.concatenate([table.scores for table in tables]),
            np.concatenate([table.colors for table in tables]),
            {name: np.concatenate([table.features[name] for table in tables]) for name in tables[0].features},
            tuple(mask for table in tables for mask in table.masks or ()) or None,
        )

    def to_records(self) -> list[dict[str, Any]]:
        records = []
        for row, (center, size) in enumerate(zip(centers(self.bounds), sizes(self.bounds), strict=True)):
            record = {"id": self.ids[row], "label": self.labels[row], "center": center.tolist(), "size": size.tolist()}
            if np.isfinite(self.colors[row]).all():
                record["rgb"] = self.colors[row].round().astype(int).tolist()
            if self.scores[row] < 1:
                record["score"] = float(self.scores[row])
            records.append(record)
        return records


def read_table(path: Path) -> ObjectTable:
    """Read an objects JSON: a list of {"id", "label", "center", "size"} with optional "rgb" and "score"."""
    return table_from_records(read_table_json(path), str(path))


def read_table_json(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path}: an objects table may be {MAX_TABLE_BYTES >> 20} MiB at most")
    note_read(path)
    return read_json(path)


def table_from_records(records: Any, source: str) -> ObjectTable:
    """A list of objects, bare or under "objects" as `cross3dvg objects --json` prints it."""
    if isinstance(records, dict):
        records = records.get("objects")
    if not isinstance(records, list) or not records:
        raise InputError(f'{source}: expected a non-empty list of {{"id", "label", "center", "size"}} objects')
    if len(records) > MAX_OBJECTS:
        raise InputError(f"{source}: {len(records):,} objects; the limit is {MAX_OBJECTS:,}")
    rows: dict[ObjectId, tuple[Any, ...]] = {}
    for position, record in enumerate(records):
        try:
            identifier, *row = _parse_object(record, position)
            if identifier in rows:
                raise ValueError(f"its id {identifier!r} is used twice")
        except ValueError as error:
            raise InputError(f"{source}: object {position + 1} of {len(records)}: {error}") from error
        rows[identifier] = tuple(row)
    labels, center, size, scores, colors = zip(*rows.values(), strict=True)
    rgb = np.array(colors)
    known = rgb[np.isfinite(rgb)]
    if known.size and known.max() <= 1 and (known % 1).any():
        rgb *= 255
    return ObjectTable(tuple(rows), labels, bounds_from(np.array(center), np.array(size)), np.array(scores), rgb)


def _parse_object(record: Any, position: int) -> tuple[Any, ...]:
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    fields = {str(key).strip().lower(): value for key, value in record.items() if value is not None}
    if isinstance(box := fields.get("box"), dict) and isinstance(corners := box.get("corners"), list) and corners:
        bounds = enclosing(
            np.array([_numbers(corner, "corners", 3, -MAX_COORDINATE, MAX_COORDINATE) for corner in corners])
        )
        fields |= {"center": centers(bounds), "size": sizes(bounds)}
    identifier, label = fields.get("id", position), fields.get("label")
    if isinstance(identifier, float) and identifier.is_integer():
        identifier = int(identifier)
    if not isinstance(identifier, int | str):
        raise ValueError('"id" must be a whole number or text')
    if not isinstance(label, str) or not 0 < len(label.strip()) <= MAX_LABEL_CHARACTERS:
        raise ValueError(f'"label" must be text of 1 to {MAX_LABEL_CHARACTERS} characters')
    center = _numbers(fields.get("center", fields.get("centre")), "center", 3, -MAX_COORDINATE, MAX_COORDINATE)
    size = _numbers(fields.get("size"), "size", 3, 0, MAX_COORDINATE)
    color = _numbers(fields["rgb"], "rgb", 3, 0, 255) if "rgb" in fields else [math.nan] * 3
    (score,) = _numbers([fields.get("score", 1)], "score", 1, 0, 1)
    return identifier, label.strip(), center, size, score, color


def _numbers(values: Any, name: str, count: int, low: float, high: float) -> list[float]:
    try:
        numbers = [float(value) for value in values] if isinstance(values, list | tuple | np.ndarray) else []
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) != count or not all(low <= number <= high for number in numbers):
        wanted = f"a list of {count} numbers" if count > 1 else "a number"
        raise ValueError(f'"{name}" must be {wanted} from {low:g} to {high:g}, not {str(values)[:60]}')
    return numbers
