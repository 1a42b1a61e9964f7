"""The programs in examples/ run as a user would run them."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_live_loop_follows_the_chair(run):
    assert "Moved: reading chair, to" in run("live_loop.py")


def test_the_goal_is_in_front_of_the_couch(run):
    x, y, heading = map(float, re.search(r"x=(\S+) y=(\S+) heading=(\S+)°", run("go_to_object.py")).groups())
    towards = np.array([-2.52 - x, -1 - y])
    assert np.linalg.norm(towards) < 2
    assert towards @ [np.cos(np.radians(heading)), np.sin(np.radians(heading))] > 0


def test_corrected_rooms_train_a_model_that_loads(run, tmp_path):
    pytest.importorskip("torch")
    assert "In a new room, the workbench is at" in run("correct_then_finetune.py", tmp_path, 0.05)
    assert (tmp_path / "run").is_dir()
