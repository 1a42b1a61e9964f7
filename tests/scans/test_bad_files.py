import io
import json
import struct
import zipfile

import lzfse
import numpy as np
import pytest
from scans import capture_forms
from scans.scan_forms import FORMS, face_column, ply_bytes, save_form, small_room, vertex_columns

from cross3dvg import InputError
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.sampling import MAX_SAMPLES

ROOM = POINTS, COLORS, FACES = small_room()
WITHOUT_A_COUNT = {"room.xyz", "spreadsheet.csv", "room.bin", "room.obj"}
"""A cut at the end of one of their rows leaves a valid file."""


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_scan(path)
    message = str(caught.value)
    assert str(path) in message
    assert "\n" not in message
    return message.replace(str(path), "")


@pytest.mark.parametrize("name", FORMS)
def test_a_truncated_file_is_refused(tmp_path, name):
    path = save_form(tmp_path, name, ROOM)
    data = path.read_bytes()
    for share in (0.3, 0.6, 0.95):
        cut = int(share * len(data))
        if name in WITHOUT_A_COUNT:
            cut = cut | 1 if name == "room.bin" else data.index(b"\n", cut) + 5
        path.write_bytes(data[:cut])
        assert "truncated" in refusal(path)


def mutations(data, count):
    rng = np.random.default_rng(len(data))
    for _ in range(count):
        changed = bytearray(data)
        # Headers, where one byte does the most harm, get half of the changes.
        place = int(rng.integers(min(len(data), rng.choice([400, len(data)]))))
        changed[place : place + rng.choice([0, 1, 1, 4])] = [b"", b"9", b"-", b"\xff\xff\xff\x7f", rng.bytes(1)][
            rng.integers(5)
        ]
        yield changed


def assert_opens_or_is_refused(source):
    try:
        scan = read_scan(source)
    except InputError as error:
        assert str(source) in str(error)
        return
    assert np.isfinite(scan.points).all()
    assert scan.colors is None or scan.colors.shape == scan.points.shape
    assert scan.faces is None or 0 <= scan.faces.min() <= scan.faces.max() < len(scan.points)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMS)
