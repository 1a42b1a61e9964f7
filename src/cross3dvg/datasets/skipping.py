"""A tally of what was left out and why, so that nothing is dropped silently."""

from collections import Counter, defaultdict
from typing import Any

NAMES_SHOWN = 3


class Skipped:
    def __init__(self) -> None:
        self._names: dict[str, Counter[str]] = defaultdict(Counter)

    def __bool__(self) -> bool:
        return bool(self._names)

    def __str__(self) -> str:
        return "; ".join(self.lines())

    def add(self, reason: str, name: str, count: int = 1) -> None:
        """`reason` is a plural that follows a count: "descriptions of missing scans"."""
        self._names[reason][name] += count

    def lines(self) -> list[str]:
        lines = []
        for reason, names in self._names.items():
            more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
            lines.append(f"{names.total():,} {reason} ({', '.join(sorted(names)[:NAMES_SHOWN])}{more})")
        return lines

    def to_json(self) -> dict[str, Any]:
        return {reason: {"n": names.total(), "names": sorted(names)} for reason, names in self._names.items()}
