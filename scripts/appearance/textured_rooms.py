"""Rooms of textured furniture from Sweet Home 3D's openly licensed libraries, each scanned and photographed."""

import zipfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import enclosing, iou, sizes
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.grounding.appearance.vocabulary import VAGUE, Kind, vocabulary
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.rendering.stand_ins import BOX_FACES
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.reading import read_mesh
from cross3dvg.scans.scan import Frame, Scan
from cross3dvg.synthetic.furniture.catalogue import LIBRARIES, listed_models, true_size, upright
from cross3dvg.synthetic.furniture.catalogue_labels import label_of
from cross3dvg.synthetic.scanners.fusion import fused, viewpoints

HEIGHT = 2.5
ROLES = {"table": 4, "large": 11, "rug": 2, "wall": 6, "picture": 3, "ceiling": 1, "small": 10}
LARGEST_FILE = 700_000
TABLES = ("table", "desk", "coffee table", "dresser", "tv stand", "nightstand")
OTHER_NAMES = {"frame": "picture", "bathmat": "bath mat", "tatami": "tatami mat", "doormat": "doormat"}
PHOTOGRAPH, DEPTH_IMAGE = (480, 360), (200, 150)
EYES, SHOTS_AN_EYE = 6, 8
LIGHT = np.array([0.35, 0.45, 0.82])


@dataclass(frozen=True, eq=False)
class Model:
    kind: Kind
    path: Path
    fields: dict[str, str]


class Furniture:
    def __init__(self, folder: Path, unpacked: Path) -> None:
        """The models whose names are in the vocabulary, by the part that they play in a room."""
        kinds = {canonical(name): kind for kind in vocabulary().kinds for name in kind.names}
        self.roles: dict[str, dict[Kind, list[Model]]] = defaultdict(lambda: defaultdict(list))
        for name in LIBRARIES:
            library = zipfile.ZipFile(folder / f"{name}.sh3f")
            if not (unpacked / name).is_dir():
                library.extractall(unpacked / name)
            for fields in listed_models(library):
                title, path = fields["name"].lower(), unpacked / name / fields["model"].lstrip("/")
                names = (
                    OTHER_NAMES.get(title.split()[0], title),
                    label_of(title, fields["category"]) or "",
                    title.split()[-1],
                )
                kind = next((kinds[canonical(name)] for name in names if canonical(name) in kinds), None)
                if kind and kind.names[0] not in VAGUE and path.stat().st_size < LARGEST_FILE:
                    self.roles[_role(kind, fields)][kind].append(Model(kind, path, fields))
        self.woods = [Texture(path.read_bytes()) for path in sorted(unpacked.glob("Scopia/**/*_tileable.jpg"))]

    def draw(self, role: str, rng: Generator) -> Model:
        """Kinds with many models are somewhat commoner."""
        groups = list(self.roles[role].values())
        odds = np.sqrt([len(group) for group in groups])
        group = groups[rng.choice(len(groups), p=odds / odds.sum())]
        return group[rng.integers(len(group))]


def _role(kind: Kind, fields: dict[str, str]) -> str:
    size = true_size(fields)
    if kind.place == "lying" and size.max() > 0.6:
        return "rug"
    if kind.names[0] in ("picture", "board"):
        return "picture"
    if not 0.15 < size.max() < 2.4 or fields["category"] in ("Exterior", "Vehicles", "Staircases"):
        return "none"
    if kind.place == "high":
        return "ceiling"
    if kind.place == "upright" or float(fields.get("elevation", 0)) > 0:
        return "wall"
    return "table" if kind.names[0] in TABLES else "small" if size.max() < 0.6 and kind.place != "floor" else "large"


@cache
def _mesh(model: Model) -> Scan | None:
    """With the middle of its base at the origin, facing -y."""
    try:
        mesh = read_mesh(model.path)
    except InputError:
        return None
    points = upright(mesh.points, mesh.faces, model.fields) - true_size(model.fields) * [0.5, 0.5, 0]
    colors = np.full(points.shape, 200, np.uint8) if mesh.colors is None else mesh.colors
    return replace(mesh, points=points, colors=colors)


