"""Tables of labelled boxes: true objects, a detector's output, or the finder's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.errors import InputError
from cross3dvg.files import note_read, read_json
from cross3dvg.geometry.boxes import Bounds, Box, bounds_from, centers, sizes
from cross3dvg.objects.records import ObjectId, Record, parse_record

STRUCTURE = ("wall", "floor", "ceiling")
MAX_OBJECTS = 20_000
MAX_TABLE_BYTES = 100 * 2**20
MOST_LABELS = 20
# Keys of ObjectTable.features, as saved scenes spell them. Labels are text, so they suit a model with other classes.
LIKELY_LABELS, LABEL_PROBABILITIES = "likely_labels", "label_chances"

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
    boxes: tuple[Box | None, ...] | None = None
    """Each object's own turned box, where somebody has stated one."""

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
            boxes=self.boxes and tuple(self.boxes[row] for row in rows),
        )

    def ranked(self) -> "ObjectTable":
        """Most confident first. The ids stay in their places, so ids that count rows then count ranks."""
        return replace(self.take(np.argsort(-self.scores, kind="stable")), ids=self.ids)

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
            if self.boxes and (box := self.boxes[row]):
                record |= {name: values.tolist() for name, values in vars(box).items()}
            if np.isfinite(self.colors[row]).all():
                record["rgb"] = self.colors[row].round().astype(int).tolist()
            if self.scores[row] < 1:
                record["score"] = float(self.scores[row])
            records.append(record)
        return records


def read_table(path: Path) -> ObjectTable:
    """Read an objects JSON: a list of {"id", "label", "center", "size"} with optional "rotation", "rgb" and "score"."""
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
    rows: dict[ObjectId, Record] = {}
    for position, record in enumerate(records):
        try:
            row = parse_record(record, position)
            if rows.setdefault(row.id, row) is not row:
                raise ValueError(f"its id {row.id!r} is used twice")
        except ValueError as error:
            raise InputError(f"{source}: object {position + 1} of {len(records)}: {error}") from error
    return _table_of(list(rows.values()))


def _table_of(rows: list[Record]) -> ObjectTable:
    rgb = np.array([row.color for row in rows])
    known = rgb[np.isfinite(rgb)]
    if known.size and known.max() <= 1 and (known % 1).any():
        rgb *= 255
    center, size, rotation = (
        np.array(column) for column in zip(*(vars(row.box).values() for row in rows), strict=True)
    )
    features = {}
    if any(row.label_probabilities for row in rows):
        likely = [list((row.label_probabilities or {row.label: 1.0}).items())[:MOST_LABELS] for row in rows]
        width = max(map(len, likely))
        likely = [pairs + [(pairs[0][0], 0.0)] * (width - len(pairs)) for pairs in likely]
        features[LIKELY_LABELS] = np.array([[label for label, _ in pairs] for pairs in likely])
        features[LABEL_PROBABILITIES] = np.array([[share for _, share in pairs] for pairs in likely], np.float32)
    return ObjectTable(
        tuple(row.id for row in rows),
        tuple(row.label for row in rows),
        bounds_from(center, (np.abs(rotation) @ size[..., None])[..., 0]),
        np.array([row.score for row in rows]),
        rgb,
        features,
        boxes=tuple(row.box if row.is_turned else None for row in rows) if any(row.is_turned for row in rows) else None,
    )
