"""A room seen from above at an angle, with its ceiling and near walls cut away."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, UInt8

from cross3dvg.geometry.boxes import Bounds, Points, enclosing, sizes
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.rendering.splatting import blur, splat
from cross3dvg.scans.scan import Scan

BACKGROUND = (250, 250, 248)
ELEVATION, AZIMUTH = np.radians(46), np.radians(56)
SIDE = np.array([np.cos(AZIMUTH), np.sin(AZIMUTH)])
CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
MAX_POINTS = 600_000
PLAN_CELLS = 600
"""The most along one side of the floor plan in which walls are found."""
PLASTIC_NUMBER = 1.324717957244746
"""Steps of its powers cover a square evenly."""
HEIGHT_TINTS = np.array([(228, 225, 217), (172, 190, 206), (200, 208, 218), (232, 232, 230)])
TINT_HEIGHTS = (0.04, 0.2, 1.1, 2.0)

Colors = Float[np.ndarray, "points 3"]


@dataclass(frozen=True, eq=False)
class Camera:
    """Orthographic. The rows of `axes` point right, down and away."""

    axes: Float[np.ndarray, "3 3"]
    scale: float
    """Pixels in a metre."""
    origin: Float[np.ndarray, "3"]
    size: tuple[int, int]

    @classmethod
    def framing(cls, points: Points, corner: Float[np.ndarray, "2"], width: int) -> "Camera":
        """From the corner of the room with these signs."""
        axes = view_axes(corner * SIDE, ELEVATION)
        seen = axes @ points.T
        low, high = seen.min(1), seen.max(1)
        span = np.maximum(high - low, 0.5)
        scale = min(0.92 * width / span[0], 0.8 * width / span[1])
        height = int(span[1] * scale + 0.09 * width)
        return cls(axes, scale, (low + high) / 2 - np.array([width, height * 1.02, 0]) / 2 / scale, (width, height))

    def project(self, points: Points) -> Points:
        """Column, row, and depth in metres."""
        return (points @ self.axes.T - self.origin) * [self.scale, self.scale, 1]


def view_axes(side: Float[np.ndarray, "2"], elevation: float) -> Float[np.ndarray, "3 3"]:
    """Right, down and away, for a camera that looks down from the side that this unit vector points to."""
    away = -np.array([*(side * np.cos(elevation)), np.sin(elevation)])
    right = np.array([-side[1], side[0], 0])
    return np.stack([right, np.cross(away, right), away])


def surface_of(source: Scan | ObjectTable) -> tuple[Points, Colors]:
    """Points to draw. A table's objects become solid blocks; without colours, heights are tinted."""
    if isinstance(source, ObjectTable):
        return _blocks(source)
    rows: slice | np.ndarray = slice(None)
    if len(source.points) > MAX_POINTS:
        rows = np.random.default_rng(0).integers(len(source.points), size=MAX_POINTS)
    points = source.points[rows]
    return points, height_tints(points) if source.colors is None else _exposed(source.colors[rows])


def with_ground(points: Points, colors: Colors) -> tuple[Points, Colors]:
    """Add a plain sheet under the room, so that floor which the scanner missed is not a hole in the picture."""
    low = points[:, :2].min(0)
    cell = max(0.03, float(np.ptp(points[:, :2], axis=0).max()) / PLAN_CELLS)
    plan, _ = _plan(points[:, :2], cell)
    plan = blur(plan.astype(np.float32), 1) > 0
    enclosed = np.ones_like(plan)
    for axis in (0, 1):
        passed = plan.cumsum(axis)
        enclosed &= (passed > 0) & (passed < passed.max(axis, keepdims=True))
    flat = low + (np.argwhere(enclosed) + 0.5) * cell
    ground = np.column_stack([flat, np.full(len(flat), _floor(points) - 0.03)])
    floor_color = np.median(colors[points[:, 2] <= _floor(points) + 0.05], axis=0)
    return np.vstack([points, ground]), np.vstack([colors, np.tile(floor_color, (len(ground), 1))])


