"""Give it a 3D scan of a room and a sentence; it returns that object's box."""

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Match, Matches, SceneObject
from cross3dvg.grounding.scene import Scene

__all__ = ["Box", "Grounder", "InputError", "Match", "Matches", "Scene", "SceneObject", "Viewpoint"]
