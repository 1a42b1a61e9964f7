import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training import toy_task
from training.toy_task import SCHEDULE, TWO_PROCESSES, ToyTask

from cross3dvg.errors import InputError
from cross3dvg.training.loop import pausing_after, train


def trained(folder, schedule=SCHEDULE, **options):
    task = ToyTask(**options)
    train(task, schedule, folder)
    return task.objective.state_dict()


def saved(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("unbroken"))


def test_a_paused_run_resumes_to_the_same_weights(tmp_path, unbroken):
    with pausing_after(0):
        trained(tmp_path)
        pytest.fail("the rest of the block ran")
    assert saved(tmp_path)["step"] == 1
    torch.testing.assert_close(trained(tmp_path), unbroken, rtol=0, atol=0)


def test_a_checkpoint_resumes_after_its_network_was_renamed_and_grew(tmp_path, unbroken):
    with pausing_after(0):
        trained(tmp_path)
    state = saved(tmp_path)
    state["weights"] = {name.replace("layers", "stack"): values for name, values in state["weights"].items()}
    torch.save(state, tmp_path / "checkpoint.pt")
    task = ToyTask()
    task.current_name = lambda name: name.replace("stack", "layers")
    task.objective.first_of_all = torch.nn.Parameter(torch.zeros(5))
    train(task, SCHEDULE, tmp_path)
    torch.testing.assert_close(task.objective.state_dict(), unbroken | {"first_of_all": torch.zeros(5)}, rtol=0, atol=0)


def test_the_logged_loss_falls(tmp_path):
    trained(tmp_path)
    events = EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("error")
    assert [event.step for event in events] == [4, 8, 12]
    assert events[-1].value < 0.7 * events[0].value


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, unbroken):
    killed = subprocess.run([sys.executable, toy_task.__file__, tmp_path, "kill", "26"])
    assert killed.returncode == -signal.SIGKILL
    assert saved(tmp_path / "kill")["step"] == 4
    torch.testing.assert_close(trained(tmp_path / "kill"), unbroken, rtol=0, atol=0)


@pytest.fixture(scope="module")
def two_processes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    runs = ["sound", "-1", "nan", "21"]
    subprocess.run([*TWO_PROCESSES, toy_task.__file__, folder, *runs], check=True, timeout=300)
    return folder


def test_two_processes_equal_one_batch_norm_statistics_included(two_processes, unbroken):
    torch.testing.assert_close(saved(two_processes / "sound")["weights"], unbroken, rtol=0, atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are listed in /proc")
def test_no_thread_of_the_process_group_is_left_to_abort_the_exit(two_processes):
    for rank in range(2):
        threads = (two_processes / f"threads{rank}.txt").read_text()
        assert threads
        assert "gloo" not in threads


def test_every_process_names_the_scan_whose_loss_is_not_finite(two_processes):
    for rank in range(2):
        assert (two_processes / f"error{rank}.txt").read_text() == "the loss is not finite on room21, at step 5"
    assert all(tensor.isfinite().all() for tensor in saved(two_processes / "nan")["weights"].values())


def test_a_gradient_that_is_not_finite_names_the_scans_of_its_step(tmp_path):
    task = ToyTask()
    task.objective.layers[0].weight.register_hook(lambda gradient: gradient / 0)
    with pytest.raises(InputError, match="gradient is not finite on room0, room1, room2, room3, at step 0"):
        train(task, SCHEDULE, tmp_path)


def test_workers_change_neither_the_result_nor_a_message(tmp_path, unbroken):
    schedule = replace(SCHEDULE, workers=1)
    torch.testing.assert_close(trained(tmp_path / "sound", schedule), unbroken, rtol=0, atol=0)
    with pytest.raises(InputError, match=r"^room2\.ply: truncated$"):
        trained(tmp_path / "unreadable", schedule, fault="unreadable", at=2)


def test_mixed_precision_learns_nearly_the_same(tmp_path, unbroken):
    weights = trained(tmp_path, replace(SCHEDULE, mixed_precision=True))
    assert not torch.equal(weights["layers.0.weight"], unbroken["layers.0.weight"])
    torch.testing.assert_close(weights, unbroken, rtol=0, atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": replace(SCHEDULE, steps=20)}, "steps was 12, now 20"),
        ({"rate": 0.5}, "rate was 0.02, now 0.5"),
        ({"width": 9}, "belongs to another network"),
    ],
)
def test_other_settings_do_not_resume(tmp_path, options, message):
    trained(tmp_path)
    before = (tmp_path / "checkpoint.pt").read_bytes()
    with pytest.raises(InputError, match=message):
        trained(tmp_path, **options)
    assert (tmp_path / "checkpoint.pt").read_bytes() == before


@pytest.mark.parametrize("damage", ["emptied", "cut", "altered"])
def test_a_damaged_checkpoint_is_refused(tmp_path, damage):
    weight = trained(tmp_path)["layers.0.weight"].numpy().tobytes()
    path = tmp_path / "checkpoint.pt"
    whole = path.read_bytes()
    path.write_bytes({"emptied": b"", "cut": whole[:-500], "altered": whole.replace(weight, weight[::-1])}[damage])
    with pytest.raises(InputError, match=r"checkpoint\.pt: the checkpoint is damaged"):
        trained(tmp_path)
