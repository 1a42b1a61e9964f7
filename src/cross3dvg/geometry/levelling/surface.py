"""A few thousand evenly spread samples of a cloud's surfaces, whatever its unit, density and order."""

from dataclasses import dataclass, fields, replace

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, Points, sizes
from cross3dvg.geometry.kernels import kernel
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import keys_from, origin_around, voxelise

PerSample = Float[np.ndarray, " samples"]

MIN_POINTS = 200
PROBE_POINTS, LANDMARKS = 1500, 150
EXTREME = 1e7
"""No unit makes a room this large, or this many times smaller than 1."""
KEPT_POINTS = 150_000
"""Larger clouds are thinned to this many points, or to a tenth if that is more."""
FEWEST_SAMPLES, MOST_SAMPLES, POINTS_PER_SAMPLE = 4000, 12_000, 25
NEIGHBOURS = 9
MOST_TILES = 8
TILE_HEIGHTS = 3.5
"""A wide cloud is judged by square tiles whose side is this many times its thickness."""

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
RANK_STEPS, GRID_SHIFT = 250, 2**17


@dataclass(frozen=True, eq=False)
class SurfaceSamples:
    points: Points
    normals: Points
    """Of either sign."""
    areas: PerSample
    flatness: PerSample
    """1 on a plane, near 0 at edges and in clutter."""
    bends: Points
    """From each sample towards the middle of its neighbours, in units of their reach."""

    @classmethod
    def joined(cls, parts: list["SurfaceSamples"]) -> "SurfaceSamples":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def spacing(self) -> float:
        return float(np.sqrt(self.areas.mean()))

    def turned(self, rotation: Float[np.ndarray, "3 3"]) -> "SurfaceSamples":
        turn = rotation.T.astype(np.float32)
        return SurfaceSamples(self.points @ turn, self.normals @ turn, self.areas, self.flatness, self.bends @ turn)

    def placed(self, origin: Float[np.ndarray, "3"], scale: float) -> "SurfaceSamples":
        points = ((self.points - origin) * scale).astype(np.float32)
        return replace(self, points=points, areas=self.areas * np.float32(scale**2))


@dataclass(frozen=True, eq=False)
class Survey:
    """What levelling knows of a cloud. Its points are relative to `origin`, since survey coordinates need float64."""

    origin: Float[np.ndarray, "3"]
    probe: Float[np.ndarray, "probe 3"]
    """Some distinct points from all over the cloud."""
    tiles: list[SurfaceSamples]
    """One for a room, several for a floor of a building, none for a cloud that has no volume."""
    points: Points
    """The cloud without its strays, thinned if it is large."""


def survey(points: Points) -> Survey:
    points = np.ascontiguousarray(points, dtype=float)
    origin, probe = _probe(points, _ranks(points.view(np.uint64)))
    radius = _quantile(np.abs(probe).max(1), 0.5)
    if len(probe) < MIN_POINTS or not 1 / EXTREME < radius < EXTREME:
        return Survey(origin, probe, [], probe)

    # Drawn again by voxel, on a grid that seldom shifts, so that a copy saved with fewer digits gives the same points.
    step = _round_figure(radius / RANK_STEPS, per_decade=2)
    grid = origin_around((np.round(origin / step / GRID_SHIFT) * GRID_SHIFT + 0.5) * step, step)
    ranks = _ranks(keys_from(points, grid, step).view(np.uint64)[:, None])
    origin, probe = _probe(points, ranks)
    probe = _without_strays(probe, radius)
    squared_reach = 4 * _quantile(_squared_lengths(probe), 0.95)
    probe = probe[_squared_lengths(probe) <= squared_reach]
    if len(points) > KEPT_POINTS:
        points = points[ranks < _rank_below(max(KEPT_POINTS / len(points), 0.1))]
    with np.errstate(over="ignore"):
        near = (points - origin).astype(np.float32)
        near = near.compress(_squared_lengths(near) <= squared_reach, axis=0)

    principal_axes = np.linalg.eigh(np.cov(probe.T)).eigenvectors
    bounds = robust_bounds(probe @ principal_axes)
    if sizes(bounds)[0] <= 1e-3 * sizes(bounds)[2]:
        return Survey(origin, probe, [], probe)
    tiles = [sample_surface(tile, extent) for tile, extent in _tiles(near, principal_axes, bounds)]
    return Survey(origin, probe, [tile for tile in tiles if len(tile.points) >= MIN_POINTS / 2], near)


