"""E57, through pye57: every station, moved to the file's common coordinates."""

from typing import Any

import numpy as np

from cross3dvg.errors import require_extra
from cross3dvg.scans.colors import to_colors
from cross3dvg.scans.formats.columns import stack
from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.placing import placement_from, transformed
from cross3dvg.scans.storage import Location, on_disk
from cross3dvg.scans.surface import Surface, join

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLORS = ("colorRed", "colorGreen", "colorBlue")


def read(file: Location) -> Surface:
    require_extra("e57", "pye57")
    import pye57

    try:
        with pye57.E57(str(on_disk(file, "an E57 file"))) as e57:
            headers = [e57.get_header(index) for index in range(e57.scan_count)]
            check_count(sum(header.point_count for header in headers), MAX_POINTS, "points")
            stations = [_read_station(e57, header) for header in headers if header.point_count]
    except pye57.libe57.E57Exception as error:
        raise ValueError(f"truncated, damaged or not an E57 file: {str(error).splitlines()[0]}") from error
    if not stations:
        raise ValueError("holds no points")
    surface = join(stations)
    surface.usual_up, surface.usual_unit = "+z", "m"
    return surface


def _read_station(e57: Any, header: Any) -> Surface:
    is_cartesian = CARTESIAN[0] in header.point_fields
    axes, state = (CARTESIAN, "cartesianInvalidState") if is_cartesian else (SPHERICAL, "sphericalInvalidState")
    # pye57's own reading takes colours for bytes, and so fails on 16 bits or fractions.
    types = dict.fromkeys(axes, "d") | dict.fromkeys(COLORS, "f") | {state: "b"}
    columns = _read_columns(e57, header, {name: kind for name, kind in types.items() if name in header.point_fields})
    first, second, third = (columns[name] for name in axes)
    if not is_cartesian:
        level = first * np.cos(third)
        first, second, third = level * np.cos(second), level * np.sin(second), first * np.sin(third)
    points = stack([first, second, third])
    # No return: once the station is placed, its zeros could no longer be told.
    points[(columns.get(state, 0) != 0) | ((first == 0) & (second == 0) & (third == 0))] = np.nan
    if header.has_pose():
        points = transformed(points, placement_from(np.roll(header.rotation, -1), header.translation))
    if not all(name in columns for name in COLORS):
        return Surface(points)
    colors = stack([columns[name] for name in COLORS])
    is_16_bit = colors.max() > 255 and _brightest(header) >= 65280
    if colors.max() > 255 and not is_16_bit:
        colors /= max(_brightest(header), colors.max())
    return Surface(points, to_colors(colors.astype(np.uint16) if is_16_bit else colors))


def _brightest(header: Any) -> float:
    """Some scanners' cameras have 10 or 12 bits."""
    path = "colorLimits/colorRedMaximum"
    return header.node["colorLimits"]["colorRedMaximum"].value() if header.node.isDefined(path) else 65535


def _read_columns(e57: Any, header: Any, types: dict[str, str]) -> dict[str, np.ndarray]:
    from pye57 import libe57

    columns = {name: np.empty(header.point_count, kind) for name, kind in types.items()}
    buffers = libe57.VectorSourceDestBuffer()
    for name, column in columns.items():
        buffers.append(libe57.SourceDestBuffer(e57.image_file, name, column, len(column), True, True))
    reader = header.points.reader(buffers)
    check_promise(header.point_count, reader.read(), "points")
    reader.close()
    return columns
