"""Exports, audits, and sets made of users' own scans."""

import json

import numpy as np
import pytest
from collecting import VIEW, Person, counts, pair, words_for, work_until_done
from scipy.stats import binomtest

from cross3dvg import InputError
from cross3dvg.annotation import audits, decisions, exports, overview
from cross3dvg.annotation.project import Project
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.files import write_json
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import demo_room


def test_an_export_is_scanrefer_with_viewpoints_and_the_set_reads_it(open_project, database):
    project = open_project(["office chair"], database, per_object=1)
    Person(project, "writer").answer(text=" The <b>café's</b>\nchair; DROP TABLE texts ", viewpoint=VIEW)
    Person(project, "reader").answer(object_id=11)
    path, count = exports.export(project, "mine")
    (record,) = json.loads(path.read_text())
    assert record.pop("token")[:2] == ["the", "<"]
    assert record == {
        "scene_id": "flat",
        "object_id": "11",
        "object_name": "office_chair",
        "ann_id": "0",
        "description": "The <b>café's</b> chair; DROP TABLE texts",
        "viewpoint": VIEW,
        "model_assisted": False,
    }
    assert project.set.descriptions("mine")[0].viewpoint == ((3, -2, 1.6), (0, 1, 0))
    assert exports.export(project, "mine") == (path, count)


def test_an_export_never_replaces_other_descriptions(open_project):
    project = open_project()
    work_until_done(Person(project, "writer"), Person(project, "reader"))
    theirs = [{"scene_id": "flat", "object_id": "11", "description": "the only chair"}]
    write_json(project.set.folder / "scanrefer.json", theirs)
    with pytest.raises(InputError, match="not collected here"):
        exports.export(project, "scanrefer")
    assert json.loads((project.set.folder / "scanrefer.json").read_text()) == theirs


def test_an_export_never_hides_a_file_whose_name_differs_in_case_or_kind(open_project):
    project = open_project()
    work_until_done(*pair(project))
    (project.set.folder / "nr3d.csv").write_text("scan_id,target_id,utterance\nflat,11,the chair\n")
    with pytest.raises(InputError, match=r"nr3d\.csv holds"):
        exports.export(project, "NR3D")


def test_exported_files_lose_what_stops_counting_and_regain_it(open_project, database):
    project = open_project(["chair", "table"], database, per_object=1)
    first, second, reader = (Person(project, name) for name in ("first", "second", "reader"))
    tasks = [first.task(), second.task()]
    first.answer()
    second.answer()
    work_until_done(reader)
    path, _ = exports.export(project, "all")
    whole = json.loads(path.read_text())
    part = [record | {"split": "train"} for record in whole if record["object_id"] == str(tasks[0].object_id)]
    write_json(train := path.with_name("train.json"), part)
    write_json(mixed := path.with_name("mixed.json"), [*whole, whole[0] | {"description": "from elsewhere"}])

    first.block()
    assert [record["object_id"] for record in json.loads(path.read_text())] == [str(tasks[1].object_id)]
    assert not train.exists()
    first.block(False)
    assert (json.loads(path.read_text()), json.loads(train.read_text())) == (whole, part)
    decisions.decide(project, 2, "drop", confirmed=True)
    assert json.loads(path.read_text()) == whole[1:]
    assert len(json.loads(mixed.read_text())) == 3


def test_an_audit_measures_two_separate_samples_of_any_file(open_project, database):
    project = open_project(["chair", "table"], database, per_object=0)
    file = [{"scene_id": "flat", "object_id": 11 + n % 2, "description": words_for(11 + n % 2)} for n in range(10)]
    write_json(project.set.folder / "theirs.json", [*file, file[0] | {"scene_id": "elsewhere"}])
    with pytest.raises(InputError, match="theirs has 10"):
        audits.start_audit(project, "theirs", 6)
    with pytest.raises(InputError, match="no descriptions"):
        audits.start_audit(project, str(project.set.folder / "theirs.json"), 1)
    audits.start_audit(project, "theirs", 4)

    auditor, seen = Person(project, "auditor"), []
    poor = {"review": [{"flag": "revise"}], "verify": [{"flag": "several"}, {"object_id": 0}]}
    while task := auditor.task():
        assert (task.object_id is None) == (task.kind == "verify")
        auditor.answer(task, **(poor[task.kind].pop() if poor[task.kind] else {}))
        seen.append(task.text)
    assert len(set(seen)) == len(seen) == 8
    (report,) = overview.report(project)["audits"]
    assert (report["need_refine"]["rate"], report["accuracy"]["rate"], report["sample"]) == (0.25, 0.5, 4)
    assert exports.records(project) == []


