"""Telling, without reading them, whether files have changed."""

from collections.abc import Iterable
from pathlib import Path


def file_times(places: Iterable[Path]) -> list[tuple[str, int, int]]:
    """The name, size and time of each of these files, and of all that lie within these folders."""
    files = [file for place in dict.fromkeys(places) for file in (place, *sorted(place.rglob("*"))) if file.is_file()]
    return [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
