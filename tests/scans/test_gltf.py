import base64
import io
import json

import numpy as np
import pytest
import trimesh
from scans.scan_forms import small_room
from scans.test_meshes import SQUARE, TRIANGLES, gradient

from cross3dvg import InputError
from cross3dvg.scans.colors import linear_to_srgb, srgb_to_linear
from cross3dvg.scans.reading import read_mesh, read_scan

KINDS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
POINTS, COLORS, FACES = small_room()
UVS = np.float32(SQUARE[:, :2] * [1, -1] + [0, 1])
HALF = 0.2158605
"""The light of sRGB's 128."""


def embedded(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


class Model:
    """A glTF of one mesh, built an accessor at a time."""

    def __init__(self, folder):
        self.path, image = folder / "room.gltf", io.BytesIO()
        gradient().save(image, "PNG")
        self.header = {"asset": {"version": "2.0"}, "buffers": [], "bufferViews": [], "accessors": []}
        self.header |= {"images": [{"uri": embedded(image.getvalue())}], "textures": [{"source": 0}]}

    def view(self, data, **fields):
        self.header["buffers"].append({"uri": embedded(data), "byteLength": len(data)})
        self.header["bufferViews"].append({"buffer": len(self.header["buffers"]) - 1, "byteLength": len(data)} | fields)
        return len(self.header["bufferViews"]) - 1

    def add(self, rows, view=None, **fields):
        kind = "SCALAR" if rows.ndim == 1 else f"VEC{rows.shape[1]}"
        view = self.view(rows.tobytes()) if view is None else view
        accessor = {"bufferView": view, "componentType": KINDS[rows.dtype.name], "count": len(rows), "type": kind}
        self.header["accessors"].append(accessor | fields)
        return len(self.header["accessors"]) - 1

    def square(self, **attributes):
        attributes = {name: self.add(rows) for name, rows in (attributes | {"POSITION": np.float32(SQUARE)}).items()}
        return {"attributes": attributes, "indices": self.add(np.uint8(TRIANGLES).ravel()), "material": 0}

    def read(self, *primitives, reader=read_scan, **header):
        self.path.write_text(json.dumps(self.header | {"meshes": [{"primitives": primitives}]} | header))
        return reader(self.path)


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path)


def test_linear_light_gives_every_byte_back():
    every = np.arange(256, dtype=np.uint8)
    np.testing.assert_array_equal(linear_to_srgb(np.round(srgb_to_linear(every) * 65535) / 65535), every)
    assert srgb_to_linear(every)[128] == pytest.approx(HALF)


@pytest.mark.parametrize("bits", [16, 32])
def test_vertex_colours_are_linear(model, bits):
    light = srgb_to_linear(COLORS)
    colors = model.add(light) if bits == 32 else model.add(np.uint16(np.round(light * 65535)), normalized=True)
    scan = model.read({"attributes": {"POSITION": model.add(np.float32(POINTS)), "COLOR_0": colors}, "mode": 0})
    np.testing.assert_array_equal(scan.colors, COLORS)


