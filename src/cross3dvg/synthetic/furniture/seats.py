"""Things to sit and lie on."""

import numpy as np

from cross3dvg.synthetic.furniture.sketch import Sketch, divided


def chair(s: Sketch) -> None:
    seat, style = s.between(0.42, 0.49), s.rng.random()
    if style < 0.75:
        s.legs(*s.inset(0.03), seat, s.between(0.012, 0.028), s.between(0, 0.08))
    elif style < 0.9:
        for x in (0.02, s.width - 0.02):
            s.rod((x, 0.02, 0.02), (x, 0.02, seat), 0.015)
            s.rod((x, 0.02, 0.02), (x, s.depth, 0.02), 0.015)
    else:
        s.pedestal(seat, 0.03, s.width / 2.2, s.rng.choice([0, 4]))
    _seat_and_back(s, seat, s.between(0.02, 0.08), arms=s.happens(0.2))


def office_chair(s: Sketch) -> None:
    seat = s.between(0.44, 0.56)
    s.pedestal(seat - 0.05, 0.03, s.width / 2, 5)
    _seat_and_back(s, seat, s.between(0.05, 0.11), arms=s.happens(0.7), solid_share=0.97)


def _seat_and_back(s: Sketch, seat: float, padding: float, arms: bool, solid_share: float = 0.65) -> None:
    lean, rounding = s.between(0.02, 0.25), s.between(0.01, 0.12)
    rear = max(s.depth - lean * (s.height - seat), 0.6 * s.depth)
    side = 0.05 if arms else 0.01
    x, back = (side, s.width - side), (rear - padding, rear)
    s.block(x, (0, rear), (seat - padding, seat), rounding)
    first = len(s.parts)
    if s.happens(solid_share):
        gap = s.between(0.05, 0.2) if s.happens(0.4) else 0
        s.block(x, back, (seat + gap, s.height), rounding)
        posts = [s.width * 0.3, s.width * 0.7]
    else:
        for top in np.linspace(s.height, seat + 0.16, s.rng.integers(1, 4)):
            s.block(x, (rear - 0.025, rear), (top - s.between(0.05, 0.12), top))
        posts = np.linspace(*x, s.rng.choice([2, 2, 3, 5, 6])).tolist()
    for post in posts:
        s.rod((post, rear - 0.015, seat), (post, rear - 0.015, s.height - 0.03), 0.014)
    curve, taper = s.between(0, 0.12), s.between(0, 0.25)
    for points in s.parts[first:]:
        sideways, rise = points[:, 0] - s.width / 2, points[:, 2] - seat
        points[:, 1] += lean * rise - curve * (2 * sideways / s.width) ** 2
        points[:, 0] -= taper * sideways * rise / (s.height - seat)
    if arms:
        top, front, is_solid = seat + s.between(0.15, 0.24), s.between(0.02, 0.15), s.happens(0.25)
        for arm in s.both_sides(s.between(0.04, 0.08)):
            s.block(arm, (front, rear - 0.03), (seat if is_solid else top - 0.035, top), 0.02)
            s.rod((sum(arm) / 2, front + 0.05, seat - 0.03), (sum(arm) / 2, front + 0.05, top), 0.016)


def couch(s: Sketch) -> None:
    """One that is deeper than a seat has a chaise longue or goes round a corner."""
    clearance, seat, rounding = s.between(0.02, 0.18), s.between(0.37, 0.48), s.between(0.02, 0.13)
    front = s.depth - s.between(0.8, 1.0) if s.depth > 1.25 else 0
    back, arm = s.between(0.12, 0.25), s.between(0.07, 0.26) * s.happens(0.88)
    arm, inner = min(arm, s.width / 5), s.depth - back
    s.legs((0.06, s.width - 0.06), (front + 0.06, s.depth - 0.06), clearance, 0.025)
    s.block(s.x, (front + 0.02, s.depth), (clearance, seat - 0.12), 0.02)
    has_cushions = s.happens(0.6)
    s.block(s.x, (inner, s.depth), (clearance, s.height - 0.1 * has_cushions), rounding)
    lean = s.between(0.1, 0.35)
    for place in divided((arm, s.width - arm), s.between(0.6, 1.0) if s.happens(0.8) else 9):
        s.block(place, (front, inner), (seat - 0.16, seat), rounding / 2)
        if has_cushions:
            s.block(place, (inner - 0.2, inner - 0.04), (seat, s.height - s.between(0, 0.04)), 0.08, lean)
    arm_top = min(seat + s.between(0.08, 0.35), s.height)
    for side in s.both_sides(arm) if arm else ():
        s.block(side, (front, s.depth), (clearance, arm_top), rounding)
    if front:
        s.block((0, s.between(0.7, 1.0)), (0, front + 0.05), (clearance, seat), rounding / 2)
        if s.happens(0.55):
            s.block((0, back + 0.1), (0, inner), (clearance, s.height), rounding)


def stool(s: Sketch) -> None:
    seat = (s.height - s.between(0.02, 0.08), s.height)
    (s.drum if s.happens(0.55) else s.block)(*s.inset(s.between(0, 0.04)), seat)
    if s.happens(0.25):
        s.pedestal(seat[0], 0.03, min(s.width, s.depth) / 2)
        return
    s.legs(*s.inset(0.03), seat[0], s.between(0.012, 0.025), s.between(0, 0.07))
    if s.happens(0.5):
        for y in s.inset(0.05)[1]:
            s.rod((0.04, y, 0.35 * s.height), (s.width - 0.04, y, 0.35 * s.height), 0.014)


def bench(s: Sketch) -> None:
    seat = min(s.height, s.between(0.42, 0.5))
    s.block(s.x, s.y, (seat - s.between(0.03, 0.12), seat), s.between(0, 0.04))
    if s.happens(0.6):
        s.legs(*s.inset(0.05), seat - 0.03, s.between(0.018, 0.035))
    else:
        s.block(*s.inset(0.03), (0, seat - 0.03))
    if s.height > seat + 0.2:
        s.block(s.x, (s.depth - 0.1, s.depth - 0.05), (seat + s.between(0, 0.12), s.height), 0.02, 0.12)


def ottoman(s: Sketch) -> None:
    clearance = s.between(0, 0.15) * s.happens(0.5)
    s.legs(*s.inset(0.08), clearance + 0.01, 0.022)
    if s.happens(0.3):
        s.drum(s.x, s.y, (clearance, s.height))
    else:
        s.block(s.x, s.y, (clearance, s.height), s.between(0.03, 0.18))


def bed(s: Sketch) -> None:
    top = min(s.height, s.between(0.4, 0.68))
    clearance = s.between(0, max(top - 0.3, 0))
    s.legs(*s.inset(0.05), clearance + 0.02, 0.03)
    s.block(s.x, s.y, (clearance, top - 0.15), 0.02)
    s.block(*s.inset(s.between(0, 0.06)), (top - 0.25, top - 0.04), 0.06)
    s.block(s.x, (0.02, s.depth * s.between(0.5, 0.85)), (top - s.between(0.1, 0.3), top), 0.1)
    duvet = s.parts[-1]
    duvet[:, 2] += s.between(0.003, 0.025) * np.sin(duvet[:, :2] @ s.rng.normal(0, 7, (2, 5))).sum(1)
    if s.height > top + 0.1:
        s.block(s.x, (s.depth - s.between(0.03, 0.12), s.depth), (clearance, s.height), 0.03)
        if s.happens(0.25):
            s.block(s.x, (0, 0.04), (clearance, s.between(top, s.height)))
