"""The one training loop, on Accelerate.

Example number n is a function of the seed and n alone, whichever process draws it and whenever. That makes a resumed
run equal an unbroken one, and several processes equal one.
"""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import gather_object, send_to_device
from torch.utils.data import DataLoader, Dataset

from cross3dvg.errors import InputError
from cross3dvg.progress import track
from cross3dvg.training.checkpoints import CHECKPOINT_FILE, Checkpoint
from cross3dvg.training.launch import LONGEST_WAIT, processes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    steps: int
    examples_per_step: int
    """Over all processes together."""
    seed: int = 0
    checkpoint_every: int = 200
    max_gradient_norm: float | None = None
    mixed_precision: bool | None = None
    """Compute in bfloat16. By default, on the GPUs that have it."""
    workers: int = 0
    """Processes that prepare examples ahead, for each training process."""


class Task(ABC):
    """One thing to learn. `objective(example)` returns named losses, which are summed."""

    objective: torch.nn.Module
    current_name: Callable[[str], str] | None = None
    """As for `Checkpoint`."""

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

    def fixed_settings(self) -> dict[str, Any]:
        """What, beside the schedule, may not change when a run resumes."""
        return {}


def train(task: Task, schedule: Schedule, folder: Path) -> None:
    """Train `task.objective` in place, resuming from the checkpoint in `folder` if there is one."""
    accelerator = _accelerator(folder)
    if schedule.examples_per_step % accelerator.num_processes:
        raise InputError(f"{accelerator.num_processes} processes cannot share {schedule.examples_per_step} examples")
    objective = accelerator.prepare(task.objective)
    optimizers = task.optimizers()
    peak_rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    fixed = {name: getattr(schedule, name) for name in ("steps", "examples_per_step", "seed", "max_gradient_norm")}
    fixed |= task.fixed_settings()
    checkpoint = Checkpoint(folder / CHECKPOINT_FILE, task.objective, optimizers, fixed, task.current_name)
    first_step = checkpoint.resume()
    if len(set(gather_object([first_step]))) > 1:
        raise InputError(f"{folder}: the machines see different checkpoints; train into a folder that they share")
    if first_step:
        log.info("%s: resuming after step %d of %d", folder, first_step, schedule.steps)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    accelerator.init_trackers("logs")
    examples = _examples(task, schedule, first_step, accelerator)
    gradients = _Gradients(objective, schedule, accelerator)
    objective.train()
    steps, is_late = range(first_step, schedule.steps), False
    for step in track(steps, f"Training {folder.name}") if accelerator.is_main_process else steps:
        for group, peak in zip(groups, peak_rates, strict=True):
            group["lr"] = task.learning_rate(peak, step, schedule.steps)
        gradients.compute(list(islice(examples, schedule.examples_per_step // accelerator.num_processes)), step)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        done = step + 1
        is_late = done < schedule.steps and any(gather_object([time.monotonic() > _deadline.get()]))
        if done % schedule.checkpoint_every == 0 or done == schedule.steps or is_late:
            figures = gradients.take_mean_losses()
            if accelerator.is_main_process:
                objective.eval()
                figures |= task.validate(done)
                objective.train()
                checkpoint.save(done)
                accelerator.log(figures | {"learning rate": groups[0]["lr"]}, step=done)
                log.info("step %d: %s", done, ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
        if is_late:
            break
    objective.eval()
    accelerator.wait_for_everyone()
    for tracker in accelerator.trackers:
        tracker.finish()
    if is_late:
        raise _TimeIsUp(folder)


class _TimeIsUp(Exception):
    """Raised once the checkpoint is safe."""


_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def pausing_after(minutes: float | None) -> Iterator[None]:
    """Once the time is up, the training inside saves a checkpoint and the rest of the block is skipped."""
    token = _deadline.set(math.inf if minutes is None else time.monotonic() + 60 * minutes)
    try:
        yield
    except _TimeIsUp as pause:
        log.info("%s: paused after %g minutes. Run the same command again to go on.", pause, minutes)
    finally:
        _deadline.reset(token)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Denormal numbers slow a CPU's arithmetic many times over. Left on, the setting would change the caller's sums."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _accelerator(folder: Path) -> Accelerator:
    try:
        (folder / "logs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
    handlers = [
        DistributedDataParallelKwargs(find_unused_parameters=True),
        InitProcessGroupKwargs(timeout=LONGEST_WAIT),
    ]
    on_cpu = processes().device.type == "cpu"
    # The schedule decides on precision; Accelerate's choice would hold for the life of the process.
    return Accelerator(
        cpu=on_cpu, mixed_precision="no", log_with="tensorboard", project_dir=folder, kwargs_handlers=handlers
    )


class _Example(NamedTuple):
    name: str
    content: Any
    seed: int
    """For the objective's own draws, such as dropout."""


@dataclass(frozen=True)
class _NumberedExamples(Dataset):
    task: Task
    seed: int

    def __getitem__(self, number: int) -> _Example | InputError:
        rng = np.random.default_rng([self.seed, number])
        seed = int(rng.integers(2**62))
        torch.default_generator.manual_seed(seed)
        try:
            return _Example(*self.task.example(number, rng), seed + 1)
        except InputError as error:
            # Raised in a worker, it would come back with a traceback in its message.
            return error


def _unchanged(example: Any) -> Any:
    return example


def _examples(task: Task, schedule: Schedule, first_step: int, accelerator: Accelerator) -> Iterator[_Example]:
    """This process's share of the examples that remain."""
    numbers = range(first_step * schedule.examples_per_step, schedule.steps * schedule.examples_per_step)
    for example in DataLoader(
        _NumberedExamples(task, schedule.seed),
        sampler=numbers[accelerator.process_index :: accelerator.num_processes],
        batch_size=None,
        collate_fn=_unchanged,
        num_workers=schedule.workers,
    ):
        if isinstance(example, InputError):
            raise example
        yield example


class _Gradients:
    """Computes a step's gradient: the mean over its examples, whichever processes hold them."""

    def __init__(self, objective: Any, schedule: Schedule, accelerator: Accelerator) -> None:
        self.objective, self.accelerator, self.max_norm = objective, accelerator, schedule.max_gradient_norm
        self.mixed = schedule.mixed_precision
        if self.mixed is None:
            self.mixed = accelerator.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.losses: dict[str, list[float]] = defaultdict(list)

    def compute(self, examples: list[_Example], step: int) -> None:
        statistics = _BatchNormStatistics(self.objective)
        broken = []
        for example in examples:
            with nullcontext() if example is examples[-1] else self.accelerator.no_sync(self.objective):
                if not self._accumulate(example, len(examples)):
                    broken.append(example.name)
            statistics.set_aside()
        statistics.average(self.accelerator)
        parameters = [parameter for parameter in self.objective.parameters() if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm([parameter.grad for parameter in parameters])
        # Every process reaches this point, so that all stop together and before the weights are damaged.
        if broken := gather_object(broken):
            raise InputError(f"the loss is not finite on {', '.join(broken)}, at step {step}")
        if not norm.isfinite():
            names = gather_object([example.name for example in examples])
            raise InputError(f"the gradient is not finite on {', '.join(names)}, at step {step}")
        if self.max_norm:
            torch.nn.utils.clip_grads_with_norm_(parameters, self.max_norm, norm)

    def take_mean_losses(self) -> dict[str, float]:
        """Since the last call, over all processes."""
        merged: dict[str, list[float]] = defaultdict(list)
        for key, values in gather_object(list(self.losses.items())):
            merged[key] += values
        self.losses.clear()
        return {key: float(np.mean(values)) for key, values in merged.items()}

    def _accumulate(self, example: _Example, count: int) -> bool:
        """Add one example's gradient, and say whether its loss is finite."""
        device = self.accelerator.device
        torch.default_generator.manual_seed(example.seed)
        if device.type != "cpu":
            torch.get_device_module(device).manual_seed(example.seed)
        with torch.autocast(device.type, torch.bfloat16, enabled=bool(self.mixed)):
            losses = self.objective(send_to_device(example.content, device))
        total = torch.as_tensor(sum(losses.values()))
        self.accelerator.backward(total / count)
        for key, loss in losses.items():
            self.losses[key].append(loss.item())
        return bool(total.isfinite())


class _BatchNormStatistics:
    """Lets every example of a step update the running statistics from the same start, then takes the mean.

    Left alone, they would depend on which examples a process saw, and in which order.
    """

    def __init__(self, objective: torch.nn.Module) -> None:
        layers = [layer for layer in objective.modules() if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm)]
        self.buffers = [buffer for layer in layers if layer.training for buffer in layer.buffers()]
        self.start = self._read()
        self.results: list[torch.Tensor] = []

    def set_aside(self) -> None:
        self.results.append(self._read())
        self._write(self.start)

    def average(self, accelerator: Accelerator) -> None:
        if self.buffers:
            self._write(accelerator.reduce(torch.stack(self.results).mean(0), "mean"))

    def _read(self) -> torch.Tensor:
        return torch.cat([buffer.flatten().float() for buffer in self.buffers] or [torch.empty(0)])

    def _write(self, values: torch.Tensor) -> None:
        for buffer, part in zip(self.buffers, values.split([b.numel() for b in self.buffers]), strict=True):
            buffer.copy_(part.view_as(buffer))
