"""A cloud summed up as superpoints and their contacts: all that the finder ever sees of a scan."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.geometry.kernels import kernel
from cross3dvg.geometry.neighbours import Neighbours, Spread, nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.models.finder.headings import moved_bounds
from cross3dvg.models.finder.ward import ward_merge

VOXEL = 0.025
NEIGHBOURS = 10
SAMPLES = 12
CONTACTS = 12
POINT_AREA_RANGE = (5e-4, 1e-2)
OPPONENTS = np.array([[0.33, 1.0, 0.5], [0.34, -1.0, 0.5], [0.33, 0.0, -1.0]], np.float32)
"""From red, green and blue to lightness, red against green, and yellow against blue."""
DARKEST = 40
"""Added before the logarithm, so that noise in black does not pass for an edge."""

# Columns of a contact: its length, then means along it.
LENGTH, BEND, CURVATURE, STRETCH, STEP, MIDPOINT = 0, 1, 2, 3, 4, 5
CONTACT_COLUMNS = MIDPOINT + 3
TENSOR_AS_MATRIX, MATRIX_AS_TENSOR = [0, 3, 4, 3, 1, 5, 4, 5, 2], [0, 4, 8, 1, 2, 5]


@dataclass(frozen=True, eq=False)
class Superpoints:
    """Everything is weighted by surface area, never by point count, so that a scanner's density does not show."""

    centers: Float[np.ndarray, "superpoints 3"]
    bounds: Bounds
    areas: Float[np.ndarray, " superpoints"]
    facing: Float[np.ndarray, "superpoints 6"]
    """The mean of n nᵀ over normals n, which ignores their sign: xx, yy, zz, xy, xz, yz."""
    shape: Float[np.ndarray, "superpoints 4"]
    """Spread along the three principal axes, and mean curvature."""
    samples: Float[np.ndarray, "superpoints samples 7"]
    """Points spread over the superpoint: offset from its centre, normal and curvature."""
    touching: Int[np.ndarray, "superpoints contacts"]
    """The superpoints that it touches, longest contact first, then -1."""
    contacts: Float[np.ndarray, "superpoints contacts 8"]
    tints: Float[np.ndarray, "superpoints 4"]
    """The mean tint, and the spread of lightness. All zero where the scan has no colour."""

    def __len__(self) -> int:
        return len(self.centers)

    def moved(self, turn: Float[np.ndarray, "3 3"], scale: float = 1, lift: float = 0) -> "Superpoints":
        """`turn` multiplies rows, and takes axes to axes."""
        scaled = turn * np.float32(scale)
        of_samples, of_contacts = np.eye(7, dtype=np.float32), np.eye(CONTACT_COLUMNS, dtype=np.float32)
        of_samples[:3, :3], of_samples[3:6, 3:6], of_contacts[MIDPOINT:, MIDPOINT:] = scaled, turn, scaled
        contacts = (self.contacts.reshape(-1, CONTACT_COLUMNS) @ of_contacts).reshape(self.contacts.shape)
        contacts[..., -1] += np.float32(lift)
        return Superpoints(
            centers=self.centers @ scaled + np.array([0, 0, lift], np.float32),
            bounds=moved_bounds(self.bounds, scaled, lift),
            areas=self.areas * np.float32(scale**2),
            facing=self.facing[:, TENSOR_AS_MATRIX] @ np.kron(turn, turn)[:, MATRIX_AS_TENSOR],
            shape=self.shape * np.array([scale, scale, scale, 1], np.float32),
            samples=(self.samples.reshape(-1, 7) @ of_samples).reshape(self.samples.shape),
            touching=self.touching,
            contacts=contacts,
            tints=self.tints,
        )


class Cloud:
    """A cloud in metres, thinned and given normals once, so that it can be cut at several scales."""

    def __init__(
        self, points: Points, colors: UInt8[np.ndarray, "points 3"] | None = None, spread: Spread = map
    ) -> None:
        self.voxels = voxels = voxelise(points, VOXEL)
        self.neighbours, self.distances = nearest_neighbours(voxels.points, NEIGHBOURS, 2.6 * VOXEL, spread=spread)
        self.normals, self.curvature = surface_normals(voxels.points, self.neighbours)
        self.areas = np.clip(np.float32(np.pi / (NEIGHBOURS + 1)) * self.distances[:, -1] ** 2, *POINT_AREA_RANGE)
        self.tints = (
            np.empty((len(voxels.points), 0), np.float32) if colors is None else _tints(colors, voxels.of_point)
        )

    def superpoint_of_voxels(self, threshold: float) -> Int[np.ndarray, " voxels"]:
        return ward_merge(self.voxels.points, self.normals, self.tints, self.areas, self.neighbours, threshold)

    def superpoints(self, threshold: float) -> tuple[Superpoints, Int[np.ndarray, " points"]]:
        """The superpoints, and each point's superpoint."""
        superpoint = self.superpoint_of_voxels(threshold)
        members = np.argsort(superpoint.astype(np.min_scalar_type(int(superpoint.max()))), kind="stable")
        starts = np.r_[0, np.bincount(superpoint).cumsum()]
        surface = (self.voxels.points, self.normals, self.curvature, self.areas)
        means, bounds, areas, samples = _summarise(*surface, self.voxels.bounds, members, starts)
        touching, contacts = _find_contacts(*surface, self.neighbours, self.distances, superpoint, members, starts)
        spread = np.sqrt(np.abs(np.linalg.eigvalsh(means[:, 9:15][:, TENSOR_AS_MATRIX].reshape(-1, 3, 3))))
        shape = np.column_stack([spread, means[:, 15]])
        tints = _mean_tints(self.tints[members], starts)
        superpoints = Superpoints(
            means[:, :3].copy(), bounds, areas, means[:, 3:9].copy(), shape, samples, touching, contacts, tints
        )
        return superpoints, superpoint[self.voxels.of_point]


