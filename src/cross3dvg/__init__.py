"""Give it a 3D scan of a room and a sentence; it returns that object's box."""

from cross3dvg import hub
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Changes, Match, Matches, MovedObject, SceneObject
from cross3dvg.grounding.scene import Scene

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
    "Viewpoint",
]

# In time, since none of the above imports ONNX Runtime or the hub's client until it needs them.
hub.switch_off_telemetry()
