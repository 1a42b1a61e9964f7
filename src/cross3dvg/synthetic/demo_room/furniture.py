"""Furniture at its usual size, in metres. Each piece stands on the origin and faces -y."""

import numpy as np

from cross3dvg.synthetic.demo_room.pieces import Piece, Triple, block, join, lathe, legs, sheet

OAK, WALNUT, WHITE, BLACK = (186, 146, 100), (116, 80, 54), (236, 233, 226), (38, 39, 43)
STEEL, TEAL, MUSTARD, BRICK, NAVY = (150, 153, 158), (58, 118, 124), (214, 164, 62), (172, 70, 56), (58, 76, 122)


def bed() -> Piece:
    quilt = block((1.54, 1.5, 0.36), (104, 130, 168), (0, -0.27, 0.25), rounding=0.09)
    x, y, z = quilt.points.T
    creases = 0.012 * np.sin(9 * x + 3 * np.sin(5 * y)) + 0.008 * np.sin(13 * y + 4 * x) * (z > 0.4)
    return join(
        block((1.46, 2.0, 0.26), WALNUT, (0, 0, 0.04)),
        block((1.56, 0.07, 1.05), WALNUT, (0, 1.02, 0)),
        block((1.44, 0.56, 0.25), WHITE, (0, 0.71, 0.3), rounding=0.06),
        quilt._replace(points=quilt.points + creases[:, None] * quilt.normals),
    )


def pillow(width: float, depth: float, color: Triple, lean: float) -> Piece:
    flat = block((width, depth, 0.17), color, (0, 0, -0.085), rounding=0.085)
    x, y, _ = flat.points.T
    flat.points[:, 2] *= 1 - 0.3 * (2 * x / width) ** 2 - 0.3 * (2 * y / depth) ** 2
    return flat.turned(lean, axis=0)


def chest(width: float, depth: float, height: float, drawers: int, color: Triple) -> Piece:
    pitch = (height - 0.1) / drawers
    parts = [
        block((width, depth, height - 0.02), color),
        block((width + 0.03, depth + 0.03, 0.03), color, (0, 0, height - 0.03)),
    ]
    for level in 0.06 + pitch * np.arange(drawers):
        parts.append(block((width - 0.06, 0.03, pitch - 0.03), color, (0, -depth / 2, level)))
        parts.append(block((0.12, 0.03, 0.025), BLACK, (0, -depth / 2 - 0.025, level + pitch / 2)))
    return join(*parts)


def couch() -> Piece:
    seat = block((2.0, 0.88, 0.42), TEAL, (0, 0, 0.03), 0.06)
    back = block((2.0, 0.3, 0.6), TEAL, rounding=0.1).turned(-10, axis=0).moved(0, 0.2, 0.27)
    cushions = join(seat, back)
    seams = np.exp(-(((abs(cushions.points[:, 0]) - 0.3) / 0.02) ** 2))
    arms = [block((0.22, 0.88, 0.58), TEAL, (x, 0, 0.03), 0.07) for x in (-0.98, 0.98)]
    return join(cushions.shaded(1 - 0.3 * seams), *arms)


def table(width: float, depth: float, height: float, color: Triple) -> Piece:
    top = block((width, depth, 0.045), color, (0, 0, height - 0.045))
    return join(top, legs(width - 0.08, depth - 0.08, height - 0.04, color, 0.055))


def desk() -> Piece:
    return join(
        block((1.45, 0.7, 0.04), OAK, (0, 0, 0.71)),
        block((0.04, 0.66, 0.71), OAK, (-0.69, 0, 0)),
        chest(0.4, 0.62, 0.71, 3, OAK).moved(0.5),
    )


def chair(color: Triple) -> Piece:
    back = block((0.45, 0.045, 0.34), color, (0, 0, 0.1), 0.022)
    back.points[:, 1] -= 0.7 * back.points[:, 0] ** 2
    posts = [block((0.035, 0.035, 0.14), WALNUT, (x, -0.02, 0)) for x in (-0.19, 0.19)]
    return join(
        legs(0.42, 0.42, 0.42, WALNUT, 0.035),
        block((0.46, 0.46, 0.07), color, (0, 0, 0.41), 0.03),
        join(back, *posts).turned(-9, axis=0).moved(0, 0.22, 0.45),
    )


def office_chair() -> Piece:
    back = block((0.47, 0.07, 0.52), BLACK, rounding=0.035)
    back.points[:, 1] -= 0.8 * back.points[:, 0] ** 2
    parts = [block((0.05, 0.32, 0.05), BLACK, (0, 0.16, 0.04)).turned(72 * spoke) for spoke in range(5)]
    for x in (-0.29, 0.29):
        parts += [block((0.06, 0.3, 0.04), BLACK, (x, 0, 0.66)), block((0.03, 0.05, 0.2), BLACK, (x, 0.06, 0.46))]
    return join(
        *parts,
        lathe([(0.03, 0.06), (0.03, 0.43)], STEEL),
        block((0.51, 0.49, 0.09), BLACK, (0, 0, 0.42), 0.045),
        back.turned(-8, axis=0).moved(0, 0.25, 0.51),
    )