def test_a_mutated_file_opens_or_is_refused(tmp_path, name, monkeypatch):
    monkeypatch.setattr("cross3dvg.scans.sampling.MAX_SAMPLES", MAX_SAMPLES // 1000)
    path = save_form(tmp_path, name, ROOM)
    for data in mutations(path.read_bytes(), 40):
        path.write_bytes(data)
        assert_opens_or_is_refused(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "layout", [capture_forms.sens, capture_forms.r3d, capture_forms.nerfstudio, capture_forms.sequence]
)
def test_a_mutated_capture_opens_or_is_refused(tmp_path, layout):
    source = layout(tmp_path, capture_forms.shots()[:1])
    for path in source.iterdir() if source.is_dir() else [source]:
        sound = path.read_bytes()
        for data in mutations(sound, 25):
            path.write_bytes(data)
            assert_opens_or_is_refused(source)
        path.write_bytes(sound)


@pytest.mark.parametrize(
    "name", ["ascii.ply", "little.ply", "ascii.pcd", "binary.pcd", "compressed.pcd", "room.pts", "room.npy"]
)
@pytest.mark.parametrize("count", [b"999", b"40000000"])
def test_a_header_that_promises_more_is_refused(tmp_path, name, count):
    path = save_form(tmp_path, name, ROOM)
    data = path.read_bytes()
    if name == "room.npy":
        data = data.replace(b"(144, 6), }" + b" " * 5, (b"(%s, 6), }" % count).ljust(16))
    else:
        data = data.replace(b"POINTS 144" if "pcd" in name else b"144", b"POINTS " * ("pcd" in name) + count, 1)
    path.write_bytes(data)
    assert f"{int(count) * (48 if name == 'room.npy' else 1):,}" in refusal(path)


def test_limits_are_checked_before_reading(tmp_path):
    with (tmp_path / "huge.ply").open("wb") as stream:  # Sparse files: they take no space.
        stream.write(
            ply_bytes("binary_little_endian", {"vertex": vertex_columns(POINTS[:0])}).replace(b" 0", b" 60000000")
        )
        stream.truncate(12 * 60_000_000 + 200)
    assert "limit of 50,000,000" in refusal(tmp_path / "huge.ply")
    with (tmp_path / "huge.xyz").open("wb") as stream:
        stream.truncate(5 * 2**30)
    assert "limit of 4,294,967,296" in refusal(tmp_path / "huge.xyz")


def npy_of_objects():
    stream = io.BytesIO()
    np.save(stream, np.array([{"points": 1}]))
    return stream.getvalue()


ONE_CLOUD = {"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}


def gltf(**header):
    return json.dumps({"asset": {"version": "2.0"}, **header}).encode()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("room.glb", b"\n<!DOCTYPE html><html><body>Sign in</body></html>", "web page"),
        ("room.ply", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        ("room.ply", b"", "empty"),
        ("room.ply", b"solid room\n", "not a PLY"),
        ("room.glb", b'{"error": 404}', "not a GLB"),
        ("room.las", b"hello", "not a LAS"),
        ("room.obj", b"\x7fELF\x02\x01", "no vertices"),
        ("room.bin", np.random.default_rng(0).bytes(2400), "not a table of float32"),
        ("room.xyz", b"\x01\x02\x03\x04\0\0", "binary data"),
        ("room.fbx", b"anything", "export the scan as"),
        ("room.usdz", b"anything", "not a zip"),
        ("room.usda", b"anything", "not a USD file"),
        ("room.bag", b"anything", "not a ROS bag"),
        ("room.mcap", b"anything", "not a ROS bag"),
        ("room.db3", b"anything", "not a ROS bag"),
        ("room.stl", b"solid room\nfacet normal 0 0 1\n", "truncated"),
        ("room.npy", npy_of_objects(), "pickled"),
        ("room.json", b'{"frames": 3}', "transforms.json"),
        ("room.ply", ply_bytes("ascii", {"vertex": vertex_columns(POINTS[:0])}), "no points"),
        ("room.ply", ply_bytes("ascii", {"vertex": vertex_columns(POINTS)[:2]}), "no x, y and z"),
        (
            "room.ply",
            ply_bytes("ascii", {"vertex": vertex_columns(POINTS), "face": [face_column([[0, 1, 144]])]}),
            "beyond",
        ),
        ("room.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4\n", "beyond"),
        ("room.gltf", gltf(), "no mesh"),
        (
            "room.gltf",
            gltf(meshes=[ONE_CLOUD], accessors=[{"count": 10**7, "type": "VEC3", "componentType": 5126}]),
            "promises far more",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert cause in refusal(tmp_path / name)


def test_paths_that_hold_no_one_scan(tmp_path):
    assert "no such file" in refusal(tmp_path / "room.ply")
    assert "holds no mesh" in refusal(tmp_path)
    for name in ("room.obj", "room.las"):
        save_form(tmp_path, name, ROOM)
    assert "2 scans (room.las, room.obj)" in refusal(tmp_path)


def test_a_zip_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "room.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("room.xyz", "0 0 0\n")
        archive.infolist()[0].file_size = 2**30
    assert "times its size" in refusal(tmp_path / "room.zip")


def test_packed_depth_cannot_outgrow_its_image(tmp_path):
    with zipfile.ZipFile(capture_forms.r3d(tmp_path, capture_forms.shots()[:1])) as archive:
        archive.extractall(tmp_path / "capture")
    (tmp_path / "capture/rgbd/0.depth").write_bytes(lzfse.compress(bytes(10**6)))
    assert "1,000,000 unpacked bytes" in refusal(tmp_path / "capture")


def test_a_damaged_laz_chunk_table_does_not_abort_the_process(tmp_path):
    data = bytearray(save_form(tmp_path, "room.laz", ROOM).read_bytes())
    (table_start,) = struct.unpack_from("<q", data, *struct.unpack_from("<I", data, 96))
    struct.pack_into("<I", data, table_start + 4, 2**32 - 1)
    (tmp_path / "room.laz").write_bytes(data)
    assert "table of compressed chunks" in refusal(tmp_path / "room.laz")


def test_a_las_header_cannot_promise_more(tmp_path):
    for name in ("room.las", "room.laz"):
        data = bytearray(save_form(tmp_path, name, ROOM).read_bytes())
        struct.pack_into("<I", data, 107, 40_000_000)
        (tmp_path / name).write_bytes(data)
        assert "truncated" in refusal(tmp_path / name)
