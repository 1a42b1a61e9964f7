import gzip
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.datasets import preparing, rscan
from cross3dvg.datasets.preparing import Options, prepare
from cross3dvg.datasets.rscan_alignment import align_folder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import sizes
from cross3dvg.scans.projection import project, visible
from cross3dvg.scans.scan import Frame, Scan
from cross3dvg.scans.writing import write_scan

REFERENCE, RESCAN = "0958224e-e2c2-2de1-943b-38e36345e2e7", "09582250-e2c2-2de1-9541-3efcbdc2dca4"
PARTIAL, BATHROOM = "2451c048-fae8-24f6-9043-f1604dbada2c", "7272e16c-a01b-20f6-8961-a0927b4a7629"
PHOTOGRAPH = Frame("photograph", np.eye(4), np.eye(3), (8, 8), np.zeros((8, 8, 3), np.uint8).copy)
MESH = """ply
format ascii 1.0
element vertex 5
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
end_header
0 0 0
1 2 0
0 2 3
5 5 5
9 9 9
3 0 1 2
"""


def record(scan_id, object_id=0, text="the bed"):
    return {"scene_id": scan_id, "object_id": str(object_id), "object_name": "bed", "ann_id": "0", "description": text}


@pytest.fixture
def download(tmp_path):
    """Four tiny ScanNet scans, a quarter turn from aligned, with ScanRefer files."""
    folder = tmp_path / "scannet"
    groups = [{"objectId": n, "label": label, "segments": [n + 7]} for n, label in enumerate(["bed", "lamp", "ghost"])]
    for scan_id in ("scene0001_00", "scene0001_01", "scene0002_00", "scene0003_00"):
        files = {
            "_vh_clean_2.ply": MESH,
            "_vh_clean_2.0.010000.segs.json": json.dumps({"segIndices": [7, 7, 7, 8, 99]}),
            ".aggregation.json": json.dumps({"segGroups": groups}),
            ".txt": "axisAlignment = 0 -1 0 10 1 0 0 0 0 0 1 0 0 0 0 1 \r\nsceneType = Bedroom\r\n",
        }
        (folder / "scans" / scan_id).mkdir(parents=True)
        for ending, text in files.items():
            (folder / "scans" / scan_id / f"{scan_id}{ending}").write_text(text)
    train = [record("scene0001_00"), record("scene0001_00", 2), record("scene0001_00", 1, " "), record("scene0404_00")]
    (folder / "ScanRefer_filtered_train.json").write_text(json.dumps(train))
    (folder / "ScanRefer_filtered_val.json").write_text(json.dumps([record("scene0002_00")]))
    return folder


def texts(download):
    return tuple(sorted(download.glob("ScanRefer*.json")))


def edit(path, old, new):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))


def unpacked(shared, folder, name):
    subprocess.run([sys.executable, shared / "data/unpack.py", folder, name], check=True, capture_output=True)
    return PreparedSet(folder / name)


def test_scans_go_to_their_splits_and_all_that_is_left_out_is_named(download, tmp_path, cli):
    (download / "scans/scene0003_00/scene0003_00_vh_clean_2.ply").write_text(MESH[:-30])
    status, out, _ = cli("prepare", download, "--text", *texts(download), "--out", tmp_path, "--workers", 2, "--json")
    result = json.loads(out)
    train, val = PreparedSet(tmp_path / "scannet-train"), PreparedSet(tmp_path / "scannet-val")
    assert (status, train.scan_ids(), val.scan_ids("complete")) == (
        0,
        ["scene0001_00", "scene0001_01"],
        ["scene0002_00"],
    )
    assert train.table("scene0001_00").bounds.tolist() == [[8, 0, 0, 10, 1, 3], [5, 5, 5, 5, 5, 5]]
    scan, object_ids = train.labelled_scan("scene0001_00")
    assert (object_ids.tolist(), scan.faces.tolist()) == ([0, 0, 0, 1, -1], [[0, 1, 2]])
    assert [item.key for item in train.descriptions("ScanRefer")] == [("scene0001_00", 0, "0")]
    assert {reason: skipped["names"] for reason, skipped in result["skipped"].items()} == {
        "scans that cannot be read": ["scene0003_00"],
        "scanrefer descriptions of objects that their scan lacks": ["scene0001_00 object 2 description 0"],
        "scanrefer descriptions without words": ["scene0001_00 object 1 description 0"],
        "scanrefer descriptions of missing scans": ["scene0404_00"],
    }
    assert "no vertices" in result["notes"]["scene0001_00"][0]
    assert not (tmp_path / "scannet-unsplit").exists()


