"""Colours for rooms that have none, with as many edges inside objects as between them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from jaxtyping import Float, UInt8

from cross3dvg.geometry.boxes import enclosing, sizes
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.noise import smooth_field, warped
from cross3dvg.synthetic.rooms.labelled import FEWEST_POINTS, UNLABELLED, LabelledCloud, Room

BUSY = ("picture", "bookshelf", "shelf", "book", "rug", "window", "bulletin board", "clothes", "object", "decoration")
GREY = np.full((1, 3), 120.0)
BORROWED_SHARE = 0.15
"""These objects take another's colour, so that an edge is often missing between two."""


class Painter:
    """Each object's mean colour is real: its own in the table, or a namesake's. The patterns and the light are not."""

    def __init__(self, tables: Mapping[str, ObjectTable]) -> None:
        self.tables = tables
        seen = defaultdict(list)
        for table in tables.values():
            for label, color in zip(table.labels, table.colors, strict=True):
                if np.isfinite(color).all():
                    seen[canonical(label)].append(color)
        self.palettes = {label: np.array(colors) for label, colors in seen.items()}

    def paint(self, cloud: LabelledCloud, rng: np.random.Generator) -> UInt8[np.ndarray, "points 3"]:
        points, logs = cloud.points, np.log(self._mean_colors(cloud, rng) + 20).astype(np.float32)
        # Photographs never line up with the shape, so colours spill over edges.
        cells = voxelise(warped(points, 0.3, 0.02, rng), rng.uniform(0.025, 0.06)).of_point
        sources = np.empty(cells.max() + 1, int)
        sources[cells] = np.arange(len(points))
        rows = np.where(rng.random(len(points)) < 0.5, cloud.rows[sources[cells]], cloud.rows)
        busyness = np.array(
            [2.0 if label in BUSY else 0.35 if label in STRUCTURE else 1 for label in cloud.labels] + [1.5]
        )
        shades = logs[rows]
        for wavelength in (0.15, 0.45, 1.2):
            # Parts, stripes and things lying about: a second colour, inside sharp edges.
            strength = busyness * rng.exponential(0.22, len(logs)) * (rng.random(len(logs)) < 0.6)
            second = strength[:, None] * (rng.normal(0, 1, (len(logs), 1)) + rng.normal(0, 0.35, logs.shape))
            is_second = smooth_field(points, wavelength, rng) > rng.uniform(0, 1.4, len(logs))[rows]
            shades += second.astype(np.float32)[rows] * is_second[:, None]
        shades += _light(points, rng)[:, None] + rng.standard_normal(shades.shape, np.float32) * rng.uniform(0, 0.03)
        return (np.exp(shades) - 20).clip(0, 255).astype(np.uint8)

    def _mean_colors(self, cloud: LabelledCloud, rng: np.random.Generator) -> Float[np.ndarray, "rows 3"]:
        """The last row is for unlabelled points."""
        palettes = (self.palettes.get(label, GREY) for label in (*cloud.labels, "object"))
        colors = np.array([palette[rng.integers(len(palette))] for palette in palettes])
        own = self.tables[cloud.name].colors
        colors[: len(own)] = np.where(np.isfinite(own), own, colors[: len(own)])
        borrowed = rng.random(len(colors)) < BORROWED_SHARE
        borrowed &= [label not in ("rug", "picture") for label in (*cloud.labels, "")]
        colors[borrowed] = colors[rng.integers(len(colors), size=borrowed.sum())]
        # A mean over a dim scan is duller than what a phone sees.
        grey = colors.mean(1, keepdims=True)
        return (grey + (colors - grey) * rng.uniform(0.8, 2.2)).clip(0, 255)


def _light(points: np.ndarray, rng: np.random.Generator) -> Float[np.ndarray, " points"]:
    """Logarithms: lamps, shadows, and seams between photographs of different exposure."""
    light = smooth_field(points, 2.5, rng) * rng.uniform(0.03, 0.2) + smooth_field(points, 0.5, rng) * rng.uniform(
        0, 0.1
    )
    light += np.tanh(6 * smooth_field(points, 1.5, rng)) * rng.uniform(0, 0.1)
    return light - np.exp(-np.maximum(points[:, 2], 0) / 0.5) * rng.uniform(0, 0.3)


def with_flat_things(room: Room, rng: np.random.Generator) -> Room:
    """Rectangles of the floor and the walls become rugs and pictures, which only their colour shows."""
    labels, parts = list(room.labels), dict(room.parts)
    for row, points in room.parts.items():
        is_floor = row != UNLABELLED and labels[row] == "floor"
        if not (is_floor or (row != UNLABELLED and labels[row] == "wall")) or rng.random() > (0.4 if is_floor else 0.2):
            continue
        half = rng.uniform(0.25, 1.1, 3) if is_floor else rng.uniform(0.12, 0.5, 3)
        half[sizes(enclosing(points)).argmin()] = 0.08
        spot = points[rng.integers(len(points))]
        inside = (np.abs(points - spot) < half).all(1)
        if (is_floor or spot[2] - half[2] > 0.8) and FEWEST_POINTS < inside.sum() < 0.6 * len(points):
            parts[row], parts[len(labels)] = points[~inside], points[inside]
            labels.append("rug" if is_floor else "picture")
    return replace(room, labels=tuple(labels), parts=parts)
