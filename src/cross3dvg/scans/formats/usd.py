"""USDZ and the other USD files as a scan: meshes and clouds, with their preview materials."""

from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.scans.colors import color_triple, linear_to_srgb
from cross3dvg.scans.formats.usd_stage import CUBE_SIDES, conventions, opened, shapes, value_of
from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count
from cross3dvg.scans.materials import Material, Texture, Wrap, load_texture, moved_uvs
from cross3dvg.scans.placing import transformed
from cross3dvg.scans.storage import Location, open_zip
from cross3dvg.scans.surface import Surface, join, triangulate

WRAPS: dict[str, Wrap] = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}


def read(file: Location) -> Surface:
    with opened(file) as stage:
        textures, parts, points, faces = _Textures(Path(str(file)).resolve().parent), [], 0, 0
        for prim, own_points, placement in shapes(stage):
            parts.append(part := _Shape(prim, transformed(own_points, placement)).painted(textures))
            points, faces = points + len(part.points), faces + (0 if part.faces is None else len(part.faces))
            check_count(points, MAX_POINTS, "vertices")
            check_count(faces, MAX_FACES, "faces")
        if not parts:
            raise ValueError("holds no mesh or points")
        surface = join(parts)
        surface.usual_up, surface.usual_unit = conventions(stage)
        surface.notes += textures.notes
        return surface


class _Textures:
    """Each is read once, from the package or the scan's folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._loaded: dict[str, Texture | None] = {}

    def at(self, asset: Any) -> Texture | None:
        from pxr import Ar

        if (address := asset.resolvedPath or asset.path) not in self._loaded:
            outer, inner = Ar.SplitPackageRelativePathOuter(address)
            home: Location = self.folder
            reference = asset.path
            if Path(outer).is_relative_to(self.folder):
                reference = inner or Path(outer).relative_to(self.folder).as_posix()
                home = open_zip(Path(outer)) if inner else home
            self._loaded[address] = load_texture(home, reference, self.notes)
        return self._loaded[address]


class _Shape:
    def __init__(self, prim: Any, points: np.ndarray) -> None:
        self.prim, self.surface = prim, Surface(points)
        if prim.GetTypeName() == "Cube":
            sides, indices = np.full(6, 4), CUBE_SIDES
        else:
            stored = (value_of(prim.GetAttribute(name)) for name in ("faceVertexCounts", "faceVertexIndices"))
            sides, indices = (np.asarray(values or (), np.intp) for values in stored)
        if sides.sum() != len(indices) or sides.min(initial=0) < 0:
            raise ValueError(f"damaged: the faces of {prim.GetName()!r} do not match their corners")
        if len(indices) and not 0 <= indices.min() <= indices.max() < len(points):
            raise ValueError("damaged: a face uses a vertex that its mesh lacks")
        self.corners, self.polygons = triangulate(sides)
        self.faces = indices[self.corners]
        self.surface.faces = self.faces if len(self.faces) else None

    def painted(self, textures: _Textures) -> Surface:
        from pxr import UsdShade

        self._add_display_colors()
        binding, unclaimed = UsdShade.MaterialBindingAPI(self.prim), np.ones(len(self.faces), bool)
        for subset in binding.GetMaterialBindSubsets():
            covered = np.isin(self.polygons, np.asarray(value_of(subset.GetIndicesAttr()) or (), np.intp))
            self._add_material(subset.GetPrim(), np.flatnonzero(covered), textures)
            unclaimed &= ~covered
        self._add_material(self.prim, np.flatnonzero(unclaimed), textures)
        return self.surface

    def _primvar(self, name: str) -> tuple[np.ndarray, str] | None:
        """Its values, and what there is one of them for."""
        from pxr import Usd, UsdGeom

        primvar = UsdGeom.PrimvarsAPI(self.prim).FindPrimvarWithInheritance(name)
        values = primvar.ComputeFlattened(Usd.TimeCode.EarliestTime()) if primvar else None
        return (np.asarray(values), primvar.GetInterpolation()) if values else None

    def _at_corners(self, values: np.ndarray, interpolation: str) -> np.ndarray:
        owners: dict[str, Any] = {"faceVarying": self.corners, "uniform": self.polygons[:, None], "constant": 0}
        return values[np.broadcast_to(owners.get(interpolation, self.faces), self.faces.shape)]

    def _add_display_colors(self) -> None:
        if (found := self._primvar("displayColor")) is None:
            return
        colors, points = linear_to_srgb(found[0]), self.surface.points
        if len(colors) == len(points) and found[1] not in ("faceVarying", "uniform"):
            self.surface.colors = colors
        else:
            self.surface.colors = np.tile(colors[0], (len(points), 1))
            self.surface.colors[self.faces] = self._at_corners(colors, found[1])

    def _add_material(self, bound: Any, covered: np.ndarray, textures: _Textures) -> None:
        from pxr import UsdShade

        material = UsdShade.MaterialBindingAPI(bound).ComputeBoundMaterial()[0]
        shader = material.ComputeSurfaceSource()[0] if material and len(covered) else None
        if not shader:
            return
        for name in ("diffuseColor", "emissiveColor"):
            if (image := _source(shader, name)) and (asset := _setting(image, "file")):
                self._add_texture(covered, image, textures.at(asset))
                return
        if self.surface.colors is None and (color := _setting(shader, "diffuseColor")) is not None:
            self.surface.materials.append(Material(covered, color=color_triple(linear_to_srgb(np.array(color)))))

    def _add_texture(self, covered: np.ndarray, image: Any, texture: Texture | None) -> None:
        from pxr import UsdGeom

        reader, mover = _source(image, "st"), None
        if reader and reader.GetShaderId() == "UsdTransform2d":
            reader, mover = _source(reader, "in"), reader
        names = [reader and _setting(reader, "varname"), "st"]
        primvars = UsdGeom.PrimvarsAPI(self.prim).GetPrimvars()
        names += [primvar.GetPrimvarName() for primvar in primvars if primvar.GetTypeName() == "texCoord2f[]"]
        found = next((found for name in names if name and (found := self._primvar(name))), None)
        if texture is None or found is None:
            return
        uvs = self._at_corners(*found)[covered]
        if mover:
            scale, shift = np.array(_setting(mover, "scale", (1, 1))), np.array(_setting(mover, "translation", (0, 0)))
            uvs = moved_uvs(uvs, scale, np.radians(_setting(mover, "rotation", 0)), shift)
        tint = color_triple(linear_to_srgb(np.array(_setting(image, "scale", (1, 1, 1)), float)[:3]))
        wraps = WRAPS.get(_setting(image, "wrapS"), "repeat"), WRAPS.get(_setting(image, "wrapT"), "repeat")
        self.surface.materials.append(Material(covered, texture, uvs, tint, wraps))


def _producer(shader: Any, name: str) -> Any:
    """The attribute that an input's value comes from, through any connections."""
    inlet = shader.GetInput(name)
    return next(iter(inlet.GetValueProducingAttributes()), None) if inlet else None


def _setting(shader: Any, name: str, default: Any = None) -> Any:
    value = value_of(_producer(shader, name))
    return default if value is None else value


def _source(shader: Any, name: str) -> Any:
    """The shader whose output feeds an input."""
    from pxr import UsdShade

    attribute = _producer(shader, name)
    return UsdShade.Shader(attribute.GetPrim()) if attribute and attribute.GetName().startswith("outputs:") else None