def test_official_lists_overrule_file_names(download, tmp_path):
    (download / "scannetv2_val.txt").write_bytes(b"scene0001_00\r\nscene0001_01\r\n\r\nscene0500_00\r\n")
    result = prepare(download, tmp_path, Options(texts(download), split=("val",), workers=1))
    assert list(result.sets.values()) == [{"scans": 3, "frames": 0, "descriptions": {"scanrefer": 2}}]
    assert result.skipped.to_json()["scans that the download lacks"]["names"] == ["scene0500_00"]


def test_a_second_run_redoes_only_what_is_unfinished_or_changed(download, tmp_path, monkeypatch):
    first, converted, convert = prepare(download, tmp_path, Options(workers=1)), [], preparing.convert
    monkeypatch.setattr(preparing, "convert", lambda job: converted.append(job.scan_id) or convert(job))
    (tmp_path / "scannet-unsplit/objects/scene0001_01.json").unlink()
    (download / "scans/scene0003_00/scene0003_00.txt").write_text("sceneType = Bedroom\n")
    assert prepare(download, tmp_path, Options(workers=1)).sets == first.sets
    assert converted == ["scene0001_01", "scene0003_00"]
    assert PreparedSet(tmp_path / "scannet-unsplit").table("scene0003_00").bounds[0].tolist() == [0, 0, 0, 1, 2, 3]


def test_an_edit_that_keeps_a_files_size_is_noticed(download, tmp_path):
    prepare(download, tmp_path, Options(workers=1))
    edit(download / "scans/scene0003_00/scene0003_00.txt", "0 10 1", "0 20 1")
    prepare(download, tmp_path, Options(workers=1))
    assert PreparedSet(tmp_path / "scannet-unsplit").table("scene0003_00").bounds[0].tolist() == [18, 0, 0, 20, 1, 3]
    assert not (tmp_path / "scannet-unsplit/meta/set-aside").exists()


def test_a_second_download_leaves_the_first_ones_descriptions(download, tmp_path):
    second = tmp_path / "second"
    second.mkdir()
    shutil.move(download / "scans/scene0003_00", second)
    (second / "ScanRefer_filtered_val.json").write_text(json.dumps([record("scene0003_00")]))
    for source in (download, second, second):
        prepare(source, tmp_path, Options(texts(source), workers=1))
    val = PreparedSet(tmp_path / "scannet-val")
    assert [item.scan_id for item in val.descriptions("scanrefer")] == val.scan_ids("complete")
    assert list(json.loads((val.folder / "meta/set.json").read_text())["rooms"]) == ["scene0002_00", "scene0003_00"]


@pytest.mark.parametrize("as_released", [False, True])
def test_preparing_again_loses_no_edited_table_and_no_frames(download, tmp_path, as_released):
    prepare(download, tmp_path, Options(workers=1))
    prepared, scan_id = PreparedSet(tmp_path / "scannet-unsplit"), "scene0003_00"
    if as_released:
        shutil.rmtree(prepared.folder / "meta/boxes")
        path = prepared.folder / f"meta/scans/{scan_id}.json"
        receipt = json.loads(path.read_text()) | {"stamp": "(1, [], True, None, None, False)"}
        path.write_text(json.dumps({name: receipt[name] for name in receipt.keys() - {"table", "set_aside"}}))
    edit(prepared.table_path(scan_id), "lamp", "vase")
    prepared.write_frames(scan_id, [PHOTOGRAPH])
    prepare(download, tmp_path, Options(frame_step=3, workers=1))
    assert (prepared.table(scan_id).labels, len(prepared.frames(scan_id))) == (("bed", "vase"), 1)
    edit(download / f"scans/{scan_id}/{scan_id}.txt", "0 10 1", "0 20 1")
    assert "was moved to" in prepare(download, tmp_path, Options(workers=1)).notes[scan_id][-1]
    assert (prepared.table(scan_id).labels, prepared.frames(scan_id)) == (("bed", "lamp"), ())
    assert "vase" in (prepared.folder / f"meta/set-aside/1-{scan_id}.json").read_text()
    assert (prepared.folder / f"meta/set-aside/1-{scan_id}/images/000000.jpg").is_file()


