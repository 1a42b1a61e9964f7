"""Furniture of random design. A few hundred scans hold too few shapes of each kind to learn the kind from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cross3dvg.synthetic.furniture import fittings, seats, small_things, storage
from cross3dvg.synthetic.furniture.sketch import Sketch


class Design(NamedTuple):
    draw: Callable[[Sketch], None]
    heights: tuple[float, float] | None = None
    """The range of heights of what stands on the floor. Other things keep the height and the place of their box."""
    is_wide: int = 1
    """1 if its front is the longer side, -1 if the shorter, 0 if either."""


DESIGNS = {
    "chair": Design(seats.chair, (0.72, 1.1), 0),
    "office chair": Design(seats.office_chair, (0.8, 1.3), 0),
    "sofa chair": Design(seats.couch, (0.65, 1.0), 0),
    "couch": Design(seats.couch, (0.62, 1.0)),
    "stool": Design(seats.stool, (0.35, 0.8), 0),
    "bench": Design(seats.bench, (0.38, 0.9)),
    "ottoman": Design(seats.ottoman, (0.3, 0.5), 0),
    "bed": Design(seats.bed, (0.4, 1.4), -1),
    "table": Design(storage.table, (0.5, 1.05)),
    "coffee table": Design(storage.table, (0.33, 0.52)),
    "end table": Design(storage.table, (0.42, 0.7)),
    "desk": Design(storage.desk, (0.7, 0.8)),
    "shelf": Design(storage.shelves),
    "bookshelf": Design(storage.shelves, (0.7, 2.4)),
    "cabinet": Design(storage.cupboard),
    "dresser": Design(partial(storage.cupboard, front_height=0.22), (0.65, 1.4)),
    "nightstand": Design(partial(storage.cupboard, front_height=0.2, open_share=0.4), (0.4, 0.72), 0),
    "tv stand": Design(partial(storage.cupboard, front_height=0.25, open_share=0.5), (0.3, 0.75)),
    "wardrobe": Design(partial(storage.cupboard, front_height=2, open_share=0.05), (1.7, 2.4)),
    "toilet": Design(fittings.toilet, (0.4, 0.85), -1),
    "bathtub": Design(fittings.bathtub, (0.42, 0.62)),
    "curtain": Design(fittings.curtain),
    "shower curtain": Design(fittings.curtain),
    "blinds": Design(fittings.blinds),
    "window": Design(fittings.window),
    "door": Design(fittings.door),
    "picture": Design(fittings.picture),
    "tv": Design(fittings.screen),
    "monitor": Design(fittings.screen),
    "pillow": Design(small_things.pillow),
    "book": Design(small_things.books),
    "box": Design(small_things.box),
    "trash can": Design(small_things.bin_or_basket, is_wide=0),
    "basket": Design(small_things.bin_or_basket),
    "bucket": Design(small_things.bin_or_basket),
    "laundry hamper": Design(small_things.bin_or_basket),
}
