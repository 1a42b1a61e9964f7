"""A furnished studio flat, as a hand-held scanner would capture it."""

import itertools
from typing import Any

import numpy as np

from cross3dvg.geometry.boxes import centers, enclosing, sizes
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import furniture
from cross3dvg.synthetic.demo_room.furniture import BRICK, MUSTARD, NAVY, OAK, WALNUT, WHITE
from cross3dvg.synthetic.demo_room.pieces import Piece, join, sheet
from cross3dvg.synthetic.scanners.coverage import sight

WIDTH, DEPTH, HEIGHT = 6.0, 4.8, 2.5
NOISE = 0.002
SIGHT_SPACING = 0.01
"""Finer than the points lie, so that little is seen through a thin panel."""
SCANNER_STOPS = [
    (2.7, 1.4, 1.6),
    (1.9, 1.0, 1.5),
    (2.2, -1.5, 1.5),
    (0, -1.7, 1.2),
    (-1.9, -0.1, 1.6),
    (-0.3, 1.2, 1.5),
    (0.3, 0.9, 2.3),
    (-2.6, 1.0, 1.7),
    (-1.9, -2.15, 1.4),
    (-2.5, -2.1, 1.8),
    (2.5, -0.3, 1.1),
]

DEMO_SENTENCES = {
    "the chair closest to the window": "desk chair",
    "the table in front of the couch": "coffee table",
    "somewhere to sleep": "bed",
    "the bin next to the desk": "desk bin",
}
"""Each with the id of its true object."""


def demo_room(seed: int = 0) -> Scan:
    """In metres with z up. The seed changes the noise and the small things."""
    rng = np.random.default_rng(seed)
    whole = join(_shell(), *(piece for _, _, piece in _furnish(rng)))
    stops = np.array(SCANNER_STOPS, np.float32)
    seen = whole.where(sight(whole.points, whole.normals, stops, SIGHT_SPACING).max(0) > 0)
    light = 0.92 + 0.08 * seen.normals @ np.array([0.35, -0.3, 0.89]) + rng.normal(0, 0.012, len(seen.points))
    colors = np.clip(seen.shaded(light).colors, 0, 255).astype(np.uint8)
    points = seen.points + rng.normal(0, NOISE, seen.points.shape)
    return Scan(points, colors, name="demo room", usual_up="+z", usual_unit="m")


def demo_objects(seed: int = 0) -> list[dict[str, Any]]:
    """The room's true objects, as the records of an objects table."""
    records = []
    for name, label, piece in _furnish(np.random.default_rng(seed)):
        bounds, color = enclosing(piece.points), piece.colors.mean(0).round()
        center, size = centers(bounds).tolist(), sizes(bounds).tolist()
        records.append({"id": name, "label": label, "center": center, "size": size, "rgb": color.tolist()})
    return records


def _furnish(rng: np.random.Generator) -> list[tuple[str, str, Piece]]:
    north, east = DEPTH / 2, WIDTH / 2
    # Id, label, shape, degrees turned from facing south, position.
    plan = [
        ("bed", "bed", furniture.bed(), 0, (-1.55, north - 1.08, 0)),
        ("left pillow", "pillow", furniture.pillow(0.62, 0.44, WHITE, 24), 0, (-1.9, north - 0.36, 0.69)),
        ("right pillow", "pillow", furniture.pillow(0.62, 0.44, WHITE, 24), 0, (-1.2, north - 0.36, 0.69)),
        ("nightstand", "nightstand", furniture.chest(0.48, 0.42, 0.56, 2, WALNUT), 0, (-2.66, north - 0.26, 0)),
        ("lamp", "lamp", furniture.lamp(), 0, (-2.66, north - 0.26, 0.56)),
        ("bookshelf", "bookshelf", furniture.bookshelf(rng), 0, (0.0, north - 0.18, 0)),
        ("window", "window", furniture.window(1.4, 1.15), 0, (1.65, north, 0.98)),
        ("desk", "desk", furniture.desk(), 0, (1.6, north - 0.4, 0)),
        ("monitor", "monitor", furniture.monitor(), -8, (1.75, north - 0.28, 0.75)),
        ("desk chair", "office chair", furniture.office_chair(), 200, (1.4, north - 1.12, 0)),
        ("desk bin", "trash can", furniture.trash_can(), 0, (2.62, north - 0.36, 0)),
        ("couch", "couch", furniture.couch(), 90, (0.48 - east, -1.0, 0)),
        ("cushion", "pillow", furniture.pillow(0.44, 0.44, MUSTARD, 62), 80, (0.56 - east, -0.43, 0.66)),
        ("picture", "picture", furniture.picture(), 90, (0.025 - east, -1.0, 1.3)),
        ("coffee table", "coffee table", furniture.table(1.1, 0.58, 0.43, WALNUT), 90, (-1.4, -1.0, 0)),
        ("table", "table", furniture.table(1.3, 0.82, 0.75, OAK), 0, (0.9, -0.85, 0)),
        ("red chair", "chair", furniture.chair(BRICK), 6, (0.85, -0.2, 0)),
        ("blue chair", "chair", furniture.chair(NAVY), 172, (0.95, -1.55, 0)),
        ("yellow chair", "chair", furniture.chair(MUSTARD), -78, (1.83, -0.85, 0)),
        ("plant", "plant", furniture.plant(rng), 0, (0.4 - east, 0.56, 0)),
        ("door", "door", furniture.door(), -90, (east, 0.35, 0)),
        ("corner bin", "trash can", furniture.trash_can(), 0, (east - 0.45, 0.45 - north, 0)),
    ]
    return [(name, label, shape.turned(degrees).moved(*at)) for name, label, shape, degrees, at in plan]


def _shell() -> Piece:
    """Floorboards, a rug, and four walls with openings for the window and the door."""
    floor = sheet((WIDTH, DEPTH, 0), 2, 1, (206, 178, 142))
    x, y, _ = floor.points.T
    board = np.floor(y / 0.16)
    floor = floor.shaded(1 + 0.04 * np.sin(12.9 * board + 7.3 * np.floor(x / 1.3 + 0.37 * board)))
    from_rug_edge = np.minimum(0.75 - abs(x + 1.3), 0.95 - abs(y + 1.0))
    floor.colors[from_rug_edge > 0] = (226, 218, 204)
    floor.colors[abs(from_rug_edge - 0.12) < 0.03] = (178, 124, 104)
    faces = itertools.product((0, 1), (-1, 1))
    walls = join(*(sheet((WIDTH, DEPTH, HEIGHT), axis, side, (240, 236, 226)) for axis, side in faces))
    walls = walls._replace(normals=-walls.normals).moved(z=HEIGHT / 2)
    x, y, z = walls.points.T
    window = (y > 0) & (abs(x - 1.65) < 0.7) & (abs(z - 1.555) < 0.575)
    door = (x > 0) & (abs(y - 0.35) < 0.45) & (z < 2.04)
    return join(floor, walls.where(~window & ~door))
