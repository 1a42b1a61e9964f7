"""The entrance: load a model, index a scan."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.files import note_read, user_path
from cross3dvg.geometry.conventions import Up
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.listings import in_room_frame, read_listing, room_of_table
from cross3dvg.grounding.saved_scenes import is_saved_scene, read_scene
from cross3dvg.grounding.scene import Scene
from cross3dvg.grounding.threads import one_blas_thread
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.models.protocol import Model
from cross3dvg.models.registry import open_model
from cross3dvg.models.runs import BUNDLED_RUN, RunRecord
from cross3dvg.objects.tables import ObjectTable, read_table_json
from cross3dvg.scans.scan import Scan

if TYPE_CHECKING:
    from cross3dvg.grounding.live import Stream

SCAN_JSON_KEYS = {"frames", "asset"}
"""A JSON object with one of these is nerfstudio's transforms.json or a glTF, not a table."""

Source = str | Path | ArrayLike | Scan | ObjectTable | list[dict] | dict
Unit = str | float | None


class Grounder:
    def __init__(self, model: Model, record: RunRecord, folder: Path) -> None:
        self.model = model
        self.record = record
        self.folder = folder

    @classmethod
    def load(cls, run: str | Path | None = None, *, appearance: bool | Literal["always"] = True) -> "Grounder":
        """The bundled model, or a folder written by `cross3dvg train` or `cross3dvg import-weights`.

        The default model also looks at a scan's photographs and textures. With `appearance="always"` it looks at
        coloured points too, and with False it goes by shape alone.
        """
        if isinstance(appearance, str) and appearance != "always":
            raise InputError(f'appearance must be True, False or "always", not {appearance!r}')
        folder = BUNDLED_RUN if run is None else Path(run)
        record = RunRecord.read(folder)
        model = open_model(folder, record)
        if appearance and isinstance(model, DefaultModel):
            model = AppearanceModel(model, always=appearance == "always")
        return cls(model, record, folder)

    @one_blas_thread()
    def index(
        self,
        source: Source,
        *,
        align: bool = True,
        up: Up | None = None,
        unit: str | float | None = None,
        frames: str | Path | None = None,
        previous: Scene | str | Path | None = None,
    ) -> Scene:
        """Do a room's work once.

        Args:
            source: A scan's file or folder, an array of points, an objects JSON or its content, or a saved scene.
            align: Find up, the unit and the walls. If false, the input is metres with z up.
            up: The axis that points up, such as "y" or "-z", or a vector that does.
            unit: "m", "cm", "mm", "ft", "in", or the metres in one unit.
            frames: Posed photographs of the scan, if they are not beside it.
            previous: An earlier scene of this room in the same coordinates, whose ids and corrections carry over.
        """
        if previous is not None and not isinstance(previous, Scene):
            previous = self._open(previous, align, None, None, None)
        scene = self._open(source, align, up, unit, frames, previous)
        return (scene if previous is None else scene.following(previous)).prepare()

    def live(self, up: Up = "z") -> "Stream":
        """A room that is scanned as it is asked: add depth frames or sweeps, in metres, and take `scene()` at will."""
        from cross3dvg.grounding.live import Stream

        return Stream(self.model, up)

    def _open(
        self,
        source: Source,
        align: bool,
        up: Up | None,
        unit: Unit,
        frames: str | Path | None,
        previous: Scene | None = None,
    ) -> Scene:
        name, listing = "objects", None
        if isinstance(source, str | os.PathLike):
            path = user_path(source)
            note_read(path)
            if is_saved_scene(path):
                if up is not None or unit or frames:
                    raise InputError(f"{path}: a saved scene is already indexed, so up, unit and frames do not apply")
                return Scene.of(self.model, read_scene(path))
            name, listing = str(path), _listing_in(path)
        elif isinstance(source, dict) or (isinstance(source, list) and source and isinstance(source[0], dict)):
            listing = source
        if listing is not None:
            table, room = read_listing(listing, name, align, up, unit)
        elif isinstance(source, ObjectTable):
            room = room_of_table(source, align, up, unit)
            table = in_room_frame(source, room)
        else:
            if align and previous is not None and previous.scan is not None:
                # The coordinates are the same, and a part of a room is harder to judge than the whole.
                up, unit = (
                    previous.room.rotation[2] if up is None else up,
                    previous.room.scale if unit is None else unit,
                )
            return self._index_scan(source, align, up, unit, frames)
        if frames:
            raise InputError("frames need a scan; a table of objects has no points to project into them")
        return Scene(self.model, replace(table, masks=None), room, notes=room.notes)

    def _index_scan(self, source: Source, align: bool, up: Up | None, unit: Unit, frames: str | Path | None) -> Scene:
        # Imported late, with numba: tables and saved scenes need none of it.
        from cross3dvg.grounding.indexing import find_objects
        from cross3dvg.scans.reading import read_frames, read_scan

        if isinstance(source, Scan):
            scan = replace(source, frames=read_frames(frames)) if frames else source
        else:
            scan = read_scan(source, frames)  # type: ignore[arg-type]
        name = source if isinstance(source, str | os.PathLike) else scan.name
        table, room, scan = find_objects(self.model, scan, align, up, unit, name)
        return Scene(self.model, table, room, scan, scan.notes + room.notes)


def _listing_in(path: Path) -> Any:
    """The objects that a file lists, or None if it is a scan."""
    if path.suffix.lower() != ".json":
        from cross3dvg.scans.reading import read_room_plan

        return read_room_plan(path)
    content = read_table_json(path)
    if isinstance(content, dict) and not SCAN_JSON_KEYS.isdisjoint(content):
        return None
    return [] if content is None else content
