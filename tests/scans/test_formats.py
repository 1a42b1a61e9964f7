import subprocess
import sys

import laspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from scans.scan_forms import ENCODINGS, FORMS, face_column, ply_bytes, save_form, small_room, vertex_columns

from cross3dvg import InputError
from cross3dvg.scans.reading import read_labelled_ply, read_mesh, read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan

ROOM = POINTS, COLORS, FACES = small_room()


def read_bytes(folder, name, data):
    (folder / name).write_bytes(data)
    return read_scan(folder / name)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_points_and_colours(tmp_path, name):
    path = save_form(tmp_path, name, ROOM)
    scan = read_scan(path) if name.endswith(".zip") else read_mesh(path)
    assert scan.points.dtype == np.float64
    np.testing.assert_allclose(scan.points, POINTS, atol=1e-6)
    np.testing.assert_array_equal(scan.colors, COLORS)
    if scan.faces is not None:
        np.testing.assert_array_equal(scan.faces, FACES)


@given(
    encoding=st.sampled_from(list(ENCODINGS)),
    order=st.permutations(range(8)),
    kind=st.sampled_from(["float", "double"]),
    polygons=st.lists(st.lists(st.integers(0, 19), min_size=3, max_size=6), max_size=6),
    list_types=st.tuples(st.sampled_from(["uchar", "int"]), st.sampled_from(["int", "uint", "ushort"])),
    faces_first=st.booleans(),
    spare=st.sampled_from([b"", b"\n", b"\0" * 7]),
)
def test_ply_in_any_arrangement(tmp_path_factory, encoding, order, kind, polygons, list_types, faces_first, spare):
    columns = [
        *vertex_columns(POINTS[:20], COLORS[:20], kind),
        ("short", "quality", [-3] * 20),
        ("float", "nx", [1] * 20),
    ]
    face_colors = [("uchar", name, [9] * len(polygons)) for name in ("red", "green", "blue")]
    elements = [
        ("vertex", [columns[i] for i in order]),
        ("face", [(list_types, "vertex_indices", polygons), *face_colors]),
    ]
    path = tmp_path_factory.mktemp("ply") / "room.ply"
    path.write_bytes(ply_bytes(encoding, dict(elements[::-1] if faces_first else elements)) + spare)
    scan = read_mesh(path)
    np.testing.assert_allclose(scan.points, POINTS[:20], atol=1e-6)
    np.testing.assert_array_equal(scan.colors, COLORS[:20])
    fans = [[polygon[0], *polygon[i : i + 2]] for polygon in polygons for i in range(1, len(polygon) - 1)]
    assert ([] if scan.faces is None else scan.faces.tolist()) == fans


def test_ply_with_windows_line_ends_and_blank_lines(tmp_path):
    data = ply_bytes("ascii", {"vertex": vertex_columns(POINTS, COLORS), "face": [face_column(FACES.tolist())]})
    (tmp_path / "room.ply").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n\r\n"))
    np.testing.assert_array_equal(read_mesh(tmp_path / "room.ply").faces, FACES)


@pytest.mark.parametrize("name", ["ascii.ply", "ascii.pcd"])
def test_lone_carriage_returns_end_lines(tmp_path, name):
    path = save_form(tmp_path, name, ROOM)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    np.testing.assert_array_equal(read_mesh(path).colors, COLORS)


def test_gaussian_splats_give_centres_and_colours(tmp_path):
    harmonics = [("float", f"f_dc_{i}", ((c / 255 - 0.5) / 0.28209479).tolist()) for i, c in enumerate(COLORS.T)]
    data = ply_bytes("binary_little_endian", {"vertex": vertex_columns(POINTS) + harmonics})
    np.testing.assert_array_equal(read_bytes(tmp_path, "splats.ply", data).colors, COLORS)


@pytest.mark.parametrize("label", ["label", "globalId"])
def test_label_colours_are_not_colours(tmp_path, label):
    labels = np.arange(len(POINTS)) % 3
    columns = [*vertex_columns(POINTS, COLORS[labels]), ("ushort", label, labels.tolist())]
    scan = read_bytes(tmp_path, "room.ply", ply_bytes("ascii", {"vertex": columns}))
    assert scan.colors is None
    assert "labels" in scan.notes[0]


def test_real_colours_beside_labels_are_kept(tmp_path):
    columns = [*vertex_columns(POINTS, COLORS), ("ushort", "label", (np.arange(len(POINTS)) % 3).tolist())]
    np.testing.assert_array_equal(
        read_bytes(tmp_path, "room.ply", ply_bytes("ascii", {"vertex": columns})).colors, COLORS
    )


def test_content_outranks_a_wrong_suffix(tmp_path):
    data = save_form(tmp_path, "room.las", ROOM).read_bytes()
    np.testing.assert_array_equal(read_bytes(tmp_path, "download.txt", data).colors, COLORS)


def test_gltf_named_json(tmp_path):
    scan = read_bytes(tmp_path, "room.json", save_form(tmp_path, "room.gltf", ROOM).read_bytes())
    assert (scan.usual_up, scan.usual_unit) == ("+y", "m")


