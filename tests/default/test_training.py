"""The whole of `cross3dvg train default`, for a few steps on generated rooms."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cross3dvg import Grounder, InputError, Viewpoint
from cross3dvg.cli import main
from cross3dvg.geometry.boxes import iou
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.train import load_networks
from cross3dvg.models.finder.examples import varied, view_of
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.finder.train import TrainingRooms
from cross3dvg.models.localiser.predict import SceneRanker
from cross3dvg.models.localiser.rewording import mirrored_text
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.synthetic.rooms.labelled import load_room

SMALL = {"fold_steps": 2, "finder_steps": 2, "localiser_steps": 2, "finder_width": 32, "localiser_width": 32}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    (folder / "objects").mkdir()
    records = [record | {"id": number} for number, record in enumerate(demo_objects())]
    table, points = table_from_records(records, "demo"), demo_room().points[::4]
    object_ids = np.full(len(points), -1)
    for row in np.argsort(-np.prod([record["size"] for record in records], 1)):
        object_ids[((points > table.bounds[row, :3] - 0.01) & (points < table.bounds[row, 3:] + 0.01)).all(1)] = row
    said = []
    for name in (f"scene{number:04}_00" for number in (0, 100, 101, 102, 103, 104)):
        (folder / "objects" / f"{name}.json").write_text(json.dumps(records))
        write_scan(folder / "scans" / f"{name}.ply", Scan(points), object_ids)
        text = "the zeppelin" if name == "scene0000_00" else "the {label} on the left"
        said += [
            {"scene_id": name, "object_id": r["id"], "object_name": r["label"], "description": text.format(**r)}
            for r in records
        ]
    (folder / "said.json").write_text(json.dumps(said))
    return DefaultTraining(folder, tmp_path_factory.mktemp("run"), **SMALL)


@pytest.fixture(scope="module")
def trained(settings):
    options = [part for name, value in SMALL.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    main(["train", "default", "--set", str(settings.set), "--out", str(settings.out), *options])
    return Grounder.load(settings.out, appearance=False)


def test_a_trained_run_loads_and_never_saw_the_rooms_left_out(settings, trained):
    assert len(trained.index(demo_room()).ground("the bed")) == 5
    assert trained.record.trained_on == ["scannet"]
    assert "scene0000_00" not in TrainingRooms(settings).tables
    assert "zeppelin" not in np.load(settings.out / "words.npz")["phrases"]


def test_the_exports_equal_the_torch_networks_on_other_shapes(settings, trained):
    model, compared = trained.model, set()

    def both(member, networks, name, inputs):
        exported, expected = model.localiser.members[member](name, inputs), torch_runner(networks)(name, inputs)
        for key, values in exported.items():
            np.testing.assert_allclose(values, expected[key], atol=5e-3, rtol=1e-3, err_msg=f"{name} {key}")
        compared.add((member, name))
        return exported

    finders, localisers = (
        [partial(both, *member) for member in enumerate(members)]
        for members in load_networks(settings, TrainingRooms(settings))
    )
    Finder(finders, model.classes).find(demo_room(1).points[:40_000])
    for count in (1, 5, 20):
        ranker = SceneRanker(
            replace(model.localiser, members=localisers), table_from_records(demo_objects()[:count], "demo")
        )
        ranker(["bed", "the lamp on my left , by the window"], Viewpoint((0, 0, 1), (1, 0, 0)))
    assert len(compared) == 12


def test_training_leaves_tiny_numbers_working(trained):
    assert np.float32(2e-38) / np.float32(4) > 0


def test_a_run_of_format_1_has_one_finder_and_one_localiser(settings, trained, tmp_path):
    run = shutil.copytree(settings.out, tmp_path / "run", ignore=shutil.ignore_patterns("*-2*"))
    kept = {name: value for name, value in trained.record.settings.items() if name not in ("finders", "localisers")}
    replace(trained.record, settings=kept, format=1).write(run)
    assert len(Grounder.load(run).index(demo_room()).ground("the bed")) == 5
    replace(trained.record, format=3).write(run)
    with pytest.raises(InputError, match="newer"):
        Grounder.load(run)


def test_a_stage_needs_the_one_before(cli, settings, tmp_path):
    status, _, err = cli("train", "default", "--set", settings.set, "--out", tmp_path, "--stages", "finder")
    assert (status, "'fold' stage has not finished" in err) == (2, True)


@pytest.mark.parametrize("seed", range(4))
def test_true_boxes_follow_their_superpoints_through_augmentation(settings, seed):
    rng = np.random.default_rng(seed)
    view = varied(view_of(load_room(TrainingRooms(settings).dataset, "scene0100_00"), (0.006, 0.014), rng), rng)
    labelled, superpoints = view.rows >= 0, view.superpoints
    boxes, places = view.bounds[view.rows[labelled]], superpoints.centers[labelled]
    assert ((places > boxes[:, :3] - 0.1) & (places < boxes[:, 3:] + 0.1)).all(1).mean() > 0.95
    padded = superpoints.bounds + np.repeat([-0.15, 0.15], 3)
    own, slot = np.nonzero(superpoints.touching >= 0)
    assert (iou(padded[own], padded[superpoints.touching[own, slot]]) > 0).all()
    normals = superpoints.samples[..., 3:6]
    assert np.abs((normals**2).mean(1) - superpoints.facing[:, :3]).mean() < 0.08


def test_mirroring_swaps_only_directions():
    assert (
        mirrored_text("The leftmost chair, right next to the right door")
        == "the rightmost chair , right next to the left door"
    )
