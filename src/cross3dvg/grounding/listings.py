"""Objects as JSON, both ways. A listing holds all that the model reads, so it answers as its scan does."""

from dataclasses import replace
from typing import Any

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box, bounds_from, centers, sizes, turn_about_z
from cross3dvg.geometry.conventions import METRES_IN, Up, stated_frame, unit_name
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.objects.records import MAX_COORDINATE, parse_box
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, ObjectTable, table_from_records

LISTING_FORMAT = 1
USUAL_LENGTHS = {"metres": 15, "centimetres": 300, "millimetres": np.inf}
"""The unit is the first in which the median object's longest side is under this. Real ones are near a metre."""
SAME_DIRECTION = np.cos(np.radians(1))


def listing_header(room: RoomFrame) -> dict[str, Any]:
    recorded = {"matrix": room.matrix.tolist(), "floors": room.floors.rectangles.tolist()}
    return {"format": LISTING_FORMAT, "up": room.rotation[2].tolist(), "unit": room.scale, "room": recorded}


def room_from_json(record: Any) -> RoomFrame:
    try:
        matrix = np.array(record["matrix"], dtype=float).reshape(4, 4)
        floors = np.array(record.get("floors", Floors().rectangles), dtype=float).reshape(-1, 5)
        room = RoomFrame(matrix, floors=Floors(floors))
        is_bounded = len(floors) and np.abs([*matrix.flat, *floors.flat]).max() <= MAX_COORDINATE
        if is_bounded and room.scale > 1e-12 and np.allclose(room.rotation @ room.rotation.T, np.eye(3), atol=1e-3):
            return room
    except (TypeError, ValueError, KeyError, OverflowError):
        pass
    raise ValueError('"room" needs a 4×4 "matrix" that only turns, scales and shifts')


def model_inputs(table: ObjectTable, row: int) -> dict[str, Any]:
    """What the model reads of an object besides its label, score and box."""
    inputs: dict[str, Any] = {}
    if np.isfinite(table.colors[row]).all():
        inputs["rgb"] = table.colors[row].astype(float).round(2).tolist()
    if LIKELY_LABELS in table.features:
        probabilities = {table.labels[row]: float(table.scores[row] == 1)}
        if table.scores[row] < 1:
            for label, share in zip(
                table.features[LIKELY_LABELS][row], table.features[LABEL_PROBABILITIES][row], strict=True
            ):
                probabilities[str(label)] = probabilities.get(label, 0) + round(float(share), 6)
        inputs["label_probabilities"] = probabilities
    return inputs


def read_listing(
    content: Any, source: str, align: bool, up: Up | None, unit: str | float | None
) -> tuple[ObjectTable, RoomFrame]:
    """The table in its room frame: the one that the listing records, unless the caller says otherwise."""
    table = table_from_records(content, source)
    header = content if isinstance(content, dict) else {}
    records = header.get("objects", content)
    try:
        if header.get("format", LISTING_FORMAT) != LISTING_FORMAT and "room" in header:
            raise ValueError(f"listing format {header['format']} needs a newer cross3dvg")
        is_recorded = isinstance(header.get("room"), dict) and align and up is None and unit is None
        if align:
            up, unit = header.get("up") if up is None else up, header.get("unit") if unit is None else unit
        room = room_from_json(header["room"]) if is_recorded else room_of_table(table, align, up, unit)
        own = [record.get("oriented_box") for record in records]
        turned = [parse_box(box).transformed(room.matrix).upright() if isinstance(box, dict) else None for box in own]
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error
    table = in_room_frame(table, room)
    if any(turned):
        stated = table.boxes or [None] * len(table)
        table = replace(table, boxes=tuple(box or other for box, other in zip(turned, stated, strict=True)))
    return table, room


def room_of_table(table: ObjectTable, align: bool, up: Up | None, unit: str | float | None) -> RoomFrame:
    """What is not stated follows from the boxes' rotations and sizes; without `align`, it is z up and metres."""
    if not align or not len(table):
        return stated_frame(up, unit)
    boxes = [box for box in table.boxes or () if box]
    notes: tuple[str, ...] = ()
    ups = np.array([box.rotation[:, 2] for box in boxes])
    if up is None and len(boxes) == len(table) and (ups @ ups[0] > SAME_DIRECTION).all():
        up = ups[0]
    if unit is None:
        length = np.median(sizes(table.bounds).max(1))
        unit = next(METRES_IN[name] for name, longest in USUAL_LENGTHS.items() if length < longest)
        notes = () if unit == 1 else (f"Going by the objects' sizes, the table is in {unit_name(unit)}.",)
    stated = stated_frame(up, unit)
    upright = [box.transformed(stated.matrix).upright() for box in boxes]
    turn = turn_about_z(-_wall_heading(upright)) if len(boxes) * 2 > len(table) else np.eye(3)
    return RoomFrame.from_parts(turn @ stated.rotation, stated.scale, notes=notes)


def in_room_frame(table: ObjectTable, room: RoomFrame) -> ObjectTable:
    bounds = bounds_from(room.to_room(centers(table.bounds)), sizes(table.bounds) @ np.abs(room.matrix[:3, :3]).T)
    boxes = [box and box.transformed(room.matrix) for box in table.boxes or ()]
    for row, box in enumerate(boxes):
        if box:
            bounds[row] = box.bounds
    return replace(table, bounds=bounds, boxes=tuple(box and box.upright() for box in boxes) or None)


def _wall_heading(boxes: list[Box]) -> float:
    """The heading, to a quarter turn, that the greatest length of boxes shares."""
    phases = np.exp(4j * np.array([box.heading for box in boxes]))
    lengths = np.array([box.size[:2].max() for box in boxes]) + 1e-9
    tried = np.exp(1j * np.radians(np.arange(0, 360, 4)))
    is_near = np.abs(np.angle(phases / tried[:, None])) < 4 * np.radians(3)
    return float(np.angle((is_near * lengths)[(is_near @ lengths).argmax()] @ phases) / 4)
