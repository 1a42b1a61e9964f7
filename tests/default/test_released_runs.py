"""The released bundled model is a run of format 2, and the repository's history holds it."""

import io
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cross3dvg import Grounder, InputError
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.runs import RUN_FORMAT, RunRecord
from cross3dvg.synthetic.demo_room import demo_objects, demo_room

SENTENCES = ["the office chair", "the bin next to the desk", "the table by the sofa"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    command = ["git", "-C", Path(__file__).parents[2], "archive", "57fa7c0:src/cross3dvg/grounding/weights"]
    archived = subprocess.run(command, capture_output=True)
    if archived.returncode:
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archived.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_it_still_answers(released):
    scene = Grounder.load(released, appearance=False).index(demo_objects())
    assert [matches[0].id for matches in scene.ground_many(SENTENCES)] == ["desk chair", "desk bin", "coffee table"]


def test_its_weights_are_recovered_whole(released, tmp_path):
    record = RunRecord.read(released)
    DefaultNetworks.read(released).write(tmp_path, record.trained_on, record.settings)
    old, new = (Grounder.load(run, appearance=False).index(demo_room().points[::3]) for run in (released, tmp_path))
    np.testing.assert_allclose(old.table.bounds, new.table.bounds, atol=1e-3)
    for text in SENTENCES:
        assert old.ground(text)[0].id == new.ground(text)[0].id
        # Today's network ignores the room's heading, which moved the released one's scores a little.
        assert old.ground(text)[0].score == pytest.approx(new.ground(text)[0].score, abs=0.08)


@pytest.mark.parametrize("number", [1, RUN_FORMAT + 1])
def test_other_formats_are_refused(released, tmp_path, number):
    replace(RunRecord.read(released), format=number).write(tmp_path)
    with pytest.raises(InputError, match=f"reads run formats 2 to {RUN_FORMAT}, not {number}"):
        Grounder.load(tmp_path)
