"""Short JSON, since every byte of a reply takes room in the agent's context."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cross3dvg.grounding.results import SceneObject
from cross3dvg.grounding.scene import Scene

MOST_BYTES = 1800
"""With the protocol's envelope, a reply stays under 2 kB."""
LONGEST_LABEL, LONGEST_TEXT = 60, 400


def reply(content: dict[str, Any], *lists: str) -> str:
    """If it is too long, the named lists lose items from their ends, the first of them first."""
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    # On the wire the text is itself a JSON string.
    if len(json.dumps(text)) <= MOST_BYTES or not lists:
        return text
    items = content[lists[0]]
    if len(items) <= 1 and len(lists) > 1:
        return reply(content, *lists[1:])
    kept = min(len(items) - 1, len(items) * 9 // 10)
    return reply(content | {lists[0]: items[:kept], "cut_short": True}, *(lists if kept > 0 else lists[1:]))


def brief(found: SceneObject, scene: Scene) -> dict[str, Any]:
    own: dict[str, Any] = {
        "id": found.id,
        "label": shortened(found.label, LONGEST_LABEL),
        "score": round(found.score, 2),
    }
    own |= {"center": lengths(found.box.center, scene), "size": lengths(found.box.size, scene)}
    return own | ({"storey": found.storey} if len(scene.room.floors.heights) > 1 else {})


def lengths(values: ArrayLike, scene: Scene) -> list[float]:
    """In the scan's unit, to a centimetre or finer."""
    return rounded(values, max(math.ceil(math.log10(100 * scene.room.scale) - 1e-6), 0))


def rounded(values: ArrayLike, digits: int = 2) -> list[float]:
    return (np.round(np.asarray(values, float), digits) + 0.0).tolist()


def shortened(text: str, longest: int = LONGEST_TEXT) -> str:
    """To this many bytes, or thereabouts, in any script."""
    cut = text.encode(errors="replace")[:longest].decode(errors="ignore")
    return text if cut == text else f"{cut}…"


def notes_of(notes: Sequence[str]) -> list[str]:
    return [shortened(note) for note in notes]
