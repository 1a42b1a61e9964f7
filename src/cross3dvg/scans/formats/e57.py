"""E57, through pye57: every station, moved to the file's common frame."""

from pathlib import Path

import numpy as np

from cross3dvg.errors import require_extra
from cross3dvg.scans.formats.columns import from_named
from cross3dvg.scans.limits import MAX_POINTS, check_count
from cross3dvg.scans.storage import Location
from cross3dvg.scans.surface import Surface

FIELDS = {
    "x": "cartesianX",
    "y": "cartesianY",
    "z": "cartesianZ",
    "red": "colorRed",
    "green": "colorGreen",
    "blue": "colorBlue",
}


def read(file: Location) -> Surface:
    require_extra("e57", "pye57")
    import pye57

    if not isinstance(file, Path):
        raise ValueError("an E57 file cannot be read inside a zip: unpack it first")
    try:
        with pye57.E57(str(file)) as e57:
            stations = range(e57.scan_count)
            check_count(sum(e57.get_header(index).point_count for index in stations), MAX_POINTS, "points")
            scans = [e57.read_scan(index, colors=True, ignore_missing_fields=True) for index in stations]
    except pye57.libe57.E57Exception as error:
        raise ValueError(f"truncated, damaged or not an E57 file: {str(error).splitlines()[0]}") from error
    if not scans:
        raise ValueError("holds no points")
    shared = {name: field for name, field in FIELDS.items() if all(field in scan for scan in scans)}
    surface = from_named({name: np.concatenate([scan.pop(field) for scan in scans]) for name, field in shared.items()})
    surface.usual_up, surface.usual_unit = "+z", "m"
    return surface