def test_a_sets_own_files_are_no_inputs(download, tmp_path, cli):
    prepare(download, tmp_path, Options(texts(download), workers=1))
    val = PreparedSet(tmp_path / "scannet-val")
    val.write_frames("scene0002_00", [PHOTOGRAPH] * 3)
    (download / "frames_square").symlink_to(val.folder / "frames")
    for options, message in [
        (["--frames", val.folder / "frames", "--frame-step", 2], "a set's own frames"),
        (["--text", *texts(download)], "where the set's frames go"),
        (["--text", *texts(download), val.folder / "scanrefer.json", "--no-frames"], "that is the input"),
    ]:
        status, _, error = cli("prepare", download, "--out", tmp_path, *options)
        assert (status, message in error) == (2, True), error
    assert len(val.frames("scene0002_00")) == 3


def test_frames_are_rendered_for_coloured_scans_without_photographs(generated_set, tmp_path, cli):
    prepared = PreparedSet(shutil.copytree(generated_set, tmp_path / "set"))
    prepared.write_frames("room-1", [PHOTOGRAPH])
    write_scan(prepared.scan_path("room-2"), Scan(prepared.scan("room-2").points))
    prepared.scan_path("room-3").unlink()
    status, out, _ = cli("prepare", prepared.folder, "--render-frames", 6)
    assert (status, "3 scans, 7 frames" in out, "1 scans without colour" in out) == (0, True, True)
    scan, frames = prepared.scan("room-0"), prepared.frames("room-0")
    seen = np.array([visible(frame, scan.points) for frame in frames])
    assert seen.any(0).mean() > 0.25
    columns, rows = project(frames[0], scan.points[seen[0]])[0].round().astype(int).T
    assert np.median(np.abs(frames[0].read_color()[rows, columns] - scan.colors[seen[0]].astype(int))) < 10
    assert [frame.name for frame in prepared.frames("room-1")] == [PHOTOGRAPH.name]


def test_test_scans_keep_their_descriptions_without_objects(download, tmp_path):
    (download / "scans_test").mkdir()
    shutil.move(download / "scans/scene0003_00", download / "scans_test")
    (download / "scans_test/scene0003_00/scene0003_00.aggregation.json").unlink()
    (download / "ScanRefer_filtered_test.json").write_text(json.dumps([record("scene0003_00", 12)]))
    prepare(download, tmp_path, Options(texts(download), split=("test",)))
    test = PreparedSet(tmp_path / "scannet-test")
    assert (test.scan_ids(), test.table_ids(), len(test.descriptions("scanrefer"))) == (["scene0003_00"], [], 1)


