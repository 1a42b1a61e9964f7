"""What users get back from a scene, in the input's own coordinates and unit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.models.protocol import Verdict
from cross3dvg.objects.records import ObjectId


class Details(Protocol):
    """What takes work to know about an object, and so is found only when asked for."""

    @property
    def points(self) -> Points | None: ...
    @property
    def indices(self) -> Int[np.ndarray, " members"] | None: ...
    @property
    def oriented_box(self) -> Box: ...
    @property
    def facing(self) -> Float[np.ndarray, "3"] | None: ...
    @property
    def storey(self) -> int: ...


@dataclass(frozen=True, eq=False)
class KnownDetails:
    oriented_box: Box
    storey: int = 0
    points: Points | None = None
    indices: Int[np.ndarray, " members"] | None = None
    facing: Float[np.ndarray, "3"] | None = None


@dataclass(frozen=True, eq=False)
class SceneObject:
    id: ObjectId
    label: str
    score: float
    box: Box
    """Upright, and along the room's walls."""
    is_corrected: bool = field(default=False, kw_only=True)
    _details: Details = field(kw_only=True, repr=False)

    @property
    def points(self) -> Points | None:
        """The object's own points; None where the scene has none."""
        return self._details.points

    @property
    def indices(self) -> Int[np.ndarray, " members"] | None:
        """Its rows in the input array, or its vertices in the file's order."""
        return self._details.indices

    @property
    def oriented_box(self) -> Box:
        """Upright, and turned to fit the object."""
        return self._details.oriented_box

    @property
    def facing(self) -> Float[np.ndarray, "3"] | None:
        """The level unit vector that its front faces; None if it has no front."""
        return self._details.facing

    @property
    def storey(self) -> int:
        """0 is the lowest."""
        return self._details.storey

    def to_json(self, details: bool = False) -> dict[str, Any]:
        brief = {"id": self.id, "label": self.label, "score": self.score, "box": self.box.to_json()}
        if not details:
            return brief
        return brief | {
            "oriented_box": self.oriented_box.to_json(),
            "facing": None if self.facing is None else self.facing.tolist(),
            "storey": self.storey,
            "corrected": self.is_corrected,
        }


@dataclass(frozen=True, eq=False)
class Match(SceneObject):
    """An object with `score`, the probability that it is the one described."""

    anchors: tuple[SceneObject, ...] = ()
    """The other objects that this choice relied on: the window in "the chair by the window"."""
    frames: tuple[str, ...] = ()
    """Names of the photographs that the model used for it."""

    def to_json(self, details: bool = False) -> dict[str, Any]:
        anchors = [anchor.to_json() for anchor in self.anchors]
        return super().to_json(details) | {"anchors": anchors, "frames": list(self.frames)}


class Matches(list[Match]):
    """Matches, best first. `verdict` says whether one object fits, several do, or nothing does."""

    def __init__(
        self,
        matches: Iterable[Match],
        text: str,
        verdict: Verdict,
        selected: Sequence[Match] = (),
        notes: Sequence[str] = (),
        is_set: bool = False,
    ) -> None:
        super().__init__(matches)
        self.text = text
        self.verdict = verdict
        self.selected = list(selected)
        """Every match that the sentence fits, however few were asked for."""
        self.notes = tuple(notes)
        """What in the sentence could not be used."""
        self.is_set = is_set
        """Whether the sentence asks for a set, as "all the chairs" does."""

    def to_json(self, details: bool = False) -> dict[str, Any]:
        return {
            "text": self.text,
            "verdict": self.verdict,
            "matches": [match.to_json(details) for match in self],
            "selected": [SceneObject.to_json(match, details) for match in self.selected],
            "notes": list(self.notes),
        }


@dataclass(frozen=True, eq=False)
class MovedObject(SceneObject):
    before: Box
    """Its box in the previous scene."""

    def to_json(self, details: bool = False) -> dict[str, Any]:
        return super().to_json(details) | {"before": self.before.to_json()}


@dataclass(frozen=True, eq=False)
class Changes:
    """What differs from the previous scene."""

    moved: list[MovedObject]
    appeared: list[SceneObject]
    gone: list[SceneObject]
    """As they were, without their points."""

    def to_json(self) -> dict[str, Any]:
        return {kind: [found.to_json() for found in objects] for kind, objects in vars(self).items()}
