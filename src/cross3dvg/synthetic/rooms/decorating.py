"""Make a room unlike any that was scanned: other proportions, more small things, and a ceiling."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cross3dvg.geometry.boxes import Bounds, Points, centers, enclosing, iou, sizes, turn_about_z
from cross3dvg.objects.tables import STRUCTURE
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.furnishing import SURFACES, THICKEST_WALL
from cross3dvg.synthetic.rooms.labelled import UNLABELLED, Part, Room
from cross3dvg.synthetic.solids import rectangle

GRID = 0.08
HEADROOM = 2.0
TOPS = (*SURFACES, "end table", "nightstand", "dresser", "cabinet", "tv stand", "shelf", "windowsill")
SOFT = ("couch", "bed", "armchair", "sofa chair", "bench")
COUNTERS = ("counter", "kitchen counter", "kitchen cabinet")
FLOOR, WALL = ("floor",), ("wall",)


class Extra(NamedTuple):
    label: str
    hosts: tuple[str, ...]
    size: tuple[float, float, float] | None = None
    """Typical, for the workshop to make it to measure. Without it, a model or a scanned object comes as it is."""
    odds: float = 1
    foot: tuple[float, float] = (0, 0)
    """The range of heights of its foot, if it hangs on a wall."""


EXTRAS = [
    Extra("pillow", SOFT, (0.46, 0.3, 0.36), 5),
    Extra("plant", TOPS, (0.3, 0.3, 0.42), 2.5),
    Extra("plant", FLOOR, (0.55, 0.55, 1.1), 1.3),
    Extra("lamp", TOPS, (0.26, 0.26, 0.46), 1.5),
    Extra("lamp", FLOOR, (0.36, 0.36, 1.55)),
    Extra("box", TOPS + FLOOR, (0.4, 0.3, 0.26), 1.5),
    Extra("basket", TOPS + FLOOR, (0.4, 0.33, 0.3)),
    Extra("stool", FLOOR, (0.38, 0.38, 0.5)),
    Extra("end table", FLOOR, (0.48, 0.48, 0.52), 0.5),
    Extra("ottoman", FLOOR, (0.55, 0.55, 0.4), 0.5),
    Extra("trash can", FLOOR, (0.28, 0.28, 0.38), 0.5),
    Extra("armchair", FLOOR, (0.78, 0.78, 0.88), 0.7),
    Extra("picture", WALL, (0.55, 0.04, 0.55), 1.5, (1.0, 1.6)),
    Extra("shelf", WALL, (0.8, 0.24, 0.18), 0.8, (1.0, 1.8)),
    Extra("radiator", WALL, (0.85, 0.12, 0.62), 0.8, (0.1, 0.2)),
    Extra("cabinet", WALL, (0.7, 0.3, 0.6), 0.4, (1.2, 1.6)),
    Extra("tv", WALL, (1.0, 0.08, 0.6), 0.3, (0.9, 1.4)),
    *(Extra(label, WALL, odds=0.25, foot=(1.4, 2.0)) for label in ("clock", "air conditioner", "water heater")),
    *(Extra(label, SOFT) for label in ("blanket", "clothes", "stuffed animal")),
    *(Extra(label, TOPS, odds=0.6) for label in ("object", "bottle", "laptop", "book", "container", "cup", "speaker")),
    *(Extra(label, TOPS, odds=0.6) for label in ("vase", "bowl")),
    *(Extra(label, COUNTERS) for label in ("kettle", "toaster", "coffee maker", "microwave")),
    *(Extra(label, FLOOR, odds=0.5) for label in ("object", "bag", "backpack", "shoes", "suitcase", "fan", "bucket")),
    *(Extra(label, FLOOR, odds=0.12) for label in ("person", "ladder", "guitar", "laundry hamper")),
]


def reshaped(room: Room, share: float, rng: np.random.Generator) -> Room:
    """A share of the objects with other proportions within much the same box."""
    parts = dict(room.parts)
    for row, points in room.parts.items():
        if row != UNLABELLED and room.labels[row] not in STRUCTURE and rng.random() < share:
            bounds = enclosing(points)
            size = sizes(bounds) + np.float32(1e-3)
            places = (points - bounds[:3]) / size
            for waves in (1, 2):
                places += np.sin(places * (np.pi * waves)) * (rng.uniform(-0.11, 0.11, 3) / waves).astype(np.float32)
            taper, stretch = rng.normal(0, 0.08, 2), 1 + rng.normal(0, 0.07, 2) / np.maximum(size[:2], 1)
            places[:, :2] = 0.5 + (places[:, :2] - 0.5) * (stretch + taper * (places[:, 2:] - 0.5))
            parts[row] = bounds[:3] + places * size
    return replace(room, parts=parts)


def cluttered(
    room: Room, workshop: Workshop, stock: dict[str, list[Part]], count: int, rng: np.random.Generator
) -> Room:
    """Try this many small things, each where such a thing belongs and there is space for it."""
    points = room.cloud()[0]
    origin = points.min(0)[:2] - 1
    tops = np.full(((points.max(0)[:2] + 1 - origin) / GRID).astype(int) + 1, -1, np.float32)

    def occupy(solid: Points) -> None:
        solid = solid[solid[:, 2] < HEADROOM]
        cells = np.clip(((solid[:, :2] - origin) / GRID).astype(int), 0, np.array(tops.shape) - 1)
        np.maximum.at(tops.reshape(-1), cells @ [tops.shape[1], 1], solid[:, 2])

    def stood(thing: Points, host: Part, is_soft: bool) -> Points | None:
        half = sizes(enclosing(thing))[:2] * (0.25 if is_soft else 0.35)
        for spot in host[rng.integers(len(host), size=8)]:
            low, high = (((spot[:2] + side * half - origin) / GRID).astype(int).clip(0) for side in (-1, 1))
            if np.abs(tops[low[0] : high[0] + 1, low[1] : high[1] + 1] - spot[2]).max() < (0.14 if is_soft else 0.06):
                return thing + spot
        return None

    occupy(points)
    labels, parts = list(room.labels), dict(room.parts)
    hung: list[Bounds] = []
    extras = [extra for extra in EXTRAS if (room.is_drawn and _can_make(workshop, extra)) or extra.label in stock]
    odds = np.array([extra.odds for extra in extras])
    for number in rng.choice(len(extras), count, p=odds / odds.sum()) if extras else ():
        extra = extras[number]
        hosts = [part for row, part in room.parts.items() if row != UNLABELLED and labels[row] in extra.hosts]
        if not hosts:
            continue
        host = hosts[rng.integers(len(hosts))]
        if extra.hosts is WALL:
            placed = _hung(extra, host, points, workshop, rng) if room.is_drawn and _can_make(workshop, extra) else None
        else:
            placed = stood(_thing(extra, workshop if room.is_drawn else None, stock, rng), host, extra.hosts is SOFT)
        if placed is not None and not any(iou(enclosing(placed), other) for other in hung):
            parts[len(labels)] = placed
            labels.append(extra.label)
            occupy(placed)
            hung += [enclosing(placed)] * (extra.hosts is WALL)
    return replace(room, labels=tuple(labels), parts=parts)


def _can_make(workshop: Workshop, extra: Extra) -> bool:
    return extra.label in (workshop if extra.size else workshop.catalogue)


def _made(extra: Extra, workshop: Workshop, angle: float, rng: np.random.Generator) -> Points:
    size = np.array(extra.size or (0, 0, 0)) * np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.1, 3))
    to_measure = workshop.make(extra.label, size, angle, rng) if extra.size else None
    return workshop.pick(extra.label, angle, rng) if to_measure is None else to_measure


def _thing(extra: Extra, workshop: Workshop | None, stock: dict[str, list[Part]], rng: np.random.Generator) -> Points:
    """With its foot at the origin."""
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.3)
    if workshop and _can_make(workshop, extra) and (extra.label not in stock or rng.random() < 0.7):
        return _made(extra, workshop, angle, rng)
    points = stock[extra.label][rng.integers(len(stock[extra.label]))]
    bounds = enclosing(points)
    foot = np.append(centers(bounds)[:2], bounds[2])
    return ((points - foot) @ turn_about_z(angle).T * rng.uniform(0.85, 1.15)).astype(np.float32)


def _hung(extra: Extra, wall: Part, room: Part, workshop: Workshop, rng: np.random.Generator) -> Points | None:
    """With its back to a stretch of wall that has nothing in front of it, if the place drawn is one."""
    bounds = enclosing(wall)
    across = int(sizes(bounds)[:2].argmin())
    spot = np.append(wall[rng.integers(len(wall)), :2], rng.uniform(*extra.foot))
    outwards = np.eye(3)[across] * np.copysign(1, spot[across] - room[::50, across].mean())
    thing = _made(extra, workshop, np.arctan2(-outwards[0], outwards[1]), rng)
    thing = (thing + spot - outwards * (thing @ outwards).max()).astype(np.float32)
    box = enclosing(thing)
    is_on_wall = (
        box[1 - across] > bounds[1 - across] and box[4 - across] < bounds[4 - across] and box[5] < bounds[5] + 0.2
    )
    in_front = box - np.tile(outwards, 2) * 0.06
    is_free = not ((room[::4] > in_front[:3]) & (room[::4] < in_front[3:])).all(1).any()
    return thing if is_on_wall and is_free and sizes(bounds)[across] < THICKEST_WALL else None


def roofed(room: Room, workshop: Workshop, rng: np.random.Generator) -> Room:
    """With its walls raised to a ceiling, and lights under that. ScanNet's scanners seldom looked up."""
    parts = {row: part for row, part in room.parts.items() if row == UNLABELLED or room.labels[row] != "ceiling"}
    extent = enclosing(room.cloud()[0])
    height = max(rng.uniform(2.3, 3.0), float(extent[5]))
    for row in [row for row in parts if row != UNLABELLED and room.labels[row] == "wall"]:
        wall = parts[row]
        bottom, top = np.percentile(wall[:, 2], [5, 90])
        raised = wall[rng.integers(len(wall), size=int(len(wall) * min((height - top) / (top - bottom + 0.1), 2)))]
        raised[:, 2] = rng.uniform(top, height, len(raised))
        parts[row] = np.concatenate([wall, raised])
    ceiling = rectangle((extent[0], extent[3]), (extent[1], extent[4]), (height, height))
    added = [("ceiling", ceiling.astype(np.float32))]
    for _ in range(rng.integers(3) if "light" in workshop.catalogue else 0):
        light = workshop.pick("light", 0, rng)
        place = centers(extent)[:2] + sizes(extent)[:2] * rng.uniform(-0.3, 0.3, 2)
        added.append(("light", light + np.append(place, height - light[:, 2].max()).astype(np.float32)))
    parts |= {len(room.labels) + place: points for place, (_, points) in enumerate(added)}
    return Room(room.name, (*room.labels, *(label for label, _ in added)), parts, is_drawn=True)
