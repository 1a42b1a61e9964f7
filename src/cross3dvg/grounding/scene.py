"""An indexed room, ready for sentences and corrections."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Int
from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.files import user_path
from cross3dvg.geometry.boxes import Box, turn_about_z
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding import corrections
from cross3dvg.grounding.contents import Contents, Correction, with_masks
from cross3dvg.grounding.details import LazyDetails
from cross3dvg.grounding.listings import listing_header, model_inputs
from cross3dvg.grounding.oriented_boxes import tightest_box
from cross3dvg.grounding.questions import check_question, in_room_frame
from cross3dvg.grounding.results import Changes, KnownDetails, Match, Matches, MovedObject, SceneObject
from cross3dvg.grounding.saved_scenes import write_scene
from cross3dvg.models.protocol import Model, Ranker, Ranking
from cross3dvg.objects.records import MAX_COORDINATE, ObjectId, parse_box, parse_id, parse_label, parse_numbers
from cross3dvg.objects.storeys import with_storeys
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan

Result = TypeVar("Result", bound=SceneObject)


class Scene:
    """Made by `Grounder.index`. `table` and `scan` are in the room frame; all else is in the input's coordinates.

    A scene never changes. Each edit returns a new one, whose `edited_id` names the object concerned.
    """

    def __init__(
        self, model: Model, table: ObjectTable, room: RoomFrame, scan: Scan | None = None, notes: Sequence[str] = ()
    ) -> None:
        self._hold(model, Contents(with_masks(table, scan), room, scan, tuple(notes)), None)

    @classmethod
    def of(cls, model: Model, contents: Contents, edited_id: ObjectId | None = None) -> "Scene":
        scene = cls.__new__(cls)
        scene._hold(model, contents, edited_id)
        return scene

    def _hold(self, model: Model, contents: Contents, edited_id: ObjectId | None) -> None:
        self.room, self.scan, self.notes, self.edited_id = contents.room, contents.scan, contents.notes, edited_id
        self._model, self._contents = model, contents
        # Results hold this and not the scene, so that no cycle keeps an old scan in memory.
        self._ranker = cache(partial(_encode, model, contents))

    @property
    def table(self) -> ObjectTable:
        """The objects as corrected."""
        return self._contents.table

    @property
    def corrections(self) -> Mapping[ObjectId, Correction]:
        return self._contents.corrections

    @cached_property
    def objects(self) -> list[SceneObject]:
        """Most confident first. Duplicates that a detector suppressed to a score of zero are left out."""
        order = np.argsort(-self.table.scores, kind="stable")
        return [self._result(SceneObject, row) for row in order.tolist() if self.table.scores[row] > 0]

    def object(self, id: ObjectId) -> SceneObject:
        return self._result(SceneObject, self._row(id))

    def rows_of(self, id: ObjectId) -> Int[np.ndarray, " members"] | None:
        """The object's rows of `scan.points`."""
        return self._contents.point_rows(self._contents.known_id(id))

    def prepare(self) -> "Scene":
        """Do now the work that all sentences share, which the first of them would otherwise do."""
        if len(self.table):
            self._ranker()
        return self

    def ground(self, text: str, top: int = 5, viewpoint: Viewpoint | None = None) -> Matches:
        """The `top` objects that best fit the sentence."""
        return self.ground_many([text], top, viewpoint)[0]

    def ground_many(self, texts: Sequence[str], top: int = 5, viewpoint: Viewpoint | None = None) -> list[Matches]:
        """The same answers as `ground`, one for each sentence."""
        check_question(texts, top)
        speaker = viewpoint and in_room_frame(viewpoint, self.room)
        if not len(self.table):
            return [Matches([], text, "nothing") for text in texts]
        rankings = self._ranker()(texts, speaker)
        return [self._matches(text, ranking, top) for text, ranking in zip(texts, rankings, strict=True)]

    def approach(self, id: ObjectId) -> Viewpoint | None:
        """A point of free floor near the object, and the level direction towards it. None if there is no such floor."""
        from cross3dvg.grounding.approach import standing_place

        if (place := standing_place(self._details(self._row(id)))) is None:
            return None
        return Viewpoint(self.room.to_input(place[0][None])[0].tolist(), (place[1] @ self.room.rotation).tolist())

    def rename(self, id: ObjectId, label: str) -> "Scene":
        """The name may be any text, and is taken as certain."""
        with _refusing("rename"):
            id = self._contents.known_id(id)
            return self._edited(corrections.corrected(self._contents, id, label=parse_label(label)), id)

    def add(
        self,
        label: str,
        center: ArrayLike,
        size: ArrayLike,
        rotation: ArrayLike | None = None,
        id: ObjectId | None = None,
    ) -> "Scene":
        """An object with this box, which follows the walls unless `rotation` is a matrix or degrees about up."""
        with _refusing("add"):
            id, box = self._new_id(id), self._box_in_room(center, size, 0 if rotation is None else rotation)
            return self._edited(corrections.added(self._contents, id, parse_label(label), box), id)

    def add_around(self, label: str, points: ArrayLike, id: ObjectId | None = None) -> "Scene":
        """An object in the tightest box around `points`: (K, 3) coordinates, or K of the input's rows."""
        with _refusing("add"):
            id, chosen, rows = self._new_id(id), np.asarray(points), None
            if chosen.ndim == 1 and self.scan is not None:
                rows = corrections.scan_rows(self.scan, chosen)
                box = tightest_box(self.scan.points[rows])
            elif chosen.ndim == 2 and len(chosen) and chosen.shape[1] == 3 and np.abs(chosen).max() <= MAX_COORDINATE:
                box = tightest_box(self.room.to_room(chosen.astype(float)))
            else:
                raise ValueError("the points must be (K, 3) finite coordinates, or rows of the scene's scan")
            return self._edited(corrections.added(self._contents, id, parse_label(label), box, rows), id)

    def reshape(
        self,
        id: ObjectId,
        center: ArrayLike | None = None,
        size: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
    ) -> "Scene":
        """Move, resize or turn the object's `oriented_box`. Its points become those in the new box."""
        with _refusing("reshape"):
            found = self.object(id)
            given, now = (center, size, rotation), vars(found.oriented_box).values()
            box = self._box_in_room(*(old if new is None else new for new, old in zip(given, now, strict=True)))
            return self._edited(corrections.reshaped(self._contents, found.id, box), found.id)

    def remove(self, id: ObjectId) -> "Scene":
        id = self._contents.known_id(id)
        return self._edited(corrections.corrected(self._contents, id, is_removed=True), id)

    def merge(self, ids: Sequence[ObjectId], label: str | None = None) -> "Scene":
        """One object in place of several, with the first one's id and, by default, its label."""
        with _refusing("merge"):
            own = list(dict.fromkeys(map(self._contents.known_id, () if isinstance(ids, str) else ids)))
            if len(own) < 2:
                raise ValueError("give the ids of two or more objects")
            scene = self._edited(corrections.merged(self._contents, own), own[0])
        return scene if label is None else scene.rename(own[0], label)

    def following(self, previous: "Scene") -> "Scene":
        """This scene with the ids and corrections of an earlier one, whose input had the same coordinates."""
        from cross3dvg.grounding.rescans import carried_over

        return Scene.of(self._model, carried_over(previous._contents, self._contents))

    @cached_property
    def changes(self) -> Changes | None:
        """What has moved, appeared and gone since the previous scene; None if there was none."""
        contents = self._contents
        if contents.appeared is None:
            return None
        rows, departed = contents.rows, contents.departed.items()
        return Changes(
            [self._result(MovedObject, rows[id], before=old.box) for id, old in departed if id in rows],
            [self._result(SceneObject, rows[id]) for id in contents.appeared if id in rows],
            [
                SceneObject(id, old.label, old.score, old.box, _details=KnownDetails(old.box, old.storey))
                for id, old in departed
                if id not in contents.found_rows
            ],
        )

    def save(self, path: str | Path) -> None:
        """Write the scene, so that `Grounder.index(path)` skips the scan's work."""
        write_scene(user_path(path), self._contents)

    def export(self, path: str | Path, ids: ObjectId | Sequence[ObjectId]) -> None:
        """Write just these objects: as PLY, NPY, XYZ or CSV in the input's coordinates, or as GLB for a viewer."""
        from cross3dvg.grounding.object_export import write_objects

        own = [self._contents.known_id(id) for id in ([ids] if isinstance(ids, int | str | np.generic) else ids)]
        write_objects(user_path(path), self._contents, own)

    def add_to_set(self, folder: str | Path, name: str | None = None) -> None:
        """Put the scan and its corrected objects into a set, which is made if need be, for `cross3dvg finetune`."""
        from cross3dvg.datasets.adding import add_scan

        if self.scan is None:
            raise InputError("a table of objects has no points, so it cannot join a set")
        add_scan(user_path(folder), name or self.scan.name, self.scan, self.table, self.room.matrix)

    def to_json(self, details: bool = False) -> dict[str, Any]:
        """The objects and the room frame, as `Grounder.index` reads them back."""
        rows = self._contents.rows
        objects = [found.to_json(details) | model_inputs(self.table, rows[found.id]) for found in self.objects]
        listing = {**listing_header(self.room), "objects": objects}
        return listing if self.changes is None else listing | {"changes": self.changes.to_json()}

    def _row(self, id: ObjectId) -> int:
        return self._contents.rows[self._contents.known_id(id)]

    def _details(self, row: int) -> LazyDetails:
        return LazyDetails(self._contents, row, self._ranker)

    def _result(self, kind: type[Result], row: int, **fields: Any) -> Result:
        table = self.table
        own: dict[str, Any] = {
            "label": table.labels[row],
            "score": float(table.scores[row]),
            "box": self.room.box_to_input(table.bounds[row]),
        }
        is_corrected = table.ids[row] in self.corrections
        return kind(table.ids[row], **own | fields, is_corrected=is_corrected, _details=self._details(row))

    def _matches(self, text: str, ranking: Ranking, top: int) -> Matches:
        if not np.isfinite(ranking.probabilities).all():
            raise InputError("the objects are too large or too far apart to compare: is the unit right?")
        leaders, selected = np.argsort(-ranking.probabilities, kind="stable")[:top].tolist(), ranking.selected
        by_row = {
            row: self._result(
                Match,
                row,
                label=ranking.labels.get(row, self.table.labels[row]),
                score=float(ranking.probabilities[row]),
                anchors=tuple(self._result(SceneObject, anchor) for anchor in ranking.anchors.get(row, ())),
                frames=ranking.frames.get(row, ()),
            )
            for row in {*leaders, *selected}
        }
        matches, chosen = [by_row[row] for row in leaders], [by_row[row] for row in selected]
        return Matches(matches, text, ranking.verdict, chosen, ranking.notes, bool(ranking.group))

    def _edited(self, contents: Contents, id: ObjectId) -> "Scene":
        return Scene.of(self._model, contents, id)

    def _new_id(self, id: ObjectId | None) -> ObjectId:
        if id is not None and self._contents.own_id(id) is not None:
            raise ValueError(f"the id {id!r} is in use")
        return self._contents.next_id if id is None else parse_id(id)

    def _box_in_room(self, center: Any, size: Any, rotation: Any) -> Box:
        if isinstance(rotation, Real):
            rotation = self.room.rotation.T @ turn_about_z(np.radians(parse_numbers([rotation], "rotation", 1)[0]))
        return parse_box({"center": center, "size": size, "rotation": rotation}).transformed(self.room.matrix).upright()


def _encode(model: Model, contents: Contents) -> Ranker:
    return model.encode(
        with_storeys(contents.table, contents.room.floors), contents.scan.frames if contents.scan else ()
    )


@contextmanager
def _refusing(edit: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot {edit}: {error}") from error
