"""A scene and its answers as a GLB file: metres, y up, with the middle of the floor at the origin."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import BOX_EDGES, Points
from cross3dvg.grounding.marks import Mark, marks_for
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.rendering.room_views import height_tints, surface_of

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
EDGE_RADIUS, ANCHOR_EDGE_RADIUS = 0.012, 0.005


def write_glb(path: str | Path, scene: Scene, answers: Sequence[Matches] = ()) -> None:
    """The scan and a named frame for each match and anchor; with no answers, for the scene's leading objects."""
    if Path(path).suffix.lower() != ".glb":
        raise InputError(f"{path}: an export's name must end in .glb")
    scan = scene.scan
    if scan is None:
        points, colors = surface_of(scene.table)
    else:
        points, colors = scan.points, height_tints(scan.points) if scan.colors is None else scan.colors
    origin = np.array([*(points.min(0) + points.max(0))[:2] / 2, points[:, 2].min()])

    def upright(positions: Points) -> Points:
        return (positions - origin) @ Z_UP_TO_Y_UP.T

    model = trimesh.Scene()
    if scan is not None and scan.faces is not None and len(scan.faces):
        used = scan.faces.max() + 1
        mesh = trimesh.Trimesh(upright(points[:used]), scan.faces, vertex_colors=_linear(colors[:used]), process=False)
        model.add_geometry(mesh, geom_name="scan")
    else:
        model.add_geometry(trimesh.PointCloud(upright(points), _linear(colors)), geom_name="scan")
    for mark in marks_for(scene, answers):
        name = f"anchor: {mark.label}" if mark.is_anchor else mark.label
        model.add_geometry(_frame(upright(scene.room.to_room(mark.box.corners)), mark), geom_name=name)
    with replacing(path) as scratch:
        scratch.write_bytes(trimesh.exchange.gltf.export_glb(model, tree_postprocessor=_make_matte))


def _frame(corners: Points, mark: Mark) -> trimesh.Trimesh:
    """Rods, since viewers draw lines one pixel wide."""
    radius = ANCHOR_EDGE_RADIUS if mark.is_anchor else EDGE_RADIUS
    edges = [corners[list(edge)] for edge in BOX_EDGES]
    rods = [trimesh.creation.cylinder(radius, segment=edge, sections=6) for edge in edges if np.ptp(edge, axis=0).any()]
    vertices, faces = trimesh.util.append_faces([rod.vertices for rod in rods], [rod.faces for rod in rods])
    return trimesh.Trimesh(vertices, faces, vertex_colors=_linear(np.array(mark.color)), process=False)


def _linear(colors: np.ndarray) -> np.ndarray:
    """glTF's vertex colours are linear; a scan's are sRGB."""
    table = (255 * np.linspace(0, 1, 256) ** 2.2).round().astype(np.uint8)
    return table[np.clip(colors, 0, 255).astype(np.uint8)]


def _make_matte(tree: dict[str, Any]) -> None:
    """Without a material, viewers show dark metal."""
    tree["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 1.0}}]
    for mesh in tree["meshes"]:
        for primitive in mesh["primitives"]:
            primitive["material"] = 0
