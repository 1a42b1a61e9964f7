"""Description files: ScanRefer and RIORefer records in JSON, Nr3D and Sr3D rows in CSV, or either in the other."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from cross3dvg.errors import InputError
from cross3dvg.files import note_read, read_json, write_json

Vector = tuple[float, ...]
Key = tuple[str, int, str]
"""Scan id, object id and description number: what identifies a record in ScanRefer."""

FIELD_ALIASES = {
    "scan_id": "scene_id",
    "target_id": "object_id",
    "instance_type": "object_name",
    "utterance": "description",
    "tokens": "token",
}
REQUIRED_FIELDS = ("scene_id", "object_id", "description")
SEPARATORS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 50

_TOKEN = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+(?:-\w+)*|[^\w\s]")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_STIMULUS = re.compile(r"[^-]+-\D+-(\d+)(?:-\d+)+")
_SCAN_ID = re.compile(r"[^/\\\0.][^/\\\0]{0,199}")


@dataclass(frozen=True)
class Description:
    scan_id: str
    object_id: int
    ann_id: str
    object_name: str
    """As ScanRefer spells it, with underscores for spaces. Empty if the file gives none."""
    text: str
    given_tokens: tuple[str, ...] | None = None
    viewpoint: tuple[Vector, Vector | None] | None = None
    """The writer's position and the direction they faced, in the scan's coordinates, where that was recorded."""
    namesakes: int | None = None
    """Objects of the target's class in the scan, itself included, where Nr3D or Sr3D states it."""
    names_target: bool = True
    """False where Nr3D marks that the sentence does not mention the target's class."""

    @property
    def key(self) -> Key:
        return self.scan_id, self.object_id, self.ann_id

    @property
    def tokens(self) -> tuple[str, ...]:
        """The file's own tokens, or else those of `tokenize`."""
        return self.given_tokens or tokenize(self.text)

    def to_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            "scene_id": self.scan_id,
            "object_id": str(self.object_id),
            "object_name": self.object_name,
            "ann_id": self.ann_id,
            "description": self.text,
            "token": list(self.tokens),
        }
        if self.viewpoint:
            record["viewpoint"] = dict(zip(("position", "direction"), self.viewpoint, strict=True))
        if self.namesakes is not None:
            record["namesakes"] = self.namesakes
        if not self.names_target:
            record["mentions_target_class"] = False
        return record


def key_name(key: Key) -> str:
    return "{} object {} description {}".format(*key)


def tokenize(text: str) -> tuple[str, ...]:
    """Lower-case tokens as in ScanRefer, where punctuation and "'s" stand alone."""
    return tuple(_TOKEN.findall(text.lower().replace("’", "'")))


def read_descriptions(path: Path | str) -> list[Description]:
    """Read a .json list, .jsonl lines or a table. A record without "ann_id" is numbered within its object."""
    path = Path(path)
    note_read(path)
    descriptions = []
    seen: Counter[tuple[str, int]] = Counter()
    for place, record in _records(path):
        try:
            descriptions.append(_parse(record, seen))
        except ValueError as error:
            raise InputError(f"{path}: {place}: {error}") from error
    if not descriptions:
        raise InputError(f"{path}: holds no descriptions")
    return descriptions


def write_descriptions(path: Path, descriptions: Iterable[Description]) -> None:
    write_json(path, [description.to_record() for description in descriptions])


def merge_descriptions(path: Path, descriptions: Sequence[Description]) -> None:
    """These replace the file's descriptions of their own scans. Its other records stay as they are."""
    renewed, kept = {description.scan_id for description in descriptions}, []
    for place, record in _records(path) if path.exists() else ():
        try:
            if parse_target(named_fields(record, REQUIRED_FIELDS))[0] not in renewed:
                kept.append(record)
        except ValueError as error:
            raise InputError(f"{path}: {place}: {error}") from error
    write_json(path, [*kept, *(description.to_record() for description in descriptions)])


def named_fields(record: Any, required: Iterable[str]) -> dict[str, Any]:
    """A record's values under ScanRefer's field names, whatever their case or spacing."""
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    fields = {_field_name(name): value for name, value in record.items() if value is not None}
    if missing := [name for name in required if name not in fields]:
        raise ValueError(f'it has no "{missing[0]}"')
    return fields


