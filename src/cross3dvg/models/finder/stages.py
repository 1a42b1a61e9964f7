"""The finder's pass over one set of superpoints. Training runs it on torch modules, and inference on ONNX Runtime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.models.finder.features import SuperpointGraph, superpoint_graph
from cross3dvg.models.finder.linkage import MergeTree
from cross3dvg.models.finder.proposals import grow_tree, namer_inputs, rival_inputs, screen_inputs
from cross3dvg.models.finder.superpoints import Superpoints
from cross3dvg.models.runtime import sigmoid

QUALITY_MIX = np.array([0.1, 0.4, 0.0, 0.5], np.float32)

Outputs = Mapping[str, Any]
RunNetwork = Callable[[str, dict[str, Any]], Outputs]
"""Runs "superpoints", "screen" or "namer" on named inputs."""
ChooseNodes = Callable[
    [MergeTree, Float[np.ndarray, " nodes"], Float[np.ndarray, " nodes"]], Int[np.ndarray, " chosen"]
]
"""Picks the nodes to name, given each node's quality and its share of wall, floor and ceiling."""


@dataclass(frozen=True, eq=False)
class FinderPass:
    graph: SuperpointGraph
    tree: MergeTree
    nodes: Int[np.ndarray, " proposals"]
    superpoints: Outputs
    screen: Outputs
    namer: Outputs


def run_stages(
    superpoints: Superpoints, run: RunNetwork, choose: ChooseNodes, as_array: Callable[[Any], np.ndarray] = np.asarray
) -> FinderPass:
    graph = superpoint_graph(superpoints)
    seen = run("superpoints", graph.inputs)
    shared = {"states": seen["states"], "superpoint_classes": seen["superpoint_classes"]}
    tree = grow_tree(superpoints, graph, sigmoid(as_array(seen["affinities"])))
    screened = run("screen", shared | {"votes": seen["votes"]} | screen_inputs(superpoints, tree))
    qualities = sigmoid(as_array(screened["qualities"])) @ QUALITY_MIX
    nodes = choose(tree, qualities, as_array(screened["structure"]))
    chosen = namer_inputs(superpoints, tree, nodes) | rival_inputs(tree.bounds[nodes], qualities[nodes])
    named = run("namer", shared | chosen | {"summaries": screened["summaries"][nodes]})
    return FinderPass(graph, tree, nodes, seen, screened, named)
