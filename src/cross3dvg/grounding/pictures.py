"""Pictures of a room with boxes and a caption."""

import textwrap
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import BOX_EDGES, Bounds, Points, enclosing
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.marks import BLUE, GREEN, Color, Mark, answer_color, marks_for
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.parts import part_of
from cross3dvg.rendering.room_views import BACKGROUND, FEW_BOXES, room_view
from cross3dvg.scans.scan import Scan

__all__ = ["BLUE", "GREEN", "Mark", "draw_room", "write_picture"]

FORMATS = (".png", ".jpg", ".jpeg", ".webp")
INK, WHITE = (34, 36, 42), (255, 255, 255)
OVERSAMPLING = 2
MAX_CAPTIONS = 12
VERDICT_NOTES = {"found": "", "several": "  (several fit)", "nothing": "  (nothing fits)"}

Caption = tuple[str, Color | None]
"""A text, and the colour of the dot before it."""


def write_picture(path: str | Path, scene: Scene, answers: Sequence[Matches] = ()) -> None:
    """Each answer in its own colour, with its anchors dashed; with no answers, the scene's leading objects."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a picture's name must end in {', '.join(FORMATS)}")
    captions: list[Caption] = [
        (answer.text + _remark(answer), answer_color(position, answer))
        for position, answer in enumerate(answers[:MAX_CAPTIONS])
    ]
    if len(answers) > MAX_CAPTIONS:
        captions.append((f"{len(answers) - MAX_CAPTIONS} more sentences are not shown", None))
    picture = draw_room(scene.scan or scene.table, marks_for(scene, answers[:MAX_CAPTIONS]), captions, scene.room)
    with replacing(path) as scratch:
        picture.save(scratch, compress_level=3, quality=92)


def _remark(answer: Matches) -> str:
    return f"  ({len(answer.selected)} found)" if answer.is_set and answer.selected else VERDICT_NOTES[answer.verdict]


def draw_room(
    source: Scan | ObjectTable,
    marks: Sequence[Mark],
    caption: str | Sequence[Caption] = "",
    room: RoomFrame | None = None,
    width: int = 1200,
) -> Image.Image:
    """`source` is in the room frame, and `room` takes the marks there. A building shows the first mark's storey."""
    room = room or RoomFrame()
    boxes = [room.to_room(mark.box.corners) for mark in marks]
    if len(room.floors.heights) > 1:
        source, shown = _one_storey(source, np.reshape([enclosing(box) for box in boxes], (-1, 6)), room.floors)
        marks, boxes = [marks[row] for row in shown], [boxes[row] for row in shown]
    pixels, camera = room_view(source, boxes, width)
    picture = Image.fromarray(pixels)
    overlay = _draw_marks(marks, [camera.project(box) for box in boxes], camera.size)
    picture.paste(overlay, mask=overlay)
    return _captioned(picture, [(caption, None)] if isinstance(caption, str) else caption)


def _one_storey(source: Scan | ObjectTable, marked: Bounds, floors: Floors) -> tuple[Scan | ObjectTable, np.ndarray]:
    """The storey of the first marked box, and the rows of the boxes on it."""
    storeys = floors.storeys(marked) if len(marked) else np.zeros(0, int)
    storey = storeys[0] if len(storeys) else 0
    if isinstance(source, Scan):
        rows = np.flatnonzero(floors.storeys_of_points(source.points) == storey)
        part: Scan | ObjectTable = part_of(source, rows)
    else:
        rows = np.flatnonzero(floors.storeys(source.bounds) == storey)
        part = source.take(rows)
    return part if len(rows) else source, np.flatnonzero(storeys == storey)


def _draw_marks(marks: Sequence[Mark], boxes: list[Points], size: tuple[int, int]) -> Image.Image:
    overlay = Image.new("RGBA", (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING))
    draw, unit = ImageDraw.Draw(overlay), OVERSAMPLING * max(size[0], 800) / 1200
    pairs = [(mark, box * [OVERSAMPLING, OVERSAMPLING, 1]) for mark, box in zip(marks, boxes, strict=True)]
    for mark, box in sorted(pairs, key=lambda pair: (not pair[0].is_anchor, -pair[1][:, 2].mean())):
        _draw_box(draw, mark, box, unit * (0.65 if len(marks) > FEW_BOXES else 1))
    taken: list[np.ndarray] = []
    for mark, box in sorted(pairs, key=lambda pair: pair[0].is_anchor):
        if mark.label:
            taken.append(_draw_label(draw, mark, box, unit, taken, overlay.width))
    return overlay.reduce(OVERSAMPLING)


def _draw_box(draw: ImageDraw.ImageDraw, mark: Mark, box: Points, unit: float) -> None:
    farthest = box[:, 2].argmax()
    for edge in sorted(BOX_EDGES, key=lambda edge: farthest not in edge):
        start, end = box[list(edge), :2]
        pieces = 2 * int(np.linalg.norm(end - start) / (13 * unit)) + 1 if mark.is_anchor else 1
        stops = np.linspace(start, end, pieces + 1)
        thickness, opacity = (1.5, 130) if farthest in edge else (2, 255) if mark.is_anchor else (3.5, 255)
        for dash in stops.reshape(-1, 4):
            draw.line(dash.tolist(), (*mark.color, opacity), max(1, round(thickness * unit)))


def _draw_label(
    draw: ImageDraw.ImageDraw, mark: Mark, box: Points, unit: float, taken: list[np.ndarray], width: int
) -> np.ndarray:
    """Above the box's top corner, or as near as earlier labels allow. Returns the rectangle that it takes."""
    font, text = _font(round(16 * unit)), textwrap.shorten(mark.label, 40, placeholder="…")
    half = np.array([font.getlength(text) / 2 + 8 * unit, 12.5 * unit])
    x, y = box[box[:, 1].argmin(), :2]
    for step in (-1, 1, -3, 3, 5, -5, 7):
        center = np.array([np.clip(x, half[0], width - half[0]), max(y + step * (half[1] + unit), half[1])])
        place = np.concatenate([center - half, center + half])
        if not any((place[:2] < other[2:]).all() and (other[:2] < place[2:]).all() for other in taken):
            break
    fill, ink = (WHITE, mark.color) if mark.is_anchor else (mark.color, WHITE)
    draw.rounded_rectangle(place.tolist(), 6 * unit, fill, mark.color, round(unit))
    draw.text(center.tolist(), text, ink, font, anchor="mm")
    return place


def _captioned(picture: Image.Image, captions: Sequence[Caption]) -> Image.Image:
    size = max(14, picture.width // 52)
    lines = [
        (line, None if number else color, color is not None)
        for text, color in captions
        for number, line in enumerate(textwrap.wrap(text, int(1.75 * picture.width / size) - 8, max_lines=4))
    ]
    if not lines:
        return picture
    pitch = round(1.5 * size)
    page = Image.new("RGB", (picture.width, picture.height + pitch * len(lines) + size), BACKGROUND)
    page.paste(picture)
    draw = ImageDraw.Draw(page)
    for number, (line, color, indented) in enumerate(lines):
        y = picture.height + pitch * (number + 0.5)
        if color:
            draw.text((1.6 * size, y), "●", color, _font(size), anchor="lm")
        draw.text(((3 if indented else 1.6) * size, y), line, INK, _font(size), anchor="lm")
    return page


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font has far more letters than Pillow's own, and can be had without importing it."""
    return ImageFont.truetype(
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")), size
    )
