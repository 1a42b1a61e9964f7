import json
import resource
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_objects, demo_room


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "room.ply"
    write_scan(path, demo_room())
    return path


@pytest.fixture(scope="module")
def saved(grounder, room):
    grounder.index(room).save(room.with_suffix(".scene"))
    return room.with_suffix(".scene")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "objects.json").write_text(json.dumps(demo_objects()))
    return tmp_path / "objects.json"


def command(*arguments, python=(), **options):
    line = [sys.executable, *python, "-m", "cross3dvg", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def test_demo_needs_no_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("demo")
    assert status == 0
    assert all(sentence in out for sentence in DEMO_SENTENCES)
    assert np.asarray(Image.open("cross3dvg-demo.png")).std() > 20


def test_ground_prints_a_line_of_json_a_sentence(cli, room, tmp_path):
    views = ("--picture", tmp_path / "a.png", "--export", tmp_path / "a.glb")
    status, out, _ = cli("ground", room, "the bed", "the couch", "--top", 2, "--json", *views)
    answers = [json.loads(line)["matches"] for line in out.splitlines()]
    assert (status, [(len(matches), matches[0]["label"]) for matches in answers]) == (0, [(2, "bed"), (2, "couch")])
    assert set(answers[0][0]["box"]) == {"corners", "center", "size", "rotation"}
    assert Image.open(tmp_path / "a.png").width > 500
    assert len(trimesh.load(tmp_path / "a.glb").geometry) >= 3


def test_what_objects_saves_or_prints_can_be_asked(cli, room, tmp_path):
    _, listed, _ = cli("objects", room, "--json", "--save", tmp_path / "room.scene")
    (tmp_path / "listed.json").write_text(listed)
    sources = (room, tmp_path / "room.scene", tmp_path / "listed.json")
    assert (
        len({json.loads(cli("ground", source, "the bed", "--json")[1])["matches"][0]["id"] for source in sources}) == 1
    )


def test_negative_axes_and_positions_parse(cli, table):
    status, out, _ = cli("ground", table, "the bed", "--up", "-z", "--position", -1, -1.5, 1, "--facing", 0, -1, 0)
    assert (status, "bed #bed" in out) == (0, True)


def test_labels_cannot_steer_the_terminal(cli, table):
    table.write_text(json.dumps([demo_objects()[0] | {"id": "\x1b[2J"}]))
    assert "\x1b" not in cli("objects", table)[1]


@pytest.mark.parametrize(
    ("name", "content", "sentence", "cause"),
    [
        ("missing.ply", None, "the bed", "missing.ply"),
        ("missing.json", None, "the bed", "missing.json"),
        ("empty.ply", b"", "the bed", "empty"),
        ("cut.ply", slice(5000), "the bed", "cut.ply"),
        ("whole.ply", slice(None), " ", "the sentence is empty"),
        ("table.json", b'[{"label": "bed"}]', "the bed", '"center"'),
        ("table.json", b"[{", "the bed", "not valid JSON"),
    ],
)
def test_bad_input_gets_one_message(cli, room, tmp_path, name, content, sentence, cause):
    if content is not None:
        (tmp_path / name).write_bytes(room.read_bytes()[content] if isinstance(content, slice) else content)
    status, out, err = cli("ground", tmp_path / name, sentence)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


def test_the_input_is_never_overwritten(cli, table):
    before = table.read_bytes()
    assert cli("objects", table, "--save", table)[0] == 2
    assert table.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_whole(table, tmp_path):
    (tmp_path / "room.scene").write_text("old")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    done = command("objects", table, "--save", tmp_path / "room.scene", python=["-B"], preexec_fn=fill_the_disk)
    assert (done.returncode, "cannot be written" in done.stderr) == (2, True)
    assert (tmp_path / "room.scene").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["objects.json", "room.scene"]


def test_grounding_a_scan_imports_nothing_heavy(room):
    done = command("ground", room, "the bed", python=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "onnxruntime" in imported) == (0, True)
    assert imported.isdisjoint({"torch", "trimesh", "matplotlib", "fastapi", "huggingface_hub"})


def test_a_saved_scene_is_corrected_in_place_and_followed(cli, table, tmp_path):
    saved = tmp_path / "room.scene"
    assert cli("objects", table, "--save", saved)[0] == 0
    edits = ["--rename", "bed", "Dad's bed", "--rename", "couch", "throne", "--remove", "desk bin", "window"]
    edits += ["--add", "kettle", -1, -1, 1, 0.2, 0.2, 0.3, "--merge", "desk", "desk chair", "--turn", "bed", -30]
    assert cli("objects", saved, *edits, "--save", saved)[0] == 0
    _, out, _ = cli("objects", table, "--previous", saved, "--json", "--details")
    listed = {record["label"]: record for record in json.loads(out)["objects"]}
    assert listed.keys() >= {"Dad's bed", "throne", "kettle"}
    assert {"desk bin", "window", "desk chair"}.isdisjoint(record["id"] for record in listed.values())
    assert listed["Dad's bed"]["oriented_box"]["rotation"][1][0] == pytest.approx(-0.5)
    assert listed["throne"]["approach"].keys() == {"position", "direction"}
    assert "corrections would be lost" in cli("objects", table, "--save", saved)[2]
    assert "Moved: nothing" in cli("objects", table, "--previous", saved, "--details")[1]


@pytest.mark.parametrize("options", [("bed.ply",), ("bed.glb", "--object-only")])
def test_just_the_object_is_exported(cli, saved, tmp_path, options):
    assert cli("ground", saved, "the bed", "--export", tmp_path / options[0], *options[1:])[0] == 0
    assert 1.8 < trimesh.load(tmp_path / options[0]).extents.max() < 2.6


def test_no_output_replaces_a_scan(cli, saved, tmp_path):
    scan = tmp_path / "cap/room.glb"
    cli("objects", saved, "--export", scan, "--only", 0, 1, 2, 3)
    before = scan.read_bytes()
    for arguments in (
        ("ground", scan.parent, "the bed", "--no-align", "--export", scan),
        ("objects", saved, "--save", scan),
    ):
        status, _, err = cli(*arguments)
        assert (status, "would be lost" in err, scan.read_bytes() == before) == (2, True, True)