def generated_room(furniture: Furniture, seed: int) -> tuple[Scan, ObjectTable]:
    """A fused cloud with posed photographs, and the objects that the scanner saw."""
    rng = np.random.default_rng(seed)
    half = rng.uniform(1.5, 2.6, 2)
    meshes, labels, boxes = [_shell(half, furniture, rng)], [], np.zeros((0, 6))
    for role in [role for role, count in ROLES.items() for _ in range(count)]:
        model = furniture.draw(role, rng)
        tables = boxes[np.isin(labels, TABLES)]
        for _ in range(8 if (mesh := _mesh(model)) else 0):
            points = _placed(mesh.points, role, model, half, tables, rng)
            box = enclosing(points[np.unique(mesh.faces)])
            others = boxes[(sizes(boxes)[:, 2] < 0.04) == (sizes(box)[2] < 0.04)]
            if (abs(box[[0, 1, 3, 4]]) < np.tile(half, 2) + 0.01).all() and not (iou(box, others) > 1e-4).any():
                meshes.append(replace(mesh, points=points))
                labels, boxes = [*labels, model.kind.names[0]], np.vstack([boxes, box])
                break
    scan, owners = _scanned(meshes, rng)
    seen = np.flatnonzero(np.bincount(owners, minlength=len(meshes))[1:] >= 12)
    bounds = np.array([enclosing(scan.points[owners == row + 1]) for row in seen])
    names = tuple(labels[row] for row in seen)
    return scan, ObjectTable(tuple(seen.tolist()), names, bounds, np.ones(len(seen)), np.full((len(seen), 3), np.nan))


def _shell(half: np.ndarray, furniture: Furniture, rng: Generator) -> Scan:
    corners = np.array([[x, y, z] for x in (-half[0], half[0]) for y in (-half[1], half[1]) for z in (0, HEIGHT)])
    floor = np.array([8, 9])
    wood = Material(floor, furniture.woods[rng.integers(len(furniture.woods))], corners[BOX_FACES[floor], :2])
    paint = (rng.uniform(170, 235) + rng.normal(0, 8, 3) + rng.normal(0, 8, (8, 1))).clip(0, 255).astype(np.uint8)
    return Scan(corners, paint, BOX_FACES, materials=(wood,))