def monitor() -> Piece:
    panel = block((0.58, 0.04, 0.36), BLACK, (0, 0, 0.11))
    x, _, z = panel.points.T
    panel.colors[(panel.normals[:, 1] < -0.9) & (abs(x) < 0.27) & (abs(z - 0.29) < 0.16)] = (60, 92, 134)
    return join(panel, block((0.06, 0.04, 0.2), BLACK, (0, 0.04, 0)), block((0.24, 0.18, 0.02), BLACK))


def bookshelf(rng: np.random.Generator) -> Piece:
    parts = [block((0.03, 0.32, 1.85), OAK, (x, 0, 0)) for x in (-0.485, 0.485)]
    parts.append(block((1.0, 0.02, 1.85), OAK, (0, 0.15, 0)))
    parts += [block((1.0, 0.32, 0.03), OAK, (0, 0, level)) for level in np.linspace(0.04, 1.82, 6)]
    spines = (BRICK, NAVY, WHITE, MUSTARD, TEAL, WALNUT)
    for level in np.linspace(0.07, 1.85, 6)[:-1]:
        for x in -0.43 + 0.06 * np.arange(rng.integers(9, 15)):
            size = (0.06, rng.uniform(0.19, 0.24), rng.uniform(0.2, 0.28))
            parts.append(block(size, spines[rng.integers(len(spines))], (x, 0, level), 0.004))
    return join(*parts)


def lamp() -> Piece:
    base = lathe([(0.08, 0), (0.1, 0.1), (0.05, 0.22), (0.015, 0.26), (0.015, 0.34)], BRICK)
    return join(base, lathe([(0.19, 0.32), (0.12, 0.58), (0.1, 0.57)], (250, 232, 184)))


def trash_can() -> Piece:
    return lathe([(0.13, 0), (0.165, 0.4), (0.15, 0.4), (0.125, 0.12), (0, 0.12)], (92, 97, 104))


def plant(rng: np.random.Generator) -> Piece:
    parts = [lathe([(0.13, 0), (0.18, 0.34), (0.16, 0.34), (0, 0.3)], (184, 106, 74))]
    parts.append(lathe([(0.015, 0.3), (0.01, 1.0)], WALNUT))
    for number in range(46):
        shade = rng.uniform(0.75, 1.25)
        leaf = block((0.13, 0.34, 0.012), (62 * shade, 122 * shade, 62 * shade), (0, 0.2, 0))
        along = leaf.points[:, 1].copy()
        leaf.points[:, 0] *= np.sin(np.pi * along / 0.4)
        leaf.points[:, 2] -= 0.8 * along**2
        parts.append(leaf.turned(rng.uniform(15, 70), axis=0).turned(137.5 * number).moved(z=0.45 + 0.013 * number))
    return join(*parts)


def window(width: float, height: float) -> Piece:
    """The glass is set back into the wall."""
    glass = sheet((width, 0, height), 1, -1, (176, 208, 232)).moved(0, 0.12, height / 2)
    posts = [block((0.06, 0.16, height), WHITE, (x, 0.05, 0)) for x in (-width / 2, width / 2)]
    return join(
        glass.shaded(0.96 + 0.1 * glass.points[:, 2] / height),
        *posts,
        block((0.05, 0.05, height), WHITE, (0, 0.1, 0)),
        block((width + 0.06, 0.16, 0.06), WHITE, (0, 0.05, height - 0.03)),
        block((width + 0.14, 0.22, 0.04), WHITE, (0, 0.02, -0.02)),
    )


def door() -> Piece:
    return join(
        sheet((0.9, 0, 2.04), 1, -1, (150, 108, 70)).moved(0, 0.05, 1.02),
        *(block((0.08, 0.1, 2.04), WHITE, (x, 0.02, 0)) for x in (-0.48, 0.48)),
        block((1.04, 0.1, 0.08), WHITE, (0, 0.02, 2.03)),
        block((0.13, 0.06, 0.035), STEEL, (0.33, 0.01, 1.0)),
    )


def picture() -> Piece:
    """A sun over hills."""
    canvas = block((0.95, 0.045, 0.62), (240, 214, 170))
    x, _, z = canvas.points.T
    canvas.colors[np.hypot(x - 0.18, z - 0.4) < 0.1] = BRICK
    canvas.colors[z < 0.28 + 0.07 * np.sin(8 * x)] = TEAL
    canvas.colors[z < 0.17 + 0.05 * np.cos(7 * x + 1)] = NAVY
    canvas.colors[(abs(x) > 0.44) | (abs(z - 0.31) > 0.275)] = BLACK
    return canvas
