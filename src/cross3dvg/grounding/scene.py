"""An indexed room, ready for sentences."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.results import Match, Matches, SceneObject, Verdict
from cross3dvg.grounding.saved_scenes import write_scene
from cross3dvg.models.protocol import Model, Ranking
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan

MAX_SENTENCE_CHARACTERS = 2000
NOTHING_FITS = 0.25
"""Absent objects are rare in training, so a chance well under a half already means that nothing fits."""
RIVAL_SHARE = 0.5
"""A runner-up with this share of the winner's score means that several objects fit."""


class Scene:
    """Made by `Grounder.index`. `table` and `scan` are in the room frame; all results are in the input's."""

    def __init__(
        self, model: Model, table: ObjectTable, room: RoomFrame, scan: Scan | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.table = table
        self.room = room
        self.scan = scan
        self.notes = tuple(notes)
        self._rank = model.encode(table, scan.frames if scan else ()) if len(table) else None

    @cached_property
    def objects(self) -> list[SceneObject]:
        """Most confident first. Duplicates that a detector suppressed to a score of zero are left out."""
        order = np.argsort(-self.table.scores, kind="stable")
        return [self._object(row) for row in order if self.table.scores[row] > 0]

    def ground(self, text: str, top: int = 5, viewpoint: Viewpoint | None = None) -> Matches:
        """The `top` objects that best fit the sentence."""
        return self.ground_many([text], top, viewpoint)[0]

    def ground_many(self, texts: Sequence[str], top: int = 5, viewpoint: Viewpoint | None = None) -> list[Matches]:
        """The same answers as `ground`, one for each sentence."""
        check_question(texts, top)
        if self._rank is None:
            return [Matches([], text, "nothing") for text in texts]
        rankings = self._rank(texts, viewpoint and self._in_room_frame(viewpoint))
        return [self._matches(text, ranking, top) for text, ranking in zip(texts, rankings, strict=True)]

    def save(self, path: str | Path) -> None:
        """Write the scene, so that `Grounder.index(path)` skips the scan's work."""
        write_scene(Path(path), self.table, self.room, self.scan, self.notes)

    def _object(self, row: int) -> SceneObject:
        table = self.table
        box = self.room.box_to_input(table.bounds[row])
        return SceneObject(table.ids[row], table.labels[row], float(table.scores[row]), box)

    def _matches(self, text: str, ranking: Ranking, top: int) -> Matches:
        order = np.argsort(-ranking.probabilities, kind="stable")
        matches = []
        for row in order[:top]:
            found, score = self._object(row), float(ranking.probabilities[row])
            anchors = tuple(self._object(anchor) for anchor in ranking.anchors.get(row, ()))
            matches.append(Match(found.id, found.label, score, found.box, anchors, ranking.frames.get(row, ())))
        return Matches(matches, text, _verdict(ranking.probabilities[order[:2]], ranking.nothing))

    def _in_room_frame(self, viewpoint: Viewpoint) -> Viewpoint:
        position = self.room.to_room(_vector(viewpoint.position, "position"))
        if viewpoint.direction is None:
            return Viewpoint(position.tolist())
        direction = self.room.rotation @ _vector(viewpoint.direction, "direction")
        if np.linalg.norm(direction[:2]) <= 1e-6 * abs(direction[2]):
            raise InputError("the viewpoint's direction is zero or vertical, so it has no left or right")
        return Viewpoint(position.tolist(), direction.tolist())


def check_question(texts: Sequence[str], top: int) -> None:
    if isinstance(texts, str) or not len(texts):
        raise InputError("give a list of one or more sentences")
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    for text in texts:
        check_sentence(text)


def check_sentence(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"a sentence must be text, not {type(text).__name__}")
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise InputError(f"the sentence has {len(text):,} characters; the limit is {MAX_SENTENCE_CHARACTERS:,}")
    if not any(character.isalnum() for character in text):
        raise InputError('the sentence is empty: describe an object, such as "the chair by the window"')


def _verdict(leaders: np.ndarray, nothing: float) -> Verdict:
    if nothing > NOTHING_FITS:
        return "nothing"
    return "several" if len(leaders) > 1 and leaders[1] > RIVAL_SHARE * leaders[0] else "found"


def _vector(values: Sequence[float], name: str) -> np.ndarray:
    try:
        return np.asarray_chkfinite(values, dtype=float).reshape(3)
    except (TypeError, ValueError) as error:
        raise InputError(f"the viewpoint's {name} must be three finite numbers, not {values!r}") from error
