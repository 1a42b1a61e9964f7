"""The tools. An agent reads their signatures and docstrings."""

import io
from typing import Annotated, Any

import numpy as np
from mcp.server.mcpserver import Image
from pydantic import Field

from cross3dvg.agents.replies import brief, lengths, notes_of, reply, rounded
from cross3dvg.agents.shelf import Shelf
from cross3dvg.geometry.boxes import enclosing
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE

ScanName = Annotated[str | None, Field(description="A name from `scans`. Needed only if there are several.")]
Id = int | str
Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Start = Annotated[int, Field(ge=0, description="How many to skip, to go on after a reply that was cut short.")]

LONGEST_LIST = 200
PICTURE_WIDTH = 900
MEASURED_POINTS = 5000


class Tools:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf

    def scans(self, start: Start = 0) -> str:
        """The names of the scans."""
        names = list(self.shelf.paths)
        return reply({"total": len(names), "scans": names[start : start + LONGEST_LIST]}, "scans")

    def overview(self, scan: ScanName = None) -> str:
        """A scan's up direction, unit and number of storeys, and how it was read."""
        scene = self.shelf.scene(scan)
        facts = {"up": rounded(scene.room.rotation[2], 3), "metres_per_unit": float(f"{scene.room.scale:.4g}")}
        return reply(facts | {"storeys": len(scene.room.floors.heights), "notes": notes_of(scene.notes)}, "notes")

    def ground(
        self,
        text: Annotated[str, Field(description='English, such as "the chair by the window" or "all the lamps".')],
        scan: ScanName = None,
        top: Annotated[int, Field(ge=1, le=20)] = 3,
        position: Annotated[Vector | None, Field(description='The speaker\'s, for "nearest to me".')] = None,
        direction: Annotated[Vector | None, Field(description='The way they face, for "on my left".')] = None,
    ) -> str:
        """Find the object that a sentence describes.

        `verdict` is found, several or nothing. `selected` has the ids of all that fit, and `count` their number.
        `matches` are the best guesses, with their probabilities, even when nothing fits.
        """
        scene = self.shelf.scene(scan)
        matches = scene.ground(text, top, Viewpoint.if_given(position, direction))
        content = {
            "verdict": matches.verdict,
            "count": len(matches.selected),
            "selected": [match.id for match in matches.selected],
            "matches": [brief(match, scene) for match in matches],
            "notes": notes_of(matches.notes),
        }
        return reply(content, "matches", "selected", "notes")

    def list_objects(
        self,
        scan: ScanName = None,
        label: Annotated[str | None, Field(description="Only objects whose label holds this word.")] = None,
        least_score: Annotated[float, Field(ge=0, le=1)] = 0.3,
        start: Start = 0,
    ) -> str:
        """The objects, most confident first. Walls, floors and ceilings are left out unless asked for by label."""
        scene, wanted = self.shelf.scene(scan), canonical(label or "")

        def is_wanted(own: str) -> bool:
            return wanted in canonical(own) if wanted else canonical(own) not in STRUCTURE

        objects = [found for found in scene.objects if found.score >= least_score and is_wanted(found.label)]
        listed = [brief(found, scene) for found in objects[start : start + LONGEST_LIST]]
        return reply({"total": len(objects), "objects": listed}, "objects")

    def describe(self, id: Id, scan: ScanName = None) -> str:
        """One object: its own length, width and height in metres, the way it faces, and where to stand to use it."""
        scene = self.shelf.scene(scan)
        found, place = scene.object(id), scene.approach(id)
        *sides, height = rounded(found.oriented_box.size * scene.room.scale)
        details: dict[str, Any] = {
            "metres": {"length": max(sides), "width": min(sides), "height": height},
            "facing": None if found.facing is None else rounded(found.facing),
            "approach": place
            and {"position": lengths(place.position, scene), "direction": rounded(place.direction or ())},
            "corrected": found.is_corrected,
        }
        return reply(brief(found, scene) | details)

    def measure(self, first: Id, second: Id, scan: ScanName = None) -> str:
        """In metres: the distances between two objects' centres and surfaces, and how much higher the second is."""
        scene = self.shelf.scene(scan)
        pair = [scene.object(id) for id in (first, second)]
        one, other = (enclosing(scene.room.to_room(found.box.corners)) for found in pair)
        offset = (other[:3] + other[3:] - one[:3] - one[3:]) / 2
        gap = np.linalg.norm(np.maximum(np.maximum(other[:3] - one[3:], one[:3] - other[3:]), 0))
        clouds = [found.points for found in pair]
        if all(cloud is not None and len(cloud) for cloud in clouds):
            from scipy.spatial import KDTree

            near, far = (cloud[:: len(cloud) // MEASURED_POINTS + 1] for cloud in clouds if cloud is not None)
            gap = KDTree(near).query(far)[0].min() * scene.room.scale
        values = rounded([np.linalg.norm(offset), gap, offset[2]])
        return reply(dict(zip(("between_centers", "gap", "higher_by"), values, strict=True)))

    def picture(
        self,
        text: Annotated[str | None, Field(description="A sentence whose answer is to be boxed.")] = None,
        ids: Annotated[list[Id] | None, Field(description="Or the objects to box.", max_length=40)] = None,
        scan: ScanName = None,
    ) -> Image:
        """The room from above, with labelled boxes: by default, on its leading objects."""
        from cross3dvg.grounding.marks import PALETTE, Mark, marks_for
        from cross3dvg.grounding.pictures import draw_room

        scene = self.shelf.scene(scan)
        marks = marks_for(scene, [scene.ground(text)] if text else []) if text or not ids else []
        for number, found in enumerate(map(scene.object, ids or ())):
            marks.append(Mark(found.box, PALETTE[-1 - number % len(PALETTE)], f"{found.id}: {found.label}"))
        file = io.BytesIO()
        draw_room(scene.scan or scene.table, marks, text or "", scene.room, PICTURE_WIDTH).save(
            file, "JPEG", quality=80
        )
        return Image(data=file.getvalue(), format="jpeg")

    def rename(self, id: Id, label: str, scan: ScanName = None) -> str:
        """Give an object its right name, which may be any text. Later sentences can use it."""
        return _edited(self.shelf.edit(scan, lambda scene: scene.rename(id, label)))

    def add(self, label: str, center: Vector, size: Vector, scan: ScanName = None) -> str:
        """Add an object that was missed. The third of its sizes is its height."""
        return _edited(self.shelf.edit(scan, lambda scene: scene.add(label, center, size)))

    def remove(self, id: Id, scan: ScanName = None) -> str:
        """Remove an object that is not there."""
        return reply({"removed": self.shelf.edit(scan, lambda scene: scene.remove(id)).edited_id})

    def merge(self, ids: list[Id], label: str | None = None, scan: ScanName = None) -> str:
        """Join the parts of one object. It keeps the first id."""
        return _edited(self.shelf.edit(scan, lambda scene: scene.merge(ids, label)))

    def undo(self, scan: ScanName = None) -> str:
        """Take back the latest correction."""
        self.shelf.undo(scan)
        return reply({"undone": True})


def _edited(scene: Scene) -> str:
    assert scene.edited_id is not None
    return reply(brief(scene.object(scene.edited_id), scene))