def cutaway(points: Points, corner: Float[np.ndarray, "2"]) -> Bool[np.ndarray, " points"]:
    """Which points remain without the ceiling, the walls at this corner, and stray points far outside."""
    low, high = np.percentile(points[:: len(points) // 50_000 + 1], [0.7, 99.3], axis=0)
    keep = ((points > low - 0.5) & (points < high + 0.5)).all(1)
    height = points[:, 2] - _floor(points)
    tall = np.percentile(height, 99)
    if tall > 2.1:
        keep &= height < min(tall - 0.22, 2.4)
    cell = max(0.05, float((high - low)[:2].max() + 1) / PLAN_CELLS)
    plan, cells = _plan(points[keep, :2] * corner, cell)
    # A near wall has next to nothing between it and the camera. Higher up, what hangs on it goes too.
    wall = np.where(height[keep] > 1.25, _outermost(plan, 8)[cells], _outermost(plan, 3)[cells])
    keep[keep] = ~wall | (height[keep] < 0.1)
    return keep


def clearest_corner(points: Points, boxes: list[Points]) -> Float[np.ndarray, "2"]:
    """The corner from which the least hides these boxes; the first, so that pictures compare, unless far worse."""
    sample = points[:: len(points) // 30_000 + 1]
    below_ceiling = sample[sample[:, 2] < _floor(sample) + 2.1].T
    hidden = np.zeros(len(CORNERS))
    for index, corner in enumerate(CORNERS):
        away = view_axes(corner * SIDE, ELEVATION)[2]
        for box in boxes:
            # Metres along each point's line of sight to the planes of the box's faces.
            crossings = (enclosing(box).reshape(2, 3, 1) - below_ceiling) / away[:, None]
            enters, leaves = crossings.min(0).max(0), crossings.max(0).min(0)
            hidden[index] += ((enters > 0.05) & (enters < leaves)).sum()
    return CORNERS[hidden.argmin() if hidden[0] > 2 * hidden.min() + 0.002 * len(sample) else 0]


def render(points: Points, colors: Colors, camera: Camera, spacing: float) -> UInt8[np.ndarray, "height width 3"]:
    radius = int(np.clip(round(0.8 * spacing * camera.scale), 2, 10))
    image, depth = splat(camera.project(points), colors, camera.size, radius, 0.02 + 4 * radius / camera.scale)
    drawn = np.isfinite(depth)
    depth = np.where(drawn, depth, depth[drawn].max(initial=0) + 1)
    image *= _shading(depth * camera.scale, drawn, camera)[..., None]
    drawn = _patch_holes(image, drawn, camera.size[0] // 90)
    cover = blur(drawn.astype(np.float32), 1)[..., None] * drawn[..., None]
    return np.clip(image * cover + np.array(BACKGROUND, np.float32) * (1 - cover), 0, 255).astype(np.uint8)


def _patch_holes(image: np.ndarray, drawn: np.ndarray, radius: int) -> np.ndarray:
    """Paint small gaps, which the scanner could not see into, as shadows. Returns what is drawn then."""
    weight = blur(drawn.astype(np.float32), radius)
    holes = ~drawn & (blur((weight == 0).astype(np.float32), radius) == 0) & (weight > 0.3)
    for channel in range(3):
        image[holes, channel] = 0.85 * blur(image[..., channel] * drawn, radius)[holes] / weight[holes]
    return drawn | holes


def _shading(depth: np.ndarray, drawn: np.ndarray, camera: Camera) -> np.ndarray:
    """Light from above, and shadow wherever something nearer is close by. Depth is in pixels."""
    depth, weight = depth.astype(np.float32), drawn.astype(np.float32)

    def smoothed(radius: int) -> np.ndarray:
        return blur(depth * weight, radius) / np.maximum(blur(weight, radius), 1e-3)

    down, right = np.gradient(smoothed(2))
    lit = (-0.3 * right - 0.62 * down + 0.72) / np.sqrt(right**2 + down**2 + 1)
    shadow = np.clip((depth - smoothed(16)) / (0.35 * camera.scale), 0, 1)
    return (0.8 + 0.25 * np.clip(lit, 0, 1)) * (1 - 0.35 * shadow)


def _exposed(colors: UInt8[np.ndarray, "points 3"]) -> Colors:
    """Scans are often dim: lift the median towards mid-grey."""
    median = np.clip(np.median(colors[:: len(colors) // 10_000 + 1]) / 255, 0.01, 0.99)
    gamma = np.clip(np.log(0.58) / np.log(median), 0.55, 1)
    return (255 * np.linspace(0, 1, 256) ** gamma)[colors]


def _plan(flat: Float[np.ndarray, "points 2"], cell: float) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Which cells of the floor plan are occupied, and each point's cell."""
    x, y = ((flat - flat.min(0, initial=np.inf)) / cell).astype(int).T
    plan = np.zeros((x.max(initial=0) + 1, y.max(initial=0) + 1), bool)
    plan[x, y] = True
    return plan, (x, y)


def _outermost(plan: np.ndarray, margin: int, reach: int = 30) -> np.ndarray:
    """Cells with hardly any occupied ones from `margin` to `reach` cells farther along x, or along y."""
    outermost = np.zeros_like(plan)
    for axis in (0, 1):
        # Widened, so that a sparse floor does not look empty.
        wide = plan | np.roll(plan, 1, 1 - axis) | np.roll(plan, -1, 1 - axis)
        counts, cells = wide.cumsum(axis), np.arange(plan.shape[axis])
        beyond = counts.take(cells + reach, axis, mode="clip") - counts.take(cells + margin, axis, mode="clip")
        outermost |= beyond < 1 + margin // 4
    return outermost


def _floor(points: Points) -> float:
    return float(np.percentile(points[:, 2], 3))


def height_tints(points: Points) -> Colors:
    height = points[:, 2] - _floor(points)
    return np.column_stack([np.interp(height, TINT_HEIGHTS, channel) for channel in HEIGHT_TINTS.T])


def _blocks(table: ObjectTable) -> tuple[Points, Colors]:
    solid = np.array([canonical(label) not in STRUCTURE for label in table.labels], bool)
    solid &= table.scores >= 0.3 * table.scores.max(initial=0)
    low, high = table.bounds[:, :3].min(0), table.bounds[:, 3:].max(0)
    ground = np.concatenate([low - [0.4, 0.4, 0.02], [*(high[:2] + 0.4), low[2] - 0.02]])
    points, owner = _on_faces(np.vstack([table.bounds[solid], ground]))
    colors = np.vstack([0.8 * table.colors[solid] + 60, HEIGHT_TINTS[0]])[owner]
    return points, np.where(np.isnan(colors), HEIGHT_TINTS[1], colors)


def _on_faces(bounds: Bounds) -> tuple[Points, np.ndarray]:
    """Evenly strewn points on the boxes, and the box of each."""
    size = sizes(bounds)
    areas = np.repeat(np.roll(size, 1, 1) * np.roll(size, 2, 1), 2, axis=1).ravel()
    order = np.arange(MAX_POINTS // 2)
    face = np.searchsorted(areas.cumsum(), (order + 0.5) * areas.sum() / len(order))
    owner, axis, side = face // 6, face % 6 // 2, face % 2
    fractions = np.empty((len(order), 3))
    fractions[order, axis] = side
    for turn in (1, 2):
        fractions[order, (axis + turn) % 3] = order / PLASTIC_NUMBER**turn % 1
    return bounds[owner, :3] + fractions * size[owner], owner
