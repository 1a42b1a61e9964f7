import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.benchmark import running
from cross3dvg.benchmark.evaluation import evaluate_model
from cross3dvg.benchmark.result_tables import describe
from cross3dvg.benchmark.single import evaluate
from cross3dvg.benchmark.tasks import Rules, ScoringTask
from cross3dvg.datasets.sets import PreparedSet


def accuracy(figures):
    return figures["n"], figures["acc@0.25"], figures["acc@0.5"]


def edit_descriptions(folder, change):
    path = folder / "talk.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def save(folder, entries):
    (folder / "pred.json").write_text(json.dumps(entries))
    return folder / "pred.json"


def test_a_model_gets_the_figures_worked_out_on_paper(toy_set, make_grounder):
    summary = evaluate(toy_set, "talk", model=make_grounder(), diagnostics=True).summary
    assert accuracy(summary["overall"]) == (15, 40, 20)
    assert accuracy(summary["unique"]) == (9, 33.333, 33.333)  # the second desk has no description
    assert accuracy(summary["multiple"]) == (6, 50, 0)
    assert accuracy(summary["view-dependent"]) == (3, 100, 0)
    assert accuracy(summary["hard"]) == (0, None, None)
    assert {kind: split["percent"] for kind, split in summary["errors"].items()} == {
        "not found": 20,
        "misnamed": 20,
        "wrong instance": 20,
    }
    assert summary["errors"]["misnamed"]["commonest"] == [{"label": "office chair as toilet", "percent": 20}]
    assert summary["recall"] == {"boxes": 64, "n": 18, "recall@0.25": 83.333, "recall@0.5": 66.667}
    assert summary["verdicts"]["nothing"] == 20
    assert summary["calibration"]["ece"] == pytest.approx(100 * (abs(4 * 0.8 - 2) + 0.1) / 5)
    assert {name: accuracy(figures)[1:] for name, figures in summary["diagnostics"].items()} == {
        "Random (any proposal)": (16, 12),
        "Random (class-aware)": (50, 40),
        "OracleObjLoc": (80, 60),
        "OracleObjDet (snapped)": (40, 40),
        "OracleObjDet (true boxes)": (60, 60),
    }
    assert summary["skipped"] == {"descriptions of scans without points": {"n": 5, "names": ["scene0003_00"]}}
    assert (summary["scans"], summary["rooms"], summary["setting"]) == (3, 2, "in-domain")


@pytest.mark.parametrize(
    ("rules", "unique"), [(Rules(), 3), (Rules(among="all"), 2), (Rules(classes="H+C+T"), 5), (Rules(seeds=(1, 2)), 3)]
)
def test_the_rules_decide_what_is_unique(toy_set, make_grounder, rules, unique):
    summary = evaluate(toy_set, "talk", model=make_grounder(), kind="complete", rules=rules).summary
    assert (summary["unique"]["n"], summary["overall"]["n"]) == (unique, 5)
    assert summary["overall"]["interval@0.25"] is None  # one room has no spread


def test_tables_need_no_points(toy_set, make_grounder):
    shutil.rmtree(toy_set / "scans")
    assert accuracy(evaluate(toy_set, "talk", model=make_grounder(), table="objects").summary["overall"]) == (
        20,
        60,
        60,
    )
    with pytest.raises(InputError, match="no scans with points"):
        evaluate(toy_set, "talk", model=make_grounder())


def test_a_model_that_takes_no_tables_has_no_true_box_row(toy_set, make_grounder):
    summary = evaluate(toy_set, "talk", model=make_grounder(takes_tables=False), diagnostics=True).summary
    assert list(summary["diagnostics"])[-1] == "OracleObjDet (snapped)"


def test_order_and_batch_size_change_nothing(toy_set, make_grounder, monkeypatch):
    first = evaluate(toy_set, "talk", model=make_grounder())
    edit_descriptions(toy_set, lambda records: records[::-1])
    monkeypatch.setattr(running, "SENTENCES_AT_ONCE", 2)
    assert evaluate(toy_set, "talk", model=make_grounder()).outcomes == first.outcomes


def test_each_scan_is_indexed_once_with_its_points_shuffled(toy_set, make_grounder):
    grounder, prepared = make_grounder(), PreparedSet(toy_set)
    evaluate_model(
        grounder, [ScoringTask(prepared, "talk", kind="points"), ScoringTask(prepared, "talk", kind="complete")]
    )
    assert len(grounder.model.indexed) == 3
    given, stored = grounder.model.indexed[0].points, prepared.labelled_scan("scene0001_00")[0].points
    given, stored = given - given.min(0), stored - stored.min(0)
    assert not np.allclose(given, stored)
    assert np.allclose(np.sort(given, axis=0), np.sort(stored, axis=0))


