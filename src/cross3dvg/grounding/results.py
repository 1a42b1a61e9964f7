"""What users hand to a scene and get back from it, in the input's own frame and units."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from cross3dvg.geometry.boxes import Box
from cross3dvg.objects.tables import ObjectId

Verdict = Literal["found", "several", "nothing"]


@dataclass(frozen=True, eq=False)
class SceneObject:
    id: ObjectId
    label: str
    score: float
    box: Box

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "label": self.label, "score": self.score, "box": self.box.to_json()}


@dataclass(frozen=True, eq=False)
class Match(SceneObject):
    """An object with `score`, the probability that it is the one described."""

    anchors: tuple[SceneObject, ...] = ()
    """The other objects that this choice relied on: the window in "the chair by the window"."""
    frames: tuple[str, ...] = ()
    """Names of the photographs that the model used for it."""

    def to_json(self) -> dict[str, Any]:
        anchors = [anchor.to_json() for anchor in self.anchors]
        return super().to_json() | {"anchors": anchors, "frames": list(self.frames)}


class Matches(list[Match]):
    """Matches, best first. `verdict` says whether one object fits, several do, or nothing does."""

    def __init__(self, matches: Iterable[Match], text: str, verdict: Verdict) -> None:
        super().__init__(matches)
        self.text = text
        self.verdict = verdict

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "verdict": self.verdict, "matches": [match.to_json() for match in self]}
