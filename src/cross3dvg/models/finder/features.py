"""The graph network's input: features of superpoints, and of each superpoint's near and far neighbours."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, centers, sizes
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.geometry.neighbours import nearest_neighbours
from cross3dvg.models.finder.superpoints import BEND, CURVATURE, LENGTH, MIDPOINT, STEP, STRETCH, Superpoints

NEAR = 12
NEAR_TOUCHING = 10
"""The remaining near neighbours are the closest superpoints, touching or not, which bridge holes in a scan."""
WALKS = 6
PLACEMENT_COLUMNS, CONTACT_COLUMNS, SAMPLE_COLUMNS = 16, 16, 16
RAY_MILLIMETRES = 4000
RAY_INDEX_BITS = 19


@dataclass(frozen=True, eq=False)
class SuperpointGraph:
    inputs: dict[str, np.ndarray]
    """By the names of `SuperpointNetwork.forward`'s arguments."""
    pair_weights: Float[np.ndarray, " pairs"]


def superpoint_graph(superpoints: Superpoints) -> SuperpointGraph:
    """Heights are taken as they are, so the floor must lie at zero."""
    closest, _ = nearest_neighbours(superpoints.centers, NEAR, 0.5, doublings=1)
    near = _near_neighbours(superpoints.touching, closest)
    free_distances, hit = _cast_rays(superpoints.centers, np.ascontiguousarray(superpoints.bounds.T))
    far = np.concatenate([hit, _walk_away(superpoints.centers, near)], 1)
    near_geometry = np.empty((len(superpoints), NEAR, PLACEMENT_COLUMNS + CONTACT_COLUMNS), np.float32)
    far_geometry = np.empty((*far.shape, PLACEMENT_COLUMNS), np.float32)
    _describe_placement(superpoints.centers, superpoints.bounds, superpoints.facing, near, near_geometry)
    _describe_placement(superpoints.centers, superpoints.bounds, superpoints.facing, far, far_geometry)
    lengths = _describe_contacts(
        superpoints.centers, superpoints.facing, near, superpoints.touching, superpoints.contacts, near_geometry
    )
    own = np.arange(len(superpoints))[:, None]
    mutual = (near[near] == own[..., None]).any(2)
    slots = np.flatnonzero((near > own) | ((near < own) & ~mutual))
    off_center = (superpoints.centers - centers(superpoints.bounds)) / (sizes(superpoints.bounds) + 0.02)
    features = [
        box_features(superpoints.bounds, superpoints.areas),
        superpoints.facing * 2 - 0.4,
        np.log(superpoints.shape[:, :3] + 0.003) + 3.3,
        np.sqrt(superpoints.shape[:, 3:]) * 6 - 1,
        off_center * 6,
        np.log(free_distances + 0.05) * 0.7,
        (hit == own) * np.float32(2) - 1,
    ]
    inputs = {
        "features": np.concatenate(features, 1, dtype=np.float32),
        "centers": superpoints.centers,
        "samples": _describe_samples(superpoints.samples, sizes(superpoints.bounds)),
        "near": near,
        "near_geometry": near_geometry,
        "far": far,
        "far_geometry": far_geometry,
        "pairs": np.column_stack([slots // NEAR, near.ravel()[slots]]),
        "pair_geometry": near_geometry.reshape(-1, near_geometry.shape[2]).take(slots, 0),
        **_describe_tints(superpoints.tints, near, slots),
    }
    return SuperpointGraph(inputs, np.sqrt(2 * lengths.ravel()[slots]) + np.float32(0.1))


def _describe_tints(tints: np.ndarray, near: np.ndarray, slots: np.ndarray) -> dict[str, np.ndarray]:
    """Colour, and how it differs from the neighbours'. Without colour all is zero, which the network passes over."""
    steps = np.abs(tints[near] - tints[:, None])
    contrast = np.sqrt(np.einsum("snc,snc->sn", steps, steps))
    of_pairs = steps.reshape(-1, tints.shape[1]).take(slots, 0)
    is_coloured = np.float32(tints.any())
    own = [4 * tints, 4 * contrast.mean(1), 8 * contrast.min(1), 2 * contrast.max(1), np.full(len(tints), is_coloured)]
    return {
        "tints": np.column_stack(own),
        "pair_tints": 4 * np.sqrt(np.column_stack([of_pairs, contrast.ravel()[slots]])) - is_coloured,
    }


def box_features(bounds: Bounds, areas: Float[np.ndarray, " boxes"]) -> Float[np.ndarray, "boxes 22"]:
    size, heights = sizes(bounds), bounds[:, [2, 5]]
    footprint = np.column_stack([size[:, :2].min(1), size[:, :2].max(1)])
    half_surface = size[:, 0] * size[:, 1] + size[:, 2] * (size[:, 0] + size[:, 1])
    columns = [
        np.log(np.column_stack([size, footprint]) + 0.03) + 1,
        np.minimum(size, 3) - 0.5,
        np.clip(heights, -1, 3.5) - 1,
        *(wave(heights * frequency) for wave in (np.sin, np.cos) for frequency in (4, 9)),
        np.tanh(heights * 5),
        np.log(areas) / 2 + 1.5,
        np.log(areas / (half_surface + 0.003)) + 0.5,
    ]
    return np.column_stack(columns).astype(np.float32)


@inline
def squash(length: float) -> float:
    """A signed square root that stays linear near zero: centimetres and metres both register."""
    return length / np.sqrt(abs(length) + np.float32(0.02))


@inline
def _along_normal(facing: np.ndarray, superpoint: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """The part of a vector that lies along the superpoint's normals."""
    return (
        facing[superpoint, 0] * x + facing[superpoint, 3] * y + facing[superpoint, 4] * z,
        facing[superpoint, 3] * x + facing[superpoint, 1] * y + facing[superpoint, 5] * z,
        facing[superpoint, 4] * x + facing[superpoint, 5] * y + facing[superpoint, 2] * z,
    )


@inline
def _offset(points: np.ndarray, start: int, end: int) -> tuple[float, float, float]:
    return points[end, 0] - points[start, 0], points[end, 1] - points[start, 1], points[end, 2] - points[start, 2]


@kernel
def _near_neighbours(touching: np.ndarray, closest: np.ndarray) -> np.ndarray:
    near = np.empty((len(touching), NEAR), np.int64)
    listed_for = np.full(len(touching), -1)
    for superpoint in range(len(touching)):
        filled = 0
        for slot in range(NEAR_TOUCHING + NEAR):
            other = touching[superpoint, slot] if slot < NEAR_TOUCHING else closest[superpoint, slot - NEAR_TOUCHING]
            if other >= 0 and filled < NEAR and listed_for[other] != superpoint:
                near[superpoint, filled], listed_for[other] = other, superpoint
                filled += 1
        for slot in range(filled, NEAR):
            near[superpoint, slot] = superpoint
    return near


@kernel
def _cast_rays(origins: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far the first superpoint lies along each of the six axes, and which it is; itself where there is none."""
    count = len(origins)
    distances, hit = np.empty((count, 6), np.float32), np.empty((count, 6), np.int64)
    margin, millimetres = np.float32(0.015), np.float32(1000)
    for axis in range(3):
        second, third = (axis + 1) % 3, (axis + 2) % 3
        low, high, left, right = sides[axis], sides[axis + 3], sides[second], sides[second + 3]
        bottom, top = sides[third], sides[third + 3]
        for superpoint in range(count):
            along, across, height = origins[superpoint, axis], origins[superpoint, second], origins[superpoint, third]
            ahead = behind = missed = np.int32(RAY_MILLIMETRES << RAY_INDEX_BITS | superpoint)
            for other in range(count):
                crossed = (left[other] - margin < across) & (right[other] + margin > across)
                crossed &= (bottom[other] - margin < height) & (top[other] + margin > height)
                to_low, to_high = (
                    (low[other] - margin - along) * millimetres,
                    (along - high[other] - margin) * millimetres,
                )
                gap = np.int32(min(max(to_low, to_high), np.float32(RAY_MILLIMETRES + 1)))
                packed = np.int32(gap << RAY_INDEX_BITS | other)
                ahead = min(ahead, packed if crossed & (to_low > 0) else missed)
                behind = min(behind, packed if crossed & (to_high > 0) else missed)
            for column, packed in ((axis, ahead), (axis + 3, behind)):
                distances[superpoint, column] = (packed >> RAY_INDEX_BITS) / 1000
                hit[superpoint, column] = packed & ((1 << RAY_INDEX_BITS) - 1)
    return distances, hit


@kernel
def _walk_away(points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Superpoints three steps away along the surface, in several directions."""
    reached = np.empty((len(near), WALKS), np.int64)
    for superpoint in range(len(near)):
        for walk in range(WALKS):
            current = near[superpoint, walk]
            for _ in range(2):
                start, farthest = current, 0.0
                for slot in range(WALKS):
                    x, y, z = _offset(points, superpoint, near[start, slot])
                    if x * x + y * y + z * z > farthest:
                        current, farthest = near[start, slot], x * x + y * y + z * z
            reached[superpoint, walk] = current
    return reached


@kernel
def _describe_placement(
    points: np.ndarray, bounds: Bounds, facing: np.ndarray, others: np.ndarray, out: np.ndarray
) -> None:
    """Fill the first columns with where each neighbour lies and how it is turned."""
    for superpoint in range(len(others)):
        for slot in range(others.shape[1]):
            other = others[superpoint, slot]
            x, y, z = _offset(points, superpoint, other)
            gap = turn = np.float32(0)
            for axis in range(3):
                apart = max(
                    bounds[other, axis] - bounds[superpoint, axis + 3],
                    bounds[superpoint, axis] - bounds[other, axis + 3],
                )
                gap += max(apart, np.float32(0)) ** 2
                mixed = facing[superpoint, axis + 3] - facing[other, axis + 3]
                turn += (facing[superpoint, axis] - facing[other, axis]) ** 2 + mixed * (mixed + mixed)
            own_x, own_y, own_z = _along_normal(facing, superpoint, x, y, z)
            its_x, its_y, its_z = _along_normal(facing, other, x, y, z)
            values = (
                2 * squash(x),
                2 * squash(y),
                2 * squash(z),
                2 * squash(np.sqrt(x * x + y * y)) - 1,
                3 * squash(np.sqrt(gap)),
                2 * squash(bounds[other, 2] - bounds[superpoint, 2]),
                2 * squash(bounds[other, 5] - bounds[superpoint, 5]),
                1.5 * np.sqrt(turn) - 1,
                3 * squash(np.sqrt(abs(x * own_x + y * own_y + z * own_z))) - 1,
                3 * squash(np.sqrt(abs(x * its_x + y * its_y + z * its_z))) - 1,
                2 * squash(abs(x)) - 0.5,
                2 * squash(abs(y)) - 0.5,
                4 * squash(own_x),
                4 * squash(own_y),
                4 * squash(own_z),
                1.0 * (other == superpoint),
            )
            for column in range(PLACEMENT_COLUMNS):
                out[superpoint, slot, column] = values[column]


@kernel
def _describe_contacts(
    points: np.ndarray,
    facing: np.ndarray,
    near: np.ndarray,
    touching: np.ndarray,
    contacts: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Fill the last columns with the seam between two superpoints. Returns its lengths, 0 where they do not touch."""
    lengths = np.zeros(near.shape, np.float32)
    for superpoint in range(len(near)):
        for slot in range(NEAR):
            other = near[superpoint, slot]
            x, y, z = _offset(points, superpoint, other)
            to_x, to_y, to_z = x / 2, y / 2, z / 2
            bend = curvature = stretch = step = 0.0
            for seam in range(touching.shape[1]):
                if touching[superpoint, seam] == other:
                    lengths[superpoint, slot] = contacts[superpoint, seam, LENGTH]
                    bend, curvature = contacts[superpoint, seam, BEND], contacts[superpoint, seam, CURVATURE]
                    stretch, step = contacts[superpoint, seam, STRETCH], contacts[superpoint, seam, STEP]
                    to_x = contacts[superpoint, seam, MIDPOINT] - points[superpoint, 0]
                    to_y = contacts[superpoint, seam, MIDPOINT + 1] - points[superpoint, 1]
                    to_z = contacts[superpoint, seam, MIDPOINT + 2] - points[superpoint, 2]
                    break
            on_x, on_y, on_z = x - to_x, y - to_y, z - to_z
            before = np.sqrt(to_x * to_x + to_y * to_y + to_z * to_z + 1e-6)
            after = np.sqrt(on_x * on_x + on_y * on_y + on_z * on_z + 1e-6)
            its_x, its_y, its_z = _along_normal(facing, other, x, y, z)
            touches = 1.0 * (lengths[superpoint, slot] > 0)
            values = (
                2 * touches - 1,
                1.4 * np.sqrt(lengths[superpoint, slot]),
                2 * np.sqrt(bend),
                3 * np.sqrt(curvature),
                2 * (min(stretch, 2.0) - 0.6) * touches,
                10 * np.sqrt(step) - touches,
                2 * (to_x / before - on_x / after),
                2 * (to_y / before - on_y / after),
                2 * (to_z / before - on_z / after),
                2 - 2 * (to_x * on_x + to_y * on_y + to_z * on_z) / (before * after),
                4 * squash(its_x),
                4 * squash(its_y),
                4 * squash(its_z),
                3 * squash(to_z),
                4 * squash(before) - 1,
                4 * squash(after) - 1,
            )
            for column in range(CONTACT_COLUMNS):
                out[superpoint, slot, PLACEMENT_COLUMNS + column] = values[column]
    return lengths


@kernel
def _describe_samples(samples: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Numbers for each sampled point, none of which changes with the sign of its normal."""
    out = np.empty((len(samples), samples.shape[1], SAMPLE_COLUMNS), np.float32)
    for superpoint in range(len(samples)):
        for slot in range(samples.shape[1]):
            height = 0.0
            for axis in range(3):
                height += samples[superpoint, slot, axis] * samples[superpoint, slot, 3 + axis]
            for axis in range(3):
                offset, normal = samples[superpoint, slot, axis], samples[superpoint, slot, 3 + axis]
                out[superpoint, slot, axis] = 8 * offset
                out[superpoint, slot, 3 + axis] = 4 * offset / (extents[superpoint, axis] + 0.02)
                out[superpoint, slot, 6 + axis] = 2 * normal * normal - 0.7
                out[superpoint, slot, 9 + axis] = 3 * normal * samples[superpoint, slot, 3 + (axis + 1) % 3]
                out[superpoint, slot, 12 + axis] = 6 * squash(height) * normal
            out[superpoint, slot, 15] = 6 * np.sqrt(samples[superpoint, slot, 6]) - 1
    return out
