"""Augmentation, losses, the schedule's pieces and the settings, on inputs small enough to work out by hand."""

import math
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
import tyro
from hypothesis import given
from hypothesis import strategies as st

from cross3dvg.benchmark.config import read_config
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import enclosing
from cross3dvg.models.paper.inputs import sample_of
from cross3dvg.models.paper.network.detector import Proposals
from cross3dvg.models.paper.train.augmentation import Distortion, disturb_sentences
from cross3dvg.models.paper.train.batches import Sentences, TrueBoxes
from cross3dvg.models.paper.train.losses import detection_losses, localisation_loss, vote_loss
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.scans.scan import Scan

CONFIGS = Path(__file__).parents[2] / "configs/paper"
UNIT_BOX, FAR_BOX = [4.0, 4, 4, 6, 6, 6], [20.0, 20, 20, 21, 21, 21]


@given(st.integers(0, 10**6))
def test_points_boxes_normals_and_cameras_move_together(seed):
    distortion, box = Distortion.draw(np.random.default_rng(seed)), trimesh.creation.box((1, 2, 3))
    triangles = Scan(box.triangles.reshape(-1, 3), np.full((36, 3), 9, np.uint8), np.arange(36).reshape(-1, 3))
    before = sample_of(triangles, np.arange(36), ["color", "normals", "height"])
    after = distortion.of_sample(before)
    assert distortion.of_bounds(box.bounds.reshape(1, 6))[0] == pytest.approx(enclosing(after.positions))
    moved_faces = trimesh.triangles.normals(after.positions.reshape(-1, 3, 3))[0]
    assert after.features["normals"][::3] == pytest.approx(moved_faces * np.sign(np.linalg.det(distortion.linear)))
    assert np.array_equal(after.features["color"], before.features["color"])
    assert 3 * math.exp(-0.1) <= after.features["height"].max() <= 3 * math.exp(0.1)
    assert np.column_stack([after.positions, np.ones(36)]) @ distortion.undoing() == pytest.approx(before.positions)


def test_each_sentence_loses_its_own_target():
    sentences = [["chair", "by", ".", "table"], ["chair", "by", ".", "table"]]
    results = {
        tuple(map(" ".join, disturb_sentences(sentences, ["office chair", "table"], np.random.default_rng(seed))))
        for seed in range(30)
    }
    assert results == {
        ("chair by . table", "chair by . table"),
        ("unk by . table", "chair by . unk"),
        ("table chair by .", "table chair by ."),
        ("table unk by .", "unk chair by ."),
    }
    (long,) = disturb_sentences([list("abcdefghij")], ["bed"], np.random.default_rng(0))
    assert long.count("unk") in (1, 2)


def test_detection_losses_by_hand_with_a_padding_box_at_the_origin():
    clusters = torch.tensor([[[5.1, 5, 5], [0, 0, 0]]])
    box = torch.zeros(1, 2, 13)
    box[0, 0, 0], box[0, 0, 4] = 0.2, 0.4
    proposals = Proposals.decode(torch.zeros(1, 2, 1), clusters, torch.zeros(1, 2, 2), torch.zeros(1, 2, 2), box)
    truth = TrueBoxes(torch.tensor([[UNIT_BOX, [0] * 6]]), torch.tensor([[1, 0]]), torch.tensor([[True, False]]))
    losses = detection_losses(proposals, clusters, truth, torch.tensor([[9.0, 9, 9], [1, 2, 4]]))
    expected = {
        "objectness": 0.1 * (0.8 + 0.2) / 2 * math.log(2),
        "center": 0.3 + 0.3,
        "size": 0.1 * math.log(2) + (0.5 + 0 + 0.125) / 3,
        "heading": 0.08,
        "class": 0.1 * math.log(2),
    }
    assert {name: loss.item() / 10 for name, loss in losses.items()} == pytest.approx(expected, abs=1e-5)
    assert vote_loss(clusters, clusters * 0 + 5, truth.is_real).item() == pytest.approx(10 * 0.1, abs=1e-4)


def test_the_localisation_loss_sums_heads_and_averages_within_scenes_first():
    bounds = torch.tensor([[UNIT_BOX, [4, 4, 4, 6, 6, 5]]] * 2)
    targets, unused = torch.tensor([UNIT_BOX, FAR_BOX, UNIT_BOX]), torch.ones(3, dtype=torch.long)
    sentences = Sentences([2, 1], torch.zeros(3, 1, 1), unused, targets, unused)
    logits, eligible = torch.tensor([[0.25, 0.75]] * 3).log(), torch.tensor([[True, True], [False, True]])
    one_head = 0.3 * (-math.log(0.25) / 2 - math.log(0.75)) / 2
    assert localisation_loss([logits], bounds, eligible, sentences).item() == pytest.approx(one_head)
    assert localisation_loss([logits] * 3, bounds, eligible, sentences).item() == pytest.approx(3 * one_head)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"language_rate": math.nan}, "language-rate must be at least 0"),
        ({"proposals": 5000}, "proposals must be from 20 to 1024"),
        ({"points": 100}, "points must be at least 2048"),
        ({"frames": 0}, "frames must be at least 1"),
        ({"frozen": "backbone"}, "give --start-from"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        PaperTraining(set=Path("set"), out=Path("run"), **options)


def test_the_tables_name_exactly_the_runs_that_the_list_trains():
    runs = {}
    for line in (CONFIGS / "runs.txt").read_text().splitlines():
        name, *options = shlex.split(line)
        runs[name] = tyro.cli(PaperTraining, args=["--set", "set", "--out", "run", *options])
    assert len(set(runs.values())) == len(runs)
    named = {model.run for table in range(2, 8) for model in read_config(CONFIGS / f"table{table}.toml").model}
    assert named == {Path(source, name) for source in ("scannet", "3rscan") for name in runs}