@pytest.mark.parametrize("width", [3, 4, 6, 7])
def test_bin_of_any_width(tmp_path, width):
    extra = {3: [], 4: [COLORS[:, 0] / 255], 6: list(COLORS.T), 7: [*COLORS.T, np.ones(len(POINTS))]}[width]
    scan = read_bytes(tmp_path, "room.bin", np.column_stack([POINTS, *extra]).astype("<f4").tobytes())
    np.testing.assert_allclose(scan.points, POINTS, atol=1e-6)
    assert (scan.colors is not None) == (width >= 6)


NORMALS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)


@pytest.mark.parametrize(
    "extra",
    [COLORS, COLORS / 255, COLORS * 257.0, np.hstack([NORMALS, COLORS]), np.hstack([COLORS / 255, np.abs(NORMALS)])],
    ids=["bytes", "fractions", "16 bits", "after normals", "before normals"],
)
def test_array_colours(extra):
    np.testing.assert_array_equal(read_scan(np.hstack([POINTS, extra])).colors, COLORS)


@pytest.mark.parametrize("normals", [NORMALS, np.abs(NORMALS), np.eye(3)[np.arange(len(POINTS)) % 3]])
def test_normals_are_not_colours(normals):
    scan = read_scan(np.hstack([POINTS, normals]))
    assert scan.colors is None
    assert "not colours" in scan.notes[0]


def test_array_rows_without_coordinates_are_dropped_and_counted():
    table = np.hstack([POINTS, COLORS])
    table[[0, 1, 2], [0, 1, 2]] = np.nan, np.inf, np.finfo(np.float32).max
    before = table.copy()
    scan = read_scan(table)
    np.testing.assert_array_equal(scan.points, POINTS[3:])
    np.testing.assert_array_equal(scan.colors, COLORS[3:])
    assert scan.notes == ("dropped 3 of 144 points without finite coordinates",)
    np.testing.assert_array_equal(table, before)


@given(st.sets(st.integers(0, len(POINTS) - 1), max_size=40), st.sampled_from([np.nan, 0]))
def test_rows_lead_back_to_the_input(invalid, filler):
    table = POINTS + 5e5
    table[list(invalid)] = filler
    scan = read_scan(table)
    assert scan.input_rows(np.arange(len(scan.points))).tolist() == sorted(set(range(len(table))) - invalid)


def test_a_heap_of_zeros_is_no_return_but_a_corner_at_the_origin_is_a_point():
    room = POINTS - POINTS[0]
    assert len(read_scan(room).points) == len(room)
    scan = read_scan(np.vstack([np.zeros((50, 3)), room[1:]]))
    np.testing.assert_array_equal(scan.points, room[1:])
    assert "no return" in scan.notes[0]
    with pytest.raises(InputError, match="nothing but points at 0 0 0"):
        read_scan(np.zeros((480, 64, 3)))


@pytest.mark.parametrize("width", [3, 6])
def test_an_organised_cloud(width):
    grid = np.hstack([POINTS, COLORS])[:, :width].reshape(9, 16, width)
    holed = grid.copy()
    holed[1, 2] = np.nan
    for source in (holed, np.ma.masked_where(np.isnan(holed), grid)):
        scan = read_scan(source)
        rows = scan.input_rows(np.arange(len(scan.points)))
        np.testing.assert_array_equal(rows, np.delete(np.arange(144), 18))
        np.testing.assert_array_equal(scan.points, POINTS[rows])
        assert scan.colors is None if width == 3 else np.array_equal(scan.colors, COLORS[rows])


def test_an_array_saved_with_its_index():
    np.testing.assert_array_equal(read_scan(np.column_stack([np.arange(144) * 2, POINTS, COLORS])).points, POINTS)


def test_a_ply_header_may_hold_bare_remarks(tmp_path):
    data = ply_bytes("ascii", {"vertex": vertex_columns(POINTS)}).replace(b"element", b"Created by Blender3D\nelement")
    np.testing.assert_array_equal(read_bytes(tmp_path, "room.ply", data).points, POINTS)


def test_faint_and_huge_splats_are_mist(tmp_path):
    opacity, sizes = np.full(144, 3.0), np.full((3, 144), np.log(0.002))
    opacity[:20], sizes[:, 20:25], sizes[0, 25:30] = -3, np.log(0.02), np.log(2)
    sizes[:2, 30:35] = np.log(0.015)  # Wide and flat, as on a plain wall.
    columns = [("float", "opacity", opacity), *(("float", f"scale_{axis}", sizes[axis]) for axis in range(3))]
    scan = read_bytes(tmp_path, "splats.ply", ply_bytes("ascii", {"vertex": vertex_columns(POINTS) + columns}))
    np.testing.assert_array_equal(scan.points, POINTS[30:])


def geo_keys(*pairs):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in pairs]
    record.geo_keys_header.number_of_keys = len(pairs)
    return record