def test_a_run_resumes_and_redoes_only_what_changed(toy_set, make_grounder, tmp_path):
    cache = tmp_path / "cache"
    first = evaluate(toy_set, "talk", model=make_grounder(), cache=cache)
    next(cache.glob("scene0002_00*")).write_text('{"outcomes": [')
    grounder = make_grounder()
    assert evaluate(toy_set, "talk", model=grounder, cache=cache).summary == first.summary
    assert len(grounder.model.indexed) == 1
    edit_descriptions(toy_set, lambda records: [records[0] | {"description": "a desk"}, *records[1:]])
    assert evaluate(toy_set, "talk", model=grounder, cache=cache).summary["overall"]["acc@0.25"] == 33.333
    assert len(grounder.model.indexed) == 2
    (grounder.folder / "weights.onnx").write_text("retrained")
    evaluate(toy_set, "talk", model=grounder, cache=cache)
    assert len(grounder.model.indexed) == 5


def test_odd_records_are_counted(toy_set, make_grounder):
    edit_descriptions(toy_set, lambda r: [r[0] | {"description": "?"}, r[1] | {"object_id": 99}, *r[2:5]])
    summary = evaluate(toy_set, "talk", model=make_grounder()).summary
    assert (accuracy(summary["overall"]), summary["unanswered"]) == ((4, 25, 25), 1)
    assert [skipped["names"] for skipped in summary["skipped"].values()] == [["scene0001_00 object 99 description 0"]]


def test_recorded_viewpoints_reach_the_model_only_on_request(toy_set, make_grounder):
    edit_descriptions(toy_set, lambda r: [r[0] | {"viewpoint": {"position": [1, 2, 3], "direction": [0, 1, 0]}}])
    grounder = make_grounder()
    evaluate(toy_set, "talk", model=grounder)
    evaluate(toy_set, "talk", model=grounder, rules=Rules(viewpoints=True))
    assert [seen and seen.direction for seen in grounder.model.viewpoints] == [None, [0, 1, 0]]


def test_masks_are_scored_by_their_points(toy_set, make_grounder):
    evaluation = evaluate(toy_set, "talk", model=make_grounder())
    points, object_ids = PreparedSet(toy_set).labelled_scan("scene0001_00")
    chair = np.mean(points.points[object_ids == 0, 0] > -0.1)  # the part within the loose box
    assert [outcome.mask_iou for outcome in evaluation.outcomes[:5]] == pytest.approx([chair, 0, 0, 0, 1], abs=0.05)
    masks = evaluation.summary["masks"]
    assert (accuracy(masks), masks["miou"]) == ((15, 40, 40), pytest.approx(20 * (chair + 1), abs=2))
    assert "mean IoU" in describe(evaluation, diagnostics=False)
    assert evaluate(toy_set, "talk", model=make_grounder(), table="objects").summary["masks"] is None


def test_it_is_said_when_the_true_boxes_are_a_model_s_own(toy_set, make_grounder, tmp_path):
    assert "own" not in describe(evaluate(toy_set, "talk", model=make_grounder()), diagnostics=False).split()
    make_grounder().index(PreparedSet(toy_set).scan("scene0001_00"), align=False).add_to_set(tmp_path / "own", "den")
    (tmp_path / "talk.csv").write_text("scan_id,target_id,utterance\nden,0,the chair\n")
    evaluation = evaluate(tmp_path / "own", str(tmp_path / "talk.csv"), model=make_grounder())
    assert evaluation.summary["model_labelled_scans"] == 1
    assert "the true boxes are a model's own" in describe(evaluation, diagnostics=False)


def test_the_paper_s_classes_go_by_exact_names(toy_set):
    table = toy_set / "objects/scene0001_00.json"
    table.write_text(table.read_text().replace('"lamp"', '"books"').replace('"office chair"', '"book"'))
    subsets = ScoringTask(PreparedSet(toy_set), "talk", rules=Rules(classes="H+C+T")).subsets("scene0001_00")
    # "books" shares "others" with the sofa, which ScanNet200 calls a couch.
    assert [names[0] for names in subsets] == ["unique", "unique", "multiple", "multiple", "unique"]


def test_a_missing_prediction_is_wrong_and_a_stray_one_is_named(toy_set, perfect_entries, tmp_path, cli):
    shutil.rmtree(toy_set / "scans")
    path = save(tmp_path, [*perfect_entries[5:], perfect_entries[0] | {"ann_id": "7"}])
    status, out, _ = cli(
        "evaluate", toy_set, "--text", "talk", "--predictions", path, "--json", "--log", tmp_path / "l"
    )
    summary = json.loads(out)
    assert (status, accuracy(summary["overall"]), summary["unanswered"]) == (0, (20, 75, 75), 5)
    assert "scene0001_00 object 0 description 7" in str(summary["skipped"])
    log = (tmp_path / "l").read_text()
    assert [json.loads(line)["iou"] for line in log.splitlines()] == [0] * 5 + [1] * 15
    assert "the lamp" not in log
    assert accuracy(summary["labels"]["sofa"]) == (4, 75, 75)


