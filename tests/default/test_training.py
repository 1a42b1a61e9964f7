"""The whole of `cross3dvg train default`, for a few steps on generated rooms."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cross3dvg import Grounder, Viewpoint
from cross3dvg.cli import main
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.training_rooms import TrainingRooms
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.localiser.predict import SceneRanker
from cross3dvg.models.localiser.rewording import mirrored_text, with_other_ending
from cross3dvg.models.runs import BUNDLED_RUN
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.demo_room import demo_objects, demo_room

STEPS = ("--fold-steps", 1, "--finder-steps", 1, "--joint-steps", 2, "--localiser-steps", 2)
SMALL = (*STEPS, "--finder-width", 32, "--localiser-width", 32, "--leave-out", "room-0")


@pytest.fixture(scope="module")
def rooms(generated_set, tmp_path_factory):
    folder = shutil.copytree(generated_set, tmp_path_factory.mktemp("sets") / "rooms")
    said = '{"scene_id": "room-0", "object_id": 0, "object_name": "bed", "description": "the qwzeppelin"}'
    (folder / "odd.json").write_text(f"[{said}, {said}, {said}, {said}]")
    return folder


@pytest.fixture(scope="module")
def run(rooms, furniture, tmp_path_factory):
    """Trained in two goes, the first of which runs out of time."""
    out = tmp_path_factory.mktemp("runs") / "run"
    command = [
        str(part) for part in ("train", "default", "--set", rooms, "--out", out, "--furniture", furniture, *SMALL)
    ]
    main([*command, "--minutes", "0"])
    assert (out / "joint/checkpoint.pt").is_file()
    assert not (out / "joint/weights.safetensors").exists()
    main(command)
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_trained_run_loads_and_never_saw_the_rooms_left_out(rooms, run):
    trained = Grounder.load(run, appearance=False)
    assert len(trained.index(demo_room()).ground("the bed")) == 5
    assert trained.record.settings["more_classes"] == ["cabinet", "vase"]
    assert "room-0" not in TrainingRooms(DefaultTraining(rooms, run, leave_out=("room-0",))).tables
    assert "qwzeppelin" not in np.load(run / "words.npz")["phrases"]


@pytest.mark.parametrize("bundled", [True, False])
def test_onnx_runtime_and_torch_agree_on_one_set_of_weights(request, bundled):
    folder = BUNDLED_RUN if bundled else request.getfixturevalue("run")
    model, networks, compared = Grounder.load(folder, appearance=False).model, DefaultNetworks.read(folder), set()

    def both(run, modules, name, inputs):
        exported, expected = run(name, inputs), torch_runner(modules)(name, inputs)
        for key, values in exported.items():
            np.testing.assert_allclose(values, expected[key], atol=2e-2, rtol=2e-3, err_msg=f"{name} {key}")
        compared.add((id(modules), name))
        return exported

    finders = [partial(both, *pair) for pair in zip(model.finder.members, networks.finders, strict=True)]
    localisers = [partial(both, *pair) for pair in zip(model.localiser.members, networks.localisers, strict=True)]
    scan = demo_room(1)
    Finder(finders, networks.finder_classes, model.finder.options).find(scan.points[::5], scan.colors[::5])
    for count in (1, 5, 20):
        records = [*demo_objects()[:count], {"label": "zither", "center": [0, 0, 1], "size": [0.5, 0.3, 0.1]}]
        ranker = SceneRanker(replace(model.localiser, members=localisers), table_from_records(records, "demo"))
        ranker(["bed", "the lamp on my left , by the window"], Viewpoint((0, 0, 1), (1, 0, 0)))
    assert len(compared) == 3 * (len(finders) + len(localisers))


def test_going_on_from_a_run_changes_only_the_stages_that_are_given_steps(cli, rooms, run, furniture, tmp_path):
    command = ("train", "default", "--set", rooms, "--out", tmp_path / "on", "--start", run, "--furniture", furniture)
    assert cli(*command, *SMALL, "--joint-steps", 0)[0] == 0
    written = tmp_path.glob("on/*.safetensors")
    is_same = {path.stem: path.read_bytes() == (run / path.name).read_bytes() for path in written}
    assert is_same == {"finder": True, "finder-2": True, "localiser": False, "localiser-2": False}


def test_training_leaves_tiny_numbers_working(run):
    assert np.float32(2e-38) / np.float32(4) > 0


@pytest.mark.parametrize("change", [(), ("--texts", "odd"), ("--leave-out", "room-1"), ("--seed", 1)])
def test_a_finished_run_is_never_written_again(cli, rooms, run, furniture, change):
    before = contents(run)
    status, _, err = cli("train", "default", "--set", rooms, "--out", run, "--furniture", furniture, *SMALL, *change)
    assert status == (2 if change else 0)
    assert ("other settings" if change else "finished already") in err
    assert contents(run) == before


def test_another_model_is_not_trained_over(cli, rooms, tmp_path):
    other = shutil.copytree(BUNDLED_RUN, tmp_path / "other")
    before = contents(other)
    status, _, err = cli("train", "default", "--set", rooms, "--out", other, *SMALL)
    assert status == 2
    assert "would be lost" in err
    assert contents(other) == before


def test_a_begun_run_keeps_its_settings_and_its_set(cli, rooms, tmp_path):
    command = ("train", "default", "--out", tmp_path / "run", *SMALL, "--stages", "finder")
    assert "'fold' stage has not finished" in cli(*command, "--set", rooms)[2]
    assert "texts was [], now ['odd']" in cli(*command, "--set", rooms, "--texts", "odd")[2]
    fewer = shutil.copytree(rooms, tmp_path / "fewer")
    assert "'fold' stage has not finished" in cli(*command, "--set", fewer)[2]
    PreparedSet(fewer).scan_path("room-3").unlink()
    assert "data was" in cli(*command, "--set", fewer)[2]


def test_two_descriptions_of_one_object_are_crossed_at_their_first_stop():
    first, second = "a red chair. it is by the door.", "this is a chair. it faces the desk. it is low."
    assert with_other_ending(first, second) == "a red chair. it faces the desk. it is low"
    assert with_other_ending(first, "the chair by the desk") == first


def test_mirroring_swaps_only_directions():
    assert (
        mirrored_text("The leftmost chair, right next to the right door")
        == "the rightmost chair , right next to the left door"
    )
