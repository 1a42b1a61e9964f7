import numpy as np
import pytest
from scans.test_meshes import assert_shows_gradient, gradient
from scipy.spatial.transform import Rotation

from cross3dvg import InputError
from cross3dvg.scans.reading import read_room_plan, read_scan

HEAD = '#usda 1.0\n(\n defaultPrim = "room"\n metersPerUnit = 1\n upAxis = "Y"\n)\n'
SQUARE = """
    point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
"""
MATERIAL = """
def Material "paint" {
    token outputs:surface.connect = </room/paint/surface.outputs:surface>
    token inputs:frame:stPrimvarName = "map"
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </room/paint/image.outputs:rgb>
        token outputs:surface
    }
    def Shader "image" {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @TEXTURE@
        float2 inputs:st.connect = </room/paint/reader.outputs:result>
        float3 outputs:rgb
    }
    def Shader "reader" {
        uniform token info:id = "UsdPrimvarReader_float2"
        token inputs:varname.connect = </room/paint.inputs:frame:stPrimvarName>
        float2 outputs:result
    }
}
"""
BY_VERTEX = 'texCoord2f[] primvars:map = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")\n'
BY_CORNER = """float2[] primvars:map = [(1, 1), (0, 0), (1, 0), (0, 1)] (interpolation = "faceVarying")
int[] primvars:map:indices = [1, 2, 0, 3]
"""
BOUND = "rel material:binding = </room/paint>\n"
SUBSET = f"""def GeomSubset "part" {{
uniform token elementType = "face"\nuniform token familyName = "materialBind"\nint[] indices = [0]\n{BOUND}}}
"""


def stage(folder, body, suffix=".usda"):
    from pxr import UsdUtils

    folder.mkdir(exist_ok=True)
    (folder / "room.usda").write_text(f'{HEAD}def Xform "room" {{\n{body}\n}}\n')
    if suffix == ".usdz":
        UsdUtils.CreateNewARKitUsdzPackage(str(folder / "room.usda"), str(folder / "room.usdz"))
        for file in [*folder.rglob("*.png"), *folder.rglob("*.usda")]:
            file.unlink()
    return folder / f"room{suffix}"


def textured(texture, mapping=BY_VERTEX + BOUND):
    lift = 'double3 xformOp:translate = (0, 0, 2)\nuniform token[] xformOpOrder = ["xformOp:translate"]\n'
    hidden = f'def Mesh "hidden" {{\ntoken visibility = "invisible"\n{SQUARE}}}\n'
    return f'{lift}def Mesh "wall" {{{SQUARE}{mapping}}}\n{hidden}{MATERIAL.replace("TEXTURE", texture)}'


@pytest.mark.parametrize("suffix", [".usda", ".usdz"])
@pytest.mark.parametrize("mapping", [BY_VERTEX + BOUND, BY_CORNER + SUBSET], ids=["vertices", "corners"])
def test_a_textured_mesh(tmp_path, suffix, mapping):
    (tmp_path / "0").mkdir()
    gradient().save(tmp_path / "0/atlas.png")
    path = stage(tmp_path, textured("0/atlas.png", mapping), suffix)
    scan = read_scan(path)
    assert_shows_gradient(scan.points, scan.colors)
    assert (scan.points[:, 2] == 2).all()
    assert (scan.usual_up, scan.usual_unit, scan.materials[0].image.shape) == ("+y", "m", (256, 256, 3))
    assert read_room_plan(path) is None


def test_display_colours_are_linear(tmp_path):
    colors = 'color3f[] primvars:displayColor = [(1, 0.2158, 0), (0, 0, 1)] (interpolation = "vertex")'
    scan = read_scan(stage(tmp_path, f'def Points "cloud" {{\npoint3f[] points = [(1, 2, 3), (4, 5, 6)]\n{colors}\n}}'))
    assert scan.colors.tolist() == [[255, 128, 0], [0, 0, 255]]


def test_a_stage_cannot_leave_its_folder(tmp_path):
    gradient().save(tmp_path / "private.png")
    assert read_scan(stage(tmp_path / "scan", textured("../private.png"))).colors is None
    stage(tmp_path, f'def Mesh "wall" {{{SQUARE}}}')
    with pytest.raises(InputError, match="not in its folder"):
        read_scan(stage(tmp_path / "scan", 'def "other" (references = @../room.usda@) {\n}'))
    with pytest.raises(InputError, match="missing"):
        read_scan(stage(tmp_path / "scan", 'def "other" (references = @gone.usda@) {\n}'))


def planned(name, category, center, size, degrees, inside="", as_cube=False):
    placement = np.eye(4)
    placement[:3] = np.column_stack([Rotation.from_euler("y", degrees, degrees=True).as_matrix(), center])
    corners = [tuple(corner) for corner in ((np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size).tolist()]
    shape = "double size = 1" if as_cube else f"point3f[] points = {corners}"
    rows = tuple(map(tuple, (placement * [*size, 1] if as_cube else placement).T.tolist()))
    return f"""
    def Xform "{name}" (customData = {{\nstring Category = "{category}"\nstring UUID = "{name}"\n}}) {{
        def {"Cube" if as_cube else "Mesh"} "{name}" {{
            {shape}
            matrix4d xformOp:transform = {rows}
            uniform token[] xformOpOrder = ["xformOp:transform"]
        }}
        {inside}
    }}"""


def room_plan(folder):
    door = planned("Door0", "Door(Isopen: False)", [1.73, 1, -1], [0.9, 2, 0], 30, as_cube=True)
    things = [
        planned("Wall0", "Wall", [0, 1.25, 0], [6, 2.5, 0.16], 30, door),
        planned("Floor0", "Floor", [1, -0.08, 1.73], [6, 0.16, 4], 30),
        planned("Chair0", "Chair", [2, 0.45, 0], [0.5, 0.9, 0.6], 75),
        planned("Chair1", "Chair", [-1, 0.45, 3], [0.5, 0.9, 0.6], 10),
        planned("Storage3", "Storage", [-1.5, 1, 1.5], [1, 2, 0.5], 30, as_cube=True),
    ]
    return stage(folder, 'def Xform "Section_grp" {\ndef Xform "kitchen0" {\n}\n}' + "".join(things), ".usdz")


def test_a_room_plan_is_a_table(tmp_path):
    plan = read_room_plan(room_plan(tmp_path))
    objects = {record["id"]: record for record in plan["objects"]}
    assert (plan["up"], plan["unit"]) == ("+y", "m")
    assert [record["label"] for record in objects.values()] == ["wall", "door", "floor", "chair", "chair", "cabinet"]
    for name, center, size, degrees in (
        ("Chair0", [2, 0.45, 0], [0.5, 0.9, 0.6], 75),
        ("Door0", [1.73, 1, -1], [0.9, 2, 0], 30),
    ):
        np.testing.assert_allclose([objects[name]["center"], objects[name]["size"]], [center, size], atol=1e-6)
        turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        np.testing.assert_allclose(objects[name]["rotation"], turn, atol=1e-6)