def parse_target(fields: dict[str, Any]) -> tuple[str, int]:
    """The scan id and the object id, from text or numbers."""
    scan_id, object_id = str(fields["scene_id"]).strip().removesuffix(".ply"), plain_id(fields["object_id"])
    if not is_scan_id(scan_id):
        raise ValueError(f"{scan_id[:60]!r} is not a scan id")
    if not object_id.isdecimal():
        raise ValueError(f"the object id must be a whole number, not {object_id[:60]!r}")
    return scan_id, int(object_id)


def is_scan_id(text: str) -> bool:
    """Whether it can be a file's name within a set."""
    return bool(_SCAN_ID.fullmatch(text))


def plain_id(value: Any) -> str:
    """3, 3.0 and " 3" are one id."""
    text = str(value).strip()
    return text if text.isdecimal() else re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)


@lru_cache
def _field_name(name: str) -> str:
    name = "_".join(re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", name).lower().split())
    return FIELD_ALIASES.get(name, name)


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        records = read_json(path)
        if not isinstance(records, list):
            raise InputError(f"{path}: expected a list of records with {', '.join(REQUIRED_FIELDS)}")
        yield from ((f"record {number}", record) for number, record in enumerate(records, 1))
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
        yield from _json_lines(text) if suffix in (".jsonl", ".ndjson") else _table_rows(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text: save it as JSON or as CSV in UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _json_lines(text: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line)
            except ValueError as error:
                raise ValueError(f"line {number}: not valid JSON: {error}") from error


def _table_rows(text: str) -> Iterator[tuple[str, Any]]:
    header_line, separator, header = _find_header(text)
    body = io.StringIO(text.split("\n", header_line)[-1])
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {header_line + 1}"
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise ValueError(f"{place}: it has more cells than the header: quote text that holds {separator!r}")
            if any(cell.strip() for cell in row) and row != header:
                yield place, dict(zip(header, row, strict=False))
            place = f"line {header_line + rows.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{place}: a quote is out of place or never closed: {error}") from error


def _find_header(text: str) -> tuple[int, str, list[str]]:
    """The first line that names the required columns gives the separator too."""
    for number, line in enumerate(text.split("\n", MAX_LINES_ABOVE_HEADER)[:-1], 1):
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if set(REQUIRED_FIELDS) <= set(map(_field_name, header)):
                return number, separator, header
    raise ValueError(
        "no header with the columns scan_id, target_id and utterance (or scene_id, object_id, description)"
    )


def _parse(record: Any, seen: Counter[tuple[str, int]]) -> Description:
    fields = named_fields(record, REQUIRED_FIELDS)
    target = parse_target(fields)
    if not isinstance(fields["description"], str):
        raise ValueError('"description" must be text')
    ann_id = plain_id(fields.get("ann_id", "")) or str(seen[target])
    seen[target] += 1
    return Description(
        *target,
        ann_id,
        "_".join(str(fields.get("object_name", "")).split()),
        fields["description"].strip(),
        _tokens(fields.get("token")),
        _viewpoint(fields["viewpoint"]) if fields.get("viewpoint") else None,
        _namesakes(fields),
        str(fields.get("mentions_target_class")).strip().lower() not in ("false", "0", "no"),
    )


def _tokens(value: Any) -> tuple[str, ...] | None:
    if isinstance(value, str):  # a Python list in a table's cell
        value = [single or double for single, double in _QUOTED.findall(value)] if "[" in value else None
    return tuple(map(str, value)) if isinstance(value, list) and value else None


def _viewpoint(value: Any) -> tuple[Vector, Vector | None]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
        position = tuple(map(float, value["position"]))
        direction = None if value.get("direction") is None else tuple(map(float, value["direction"]))
        if all(len(vector) == 3 and math.isfinite(sum(vector)) for vector in (position, direction or position)):
            return position, direction
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError('"viewpoint" must be {"position": [x, y, z], "direction": [x, y, z]}')


def _namesakes(fields: dict[str, Any]) -> int | None:
    if stimulus := _STIMULUS.fullmatch(str(fields.get("stimulus_id", "")).strip()):
        return int(stimulus[1])
    count = plain_id(fields.get("namesakes", ""))
    return int(count) if count.isdecimal() else None