def sample_surface(points: Points, extent: Float[np.ndarray, "3"]) -> SurfaceSamples:
    """`extent`, the cloud's rough size along any three axes, gives the first guess at the spacing."""
    wanted = np.clip(len(points) // POINTS_PER_SAMPLE, FEWEST_SAMPLES, MOST_SAMPLES)
    cell = _round_figure(np.sqrt(2.2 * (extent @ np.roll(extent, 1)) / min(wanted, len(points))))
    samples = voxelise(points, cell).points
    if len(samples) > 1.5 * wanted or len(samples) < 0.6 * min(wanted, len(points) / 2):
        cell = _round_figure(cell * np.sqrt(len(samples) / min(wanted, len(points) / 2)))
        samples = voxelise(points, cell).points
    return _with_normals(samples, cell)


def sample_evenly(points: Points, spacing: float) -> SurfaceSamples:
    return _with_normals(voxelise(points, spacing).points, spacing)


def _with_normals(samples: Points, cell: float) -> SurfaceSamples:
    neighbours, distances = nearest_neighbours(samples, NEIGHBOURS, 1.8 * cell, doublings=3)
    normals, curvature = surface_normals(samples, neighbours)
    reach = distances[:, -1]
    neighbour_means = samples.take(neighbours.T, axis=0).mean(0)
    columns = (
        samples,
        normals,
        np.float32(np.pi / NEIGHBOURS) * reach**2,
        np.exp(-curvature / np.float32(0.03)),
        (neighbour_means - samples) / reach[:, None],
    )
    # Isolated points are noise in the air, and would count for the most area. An empty place holds the point itself.
    has_neighbours = neighbours[:, -1] != np.arange(len(samples))
    kept = has_neighbours & (reach < 2.2 * _quantile(reach, 0.5))
    return SurfaceSamples(*(column.compress(kept, axis=0) for column in columns))


def robust_bounds(points: Points, outside: float = 0.005) -> Bounds:
    """Bounds that leave the given share of the points beyond each face."""
    skipped = int(outside * len(points))
    ordered = np.sort(points.T, axis=1)
    return np.concatenate([ordered[:, skipped], ordered[:, -1 - skipped]])


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))])


def _without_strays(probe: Points, radius: float) -> Float[np.ndarray, "kept 3"]:
    """Drop the points that lie much further from a few random others than most points do."""
    probe = probe[np.abs(probe).max(1) < 1000 * radius]
    landmarks = probe[:LANDMARKS]
    squared_gaps = -2 * landmarks @ probe.T
    squared_gaps += _squared_lengths(landmarks)[:, None]
    np.fill_diagonal(squared_gaps, np.inf)
    nearest = np.maximum(squared_gaps.min(0) + _squared_lengths(probe), 0)
    return probe[nearest <= 9 * _quantile(nearest, 0.8)]


def _squared_lengths(points: Points) -> PerSample:
    return np.square(points) @ np.ones(3, points.dtype)


def _round_figure(length: float, per_decade: int = 12) -> float:
    """The nearest of a few lengths in each power of ten, so that a slightly different cloud gets the same grid."""
    return float(10 ** (np.round(per_decade * np.log10(length)) / per_decade))


@kernel
def _ranks(numbers: np.ndarray) -> np.ndarray:
    """A random-looking number below 2³¹ for each row, made from its contents alone."""
    ranks = np.empty(len(numbers), np.int32)
    for row in range(len(numbers)):
        mixed = np.uint64(1)
        for number in numbers[row]:
            mixed = (mixed ^ number ^ number >> np.uint64(32)) * HASH_MULTIPLIER
            mixed = (mixed ^ mixed >> np.uint64(29)) * HASH_MULTIPLIER
        ranks[row] = mixed >> np.uint64(33)
    return ranks


def _rank_below(share: float) -> int:
    return int(min(share, 1.0) * 2**31)


def _probe(points: Points, ranks: np.ndarray) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "probe 3"]]:
    """The median of about `PROBE_POINTS` points, one of each rank, and those points from there in order of rank."""
    share = PROBE_POINTS / len(points)
    while True:
        rows = np.flatnonzero(ranks < _rank_below(share))
        rows = rows[np.argsort(ranks[rows])]
        firsts = np.flatnonzero(np.diff(ranks[rows], prepend=-1))
        if len(firsts) >= PROBE_POINTS / 2 or share >= 1:
            break
        share *= 2
    # Points that share a rank share a cell; their lowest corner stands for them in any order.
    probe = np.minimum.reduceat(points[rows], firsts)
    origin = np.sort(probe, axis=0)[len(probe) // 2]
    return origin, probe - origin


def _tiles(points: Points, axes: Float[np.ndarray, "3 3"], bounds: Bounds) -> list[tuple[np.ndarray, np.ndarray]]:
    """The fullest room-sized parts of the cloud, with their extents. The columns of `axes` run from thin to wide."""
    extent = sizes(bounds)
    side = TILE_HEIGHTS * extent[0]
    counts = np.maximum(extent[1:] // side, 1).astype(int)
    if counts.prod() < 3:
        return [(points, extent)]
    steps = extent[1:] / counts
    places = (points @ axes[:, 1:].astype(np.float32) - bounds[1:3]) / steps
    tile_of = np.clip(places, 0, counts - 1).astype(np.int32) @ np.array([counts[1], 1])
    filled = np.bincount(tile_of)
    fullest = np.argsort(-filled, kind="stable")[:MOST_TILES]
    fullest = fullest[filled[fullest] >= max(5 * MIN_POINTS, filled.max() / 4)]
    return [(points[tile_of == tile], np.r_[extent[0], steps]) for tile in fullest] or [(points, extent)]
