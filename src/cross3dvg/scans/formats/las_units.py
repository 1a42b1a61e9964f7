"""The units that a LAS file's coordinate system declares, as GeoTIFF keys or as well-known text."""

import re
from collections.abc import Iterable
from typing import Any

from cross3dvg.scans.surface import Surface

MODEL_KEY, LEVEL_UNIT_KEY, HEIGHT_UNIT_KEY = 1024, 3076, 4099
GEOGRAPHIC_MODEL = 2
METRES_BY_CODE = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 1033: 0.01, 1025: 0.001}
METRES_BY_NAME = {"m": 1.0, "ft": 0.3048, "cm": 0.01, "mm": 0.001, "in": 0.0254}
"""The survey foot differs from the foot by two parts in a million."""
LENGTH_UNIT = re.compile(r'\b(?:LENGTH)?UNIT\s*\[\s*"(?!degree|radian|grad)[^"]*"\s*,\s*([-+.\de]+)', re.I)


def apply_declared_unit(surface: Surface, records: Iterable[Any]) -> None:
    level, height, is_geographic = _declared(records)
    # Indoor scanners attach a place on the globe to a cloud in metres, so the numbers must look like degrees too.
    if is_geographic and len(surface.points) and _spans_degrees(surface):
        raise ValueError("its coordinates are degrees of longitude and latitude: project it to metres first")
    name = next((name for name, metres in METRES_BY_NAME.items() if level and abs(level / metres - 1) < 1e-4), None)
    if name is None or level is None:
        return
    surface.usual_unit, surface.unit_is_declared = name, True
    if height and abs(height / level - 1) > 1e-4:
        surface.points[:, 2] *= height / level
        surface.notes.append(f"the file's heights have a unit of their own: converted them to {name}, like x and y")


def _spans_degrees(surface: Surface) -> bool:
    across = surface.points[:, :2]
    return bool(abs(across).max() <= 360 and (across.max(0) - across.min(0)).max() < 0.1)


def _declared(records: Iterable[Any]) -> tuple[float | None, float | None, bool]:
    """Metres in a unit of x and y, and of z; and whether x and y are said to be angles."""
    keys: dict[int, int] = {}
    text = ""
    for record in records:
        keys |= {key.id: key.value_offset for key in getattr(record, "geo_keys", ())}
        text = getattr(record, "string", None) or text
    level_text, *height_text = re.split(r"\bVERT_?C(?:R?S)\s*\[", text, maxsplit=1)
    is_geographic = keys.get(MODEL_KEY) == GEOGRAPHIC_MODEL or ("GEOG" in level_text and "PROJC" not in level_text)
    level = None if is_geographic else _last_unit(level_text) or METRES_BY_CODE.get(keys.get(LEVEL_UNIT_KEY, 0))
    return level, _last_unit("".join(height_text)) or METRES_BY_CODE.get(keys.get(HEIGHT_UNIT_KEY, 0)), is_geographic


def _last_unit(text: str) -> float | None:
    """Those before it belong to the ellipsoid and the projection's parameters."""
    return float(units[-1]) if (units := LENGTH_UNIT.findall(text)) else None