def test_mistakes_are_refused_before_any_work(download, tmp_path):
    (tmp_path / "RIORefer_val.json").write_text(json.dumps([record(RESCAN)]))
    (tmp_path / "taken/scannet-unsplit/objects").mkdir(parents=True)
    for source, out, options, message in [
        (tmp_path, "out", Options(), "no ScanNet or 3RScan scan folders"),
        (download, "out", Options((tmp_path / "RIORefer_val.json",)), "none of scannet"),
        (download, "out", Options(split=("val",)), "no scan is known to be in the split val"),
        (download, "out", Options(frames=tmp_path), "has no folder for any of the scans"),
        (download, "taken", Options(), "did not make"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare(source, tmp_path / out, options)
    assert not (tmp_path / "out").exists()


def test_the_scannet_sample_gives_the_true_boxes(shared, raw, tmp_path):
    language = raw / "language/ScanRefer_filtered_train.json", raw / "language/nr3d.csv"
    prepare(raw / "scannet", tmp_path, Options(language, frame_step=10))
    prepared, packed = PreparedSet(tmp_path / "scannet-train"), shared / "data/pack/scannet-train/objects.json.gz"
    expected = json.loads(gzip.decompress(packed.read_bytes()))["scene0000_00"]
    records = prepared.table("scene0000_00").to_records()
    assert [(item["id"], item["label"]) for item in records] == [(item["id"], item["label"]) for item in expected]
    for name, tolerance in (("center", 0.001), ("size", 0.001), ("rgb", 1)):
        assert np.allclose([item[name] for item in records], [item[name] for item in expected], 0, tolerance)
    assert sorted(item.object_id for item in prepared.descriptions("nr3d")) == [0, 30, 40, 50]
    assert "label table" in prepared.classes("18").rule
    points, frames = prepared.labelled_scan("scene0000_00")[0].points, prepared.frames("scene0000_00")
    assert len(frames) == 5
    assert all(visible(frame, points).sum() > 1000 for frame in frames)


@pytest.mark.parametrize("supplied", [True, False], ids=["authors' matrices", "own alignment"])
def test_the_3rscan_samples_give_the_true_boxes(shared, raw, tmp_path, supplied):
    (tmp_path / "RIORefer_train.json").write_text(json.dumps([record(RESCAN, 1) | {"object_id": 1, "ann_id": 0}]))
    matrices = raw / "3rscan/reference_axis_align_matrix.pkl" if supplied else None
    options = Options((tmp_path / "RIORefer_train.json",), alignments=matrices, workers=1)
    result = prepare(raw / "3rscan", tmp_path, options)
    train, val = PreparedSet(tmp_path / "3rscan-train"), PreparedSet(tmp_path / "3rscan-val")
    assert [scan_id[:8] for scan_id in result.failures] == ["c92fb594"]
    assert (train.dataset, train.room(RESCAN), len(train.descriptions("riorefer"))) == ("3rscan", REFERENCE, 1)
    dev = unpacked(shared, tmp_path, "3rscan-dev")
    for prepared, scan_id in ((train, REFERENCE), (train, RESCAN), (val, PARTIAL)):
        table, expected = prepared.table(scan_id), dev.table(scan_id)
        assert (table.ids, table.labels) == (expected.ids, expected.labels)
        assert prepared.labelled_scan(scan_id)[0].colors is None
        if supplied:
            assert np.allclose(table.bounds, expected.bounds, atol=0.002)
        else:  # the same boxes, up to a quarter turn and a shift
            own, authors = (np.sort(sizes(t.bounds)[:, :2]) for t in (table, expected))
            assert np.median(np.abs(own - authors)) < 0.03
    scan, frames = val.labelled_scan(BATHROOM)[0], val.frames(BATHROOM)
    assert (len(frames), frames[0].quarter_turns, len(val.table(BATHROOM))) == (24, 1, 20)
    assert np.median([visible(frame, scan.points).sum() for frame in frames]) > 300


@pytest.mark.parametrize("beside", [rscan.MESH, rscan.GROUPS])
def test_the_label_mesh_of_another_scan_is_refused(raw, tmp_path, beside):
    for name in (beside, rscan.LABELLED_MESH):
        shutil.copyfile(raw / "3rscan" / BATHROOM / name, tmp_path / name)
    assert len(align_folder(tmp_path).notes) == 1
    shutil.copyfile(raw / "3rscan" / RESCAN / rscan.LABELLED_MESH, tmp_path / rscan.LABELLED_MESH)
    with pytest.raises(InputError, match="belongs to another scan"):
        rscan.read_labelled(tmp_path)


def test_an_unpacked_set_knows_its_dataset_and_rooms(shared, raw, dev_set, tmp_path):
    rescans, rooms = unpacked(shared, tmp_path, "3rscan-dev"), rscan.read_rooms(raw / "3rscan/3RScan.json")
    pairs = {(rescans.room(scan_id), rooms[scan_id][0]) for scan_id in rescans.table_ids()}
    assert len(pairs) == len({inferred for inferred, _ in pairs}) == len({true for _, true in pairs}) == 6
    dev = PreparedSet(dev_set)
    assert (rescans.dataset, dev.dataset, dev.room("scene0011_01")) == ("3rscan", "scannet", "scene0011")
    assert [len(dev.scan_ids(kind)) for kind in (None, "complete", "thinned")] == [27, 2, 25]
