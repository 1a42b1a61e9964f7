"""Give it a 3D scan of a room and a sentence; it returns that object's box."""

from typing import TYPE_CHECKING, Any

from cross3dvg import hub
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Changes, Match, Matches, MovedObject, SceneObject
from cross3dvg.grounding.scene import Scene

if TYPE_CHECKING:
    from cross3dvg.grounding.live import Stream

__all__ = [
    "Box",
    "Changes",
    "Grounder",
    "InputError",
    "Match",
    "Matches",
    "MovedObject",
    "Scene",
    "SceneObject",
    "Stream",
    "Viewpoint",
]


def __getattr__(name: str) -> Any:
    """Streams need numba, which is slow to import."""
    if name != "Stream":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cross3dvg.grounding.live import Stream

    return Stream


# In time, since none of the above imports ONNX Runtime or the hub's client until it needs them.
hub.switch_off_telemetry()
