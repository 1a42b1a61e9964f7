"""The one training loop, on Accelerate.

Example number n is a function of the seed and n alone, whichever process draws it and whenever. That makes a resumed
run equal an unbroken one, and several processes equal one.
"""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import send_to_device

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.progress import track

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_FORMAT = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    steps: int
    examples_per_step: int
    """Over all processes together."""
    seed: int = 0
    checkpoint_every: int = 200
    max_gradient_norm: float | None = None


class Task(ABC):
    """One thing to learn. `objective(example)` returns named losses, which are summed."""

    objective: torch.nn.Module

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]: ...

    @abstractmethod
    def learning_rate(self, peak: float, step: int, steps: int) -> float: ...

    @abstractmethod
    def example(self, number: int, rng: np.random.Generator) -> tuple[str, Any]:
        """The names of the scans in the example, and the objective's input."""

    def validate(self, step: int) -> dict[str, float]:
        """Figures to log at a checkpoint."""
        return {}


def train(task: Task, schedule: Schedule, folder: Path) -> None:
    """Train `task.objective` in place, resuming from the checkpoint in `folder` if there is one."""
    accelerator = Accelerator(
        mixed_precision="bf16" if torch.cuda.is_available() else "no",
        log_with="tensorboard",
        project_dir=folder,
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    if schedule.examples_per_step % accelerator.num_processes:
        raise InputError(f"{accelerator.num_processes} processes cannot share {schedule.examples_per_step} examples")
    accelerator.init_trackers("logs")
    objective = accelerator.prepare(task.objective)
    optimizers = task.optimizers()
    peaks = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
    peak_rates = [peak for _, peak in peaks]
    first_step = _resume(folder / CHECKPOINT_FILE, task, optimizers)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    history: dict[str, list[float]] = defaultdict(list)
    objective.train()
    for step in track(range(first_step, schedule.steps), f"Training {folder.name}"):
        for group, peak in zip(groups, peak_rates, strict=True):
            group["lr"] = task.learning_rate(peak, step, schedule.steps)
        start = step * schedule.examples_per_step
        numbers = range(start, start + schedule.examples_per_step)[
            accelerator.process_index :: accelerator.num_processes
        ]
        for number in numbers:
            rng = np.random.default_rng([schedule.seed, number])
            torch.default_generator.manual_seed(int(rng.integers(2**62)))
            name, example = task.example(number, rng)
            with nullcontext() if number == numbers[-1] else accelerator.no_sync(objective):
                losses = objective(send_to_device(example, accelerator.device))
                total = sum(losses.values())
                if not torch.isfinite(total):
                    raise InputError(f"the loss is not finite on {name}, at step {step}")
                accelerator.backward(total / len(numbers))
            for key, loss in losses.items():
                history[key].append(loss.item())
        if schedule.max_gradient_norm:
            accelerator.clip_grad_norm_(objective.parameters(), schedule.max_gradient_norm)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        done = step + 1
        if (done % schedule.checkpoint_every == 0 or done == schedule.steps) and accelerator.is_main_process:
            objective.eval()
            figures = {key: float(np.mean(values)) for key, values in history.items()} | task.validate(done)
            objective.train()
            history.clear()
            _save(folder / CHECKPOINT_FILE, task, optimizers, done)
            accelerator.log(figures, step=done)
            log.info("step %d: %s", done, ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
    objective.eval()
    accelerator.wait_for_everyone()
    for tracker in accelerator.trackers:
        tracker.finish()


def _save(path: Path, task: Task, optimizers: list[torch.optim.Optimizer], step: int) -> None:
    state = {
        "format": CHECKPOINT_FORMAT,
        "step": step,
        "weights": task.objective.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
    }
    with replacing(path) as scratch:
        torch.save(state, scratch)


def _resume(path: Path, task: Task, optimizers: list[torch.optim.Optimizer]) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    task.objective.load_state_dict(state["weights"])
    for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(saved)
    return int(state["step"])
