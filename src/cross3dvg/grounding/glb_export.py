"""A scene and its answers as a GLB file."""

from collections.abc import Sequence
from pathlib import Path

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.grounding.marks import marks_for
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.rendering.glb import Outline, encode_glb
from cross3dvg.rendering.stand_ins import blocks

EDGE_RADIUS, ANCHOR_EDGE_RADIUS = 0.01, 0.004


def write_glb(path: str | Path, scene: Scene, answers: Sequence[Matches] = ()) -> None:
    """The scan and a named frame for each match and anchor; with no answers, for the scene's leading objects."""
    if Path(path).suffix.lower() != ".glb":
        raise InputError(f"{path}: an export's name must end in .glb")
    outlines = [
        Outline(
            f"anchor: {mark.label}" if mark.is_anchor else mark.label,
            scene.room.to_room(mark.box.corners),
            mark.color,
            ANCHOR_EDGE_RADIUS if mark.is_anchor else EDGE_RADIUS,
        )
        for mark in marks_for(scene, answers)
    ]
    with replacing(path) as scratch:
        scratch.write_bytes(encode_glb(scene.scan or blocks(scene.table), outlines))