FEET = 'PROJCS["a",GEOGCS["b",UNIT["degree",0.01745]],UNIT["US survey foot",0.3048006096]]'


@pytest.mark.parametrize(
    ("record", "late", "unit", "stretch"),
    [
        (geo_keys((3076, 9002)), False, "ft", 1),
        (geo_keys((3076, 9001), (4099, 9002)), False, "m", 0.3048),
        (geo_keys((3072, 32104)), False, None, 1),
        (WktCoordinateSystemVlr(FEET), False, "ft", 1),
        (WktCoordinateSystemVlr(f'COMPD_CS["c",{FEET},VERT_CS["d",UNIT["metre",1]]]'), True, "ft", 1 / 0.3048006096),
    ],
)
def test_a_las_file_declares_its_unit(tmp_path, record, late, unit, stretch):
    las = laspy.create(point_format=6)
    las.header.scales = [1e-4] * 3
    las.x, las.y, las.z = POINTS.T
    setattr(las, "evlrs" if late else "vlrs", VLRList([record]))
    las.write(tmp_path / "room.las")
    scan = read_scan(tmp_path / "room.las")
    assert (scan.usual_unit, scan.unit_is_declared) == (unit, unit is not None)
    np.testing.assert_allclose(scan.points, POINTS * [1, 1, stretch], atol=1e-6)


def test_e57_stations_are_turned_and_lose_their_invalid_points(tmp_path):
    import pye57

    own = np.vstack([POINTS, [0, 0, 0], [1, 1, 1]])
    with pye57.E57(str(tmp_path / "room.e57"), mode="w") as e57:
        columns = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), own.T.copy(), strict=True))
        columns["cartesianInvalidState"] = (np.arange(len(own)) == len(own) - 1).astype(np.int8)
        e57.write_scan_raw(columns, rotation=np.array([0.5**0.5, 0, 0, 0.5**0.5]), translation=np.array([1.0, 2, 3]))
    scan = read_scan(tmp_path / "room.e57")
    np.testing.assert_allclose(scan.points, POINTS[:, [1, 0, 2]] * [-1, 1, 1] + [1, 2, 3], atol=1e-6)


def test_lists_integers_and_records_are_arrays_too():
    records = np.rec.fromarrays(list(POINTS.T[::-1]), names="Z,Y,X")
    for source in (POINTS.tolist(), records):
        np.testing.assert_array_equal(read_scan(source).points, POINTS)
    assert read_scan(np.array([[1, 2, 3], [4, 5, 6]], np.int16)).points.dtype == np.float64


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (POINTS.T, "transpose"),
        (POINTS[:, :2], r"shape \(144, 2\)"),
        (POINTS.ravel(), r"shape \(432,\)"),
        (np.empty((0, 3)), "no points"),
        (np.full((5, 3), np.nan), "finite"),
        ([[1, 2, 3], [1, 2]], "differ in length"),
        ([["a", "b", "c"]], "expected numbers"),
        (None, "NoneType"),
        (np.broadcast_to(0.0, (60_000_000, 3)), "limit of 50,000,000"),
    ],
)
def test_wrong_arrays(source, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(source)


@pytest.mark.parametrize("suffix", [".ply", ".npy", ".xyz", ".csv"])
@pytest.mark.parametrize("shift", [0, 5_400_000.5])
def test_written_scans_read_back(tmp_path, suffix, shift):
    write_scan(tmp_path / f"room{suffix}", Scan(POINTS + shift, COLORS, FACES))
    scan = read_mesh(tmp_path / f"room{suffix}")
    np.testing.assert_allclose(scan.points, POINTS + shift, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(scan.colors, COLORS)
    assert suffix != ".ply" or np.array_equal(scan.faces, FACES)


def test_labelled_scans_have_the_layout_of_a_prepared_set(tmp_path):
    ids = np.arange(len(POINTS)) % 5 - 1
    write_scan(tmp_path / "room.ply", Scan(POINTS, COLORS, FACES), ids)
    columns = [*vertex_columns(POINTS, COLORS), ("int", "objectId", ids.tolist())]
    assert (tmp_path / "room.ply").read_bytes() == ply_bytes("binary_little_endian", {"vertex": columns})
    np.testing.assert_array_equal(read_labelled_ply(tmp_path / "room.ply")[1], ids)


def test_a_refused_write_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="3 labels do not match its 144 points"):
        write_scan(tmp_path / "room.ply", Scan(POINTS), np.zeros(3, int))
    with pytest.raises(InputError, match=r"use \.ply"):
        write_scan(tmp_path / "room.fbx", Scan(POINTS))
    assert not list(tmp_path.iterdir())


def test_a_binary_ply_needs_no_heavy_library(tmp_path):
    script = (
        "import sys; from cross3dvg.scans.reading import read_scan; read_scan(sys.argv[1]);"
        "print(*{'numba', 'trimesh', 'scipy', 'PIL', 'laspy', 'pydantic', 'rich'} & set(sys.modules))"
    )
    path = tmp_path / "room.ply"
    write_scan(path, Scan(POINTS, COLORS))
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).split() == []