def _tints(
    colors: UInt8[np.ndarray, "points 3"], voxel_of: Int[np.ndarray, " points"]
) -> Float[np.ndarray, "voxels 3"]:
    """Logarithms less the scan's mean, so that neither exposure nor white balance shows."""
    counts = np.bincount(voxel_of)
    logs = np.log(np.array([np.bincount(voxel_of, channel) / counts for channel in colors.T], np.float32) + DARKEST)
    return np.ascontiguousarray((logs - logs.mean(1, keepdims=True)).T @ OPPONENTS) * np.float32(0.5)


def _mean_tints(tints: Float[np.ndarray, "voxels channels"], starts: np.ndarray) -> Float[np.ndarray, "superpoints 4"]:
    """The voxels come superpoint by superpoint."""
    counts = np.diff(starts).astype(np.float32)
    if not tints.size:
        return np.zeros((len(counts), len(OPPONENTS) + 1), np.float32)
    means = np.add.reduceat(tints, starts[:-1]) / counts[:, None]
    variances = np.add.reduceat(tints[:, 0] ** 2, starts[:-1]) / counts - means[:, 0] ** 2
    return np.column_stack([means, np.sqrt(np.abs(variances))])


@kernel
def _summarise(
    points: Points,
    normals: Points,
    curvature: np.ndarray,
    areas: np.ndarray,
    voxel_bounds: Bounds,
    members: np.ndarray,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Means (centre, normal tensor, covariance, curvature), bounds, area and samples of each superpoint."""
    count = len(starts) - 1
    means = np.zeros((count, 16), np.float32)
    bounds = np.empty((count, 6), np.float32)
    totals = np.zeros(count, np.float32)
    samples = np.zeros((count, SAMPLES, 7), np.float32)
    for superpoint in range(count):
        own = members[starts[superpoint] : starts[superpoint + 1]]
        for side in range(6):
            bounds[superpoint, side] = voxel_bounds[own[0], side]
        for point in own:
            totals[superpoint] += areas[point]
            for axis in range(3):
                means[superpoint, axis] += areas[point] * points[point, axis]
                bounds[superpoint, axis] = min(bounds[superpoint, axis], voxel_bounds[point, axis])
                bounds[superpoint, axis + 3] = max(bounds[superpoint, axis + 3], voxel_bounds[point, axis + 3])
        for axis in range(3):
            means[superpoint, axis] /= totals[superpoint]
        passed, taken = 0.0, 0
        for point in own:
            weight = areas[point] / totals[superpoint]
            x, y, z = (
                points[point, 0] - means[superpoint, 0],
                points[point, 1] - means[superpoint, 1],
                points[point, 2] - means[superpoint, 2],
            )
            u, v, w = normals[point, 0], normals[point, 1], normals[point, 2]
            products = (u * u, v * v, w * w, u * v, u * w, v * w, x * x, y * y, z * z, x * y, x * z, y * z)
            for column in range(12):
                means[superpoint, 3 + column] += weight * products[column]
            means[superpoint, 15] += weight * curvature[point]
            passed += weight * SAMPLES
            while taken < SAMPLES and taken + 0.5 < passed:
                for column, value in enumerate((x, y, z, u, v, w, curvature[point])):
                    samples[superpoint, taken, column] = value
                taken += 1
    return means, bounds, totals, samples


@kernel
def _find_contacts(
    points: Points,
    normals: Points,
    curvature: np.ndarray,
    areas: np.ndarray,
    neighbours: Neighbours,
    distances: np.ndarray,
    superpoint_of: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    count = len(starts) - 1
    touching = np.full((count, CONTACTS), -1, np.int32)
    contacts = np.zeros((count, CONTACTS, CONTACT_COLUMNS), np.float32)
    sums = np.zeros((count, CONTACT_COLUMNS), np.float32)
    met = np.empty(count, np.int32)
    for superpoint in range(count):
        meetings = 0
        for point in members[starts[superpoint] : starts[superpoint + 1]]:
            for slot in range(neighbours.shape[1]):
                across = neighbours[point, slot]
                other = superpoint_of[across]
                if other == superpoint:
                    continue
                if sums[other, LENGTH] == 0:
                    met[meetings] = other
                    meetings += 1
                length = np.sqrt(areas[point])
                alignment = step = np.float32(0)
                for axis in range(3):
                    alignment += normals[point, axis] * normals[across, axis]
                    step += (points[across, axis] - points[point, axis]) * normals[point, axis]
                    sums[other, MIDPOINT + axis] += length * (points[point, axis] + points[across, axis]) / 2
                sums[other, LENGTH] += length
                sums[other, BEND] += length * abs(1 - abs(alignment))
                sums[other, CURVATURE] += length * (curvature[point] + curvature[across])
                usual_spacing = distances[point, 2] + distances[across, 2] + 1e-4
                sums[other, STRETCH] += length * distances[point, slot] / usual_spacing
                sums[other, STEP] += length * abs(step)
        for slot in range(min(meetings, CONTACTS)):
            longest = met[0]
            for other in met[:meetings]:
                longest = other if sums[other, LENGTH] > sums[longest, LENGTH] else longest
            touching[superpoint, slot] = longest
            contacts[superpoint, slot, LENGTH] = sums[longest, LENGTH]
            for column in range(1, CONTACT_COLUMNS):
                contacts[superpoint, slot, column] = sums[longest, column] / sums[longest, LENGTH]
            sums[longest, LENGTH] = 0
        for other in met[:meetings]:
            for column in range(CONTACT_COLUMNS):
                sums[other, column] = 0
    return touching, contacts
