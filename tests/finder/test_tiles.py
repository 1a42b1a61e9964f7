import numpy as np
import pytest

from cross3dvg.geometry.boxes import enclosing
from cross3dvg.models.finder.masks import within
from cross3dvg.models.finder.tiles import join_tiles, split_into_tiles
from cross3dvg.objects.tables import ObjectTable


@pytest.mark.parametrize("start", np.arange(9.5, 15, 0.7))
def test_a_long_thing_on_a_seam_comes_out_once_and_whole(start):
    rng = np.random.default_rng(0)
    counter = rng.uniform([start, 2, 0.1], [start + 5, 2.6, 0.9], (4000, 3))
    points = np.concatenate([counter, rng.uniform([0, 0, 0], [28, 6, 0], (20_000, 3))])
    tiles, tables = split_into_tiles(points), []
    for tile in tiles:
        # A perfect finder: it boxes as much of the counter as the tile holds.
        seen = np.flatnonzero(tile.rows() < len(counter))
        bounds = enclosing(points[tile.rows()[seen]])[None] if len(seen) else np.r_[tile.origin, tile.origin + 1][None]
        label, mask = "counter" if len(seen) else "floor", within(tile.rows(), lambda seen=seen: seen)
        tables.append(ObjectTable((0,), (label,), bounds, np.array([0.9]), np.zeros((1, 3)), masks=(mask,)))
    joined = join_tiles(tiles, tables)
    (row,) = np.flatnonzero(np.array(joined.labels) == "counter")
    assert len(tiles) > 1
    assert joined.bounds[row] == pytest.approx(enclosing(counter), abs=0.02)
    assert joined.masks[row]().tolist() == list(range(len(counter)))
