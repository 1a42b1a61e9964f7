"""The room frame of a scan."""

from cross3dvg.errors import InputError
from cross3dvg.geometry.conventions import Up
from cross3dvg.geometry.levelling import find_room_frame
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.scan import Scan


def level(scan: Scan, up: Up | None = None, unit: str | float | None = None, source: object = None) -> RoomFrame:
    """`find_room_frame` with the conventions of the scan's format. Messages name `source`, or else the scan."""
    try:
        return find_room_frame(scan.points, up=up, unit=unit, usual_up=scan.usual_up, usual_unit=scan.usual_unit)
    except InputError as error:
        raise InputError(f"{source or scan.name}: {error}") from None
