"""A room seen from above at an angle, with its ceiling and near walls cut away."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from cross3dvg.geometry.boxes import Points, enclosing
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.cutaway import Footprint, cutaway
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.rendering.rasteriser import rasterise_points
from cross3dvg.rendering.stand_ins import blocks, exposed, floor_of
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.scan import Scan

BACKGROUND = (250, 250, 248)
ELEVATION, AZIMUTH = np.radians(46), np.radians(56)
SIDE = np.array([np.cos(AZIMUTH), np.sin(AZIMUTH)])
CORNERS = np.array([(1.0, -1), (-1, -1), (1, 1), (-1, 1)])
DISTANCE = 3.0
"""Of the camera, in diagonals of the room."""
FEW_BOXES = 10
MOST_SAMPLED = 300_000
STRAY_PERCENT, STRAY_MARGIN = 0.7, 0.5

Corners = Float[np.ndarray, "8 3"]


def room_view(source: Scan | ObjectTable, boxes: Sequence[Corners], width: int) -> tuple[Pixels, Camera]:
    """One storey in the room frame, from a corner that shows the boxes with these corners; and the camera."""
    scan = source if isinstance(source, Scan) else blocks(source)
    points, limits = scan.points, None
    if isinstance(source, Scan):
        points = _without_strays(points)
    corner = clearest_corner(points, boxes if len(boxes) <= FEW_BOXES else [])
    if isinstance(source, Scan):
        limits = cutaway(points, corner * SIDE, [enclosing(box) for box in boxes])
        points = points[limits.keeps(points)]
    camera = _framing(np.vstack([points, *boxes]), corner, width)
    drawable = Drawable(scan)
    drawn = drawable.draw(camera, limits=limits)
    image, shown = exposed(drawn.color, drawable.colors).astype(np.float32), drawn.ids >= 0
    distance = float(camera.project(points.mean(0, keepdims=True))[0, 2])
    scale = camera.focal / distance
    grain = 2 if drawable.faces is not None else int(np.clip(drawable.spacing * scale, 2, 12))
    shading = _shading(np.where(shown, drawn.depth - distance, 0) * scale, shown, scale, grain)
    # A texture holds its own light and shadow.
    image *= (1 + (shading - 1) * (0.4 if any(material.texture for material in scan.materials) else 1))[..., None]
    if isinstance(source, Scan):
        ground, on_floor = _ground(points, camera), scan.points[:, 2] <= floor_of(scan.points) + 0.05
        image[ground & ~shown] = 0.92 * np.median(exposed(drawable.colors[on_floor], drawable.colors), axis=0)
        shown = _fill_gaps(image, shown | ground, width // 90)
    cover = _blur(shown, 1)[..., None] * shown[..., None]
    return np.clip(image * cover + np.array(BACKGROUND, np.float32) * (1 - cover), 0, 255).astype(np.uint8), camera


def clearest_corner(points: Points, boxes: Sequence[Corners]) -> Float[np.ndarray, "2"]:
    """The corner from which the least hides these boxes; the first, so that pictures compare, unless far worse."""
    sample = points[:: len(points) // 30_000 + 1]
    below_ceiling = sample[sample[:, 2] < floor_of(sample) + 2.1].T
    hidden = np.zeros(len(CORNERS))
    for index, corner in enumerate(CORNERS):
        away = -_towards(corner)
        for box in boxes:
            # Metres along each point's line of sight to the planes of the box's faces.
            crossings = (enclosing(box).reshape(2, 3, 1) - below_ceiling) / away[:, None]
            enters, leaves = crossings.min(0).max(0), crossings.max(0).min(0)
            hidden[index] += ((enters > 0.05) & (enters < leaves)).sum()
    return CORNERS[hidden.argmin() if hidden[0] > 2 * hidden.min() + 0.002 * len(sample) else 0]


def _towards(corner: Float[np.ndarray, "2"]) -> Float[np.ndarray, "3"]:
    """From the room to the camera at the corner with these signs."""
    return np.array([*(corner * SIDE * np.cos(ELEVATION)), np.sin(ELEVATION)])


def _without_strays(points: Points) -> Float[np.ndarray, "kept 3"]:
    """A sample, without the points that lie far outside the room."""
    if len(points) > MOST_SAMPLED:
        points = points[np.random.default_rng(0).integers(len(points), size=MOST_SAMPLED)]
    low, high = np.percentile(points[:: len(points) // 50_000 + 1], [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
    near = ((points > low - STRAY_MARGIN) & (points < high + STRAY_MARGIN)).all(1)
    return points[near] if near.any() else points


def _framing(points: Points, corner: Float[np.ndarray, "2"], width: int) -> Camera:
    low, high = points.min(0), points.max(0)
    middle, distance = (low + high) / 2, DISTANCE * max(float(np.linalg.norm(high - low)), 1.0)
    camera = Camera.looking_at(middle + distance * _towards(corner), middle, (width, width))
    places = camera.project(points)[:, :2]
    low, high = places.min(0), places.max(0)
    span = np.maximum(high - low, 0.5 * camera.focal / distance)
    zoom = min(0.92 * width / span[0], 0.8 * width / span[1])
    size = width, int(span[1] * zoom + 0.09 * width)
    start = (low + high) / 2 - np.multiply(size, (0.5, 0.51)) / zoom
    return camera.cropped(np.concatenate([start, start + np.divide(size, zoom)]), size)


def _ground(points: Points, camera: Camera) -> np.ndarray:
    """The pixels on which the floor lies, or would if the scanner had seen all of it."""
    plan = Footprint.of(points)
    flat = plan.origin + (np.argwhere(ndimage.binary_erosion(plan.inside, iterations=2)) + 0.5) * plan.cell
    ground = np.column_stack([flat, np.full(len(flat), floor_of(points))])
    return _blur(rasterise_points(camera, ground, 0.8 * plan.cell)[1] >= 0, camera.size[0] // 80) > 0.6


def _fill_gaps(image: np.ndarray, shown: np.ndarray, radius: int) -> np.ndarray:
    """Paint small gaps that the scanner could not see into as shadows. Returns what shows then."""
    weight = _blur(shown, radius)
    gaps = ~shown & (_blur(weight < 1e-4, radius) < 1e-4) & (weight > 0.3)
    for channel in range(3):
        image[gaps, channel] = 0.85 * _blur(image[..., channel] * shown, radius)[gaps] / weight[gaps]
    return shown | gaps


def _shading(depth: np.ndarray, shown: np.ndarray, pixels_a_metre: float, grain: int) -> np.ndarray:
    """Light from above, and shadow wherever something nearer is close by. Depth and grain are in pixels."""

    def smoothed(radius: int) -> np.ndarray:
        return _blur(depth, radius) / np.maximum(_blur(shown, radius), 1e-3)

    down, right = np.gradient(smoothed(grain))
    lit = (-0.3 * right - 0.62 * down + 0.72) / np.sqrt(right**2 + down**2 + 1)
    shadow = np.clip((depth - smoothed(16)) / (0.35 * pixels_a_metre), 0, 1)
    return (0.8 + 0.25 * np.clip(lit, 0, 1)) * (1 - 0.35 * shadow)


def _blur(image: np.ndarray, radius: int) -> Float[np.ndarray, "height width"]:
    return ndimage.uniform_filter(image.astype(np.float32), 2 * radius + 1, mode="constant")
