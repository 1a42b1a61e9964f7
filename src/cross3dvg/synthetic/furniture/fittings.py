"""Things that are fixed to a wall, or stand flat against one."""

import numpy as np

from cross3dvg.synthetic.furniture.sketch import Sketch, divided
from cross3dvg.synthetic.solids import Span, lattice, rectangle


def toilet(s: Sketch) -> None:
    """A low one hangs from the wall and has no cistern."""
    rim, cistern = s.between(0.39, 0.44), s.between(0.15, 0.22) * (s.height > 0.6 and s.happens(0.6))
    half = min(s.width / 2, s.between(0.17, 0.2))
    x, rear = (s.width / 2 - half, s.width / 2 + half), min(s.depth, 0.52 + cistern)
    base, is_open = 0 if cistern or s.happens(0.3) else s.between(0.05, 0.15), s.happens(0.4)
    bowl = (s.depth - rear, s.depth - rear + 0.48)
    s.drum(x, bowl, (base, rim), bottom=s.between(0.5, 0.8), is_open=is_open)
    s.block((x[0] + 0.03, x[1] - 0.03), (bowl[1] - 0.12, s.depth), (base + 0.05, rim), 0.04)
    if is_open:
        s.blob((s.width / 2, bowl[1] - 0.02, rim + 0.21), (half, 0.02, 0.21))
    if cistern:
        s.block((x[0] - 0.03, x[1] + 0.03), (s.depth - cistern, s.depth), (rim, s.height), 0.03)


def bathtub(s: Sketch) -> None:
    _basin(s, (s.between(0.06, 0.15), s.height), s.between(0.05, 0.1))
    s.parts += [rectangle(s.x, (0, 0), (0, s.height)), *(rectangle((x, x), s.y, (0, s.height)) for x in s.x)]


def _basin(s: Sketch, z: Span, rim: float) -> None:
    s.block(*s.inset(rim), (z[0], 2 * z[1] - z[0]), s.between(0.08, 0.25), is_open=True)
    s.parts[-1] = s.parts[-1][s.parts[-1][:, 2] < z[1]]
    s.block(s.x, s.y, (z[1] - s.between(0.02, 0.14), z[1]), 0.03)
    x, y, height = s.parts[-1].T
    from_edge = np.minimum(np.minimum(x, s.width - x), np.minimum(y, s.depth - y))
    s.parts[-1] = s.parts[-1][(from_edge < rim + 0.01) | (height < z[1] - 0.01)]


def curtain(s: Sketch) -> None:
    across, rise = lattice(2 * s.width * s.height)
    x, z = across * s.width, rise * s.height
    phases = x[:, None] * 2 * np.pi / s.rng.uniform(0.12, 0.45, 3) + z[:, None] * s.rng.normal(0, 0.7, 3)
    folds = np.sin(phases + s.rng.uniform(0, 7, 3)).sum(1) * min(s.depth / 4, s.between(0.015, 0.045))
    s.parts.append(np.column_stack([x, s.depth / 2 + folds * (1 - 0.5 * rise), z]))


def blinds(s: Sketch) -> None:
    sheet = rectangle(s.x, (s.depth / 2, s.depth / 2), (0, s.height))
    sheet[:, 1] += s.between(0, 0.02) * np.sin(sheet[:, s.rng.choice([0, 2, 2])] * s.between(50, 120))
    s.parts.append(sheet)
    s.block(s.x, (s.depth / 2 - 0.03, s.depth / 2 + 0.03), (s.height - 0.05, s.height))


def screen(s: Sketch) -> None:
    stand = s.height * s.between(0.05, 0.28) * (s.depth > 0.12)
    s.block(s.x, (s.depth * 0.3, s.depth * 0.3 + s.between(0.02, 0.06)), (stand, s.height), lean=s.between(0, 0.1))
    if stand:
        s.pedestal(s.height / 2, 0.03, min(s.depth / 2, 0.13))


def window(s: Sketch) -> None:
    """Glass at the back of a recess. Scanners often see through it."""
    glass, bar = min(s.depth, s.between(0.08, 0.3)), s.between(0.04, 0.08)
    y, z = (s.depth - glass, s.depth), (0, s.height)
    for side in s.both_sides(bar):
        s.block(side, y, z)
    s.block(s.x, y, (s.height - bar, s.height))
    s.block(s.x, (y[0] - s.between(0, 0.08), s.depth), (0, 0.04))
    for _, x in divided(s.x, s.between(0.5, 1.2))[:-1]:
        s.block((x - bar / 2, x + bar / 2), (s.depth - s.between(0.03, 0.06), s.depth), z)
    if s.happens(0.7):
        s.parts.append(rectangle(s.x, (s.depth, s.depth), z))


def door(s: Sketch) -> None:
    """A deep box holds one that stands ajar."""
    s.block(s.x, (s.depth / 2 - 0.02, s.depth / 2 + 0.02), (0, s.height))
    s.block((0.06, 0.18), (s.depth / 2 - 0.07, s.depth / 2 + 0.07), (s.height / 2, s.height / 2 + 0.03))
    for points in s.parts if s.depth > 0.3 else ():
        points[:, 1] += (points[:, 0] / s.width - 0.5) * s.depth


def picture(s: Sketch) -> None:
    s.block(s.x, (0, min(s.depth, s.between(0.02, 0.05))), (0, s.height))
