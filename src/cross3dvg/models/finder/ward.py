"""Cut a surface into small, nearly flat superpoints by Ward merging."""

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.geometry.neighbours import Neighbours

LINKS = 5
"""A point may merge with this many of its nearest neighbours."""
BEND_COST, DISTANCE_COST, STEP_COST, COLOR_COST = 0.7, 2.0, 400.0, 3.0
SMALLEST_AREA = 0.003
THRESHOLD_SHARES = (1 / 120, 1 / 45, 1 / 16, 1 / 7, 1 / 3.5, 1 / 2, 1 / 1.4, 1.0, 1.0, 1.0, 1.0)
"""Each round's share of the final threshold. Cheap merges come first, so that superpoints grow up to creases."""

# A cluster's row: its position, its mean normal tensor (xx, yy, zz, xy, xz, yz), its area, and any tint.
AREA, TINT = 9, 10


@kernel
def ward_merge(
    points: Points,
    normals: Points,
    tints: Float[np.ndarray, "points channels"],
    areas: Float[np.ndarray, " points"],
    neighbours: Neighbours,
    threshold: float,
) -> Int[np.ndarray, " points"]:
    """Each point's superpoint, counted from 0. A higher `threshold` gives larger superpoints."""
    count = len(points)
    clusters = np.empty((count, TINT + tints.shape[1]), np.float32)
    links = np.empty((count * LINKS, 2), np.uint32)
    linked = 0
    for point in range(count):
        x, y, z = normals[point, 0], normals[point, 1], normals[point, 2]
        for column, value in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
            clusters[point, 3 + column] = value
        for axis in range(3):
            clusters[point, axis] = points[point, axis]
        for channel in range(tints.shape[1]):
            clusters[point, TINT + channel] = tints[point, channel]
        clusters[point, AREA] = areas[point]
        for slot in range(LINKS):
            links[linked, 0], links[linked, 1] = point, neighbours[point, slot]
            linked += 1
    superpoint = np.arange(count).astype(np.uint32)
    renumbered = superpoint.copy()
    linked = _relink(links, linked, renumbered, count)
    for share in THRESHOLD_SHARES:
        roots = _merge_round(clusters, count, links, linked, threshold * share, SMALLEST_AREA if share == 1 else 0.0)
        count = _compact(clusters, roots, renumbered)
        linked = _relink(links, linked, renumbered, count)
        for point in range(len(superpoint)):
            superpoint[point] = renumbered[superpoint[point]]
    return superpoint.astype(np.int32)


@inline
def merge_cost(clusters: np.ndarray, a: int, b: int) -> float:
    """Ward's cost over the difference in normals and in colour, the distance, and the step along the shared normal."""
    area_a, area_b = clusters[a, AREA], clusters[b, AREA]
    share = area_b / (area_a + area_b)
    x, y, z = clusters[b, 0] - clusters[a, 0], clusters[b, 1] - clusters[a, 1], clusters[b, 2] - clusters[a, 2]
    xx, yy, zz = clusters[b, 3] - clusters[a, 3], clusters[b, 4] - clusters[a, 4], clusters[b, 5] - clusters[a, 5]
    xy, xz, yz = clusters[b, 6] - clusters[a, 6], clusters[b, 7] - clusters[a, 7], clusters[b, 8] - clusters[a, 8]
    two = np.float32(2)
    bend = xx * xx + yy * yy + zz * zz + two * (xy * xy + xz * xz + yz * yz)
    step = (
        x * x * (clusters[a, 3] + share * xx)
        + y * y * (clusters[a, 4] + share * yy)
        + z * z * (clusters[a, 5] + share * zz)
        + two * x * y * (clusters[a, 6] + share * xy)
        + two * x * z * (clusters[a, 7] + share * xz)
        + two * y * z * (clusters[a, 8] + share * yz)
    )
    distance = x * x + y * y + z * z
    cost = np.float32(BEND_COST) * bend + np.float32(DISTANCE_COST) * distance + np.float32(STEP_COST) * step
    for column in range(TINT, clusters.shape[1]):
        cost += np.float32(COLOR_COST) * (clusters[b, column] - clusters[a, column]) ** 2
    return area_a * share * cost


@kernel
def _merge_round(
    clusters: np.ndarray, count: int, links: np.ndarray, linked: int, threshold: float, smallest_area: float
) -> np.ndarray:
    """Merge each cluster into its cheapest neighbour's. Returns parents, each at or before its child."""
    cheapest = np.full(count, 1e30, np.float32)
    parents = np.arange(count).astype(np.uint32)
    partners = parents.copy()
    for link in range(linked):
        a, b = links[link, 0], links[link, 1]
        cost = merge_cost(clusters, a, b)
        partners[a], partners[b] = b if cost < cheapest[a] else partners[a], a if cost < cheapest[b] else partners[b]
        cheapest[a], cheapest[b] = min(cost, cheapest[a]), min(cost, cheapest[b])
    for cluster in range(count):
        if cheapest[cluster] >= threshold and clusters[cluster, AREA] >= smallest_area:
            continue
        a, b = _root(parents, cluster), _root(parents, partners[cluster])
        # Either side may have grown earlier in this round, so the cost is taken again.
        if a != b and (clusters[a, AREA] < smallest_area or merge_cost(clusters, a, b) < threshold):
            a, b = min(a, b), max(a, b)
            share = clusters[b, AREA] / (clusters[a, AREA] + clusters[b, AREA])
            for column in range(AREA):
                clusters[a, column] += share * (clusters[b, column] - clusters[a, column])
            for column in range(TINT, clusters.shape[1]):
                clusters[a, column] += share * (clusters[b, column] - clusters[a, column])
            clusters[a, AREA] += clusters[b, AREA]
            parents[b] = a
    return parents


@inline
def _root(parents: np.ndarray, cluster: int) -> int:
    root = np.uint32(cluster)
    while parents[root] != root:
        root = parents[root]
    return root  # type: ignore[return-value]


@kernel
def _compact(clusters: np.ndarray, parents: np.ndarray, renumbered: np.ndarray) -> int:
    count = 0
    for cluster in range(len(parents)):
        if parents[cluster] == cluster:
            for column in range(clusters.shape[1]):
                clusters[count, column] = clusters[cluster, column]
            renumbered[cluster] = count
            count += 1
        else:
            renumbered[cluster] = renumbered[parents[cluster]]
    return count


@kernel
def _relink(links: np.ndarray, linked: int, renumbered: np.ndarray, count: int) -> int:
    """Renumber the links, dropping loops and most repeats. A repeat that slips through costs only time."""
    recent = np.zeros(4096, np.int64)
    kept = 0
    for link in range(linked):
        a, b = renumbered[links[link, 0]], renumbered[links[link, 1]]
        key = np.int64(min(a, b)) * count + np.int64(max(a, b))
        slot = (key * 2654435761 >> 16) & 4095
        links[kept, 0], links[kept, 1] = a, b
        kept += (a != b) & (recent[slot] != key)
        recent[slot] = key
    return kept
