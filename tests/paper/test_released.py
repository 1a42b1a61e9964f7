"""Runs and checkpoints of the first release still open and resume.

Their weights are too large to keep, so released.json holds what that release wrote about them: a run's record, a
checkpoint's settings, a digest of its tensors' names and shapes, and the sizes of its optimizer's groups.
"""

import hashlib
import json
from pathlib import Path

from cross3dvg import Grounder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.paper.train.run import prepare_task
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.training.checkpoints import check_same_settings

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


def test_the_released_run_and_checkpoint_fit_today_s_code(generated_set, tmp_path):
    (tmp_path / "glove.txt").write_text(f"unk {' '.join(['0.5'] * 50)}\n")
    paths = {"set": generated_set, "out": tmp_path, "glove": str(tmp_path / "glove.txt")}
    task, _ = prepare_task(PaperTraining(**RELEASED["record"]["settings"]["training"], **paths))

    layout = [(name, list(tensor.shape)) for name, tensor in task.objective.state_dict().items()]
    assert hashlib.sha256(repr(layout).encode()).hexdigest() == RELEASED["tensors"]
    assert [len(group["params"]) for group in task.optimizers()[0].param_groups] == RELEASED["groups"]
    check_same_settings(tmp_path, RELEASED["settings"], task.fixed_settings())

    task.run.write(tmp_path, ["scannet"])
    (tmp_path / "model.json").write_text(json.dumps(RELEASED["record"]))
    grounder = Grounder.load(tmp_path)
    assert grounder.record.format == 2
    assert grounder.index(PreparedSet(generated_set).scan("room-0"), align=False).ground("the bed")
