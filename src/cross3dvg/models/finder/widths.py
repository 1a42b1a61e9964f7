"""The width of each input of the finder's networks, measured on the code that builds it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from cross3dvg.models.finder.features import superpoint_graph
from cross3dvg.models.finder.proposals import grow_tree, namer_inputs, screen_inputs
from cross3dvg.models.finder.superpoints import Cloud


class InputWidths(NamedTuple):
    superpoint: int
    sample: int
    tint: int
    pair_tint: int
    near: int
    far: int
    node: int
    place: int
    occupancy: int


@cache
def input_widths() -> InputWidths:
    superpoints, _ = Cloud(np.random.default_rng(0).random((500, 3)) * [1, 1, 0.01]).superpoints(0.005)
    graph = superpoint_graph(superpoints)
    tree = grow_tree(superpoints, graph, np.ones_like(graph.pair_weights))
    named = namer_inputs(superpoints, tree, np.arange(2))
    inputs = [
        *(
            graph.inputs[name]
            for name in ("features", "samples", "tints", "pair_tints", "near_geometry", "far_geometry")
        ),
        screen_inputs(superpoints, tree)["features"],
        named["member_geometry"],
        named["occupancy"],
    ]
    return InputWidths(*(values.shape[-1] for values in inputs))
