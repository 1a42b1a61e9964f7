import json

import numpy as np
import pytest

from cross3dvg import InputError, files
from cross3dvg.files import guarding_inputs, note_read, replacing, write_json


def write(path, content, **options):
    with replacing(path, **options) as scratch:
        scratch.write_bytes(content)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_not_replaced_under_any_name(tmp_path, link):
    scan, other_name = tmp_path / "room.glb", tmp_path / "link.glb"
    scan.write_bytes(b"glTF scan")
    getattr(other_name, link)(scan)
    with guarding_inputs():
        note_read(scan)
        for name in (scan, other_name, tmp_path / ".." / tmp_path.name / "room.glb"):
            with pytest.raises(InputError, match="input"):
                write(name, b"glTF answer")
        assert scan.read_bytes() == b"glTF scan"
        write(scan, b"glTF edited", updating=True)
    assert scan.read_bytes() == b"glTF edited"


def test_nothing_is_remembered_outside_a_command(tmp_path):
    path = tmp_path / "a.json"
    write_json(path, [])
    with guarding_inputs():
        note_read(path)
    note_read(path)
    write_json(path, {"a": 1})
    assert json.loads(path.read_text()) == {"a": 1}
    assert not files._guards


@pytest.mark.parametrize(("name", "content"), [("b.glb", b"glTF scan"), ("b.obj", b"v 0 0 0"), ("b.npz", b"ply\n")])
def test_one_kind_of_file_never_replaces_another(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="would be lost"):
        write_json(tmp_path / name, {"a": 1})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("content", [b"", b"\0\0 cut short"])
def test_a_damaged_output_is_replaced(tmp_path, content):
    (tmp_path / "cache.npz").write_bytes(content)
    with replacing(tmp_path / "cache.npz") as scratch:
        np.savez(scratch, a=[1])
    assert np.load(tmp_path / "cache.npz")["a"] == 1
