"""A small task with dropout and batch norm, runnable as a program: toy_task.py FOLDER [FAULT EXAMPLE]..."""

import atexit
import os
import signal
import sys
from pathlib import Path

import torch
from torch import nn

from cross3dvg.errors import InputError
from cross3dvg.training.launch import processes
from cross3dvg.training.loop import Schedule, Task, train

TWO_PROCESSES = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TWO_PROCESSES += ["--standalone", "--local-addr=127.0.0.1"]
SCHEDULE = Schedule(steps=12, examples_per_step=4, seed=3, checkpoint_every=4, max_gradient_norm=1.0)


class Regression(nn.Module):
    def __init__(self, width):
        super().__init__()
        layers = nn.Linear(3, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2), nn.Linear(width, 1)
        self.layers = nn.Sequential(*layers)

    def forward(self, points):
        return {"error": (self.layers(points)[:, 0] - points.sum(1)).square().mean()}


class ToyTask(Task):
    def __init__(self, fault=None, at=None, width=8, rate=0.02):
        torch.manual_seed(0)
        self.objective, self.fault, self.at, self.rate = Regression(width), fault, at, rate

    def optimizers(self):
        return [torch.optim.AdamW(self.objective.parameters(), self.rate)]

    def learning_rate(self, peak, step, steps):
        return peak * (1 - step / steps)

    def fixed_settings(self):
        return {"rate": self.rate}

    def example(self, number, rng):
        points = torch.tensor(rng.normal(size=(16, 3)), dtype=torch.float32)
        if number == self.at:
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "unreadable":
                raise InputError(f"room{number}.ply: truncated")
            points[0] = torch.nan
        return f"room{number}", points


def list_threads():
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    Path(sys.argv[1], f"threads{os.environ['RANK']}.txt").write_text("".join(names))


if __name__ == "__main__":
    atexit.register(list_threads)  # Registered first, so run last.
    folder, rank = Path(sys.argv[1]), processes().process_index
    for fault, at in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        try:
            train(ToyTask(fault, int(at)), SCHEDULE, folder / fault)
        except InputError as error:
            (folder / f"error{rank}.txt").write_text(str(error))
