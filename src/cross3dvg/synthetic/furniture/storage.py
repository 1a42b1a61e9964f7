"""Things to put other things on or in."""

from cross3dvg.synthetic.furniture.sketch import Sketch, divided
from cross3dvg.synthetic.solids import Span, rectangle

BOARD = 0.02


def table(s: Sketch) -> None:
    top = (s.height - s.between(0.02, 0.06), s.height)
    is_round = s.happens(0.45 if s.width < 1.25 * s.depth else 0.08)
    (s.drum if is_round else s.block)(s.x, s.y, top)
    narrow, style = min(s.width, s.depth), s.rng.random()
    under = s.inset(0.16 * narrow if is_round else s.between(0.02, 0.1 * narrow))
    if style < (0.45 if is_round else 0.1):
        s.pedestal(top[0], s.between(0.025, 0.07), narrow * s.between(0.22, 0.38), s.rng.choice([0, 0, 3, 4]))
    elif style < 0.85 or is_round:
        s.legs(*under, top[0], s.between(0.014, 0.04), s.between(0, 0.08) * s.happens(0.35))
        if not is_round and s.happens(0.4):
            s.block(*under, (top[0] - 0.08, top[0]))
    else:
        for side in s.both_sides(s.between(0.02, 0.06)):
            s.block(side, s.y, (0, top[0]))
    if s.height < 0.65 and s.happens(0.35):
        _board(s, *under, s.height * s.between(0.2, 0.6))


def desk(s: Sketch) -> None:
    """One that is deeper than an arm's reach goes round a corner."""
    front = s.depth - s.between(0.6, 0.8) if s.depth > 1.15 else 0
    y, under = (front, s.depth), s.height - s.between(0.02, 0.05)
    s.block(s.x, y, (under, s.height))
    if front:
        s.block((s.width - 0.6, s.width), (0, front), (under, s.height))
    if s.happens(0.55):
        s.legs((0.04, s.width - 0.04), (front + 0.04, s.depth - 0.04), under, s.between(0.015, 0.03))
    else:
        for side in s.both_sides(0.03):
            s.block(side, y, (0, under))
    if s.happens(0.45):
        s.block((0, s.between(0.3, 0.45)), (front + 0.02, s.depth), (s.between(0.02, 0.15), under))
    elif s.happens(0.3):
        s.block(s.x, (front + 0.02, s.depth), (under - 0.1, under))
    if s.happens(0.3):
        s.block(s.x, (s.depth - 0.1, s.depth - 0.08), (0.3, under))


def shelves(s: Sketch) -> None:
    if s.height < 0.25:
        s.block(s.x, s.y, (0, s.between(0.02, 0.05)))
        _fill(s, s.x, (0.03, max(s.height, 0.05)), s.between(0, 0.8))
        return
    pitch, style = s.between(0.27, 0.45), s.rng.random()
    columns = divided(s.x, pitch if style < 0.25 else s.between(0.6, 1.0))
    if style < 0.75:
        for x in (0, *(column[1] - BOARD for column in columns)):
            s.block((x, x + BOARD), s.y, (0, s.height))
        if s.happens(0.7):
            s.parts.append(rectangle(s.x, (s.depth, s.depth), (0, s.height)))
    elif style < 0.92:
        s.legs(*s.inset(0.02), s.height, 0.018)
    fullness = s.between(0.1, 1)
    _board(s, s.x, s.y, s.height)
    for level in divided((0.04, s.height), pitch):
        _board(s, s.x, s.y, level[0])
        for column in columns:
            _fill(s, column, level, fullness)


def cupboard(s: Sketch, front_height: float = 0.7, open_share: float = 0.12) -> None:
    """Rows of doors or drawers, some of which are open compartments."""
    clearance = min(s.between(0.06, 0.22), s.height / 3) if s.happens(0.3) else 0
    if clearance:
        s.legs(*s.inset(0.04), clearance, 0.02)
    for side in s.both_sides(BOARD):
        s.block(side, (0.02, s.depth), (clearance, s.height))
    s.block(s.x, s.y, (s.height - s.between(0.02, 0.04), s.height))
    s.parts.append(rectangle(s.x, (s.depth, s.depth), (clearance, s.height)))
    has_handles, has_openings = s.happens(0.5), s.happens(2 * open_share)
    rows = divided((clearance + 0.02, s.height - 0.02), front_height * s.between(0.7, 1.3))
    for column in divided(s.x, s.between(0.4, 0.8)):
        for row in rows:
            if has_openings and s.happens(0.5):
                _board(s, column, s.y, row[0])
                _fill(s, column, row, 0.5)
                continue
            proud = s.between(0.01, 0.022)
            s.parts.append(rectangle(column, (proud, proud), row))
            if has_handles:
                x, z = sum(column) / 2, sum(row) / 2
                s.rod((x - 0.05, -0.01, z), (x + 0.05, -0.01, z), 0.01)


def _board(s: Sketch, x: Span, y: Span, top: float) -> None:
    s.block(x, y, (top - BOARD, top))


def _fill(s: Sketch, x: Span, z: Span, fullness: float) -> None:
    """Odds and ends that an annotator would count as part of the shelf."""
    for place in divided(x, s.between(0.2, 0.45)):
        if s.happens(fullness):
            top = z[0] + (z[1] - z[0]) * s.between(0.3, 0.9)
            spot = (place[0] + s.between(0, 0.06), place[1] - s.between(0, 0.06))
            s.block(spot, (s.depth * s.between(0, 0.45), s.depth * 0.9), (z[0], top))
