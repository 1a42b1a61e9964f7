"""A room that is scanned and asked at the same time."""

from cross3dvg.grounding.live.stream import Stream

__all__ = ["Stream"]
