"""The room frame of a scan."""

from collections.abc import Iterator
from contextlib import contextmanager

from cross3dvg.errors import InputError
from cross3dvg.geometry.conventions import Up
from cross3dvg.geometry.levelling import find_room_frame
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.scan import Scan


def level(scan: Scan, up: Up | None = None, unit: str | float | None = None, source: object = None) -> RoomFrame:
    """`find_room_frame` with the conventions of the scan's format. Messages name `source`, or else the scan."""
    with naming(source or scan.name):
        unit = known_unit(scan, unit)
        return find_room_frame(scan.points, up=up, unit=unit, usual_up=scan.usual_up, usual_unit=scan.usual_unit)


def known_unit(scan: Scan, stated: str | float | None) -> str | float | None:
    """The user's word, or else the file's own."""
    return scan.usual_unit if stated is None and scan.unit_is_declared else stated


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Refusals within the block name their input, and keep their class."""
    try:
        yield
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise
