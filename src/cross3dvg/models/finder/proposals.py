"""From superpoint affinities to candidate boxes, and the inputs of the networks that score them."""

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Bounds, centers, iou, sizes
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.models.finder.features import SuperpointGraph, box_features, squash
from cross3dvg.models.finder.linkage import MergeTree, merge_tree
from cross3dvg.models.finder.superpoints import Superpoints

LOWEST_AFFINITY = 0.03
MEMBERS = 24
SURROUNDINGS = 20
RIVALS, COMPANY = 6, 8
GRID = 4
LEVELS = 8
PLACE_COLUMNS = 16


def grow_tree(superpoints: Superpoints, graph: SuperpointGraph, affinities: Float[np.ndarray, " pairs"]) -> MergeTree:
    return merge_tree(superpoints.bounds, graph.inputs["pairs"], affinities, graph.pair_weights, LOWEST_AFFINITY)


def screen_inputs(superpoints: Superpoints, tree: MergeTree) -> dict[str, np.ndarray]:
    """What `Screen.forward` needs beside the superpoint network's output."""
    moments = (
        np.column_stack([np.ones(len(superpoints)), superpoints.centers, superpoints.facing])
        * superpoints.areas[:, None]
    )
    totals = tree.totals(moments)
    areas, means = totals[:, 0].astype(np.float32), totals[:, 1:] / totals[:, :1]
    features = [
        box_features(tree.bounds, areas),
        (means[:, :3] - centers(tree.bounds)) / (sizes(tree.bounds) + 0.02) * 6,
        means[:, 3:] * 2,
        tree.formed * 2 - 1,
        tree.absorbed * 2 - 1,
        (tree.formed - tree.absorbed) * 3,
    ]
    return {
        "superpoint_areas": superpoints.areas,
        "order": tree.order,
        "starts": tree.starts,
        "stops": tree.stops,
        "bounds": tree.bounds,
        "features": np.column_stack(features).astype(np.float32),
    }


def namer_inputs(
    superpoints: Superpoints, tree: MergeTree, nodes: Int[np.ndarray, " proposals"]
) -> dict[str, np.ndarray]:
    """What `Namer.forward` needs about the chosen nodes beside the other networks' output."""
    bounds, starts, stops = tree.bounds[nodes], tree.starts[nodes], tree.stops[nodes]
    counts = (stops - starts)[:, None]
    members = tree.order[starts[:, None] + np.arange(MEMBERS) * counts // MEMBERS]
    surroundings = tree.order[
        _surroundings(np.ascontiguousarray(superpoints.bounds[tree.order].T), bounds, starts, stops)
    ]
    return {
        "members": members,
        "member_geometry": _place_in_boxes(superpoints.centers, superpoints.bounds, bounds, members),
        "surroundings": surroundings,
        "surrounding_geometry": _place_in_boxes(superpoints.centers, superpoints.bounds, bounds, surroundings),
        "occupancy": _occupancy(
            superpoints.centers, superpoints.samples, superpoints.areas, tree.order, bounds, starts, stops
        ),
        "bounds": bounds,
    }


def rival_inputs(bounds: Bounds, qualities: Float[np.ndarray, " proposals"]) -> dict[str, np.ndarray]:
    """For each proposal, the likeliest other boxes of its own object, and the likeliest objects close by."""
    overlaps, middles = iou(bounds[:, None], bounds), centers(bounds)
    rivals, company = _rivals_and_company(bounds, overlaps, qualities.astype(np.float32))
    inputs: dict[str, np.ndarray] = {}
    for name, others in (("rivals", rivals), ("company", company)):
        geometry = _place_in_boxes(middles, bounds, bounds, others)
        geometry[..., -1] = 4 * np.take_along_axis(overlaps, others, 1) - 1
        inputs |= {name: others, f"{name}_geometry": geometry}
    return inputs


@kernel
def soft_nms(
    bounds: Bounds, scores: np.ndarray, count: int, harmless_iou: float, duplicate_iou: float
) -> tuple[np.ndarray, np.ndarray]:
    """Soft NMS: each pick lowers the scores of the boxes that overlap it. Returns rows and lowered scores."""
    sides = np.ascontiguousarray(bounds.T)
    volumes = (sides[3] - sides[0]) * (sides[4] - sides[1]) * (sides[5] - sides[2])
    remaining = scores.astype(np.float32)
    picked, picked_scores = np.empty(min(count, len(scores)), np.int64), np.empty(min(count, len(scores)), np.float32)
    zero, top, slope = np.float32(0), np.float32(duplicate_iou), np.float32(1 / (duplicate_iou - harmless_iou))
    for turn in range(len(picked)):
        best = remaining.argmax()
        picked[turn], picked_scores[turn], remaining[best] = best, remaining[best], -np.inf
        x0, y0, z0, x1, y1, z1 = bounds[best]
        for other in range(len(remaining)):
            shared = max(min(x1, sides[3, other]) - max(x0, sides[0, other]), zero)
            shared *= max(min(y1, sides[4, other]) - max(y0, sides[1, other]), zero)
            shared *= max(min(z1, sides[5, other]) - max(z0, sides[2, other]), zero)
            overlap = shared / (volumes[best] + volumes[other] - shared + np.float32(1e-12))
            remaining[other] *= min(max((top - overlap) * slope, np.float32(0.01)), np.float32(1))
    return picked, picked_scores


@kernel
def _surroundings(sides: np.ndarray, bounds: Bounds, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each box, the closest superpoints that are not its own, as places in the tree's order."""
    count = sides.shape[1]
    chosen = np.empty((len(bounds), SURROUNDINGS), np.int64)
    gaps, closest = np.empty(count, np.float32), np.empty(SURROUNDINGS, np.float32)
    # Many superpoints touch a large box; the jitter spreads the choice around it.
    jitter = (np.arange(count) * 7919 % 997 * 4e-6).astype(np.float32)
    for box in range(len(bounds)):
        for place in range(count):
            gaps[place] = jitter[place]
        for axis in range(3):
            low, high = bounds[box, axis], bounds[box, axis + 3]
            for place in range(count):
                gaps[place] += max(sides[axis, place] - high, low - sides[axis + 3, place], np.float32(0)) ** 2
        for slot in range(SURROUNDINGS):
            chosen[box, slot], closest[slot] = starts[box], 0.36
        for place in range(count):
            if gaps[place] < closest[-1] and not starts[box] <= place < stops[box]:
                _insert(chosen[box], closest, place, gaps[place])
    return chosen


@kernel
def _rivals_and_company(bounds: Bounds, overlaps: np.ndarray, qualities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A place left empty holds the box itself."""
    count = len(bounds)
    rivals, company = np.empty((count, RIVALS), np.int64), np.empty((count, COMPANY), np.int64)
    rival_costs, company_costs = np.empty(RIVALS, np.float32), np.empty(COMPANY, np.float32)
    for box in range(count):
        rivals[box], company[box], rival_costs[:], company_costs[:] = box, box, 0, 12
        for other in range(count):
            gap, overlap = np.float32(0), overlaps[box, other]
            for axis in range(3):
                apart = max(bounds[other, axis] - bounds[box, axis + 3], bounds[box, axis] - bounds[other, axis + 3])
                gap += max(apart, np.float32(0))
            as_rival, as_company = -overlap * (qualities[other] + 0.05), (gap + 0.25) / (qualities[other] + 0.01)
            if other != box and as_rival < rival_costs[-1]:
                _insert(rivals[box], rival_costs, other, as_rival)
            if overlap < 0.15 and as_company < company_costs[-1]:
                _insert(company[box], company_costs, other, as_company)
    return rivals, company


@inline
def _insert(chosen: np.ndarray, costs: np.ndarray, newcomer: int, cost: float) -> None:
    """Into a list that is kept cheapest first. Its last entry drops out."""
    slot = len(costs) - 1
    while slot and costs[slot - 1] > cost:
        chosen[slot], costs[slot] = chosen[slot - 1], costs[slot - 1]
        slot -= 1
    chosen[slot], costs[slot] = newcomer, cost


@kernel
def _place_in_boxes(
    points: np.ndarray, superpoint_bounds: Bounds, bounds: Bounds, superpoints: np.ndarray
) -> np.ndarray:
    """Where a superpoint lies in a box."""
    out = np.empty((len(superpoints), superpoints.shape[1], PLACE_COLUMNS), np.float32)
    for box in range(len(superpoints)):
        for slot in range(superpoints.shape[1]):
            superpoint = superpoints[box, slot]
            for axis in range(3):
                low, high = bounds[box, axis], bounds[box, axis + 3]
                extent = high - low + 0.05
                position = min(max((2 * points[superpoint, axis] - low - high) / extent, -3.0), 3.0)
                coverage = (superpoint_bounds[superpoint, axis + 3] - superpoint_bounds[superpoint, axis]) / extent
                out[box, slot, axis] = 1.5 * position
                out[box, slot, 3 + axis] = 2 * abs(position) - 1
                out[box, slot, 6 + axis] = 2 * squash(superpoint_bounds[superpoint, axis] - low) - 0.5
                out[box, slot, 9 + axis] = 2 * squash(high - superpoint_bounds[superpoint, axis + 3]) - 0.5
                out[box, slot, 12 + axis] = 2 * min(coverage, 1.5) - 1
            out[box, slot, 15] = np.sqrt(out[box, slot, 0] ** 2 + out[box, slot, 1] ** 2) - 1
    return out


@kernel
def _occupancy(
    points: np.ndarray,
    samples: np.ndarray,
    areas: np.ndarray,
    order: np.ndarray,
    bounds: Bounds,
    starts: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """How a box's surface is shared out over a coarse grid, and over heights as level and as upright surface."""
    shares = np.zeros((len(bounds), GRID**3 + 2 * LEVELS), np.float32)
    for box in range(len(bounds)):
        total = 0.0
        for place in range(starts[box], stops[box]):
            superpoint = order[place]
            total += areas[superpoint] * samples.shape[1]
            for slot in range(samples.shape[1]):
                cell, position = 0, 0.0
                for axis in range(3):
                    position = points[superpoint, axis] + samples[superpoint, slot, axis] - bounds[box, axis]
                    position = min(max(position / (bounds[box, axis + 3] - bounds[box, axis] + 1e-4), 0.0), 0.999)
                    cell = cell * GRID + int(position * GRID)
                level, flatness = GRID**3 + int(position * LEVELS), samples[superpoint, slot, 5] ** 2
                shares[box, cell] += areas[superpoint] * GRID**3
                shares[box, level] += areas[superpoint] * flatness * 2 * LEVELS
                shares[box, level + LEVELS] += areas[superpoint] * (1 - flatness) * 2 * LEVELS
        for column in range(shares.shape[1]):
            shares[box, column] = np.sqrt(max(shares[box, column] / total, 0.0)) - 0.7
    return shares
