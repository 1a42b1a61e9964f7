"""What the bundled weights must go on doing."""

import numpy as np
import pytest

from cross3dvg.benchmark.single import evaluate
from cross3dvg.geometry.boxes import iou
from cross3dvg.models.finder.headings import turned, turned_bounds
from cross3dvg.models.finder.predict import Finder
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.demo_room import demo_objects, demo_room


def test_most_of_the_demo_room_is_found_and_named(grounder):
    found, truth = grounder.model.find(demo_room()), table_from_records(demo_objects(), "demo")
    overlaps = iou(truth.bounds[:, None], found.bounds)
    names = np.array(found.labels)[(overlaps * found.scores).argmax(1)]
    assert (overlaps.max(1) > 0.5).mean() > 0.75
    assert (names == truth.labels).mean() > 0.6


def test_accuracy_on_real_rooms_has_a_floor(grounder, dev_set):
    from_points = evaluate(dev_set, "scanrefer", model=grounder).summary
    assert from_points["overall"]["acc@0.25"] > 54
    assert from_points["overall"]["acc@0.5"] > 48
    assert evaluate(dev_set, "scanrefer", model=grounder, table="objects").summary["overall"]["acc@0.25"] > 71.5


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_quarter_turn_changes_nothing(grounder, quarters):
    bundled, scan = grounder.model.finder, demo_room()
    finder = Finder(bundled.members, bundled.classes, bundled.options._replace(turns=True))
    first, second = (finder.find(turned(scan.points[::4], turn), scan.colors[::4]) for turn in (0, quarters))
    assert first.labels == second.labels
    np.testing.assert_allclose(turned_bounds(first.bounds, quarters), second.bounds, atol=1e-5)


def test_masks_lie_in_their_boxes_across_tiles(grounder):
    room = demo_room().points[::6]
    points = np.concatenate([room + np.array([7.0 * place, 0, 0]) for place in range(3)])
    found = grounder.model.finder.find(points)
    for bounds, mask in list(zip(found.bounds, found.masks, strict=True))[:20]:
        own = points[mask()]
        assert ((own > bounds[:3] - 0.1) & (own < bounds[3:] + 0.1)).all(1).mean() > 0.9