def _placed(
    points: np.ndarray, role: str, model: Model, half: np.ndarray, tables: np.ndarray, rng: Generator
) -> np.ndarray:
    size, quarters = true_size(model.fields), int(rng.integers(4))
    if role == "rug":
        points = points * [*[min(1, rng.uniform(1.2, 2.2) / size.max())] * 2, min(1, 0.012 / size[2])]
    if role == "picture":
        role = "wall"
    across, ahead = np.roll(half, quarters)
    foot, angle = rng.uniform(-1, 1, 3) * [across, ahead, 0], quarters * np.pi / 2
    if role == "wall" or (role in ("table", "large") and rng.random() < 0.75):
        foot[1] = ahead - size[1] / 2 - 0.003
    if role == "wall" and size[2] < 1.8:
        foot[2] = min(float(model.fields.get("elevation", 0)) / 100 or rng.uniform(0.8, 1.4), HEIGHT - size[2])
    foot[2] = {"ceiling": HEIGHT - size[2], "rug": 0.002}.get(role, foot[2])
    foot = _turned(foot, angle)
    if role == "small" and len(tables) and rng.random() < 0.85:
        table = tables[rng.integers(len(tables))]
        foot = np.append(table[:2] + sizes(table)[:2] * rng.uniform(0.2, 0.8, 2), table[5] + 0.001)
        angle = np.arctan2(foot[1], foot[0]) - np.pi / 2 + rng.normal(0, 0.4)
    return _turned(points, angle) + foot


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _scanned(meshes: list[Scan], rng: Generator) -> tuple[Scan, np.ndarray]:
    """The scan, and the mesh that each of its points lies on."""
    starts, face_starts = (
        np.cumsum([0, *(len(getattr(mesh, part)) for mesh in meshes)]) for part in ("points", "faces")
    )
    points, colors = (np.vstack([getattr(mesh, part) for mesh in meshes]) for part in ("points", "colors"))
    faces = np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
    materials = tuple(
        replace(material, faces=material.faces + start)
        for mesh, start in zip(meshes, face_starts, strict=False)
        for material in mesh.materials
    )
    drawable = Drawable(Scan(points, colors, faces, materials=materials), 512)
    normals = np.cross(*np.moveaxis(points[faces[:, 1:]] - points[faces[:, :1]], 1, 0))
    lighting = 0.55 + 0.45 * abs(normals @ LIGHT) / (np.linalg.norm(normals, axis=1) + 1e-12)
    eyes = viewpoints(np.vstack([mesh.points[:: len(mesh.points) // 60 + 1] for mesh in meshes]), EYES, rng)
    frames, seen = [], []
    for eye in eyes.astype(float):
        for shot, heading in enumerate(np.arange(SHOTS_AN_EYE) * 2 * np.pi / SHOTS_AN_EYE + rng.uniform(0, 1)):
            ahead = np.array([np.cos(heading), np.sin(heading), rng.normal((-0.7, 0.05)[shot % 2], 0.2)])
            camera = Camera.looking_at(eye, eye + ahead, DEPTH_IMAGE, 72)
            drawn = drawable.draw(camera)
            rows, columns = np.nonzero(drawn.ids >= 0)
            ids, depths = drawn.ids[rows, columns], drawn.depth[rows, columns, None]
            places = (np.column_stack([columns, rows, np.ones(len(rows))]) * depths) @ np.linalg.inv(
                camera.matrix[:, :3]
            ).T
            seen.append(np.column_stack([eye + places, drawn.color[rows, columns] * lighting[ids, None], ids]))
            camera = camera.resized(PHOTOGRAPH)
            read = partial(_photograph, drawable, lighting, camera, int(rng.integers(2**32)))
            frames.append(Frame(f"{len(frames):02}", camera.pose, camera.intrinsics, PHOTOGRAPH, read))
    seen = np.vstack(seen)
    seen = seen[np.unique(voxelise(seen[:, :3], 0.02).of_point, return_index=True)[1]]
    cloud, sources = fused(seen[:, :3].astype(np.float32), eyes, rng.uniform(0.022, 0.034), rng.uniform(0.6, 1), 0.2)
    owners = np.searchsorted(face_starts, seen[sources, 6], "right") - 1
    return Scan(cloud.astype(float), seen[sources, 3:6].astype(np.uint8), frames=tuple(frames)), owners


def _photograph(drawable: Drawable, lighting: np.ndarray, camera: Camera, seed: int) -> np.ndarray:
    """Warped, unevenly lit and blurred, as a phone's texture or a moving camera's frame is."""
    rng, drawn = np.random.default_rng(seed), drawable.draw(camera)
    height, width = drawn.ids.shape

    def waves() -> np.ndarray:
        coarse = Image.fromarray(rng.standard_normal((height // 24, width // 24), np.float32))
        return np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))

    rows, columns = np.indices((height, width)) + rng.uniform(0.3, 2.5) * np.array([waves(), waves()])
    image = drawn.color * (lighting[drawn.ids] * (rng.uniform(0.8, 1.2) + 0.03 * waves()))[..., None]
    pixels = rows.astype(int).clip(0, height - 1) * width + columns.astype(int).clip(0, width - 1)
    warped = image.clip(0, 255).astype(np.uint8).reshape(-1, 3).take(pixels, axis=0)
    return np.asarray(Image.fromarray(warped).filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.6))))
