import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cross3dvg import Grounder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.default import finetune
from cross3dvg.models.default.own_rooms import split_set
from cross3dvg.models.runs import BUNDLED_RUN
from cross3dvg.synthetic.demo_room import demo_room


def relabelled(source, folder, names, rooms=None):
    """A copy without descriptions, in which some kinds have the user's own names."""
    prepared = PreparedSet(shutil.copytree(source, folder, ignore=shutil.ignore_patterns("described.json")))
    for scan_id in rooms or prepared.table_ids():
        table = prepared.table(scan_id)
        prepared.write_table(scan_id, replace(table, labels=tuple(names.get(label, label) for label in table.labels)))
    return prepared


@pytest.fixture
def in_steps(monkeypatch):
    """A number of steps in place of a time, so that the result does not depend on the machine."""

    def use(steps):
        monkeypatch.setattr(finetune, "_train_for", lambda _, run, __, folder: run(steps[folder.name], folder))
        monkeypatch.setattr("cross3dvg.models.default.judging.SENTENCES", 60)

    return use


def test_a_new_label_is_learnt_without_descriptions(cli, generated_set, tmp_path, in_steps, monkeypatch):
    in_steps({"finder": 14, "localiser": 2})
    monkeypatch.setattr(finetune, "FINDER_RATE", 0.004)
    monkeypatch.setattr("cross3dvg.models.optimisers.WARM_UP_STEPS", 2)
    rooms = relabelled(generated_set, tmp_path / "set", {"chair": "throne"})
    status, out, _ = cli("finetune", rooms.folder, "--out", tmp_path / "run")
    assert status == 0
    assert "New labels: throne." in out
    scene = Grounder.load(tmp_path / "run", appearance=False).index(demo_room(9))
    assert scene.ground("the throne")[0].label == "throne"
    assert scene.ground("the bed")[0].label == "bed"


def test_worse_weights_are_not_kept(cli, generated_set, tmp_path, in_steps, monkeypatch):
    in_steps({"finder": 2, "localiser": 2})
    monkeypatch.setattr(finetune, "FINDER_RATE", 10)
    monkeypatch.setattr("cross3dvg.models.localiser.train.FEW_ROOMS_RATE", 10)
    _, out, _ = cli("finetune", generated_set, "--out", tmp_path / "run")
    assert out.count("so the old one is kept") == 2
    for path in BUNDLED_RUN.glob("*.safetensors"):
        assert (tmp_path / "run" / path.name).read_bytes() == path.read_bytes()
    assert json.loads((tmp_path / "run/model.json").read_text())["settings"]["finetuned"][0]["kept"] == []


@pytest.mark.parametrize("seed", range(4))
def test_the_only_room_with_a_new_label_is_learnt_from(generated_set, tmp_path, seed):
    rooms = relabelled(generated_set, tmp_path / "set", {"bed": "hammock"}, ["room-0"])
    taught, held_out = split_set(rooms, ["bed"], np.random.default_rng(seed))
    assert (len(taught), len(held_out)) == (3, 1)
    assert held_out[0].room.name != "room-0"


def test_bad_requests_are_refused_at_once(cli, generated_set, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/model.json").write_text("mine")
    assert "would be lost" in cli("finetune", generated_set, "--out", tmp_path / "used")[2]
    assert "--minutes" in cli("finetune", generated_set, "--out", tmp_path / "run", "--minutes", 0)[2]
    lone = shutil.copytree(generated_set, tmp_path / "lone", ignore=shutil.ignore_patterns("room-[123]*"))
    assert "needs two scans" in cli("finetune", lone, "--out", tmp_path / "run")[2]
    assert not (tmp_path / "run").exists()
