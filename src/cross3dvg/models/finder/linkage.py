"""Average linkage on a sparse graph. Every node of the tree is a candidate object."""

import heapq
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Bounds
from cross3dvg.geometry.kernels import kernel


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Leaves come first. A node's leaves are `order[start : stop]`."""

    order: Int[np.ndarray, " leaves"]
    starts: Int[np.ndarray, " nodes"]
    stops: Int[np.ndarray, " nodes"]
    formed: Float[np.ndarray, " nodes"]
    """The affinity at which the node's two halves joined; 1 for a leaf."""
    absorbed: Float[np.ndarray, " nodes"]
    """The affinity at which it joined another; 0 for a root."""
    bounds: Bounds

    def __len__(self) -> int:
        return len(self.starts)

    def totals(self, values: Float[np.ndarray, "leaves columns"]) -> Float[np.ndarray, "nodes columns"]:
        """Each node's sum over its leaves."""
        running = np.vstack([np.zeros(values.shape[1]), values[self.order]]).cumsum(0)
        return running[self.stops] - running[self.starts]


def merge_tree(
    leaf_bounds: Bounds,
    pairs: Int[np.ndarray, "pairs 2"],
    affinities: Float[np.ndarray, " pairs"],
    weights: Float[np.ndarray, " pairs"],
    lowest: float,
) -> MergeTree:
    """Join the two groups with the highest weighted mean affinity, until none is above `lowest`.

    Each pair of leaves may be listed once.
    """
    halves, formed = _link(len(leaf_bounds), pairs.astype(np.int64), affinities * weights, weights.copy(), lowest)
    order, starts, stops, absorbed, bounds = _lay_out(halves, formed, leaf_bounds)
    return MergeTree(order, starts, stops, formed, absorbed, bounds)


@kernel
def _link(
    leaves: int, ends: np.ndarray, sums: np.ndarray, weights: np.ndarray, lowest: float
) -> tuple[np.ndarray, np.ndarray]:
    # Each group has a chain of half-edges; half-edge h belongs to the end h % 2 of edge h // 2.
    first, following = np.full(leaves, -1), np.empty(2 * len(ends), np.int64)
    for half in range(2 * len(ends)):
        group = ends[half // 2, half % 2]
        following[half], first[group] = first[group], half
    queue = [(-sums[edge] / weights[edge], edge) for edge in range(len(ends)) if sums[edge] > lowest * weights[edge]]
    heapq.heapify(queue)
    node_of, edge_to = np.arange(leaves), np.full(leaves, -1)
    halves, formed = np.full((2 * leaves, 2), -1), np.ones(2 * leaves, np.float32)
    nodes = leaves
    while queue:
        priority, best = heapq.heappop(queue)
        if weights[best] == 0 or abs(priority + sums[best] / weights[best]) > 1e-6:
            continue
        kept, gone = ends[best, 0], ends[best, 1]
        halves[nodes, 0], halves[nodes, 1], formed[nodes] = node_of[kept], node_of[gone], -priority
        node_of[kept], nodes, weights[best] = nodes, nodes + 1, 0
        chain = -1
        for group in (kept, gone):
            upcoming = first[group]
            while upcoming >= 0:
                half, upcoming = upcoming, following[upcoming]
                edge, other = half // 2, ends[half // 2, 1 - half % 2]
                twin = edge_to[other]
                if weights[edge] > 0 and twin < 0:
                    ends[edge, half % 2], edge_to[other] = kept, edge
                    following[half], chain = chain, half
                elif weights[edge] > 0:
                    sums[twin], weights[twin], weights[edge] = sums[twin] + sums[edge], weights[twin] + weights[edge], 0
                    if sums[twin] > lowest * weights[twin]:
                        heapq.heappush(queue, (-sums[twin] / weights[twin], twin))
        first[kept] = chain
        while chain >= 0:
            edge_to[ends[chain // 2, 1 - chain % 2]] = -1
            chain = following[chain]
    return halves[:nodes], formed[:nodes]


@kernel
def _lay_out(
    halves: np.ndarray, formed: np.ndarray, leaf_bounds: Bounds
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    leaves, nodes = len(leaf_bounds), len(halves)
    counts, absorbed = np.ones(nodes, np.int64), np.zeros(nodes, np.float32)
    bounds = np.empty((nodes, 6), np.float32)
    for node in range(leaves):
        for side in range(6):
            bounds[node, side] = leaf_bounds[node, side]
    for node in range(leaves, nodes):
        left, right = halves[node, 0], halves[node, 1]
        counts[node] = counts[left] + counts[right]
        absorbed[left] = absorbed[right] = formed[node]
        for axis in range(3):
            bounds[node, axis] = min(bounds[left, axis], bounds[right, axis])
            bounds[node, axis + 3] = max(bounds[left, axis + 3], bounds[right, axis + 3])
    order, starts, stops = np.empty(leaves, np.int64), np.full(nodes, -1), np.empty(nodes, np.int64)
    placed = 0
    for node in range(nodes - 1, -1, -1):
        if starts[node] < 0:
            starts[node], placed = placed, placed + counts[node]
        stops[node] = starts[node] + counts[node]
        if node < leaves:
            order[starts[node]] = node
        else:
            starts[halves[node, 0]], starts[halves[node, 1]] = starts[node], starts[node] + counts[halves[node, 0]]
    return order, starts, stops, absorbed, bounds
