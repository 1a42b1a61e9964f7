"""From a scan in its own frame to its objects in the room frame."""

from dataclasses import replace

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.conventions import Up, stated_frame
from cross3dvg.geometry.levelling import floor_height
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.models.protocol import Model
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.levelling import level
from cross3dvg.scans.scan import Scan


def find_objects(
    model: Model, scan: Scan, align: bool, up: Up | None, unit: str | float | None, name: object
) -> tuple[ObjectTable, RoomFrame, Scan]:
    """The objects, the room frame, and the scan in that frame. Messages name the input as `name`."""
    room = level(scan, up, unit, name) if align else _on_the_floor(scan, stated_frame(up, unit))
    scan = scan.in_room_frame(room)
    try:
        return model.find(scan), room, scan
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _on_the_floor(scan: Scan, stated: RoomFrame) -> RoomFrame:
    """The stated frame, moved so that the floor is at zero and the room at the origin."""
    points, matrix = stated.to_room(scan.points), stated.matrix.copy()
    matrix[:3, 3] = -np.array([np.median(points[:, 0]), np.median(points[:, 1]), floor_height(points)])
    return replace(stated, matrix=matrix)
