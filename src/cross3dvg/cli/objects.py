import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.cli.output import print_objects, write_views
from cross3dvg.errors import InputError
from cross3dvg.files import user_path
from cross3dvg.grounding.saved_scenes import has_corrections
from cross3dvg.grounding.scene import Scene

NamedBox = tuple[str, float, float, float, float, float, float]
BOX = "X Y Z WIDTH DEPTH HEIGHT"


@dataclass(frozen=True)
class Corrections:
    """Corrections, made in this order. Each may be given several times; --save keeps them."""

    add: Annotated[tuple[NamedBox, ...], tyro.conf.arg(metavar=f"NAME {BOX}")] = ()
    """Add an object, by its centre and size, along the walls."""
    merge: Annotated[tuple[tuple[str, ...], ...], tyro.conf.arg(metavar="ID ID [ID ...]")] = ()
    """Make one object of several. It keeps the first id."""
    reshape: Annotated[tuple[NamedBox, ...], tyro.conf.arg(metavar=f"ID {BOX}")] = ()
    """Give an object's oriented box another centre and size."""
    turn: Annotated[tuple[tuple[str, float], ...], tyro.conf.arg(metavar="ID DEGREES")] = ()
    """Set its angle to the walls, anticlockwise from above."""
    rename: Annotated[tuple[tuple[str, str], ...], tyro.conf.arg(metavar="ID NAME")] = ()
    """Give an object its right name, which may be any text."""
    remove: Annotated[tuple[tuple[str, ...], ...], tyro.conf.arg(metavar="ID [ID ...]")] = ()
    """Remove objects."""

    def made_in(self, scene: Scene) -> Scene:
        for label, *box in self.add:
            scene = scene.add(label, box[:3], box[3:])
        for ids in self.merge:
            scene = scene.merge(ids)
        for id, *box in self.reshape:
            scene = scene.reshape(id, box[:3], box[3:])
        for id, degrees in self.turn:
            scene = scene.reshape(id, rotation=degrees)
        for id, label in self.rename:
            scene = scene.rename(id, label)
        for id in dict.fromkeys(id for ids in self.remove for id in ids):
            scene = scene.remove(id)
        return scene


NO_CORRECTIONS = Corrections()


def run(
    scan: Path,
    /,
    save: Path | None = None,
    picture: Path | None = None,
    export: Path | None = None,
    only: tuple[str, ...] = (),
    previous: Path | None = None,
    json: bool = False,
    details: bool = False,
    corrections: Annotated[Corrections, tyro.conf.arg(name=""), tyro.conf.UseAppendAction] = NO_CORRECTIONS,
    indexing: Indexing = USUAL_INDEXING,
) -> None:
    """List or correct a scan's objects, most confident first. Boxes are in the scan's own coordinates and unit.

    Args:
        scan: A scan's file or folder, an objects JSON, or a saved scene.
        save: Write the indexed scene here, such as room.scene; every command opens it in place of the scan.
        picture: Draw the room with its leading objects to this PNG or JPEG file.
        export: Write the room with its leading objects to this GLB file.
        only: List just the objects with these ids, and export just them, to a GLB, PLY, NPY, XYZ or CSV file.
        previous: A saved scene of the same room, whose ids and corrections carry over. Changes are listed too.
        json: Print JSON, which every command opens in place of the scan.
        details: Add each object's oriented box, front and storey, and where to stand; in JSON, its indices too.
    """
    if save:
        _keep_corrections(save, scan, previous)
    scene = corrections.made_in(indexing.scene(scan, previous))
    ids = [scene.object(id).id for id in only]
    # The scene goes last, since it may replace the one that it came from, and a failed command must leave that be.
    write_views(scene, [], picture, export, ids, bool(ids))
    if save:
        scene.save(save)
    elif corrections != NO_CORRECTIONS and not json:
        logging.getLogger(__name__).info("The corrections are not kept: add --save FILE.")
    print_objects(scene, ids, json, details)


def _keep_corrections(save: Path, *sources: Path | None) -> None:
    target = user_path(save).resolve()
    if all(user_path(source).resolve() != target for source in sources if source) and has_corrections(target):
        raise InputError(f"{save}: its corrections would be lost; carry them over with --previous {save}, or delete it")
