"""Exports, audits, and sets made of users' own scans."""

import json

import numpy as np
import pytest
from collecting import VIEW, Person, words_for, work_until_done
from scipy.stats import binomtest

from cross3dvg import InputError
from cross3dvg.annotation import audits, exports, overview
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


def test_an_export_says_where_the_model_check_was_on(open_project):
    for model_check, per_object in ((True, 1), (False, 2)):
        project = open_project(model_check=model_check, per_object=per_object)
        work_until_done(Person(project, "writer"), Person(project, "reader"))
    assert [record["model_assisted"] for record in exports.records(project)] == [True, False]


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


def test_an_audit_of_collected_descriptions_needs_a_third_person(open_project):
    project = open_project()
    writer, reader = Person(project, "writer"), Person(project, "reader")
    work_until_done(writer, reader)
    audits.start_audit(project, None, 1)
    assert writer.task() is None
    assert reader.task() is None
    work_until_done(Person(project, "auditor"))
    assert overview.report(project)["audits"][0]["accuracy"]["rate"] == 1
    assert len(exports.records(project)) == 2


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