@pytest.mark.parametrize("source", [None, "exported", "reworded"])
def test_an_audit_of_collected_descriptions_needs_a_third_person(open_project, source):
    project = open_project()
    writer, reader = Person(project, "writer"), Person(project, "reader")
    work_until_done(writer, reader)
    path, _ = exports.export(project, "exported")
    path.with_name("reworded.json").write_text(path.read_text().replace("the thing", "The thing"))
    audits.start_audit(project, source, 1)
    assert writer.task() is None
    assert reader.task() is None
    assert overview.report(project)["audits"][0]["stalled"] == {"needs_someone_new": 2}
    work_until_done(Person(project, "auditor"))
    assert overview.report(project)["audits"][0]["accuracy"]["rate"] == 1
    assert len(exports.records(project)) == 2


def test_each_audit_draws_anew_and_can_be_cancelled_and_a_blocked_auditor_is_replaced(open_project, database):
    project = open_project(["chair", "table"], database, per_object=0)
    file = [{"scene_id": "flat", "object_id": 11 + n % 2, "description": words_for(11 + n % 2)} for n in range(10)]
    write_json(project.set.folder / "theirs.json", file)
    cancelled, _ = (audits.start_audit(project, "theirs", 2) for _ in range(2))
    audits.cancel_audit(project, cancelled)
    careless, careful = Person(project, "careless"), Person(project, "careful")
    while task := careless.task():
        careless.answer(flag="revise" if task.kind == "review" else "nothing")
    assert (careless.turn().done, careful.task()) == (4, None)
    careless.block()
    assert overview.report(project)["audits"][0]["accuracy"]["n"] == 0
    work_until_done(careful)
    second, first = overview.report(project)["audits"]
    assert first["seed"] != second["seed"]
    assert (second["accuracy"]["rate"], second["need_refine"]["rate"], second["unanswered"]) == (1, 0, 0)
    assert (first["cancelled"], first["unanswered"], counts(project, "stalled")) == (True, 4, {})


@pytest.mark.parametrize(("hits", "count"), [(0, 5), (3, 7), (903, 1000)])
def test_intervals_are_wilsons(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert audits.share(hits, count)["interval"] == pytest.approx(list(expected), abs=1e-6)


def test_own_scans_become_a_set_that_can_be_annotated_and_evaluated(cli, tmp_path):
    room, folder = demo_room(), tmp_path / "set"
    y_up_millimetres = 1000 * room.points[:, [0, 2, 1]] * [1, 1, -1]
    write_scan(tmp_path / "home.ply", Scan(y_up_millimetres, room.colors))
    assert cli("annotate", folder, tmp_path / "home.ply", "--status", "--per-object", 1)[0] == 0

    scan, owners = PreparedSet(folder).labelled_scan("home")
    table = PreparedSet(folder).table("home")
    assert np.ptp(scan.points[:, 2]) == pytest.approx(2.5, abs=0.2)
    assert set(owners) - {-1} <= set(table.ids)
    matrix = np.array(json.loads((folder / "matrices/home.json").read_text())["matrix"])
    assert y_up_millimetres[:99] @ matrix[:3, :3].T + matrix[:3, 3] == pytest.approx(scan.points[:99], abs=1e-3)

    project = Project(folder)
    work_until_done(Person(project, "writer"), Person(project, "reader"))
    described = overview.report(project)["objects"]["done"]
    project.database.close()
    assert described >= 5
    status, _, error = cli("annotate", folder, tmp_path / "home.ply", "--export", "mine")
    assert (status, "already has a scan" in error) == (0, True)
    assert json.loads(cli("evaluate", folder, "--text", "mine", "--json")[1])["overall"]["n"] == described

    status, _, error = cli("annotate", tmp_path / "home.ply")
    assert (status, "name a new folder first" in error) == (2, True)
