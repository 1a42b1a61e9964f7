"""3RScan's alignment, and the align command."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

from cross3dvg.datasets.labelled import LabelledObject
from cross3dvg.datasets.rscan_alignment import align_folder, align_labelled, read_matrices
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import turn_about_z
from cross3dvg.scans.reading import read_scan
from cross3dvg.synthetic.demo_room import demo_room

REFERENCE = "0958224e-e2c2-2de1-943b-38e36345e2e7"
RESCAN = "09582250-e2c2-2de1-9541-3efcbdc2dca4"
RESCAN_WITHOUT_WALLS = "2451c048-fae8-24f6-9043-f1604dbada2c"
BATHROOM = "7272e16c-a01b-20f6-8961-a0927b4a7629"


@pytest.fixture(scope="module")
def authors(raw):
    return read_matrices(raw / "3rscan/authors-alignment.json")


def heading(matrix):
    return (np.degrees(np.arctan2(matrix[0, 1], matrix[0, 0])) + 45) % 90 - 45


def assert_agrees(matrix, expected):
    difference = matrix @ np.linalg.inv(expected)
    assert abs(heading(difference)) < 5
    assert difference[2, 2] > np.cos(np.radians(5))
    assert abs(difference[2, 3]) < 0.2


def linked(source, parent, leave_out=""):
    (folder := parent / source.name).mkdir()
    for path in source.iterdir():
        if path.name != leave_out:
            (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize("scan_id", [REFERENCE, RESCAN, RESCAN_WITHOUT_WALLS])
def test_align_agrees_with_the_authors(raw, cli, authors, tmp_path, scan_id):
    in_place = raw / "3rscan" / scan_id
    for folder in (in_place, linked(in_place, tmp_path)):
        status, output, _ = cli("align", folder, "--json")
        assert status == 0
        assert_agrees(np.array(json.loads(output)["matrix"]), authors[scan_id])


def test_a_rescan_shares_its_references_frame(raw, authors):
    ours, theirs = (
        np.linalg.inv(matrices[REFERENCE]) @ matrices[RESCAN]
        for matrices in ({name: align_folder(raw / "3rscan" / name).matrix for name in (REFERENCE, RESCAN)}, authors)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_segments_serve_in_place_of_the_label_mesh(raw, tmp_path):
    source = raw / "3rscan" / BATHROOM
    folder = linked(source, tmp_path, leave_out="labels.instances.annotated.v2.ply")
    (tmp_path / "3RScan.json").symlink_to(raw / "3rscan/3RScan.json")
    np.testing.assert_allclose(align_folder(folder).matrix, align_folder(source).matrix, atol=1e-3)


@pytest.mark.parametrize("scan_id", [REFERENCE, RESCAN, RESCAN_WITHOUT_WALLS])
def test_the_authors_pickle_can_be_supplied(raw, cli, authors, scan_id):
    matrices = raw / "3rscan/reference_axis_align_matrix.pkl"
    _, output, _ = cli("align", raw / "3rscan" / scan_id, "--matrices", matrices, "--json")
    np.testing.assert_allclose(json.loads(output)["matrix"], authors[scan_id], atol=1e-5)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["wall", "wall", "curtain"], -20), (["wall", "sofa", "curtain"], 10), (["sofa", "window", "curtain"], 35)],
)
def test_the_longest_wall_leads_and_else_a_curtain(labels, expected):
    rng = np.random.default_rng(0)
    panels = [
        rng.random((2000, 3)) * [length, 0.01, 2] @ turn_about_z(np.radians(angle)).T
        for length, angle in [(2, 10), (3, -20), (4, 35)]
    ]
    points = np.concatenate([*panels, rng.random((2000, 3)) * [4, 4, 0]]) - [0, 0, 1.5]
    objects = [LabelledObject(n, label, np.arange(2000) + 2000 * n) for n, label in enumerate([*labels, "floor"])]
    matrix = align_labelled(points, objects).matrix
    assert heading(matrix) == pytest.approx(expected, abs=0.3)
    assert matrix[2, 3] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("other.pkl", pickle.dumps({"a": Fraction(1, 2)}), "only arrays are allowed"),
        ("cut.pkl", pickle.dumps({"a": np.eye(4)})[:-30], "not a pickle"),
        ("list.pkl", pickle.dumps([np.eye(4)]), "must map scan ids"),
        ("small.json", b'{"a": [[1, 0], [0, 1]]}', "not 4×4"),
        ("transposed.json", b'{"a": [1,0,0,0, 0,1,0,0, 0,0,1,0, 5,0,0,1]}', "last column"),
    ],
)
def test_bad_matrices_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_matrices(tmp_path / name)


def test_a_scan_without_a_supplied_matrix_is_refused(tmp_path):
    with pytest.raises(InputError, match="none of the supplied matrices"):
        align_folder(tmp_path, {REFERENCE: np.eye(4)})


def test_align_writes_the_scan_that_its_printed_matrix_gives(cli, tmp_path):
    room = demo_room().points[::3]
    saved = room @ turn_about_z(0.5).T[:, [1, 2, 0]] * 1000 + 4e9
    np.save(tmp_path / "room.npy", saved)
    status, output, _ = cli("align", tmp_path / "room.npy", "--out", tmp_path / "level.ply")
    assert status == 0
    assert "Up is +y" in output
    assert "millimetres" in output
    levelled, matrix = read_scan(tmp_path / "level.ply").points, np.loadtxt(output.splitlines()[-4:])
    np.testing.assert_allclose(levelled[:, 2], room[:, 2], atol=0.02)
    np.testing.assert_allclose(saved @ matrix[:3, :3].T + matrix[:3, 3], levelled, atol=1e-3)

    status, _, message = cli("align", tmp_path / "room.npy", "--out", tmp_path / "room.npy")
    assert status == 2
    assert "that is the input" in message


@pytest.mark.parametrize("name", ["simple.las", "simple.laz"])
def test_a_landscape_is_refused_unless_up_and_unit_are_given(raw, cli, name):
    status, _, message = cli("align", raw / "other" / name)
    assert status == 2
    assert f"{name}: does not look like a room" in message
    _, output, _ = cli("align", raw / "other" / name, "--up", "-y", "--unit", "ft", "--json")
    assert json.loads(output)["matrix"][2][:3] == [0, -0.3048, 0]