def test_exports_of_the_first_release_keep_their_colours(tmp_path):
    def matte(tree):
        tree["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 1.0}}]

    linear = (255 * (COLORS / 255) ** 2.2).round().astype(np.uint8)
    scene = trimesh.Scene(trimesh.Trimesh(POINTS, FACES, vertex_colors=linear, process=False))
    (tmp_path / "room.glb").write_bytes(trimesh.exchange.gltf.export_glb(scene, tree_postprocessor=matte))
    assert np.abs(read_mesh(tmp_path / "room.glb").colors.astype(int) - COLORS).mean() < 2


def metallic(**fields):
    return {"pbrMetallicRoughness": fields}


def test_a_factor_is_linear_and_multiplies_vertex_colours(model):
    materials = [metallic(baseColorFactor=[1, HALF, 0, 1])]
    assert (model.read(model.square(), materials=materials).colors == [255, 128, 0]).all()
    shades = np.float32([[HALF, 1, 1]] * 3 + [[HALF, 1, 0]])
    assert (
        model.read(model.square(COLOR_0=shades), materials=materials, reader=read_mesh).colors == [128, 128, 0]
    ).all()


def moved(**transform):
    return metallic(baseColorTexture={"index": 0, "extensions": {"KHR_texture_transform": transform}})


@pytest.mark.parametrize(
    ("material", "attributes", "expected"),
    [
        (metallic(baseColorTexture={"index": 0}, baseColorFactor=[HALF, 1, 1, 1]), {}, lambda x, y: (x / 2, y)),
        (metallic(baseColorTexture={"index": 0}), {"COLOR_0": np.float32([[1, HALF, 1]] * 4)}, lambda x, y: (x, y / 2)),
        (metallic(baseColorTexture={"index": 0, "texCoord": 1}), {"TEXCOORD_1": 1 - UVS}, lambda x, y: (1 - x, 1 - y)),
        (moved(scale=[0.5, 0.5], offset=[0.5, 0]), {}, lambda x, y: (0.5 + x / 2, 0.5 + y / 2)),
        (moved(rotation=np.pi / 2, offset=[0, 1]), {}, lambda x, y: (1 - y, x)),
        ({"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}}, {}, lambda *xy: xy),
        ({"emissiveTexture": {"index": 0}, "emissiveFactor": [1, 1, 1]}, {}, lambda *xy: xy),
    ],
    ids=["factor", "vertex colours", "second set", "shifted", "turned", "glossy", "emissive"],
)
def test_textures(model, material, attributes, expected):
    scan = model.read(model.square(TEXCOORD_0=UVS, **attributes), materials=[material])
    np.testing.assert_allclose(scan.colors[:, :2], 255 * np.column_stack(expected(*scan.points.T[:2])), atol=2)


@pytest.mark.parametrize(("wrap", "expected"), [(33071, lambda x: 1 + 0 * x), (33648, lambda x: 1 - x), (10497, abs)])
def test_wrapping(model, wrap, expected):
    model.header |= {"textures": [{"source": 0, "sampler": 0}], "samplers": [{"wrapS": wrap}]}
    scan = model.read(model.square(TEXCOORD_0=UVS), materials=[moved(offset=[1, 0])])
    inner = np.abs(scan.points[:, 0] - 0.5) < 0.49
    np.testing.assert_allclose(scan.colors[inner, 0], 255 * expected(scan.points[inner, 0]), atol=2)


@pytest.mark.parametrize(("mode", "corners"), [(6, [0, 1, 2, 3]), (5, [1, 2, 0, 3])])
def test_fans_and_strips(model, mode, corners):
    primitive = model.square() | {"mode": mode, "indices": model.add(np.uint16(corners)), "material": None}
    scan = model.read(primitive, primitive | {"mode": 1}, reader=read_mesh)
    mesh = trimesh.Trimesh(scan.points, scan.faces, process=False)
    assert (mesh.area, mesh.face_normals[:, 2].tolist()) == (1, [1, 1])


def test_a_sparse_accessor(model):
    places = {"bufferView": model.view(np.uint16([2]).tobytes()), "componentType": 5123}
    sparse = {"count": 1, "indices": places, "values": {"bufferView": model.view(np.float32([7, 8, 9]).tobytes())}}
    scan = model.read({"attributes": {"POSITION": model.add(np.float32(SQUARE), sparse=sparse)}, "mode": 0})
    assert scan.points.tolist() == [[0, 0, 0], [1, 0, 0], [7, 8, 9], [0, 1, 0]]


@pytest.mark.parametrize("packed", [False, True])
def test_quantised_positions_as_gltfpack_writes_them(model, packed):
    steps = np.zeros((len(POINTS), 4), np.uint16)
    steps[:, :3] = np.round((POINTS + 1) * 1000)
    corners = np.uint16(FACES).ravel()
    views = [model.view(steps.tobytes(), byteStride=8), model.view(corners.tobytes())]
    if packed:
        import meshopt

        for view, rows, mode in zip(views, (steps, corners), ("ATTRIBUTES", "TRIANGLES"), strict=True):
            stored = model.header["bufferViews"][model.view(meshopt.encode_gltf_buffer(rows, mode))]
            packing = stored | {"count": len(rows), "byteStride": rows[0].nbytes, "mode": mode}
            model.header["bufferViews"][view]["extensions"] = {"EXT_meshopt_compression": packing}
            model.header["buffers"][view].pop("uri")
    primitive = {"attributes": {"POSITION": model.add(steps[:, :3], views[0])}, "indices": model.add(corners, views[1])}
    scan = model.read(primitive, nodes=[{"mesh": 0, "scale": [0.001] * 3, "translation": [-1] * 3}], reader=read_mesh)
    np.testing.assert_allclose(scan.points, POINTS, atol=1e-9)
    np.testing.assert_array_equal(np.sort(scan.faces), np.sort(FACES))


def test_instances_count_and_other_scenes_do_not(model):
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": model.add(np.float32([[0, 0, 1], [0, 0, 2]]))}}}
    nodes = [{"mesh": 0}, {"children": [2], "scale": [1, 1, 2]}, {"mesh": 0, "extensions": copies, "children": [1]}]
    halves = [model.square() | {"material": None}] * 2
    scan = model.read(*halves, nodes=nodes, scenes=[{"nodes": [0]}, {"nodes": [1]}], scene=1, reader=read_mesh)
    assert scan.points[:, 2].tolist() == [2] * 4 + [4] * 4


def test_an_accessor_cannot_reach_past_its_view(model):
    with pytest.raises(InputError, match="promises 60 bytes"):
        model.read({"attributes": {"POSITION": model.add(np.float32(SQUARE), count=5)}})