def test_an_overlap_of_exactly_the_threshold_is_wrong(toy_set, perfect_entries, tmp_path):
    halves = [entry | {"bbox": (np.array(entry["bbox"]) * [1, 1, 0.5]).tolist()} for entry in perfect_entries]
    assert accuracy(evaluate(toy_set, "talk", predictions=save(tmp_path, halves)).summary["overall"]) == (20, 100, 0)


def test_predictions_may_spell_ids_and_keys_freely(toy_set, perfect_entries, tmp_path):
    loose = [
        {"Scene ID": e["scene_id"], "objectId": float(e["object_id"]), "ann_id": 0, "BBox": e["bbox"][::-1]}
        for e in perfect_entries
    ]
    assert accuracy(evaluate(toy_set, "talk", predictions=save(tmp_path, loose)).summary["overall"]) == (20, 100, 100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries: {"results": entries}, "expected a list"),
        (lambda entries: [*entries, entries[0]], "entry 21: it is the second prediction"),
        (lambda entries: [entries[0] | {"bbox": [0, 0, 0, 1, 1, 1]}], "entry 1: .* eight"),
        (lambda entries: [entries[0] | {"bbox": [[float("nan")] * 3] * 8}], "not finite"),
        (lambda entries: [entries[0] | {"scene_id": "elsewhere"}], "no prediction matches"),
        (lambda entries: [{"scene_id": "a", "object_id": 1, "ann_id": 0}], 'no "bbox"'),
    ],
)
def test_bad_predictions_name_their_fault(toy_set, perfect_entries, tmp_path, change, message):
    with pytest.raises(InputError, match=f"pred.json: .*{message}"):
        evaluate(toy_set, "talk", predictions=save(tmp_path, change(perfect_entries)))


def test_a_written_submission_scores_as_its_model_did(toy_set, make_grounder, tmp_path):
    path = tmp_path / "submission.zip"
    ran = evaluate(toy_set, "talk", model=make_grounder(), submission=path).summary
    scored = evaluate(toy_set, "talk", predictions=path, kind="points").summary
    assert all(scored[subset] == ran[subset] for subset in ("overall", "unique", "multiple"))
    entries = json.loads(zipfile.ZipFile(path).read("pred.json"))
    assert [(e["object_id"], e["unique_multiple"], e["others"]) for e in entries[1:4]] == [
        ("1", 1, 0),
        ("2", 0, 0),
        ("3", 0, 1),
    ]
    signs = ["".join("+-"[int(v < 0)] for v in corner) for corner in np.array(entries[4]["bbox"]) - [8, 0, 0.5]]
    assert " ".join(signs) == "+++ +-+ --+ -++ ++- +-- --- -+-"


def test_a_test_split_gets_a_submission_and_no_score(toy_set, make_grounder, tmp_path):
    for table in toy_set.glob("objects/*"):
        table.unlink()
    summary = evaluate(toy_set, "talk", model=make_grounder(), submission=tmp_path / "pred.json").summary
    assert accuracy(summary["overall"]) == (0, None, None)
    assert len(json.loads((tmp_path / "pred.json").read_text())) == 15


def test_outputs_never_replace_inputs(toy_set, perfect_entries, tmp_path, cli):
    path, talk = save(tmp_path, perfect_entries), toy_set / "talk.json"
    unread, table = shutil.copy(talk, toy_set / "other.json"), toy_set / "objects/scene0003_00.json"
    before = [file.read_text() for file in (path, talk, unread, table)]
    for options in (
        ["--predictions", path, "--log", path],
        ["--write-predictions", talk],
        ["--write-predictions", unread],
        ["--log", table],
        ["--log", path, "--write-predictions", path],
    ):
        assert cli("evaluate", toy_set, "--text", "talk", *options)[0] == 2
    assert [file.read_text() for file in (path, talk, unread, table)] == before


def test_scoring_imports_no_torch(toy_set, perfect_entries, tmp_path):
    arguments = ["evaluate", str(toy_set), "--text", "talk", "--predictions", str(save(tmp_path, perfect_entries))]
    code = f"import sys; from cross3dvg.cli import main; main({arguments}); assert 'torch' not in sys.modules"
    assert "100.0" in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_the_bundled_model_scores_as_the_outside_scorer_finds(shared, dev_set, grounder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(shared / "bench")
    import score

    complete, folder = (dev_set / "complete.txt").read_text().split(), tmp_path / "few"
    shutil.copytree(dev_set, folder)
    records = [r for r in json.loads((folder / "scanrefer.json").read_text()) if r["scene_id"] in complete]
    (folder / "scanrefer.json").write_text(json.dumps(records[::2]))
    for table in (None, "objects", "detected"):
        ours = evaluate(folder, "scanrefer", model=grounder, table=table, kind="complete").summary
        if table:
            theirs = score.tables(grounder, folder, "scanrefer", table)
        else:
            theirs = score.scans(grounder, folder, "scanrefer", "complete")
        figures = ours["overall"] | ours["recall"] | {"acc_n": ours["overall"]["n"], "recall_n": ours["recall"]["n"]}
        assert {name: figures[name] for name in theirs} == pytest.approx(theirs, abs=0.051)
