"""What a depth scanner makes of a room: the surface that its viewpoints see, fused on a grid and meshed."""

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import kernel
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.synthetic.scanners.coverage import Eyes, sight

NEIGHBOURS = 8
WINDOW = 4
"""A point reaches this many grid nodes along each axis."""

Vertices = Float[np.ndarray, "vertices 3"]
Sources = Int[np.ndarray, " vertices"]
"""For each vertex, an input point that lies by it."""


def viewpoints(points: Points, count: int, rng: np.random.Generator) -> Eyes:
    """Places at hand height with room to stand."""
    sample = points[rng.integers(len(points), size=1500)]
    first, second = sample[rng.integers(len(sample), size=(2, 3 * count))]
    places = first + (second - first) * rng.uniform(0.15, 0.5, (len(first), 1))
    places[:, 2] = rng.uniform(0.9, 1.8, len(places))
    clearance = np.linalg.norm(places[:, None] - sample, axis=2).min(1)
    return places[np.argsort(-np.minimum(clearance, 0.45), kind="stable")[:count]].astype(np.float32)


def fused(points: Points, eyes: Eyes, cell: float, blur: float, least_support: float) -> tuple[Vertices, Sources]:
    """Mesh vertices. Edges come out rounded, narrow gaps closed, and thin parts swollen or gone.

    `blur` is in cells. `least_support` is the share of a full plane's weight that a vertex needs.
    """
    thinned, sources, normals, _, reach = _surface(points, 0.9 * cell)
    facing = sight(thinned, normals, eyes, cell)
    sides = np.sign(facing.max(0) + facing.min(0))
    seen = np.flatnonzero(sides)
    if not len(seen):
        return thinned, sources
    # Off the nodes, since a floor that lay exactly on them would have no change of sign.
    origin = thinned.min(0) - (WINDOW + 0.37) * cell
    places = ((thinned[seen] - origin) / cell).astype(np.float32)
    weights = (np.minimum(reach[seen] / cell, 3) ** 2 / (NEIGHBOURS + 1) / (2 * blur**2)).astype(np.float32)
    numbers = np.zeros(places.max(0).astype(int) + WINDOW, np.int32)
    nodes, sums = _spread(places, normals[seen] * sides[seen, None], weights, blur, numbers)
    vertices, owners = _crossings(nodes, sums, numbers, least_support)
    return (vertices * cell + origin).astype(np.float32), sources[seen[owners]]


def simplified(points: Points, cell: float, rng: np.random.Generator) -> tuple[Vertices, Sources]:
    """A decimated mesh's vertices: few where the surface is flat."""
    vertices, sources, _, curvature, _ = _surface(points, cell)
    shares = np.minimum(np.exp(rng.uniform(np.log(0.08), np.log(0.8))) + curvature * rng.uniform(4, 25), 1)
    kept = rng.random(len(shares)) < shares
    if rng.random() < 0.65:
        # Collapsing edges leaves evenly spread vertices, where a random choice leaves clumps and gaps.
        spacings = np.rint(2 * np.log2(shares**-0.5) + rng.uniform(-0.5, 0.5, len(shares)) / 2)
        for spacing in np.unique(spacings):
            rows = rng.permutation(np.flatnonzero(spacings == spacing))
            _, firsts = np.unique(voxelise(vertices[rows], cell * 2 ** (spacing / 2)).of_point, return_index=True)
            kept[rows] = False
            kept[rows[firsts]] = True
    return vertices[kept], sources[kept]


def _surface(points: Points, cell: float) -> tuple[Vertices, Sources, Vertices, np.ndarray, np.ndarray]:
    """One point a cell, with its source, its normal, its curvature and the distance to its farthest neighbour."""
    voxels = voxelise(points, cell)
    sources = np.empty(len(voxels.points), int)
    sources[voxels.of_point] = np.arange(len(points))
    neighbours, distances = nearest_neighbours(voxels.points, NEIGHBOURS, 2.4 * cell, doublings=1)
    return voxels.points, sources, *surface_normals(voxels.points, neighbours), distances[:, -1]


@kernel
def _spread(
    places: Points, normals: Points, weights: np.ndarray, blur: float, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Grid nodes near the surface, numbered from 1 in `numbers`.

    A node's sums are its weighted signed distance, its weight, its heaviest point's weight, and that point.
    """
    capacity = min(len(places) * WINDOW**3, numbers.size) + 1
    nodes, sums = np.empty((capacity, 3), np.int16), np.empty((capacity, 4), np.float32)
    falloff, rise = np.empty((3, WINDOW), np.float32), np.empty((3, WINDOW), np.float32)
    corner, count = np.empty(3, np.int64), 1
    for point in range(len(places)):
        for axis in range(3):
            corner[axis] = int(places[point, axis]) + 1 - WINDOW // 2
            for step in range(WINDOW):
                offset = np.float32(corner[axis] + step - places[point, axis])
                falloff[axis, step] = np.exp(np.float32(-0.5 / blur**2) * offset * offset)
                rise[axis, step] = offset * normals[point, axis]
        for i in range(WINDOW):
            for j in range(WINDOW):
                level_weight = weights[point] * falloff[0, i] * falloff[1, j]
                for k in range(WINDOW):
                    x, y, z = np.uint32(corner[0] + i), np.uint32(corner[1] + j), np.uint32(corner[2] + k)
                    if numbers[x, y, z] == 0:
                        numbers[x, y, z], nodes[count, 0], nodes[count, 1], nodes[count, 2] = count, x, y, z
                        sums[count, 0] = sums[count, 1] = sums[count, 2] = sums[count, 3] = 0
                        count += 1
                    node, weight = np.uint32(numbers[x, y, z]), level_weight * falloff[2, k]
                    sums[node, 0] += weight * (rise[0, i] + rise[1, j] + rise[2, k])
                    sums[node, 1] += weight
                    sums[node, 3] = point if weight > sums[node, 2] else sums[node, 3]
                    sums[node, 2] = max(weight, sums[node, 2])
    return nodes[:count], sums[:count]


@kernel
def _crossings(nodes: np.ndarray, sums: np.ndarray, numbers: np.ndarray, least: float) -> tuple[Points, np.ndarray]:
    """Where the signed distance changes sign along the grid's edges, as in marching cubes."""
    vertices, owners = np.empty((3 * len(nodes), 3), np.float32), np.empty(3 * len(nodes), np.int64)
    count = 0
    for node in range(1, len(nodes)):
        x, y, z = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        for axis, other in enumerate((numbers[x + 1, y, z], numbers[x, y + 1, z], numbers[x, y, z + 1])):
            if other == 0 or sums[node, 0] * sums[other, 0] >= 0 or max(sums[node, 1], sums[other, 1]) < least:
                continue
            here, there = sums[node, 0] / sums[node, 1], sums[other, 0] / sums[other, 1]
            share = here / (here - there)
            vertices[count, 0], vertices[count, 1], vertices[count, 2] = x, y, z
            vertices[count, axis] += share
            owners[count] = int(sums[node if share < 0.5 else other, 3])
            count += 1
    return vertices[:count], owners[:count]
