"""A training run's state on disk: written whole or not at all, and checked before it is trusted."""

import itertools
import json
import os
import pickle
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cross3dvg.errors import InputError
from cross3dvg.files import replacing

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_FORMAT = 1
START_AGAIN = "delete it or choose another folder to start again"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    module: torch.nn.Module
    optimizers: Sequence[torch.optim.Optimizer]
    settings: Mapping[str, Any]
    """Whatever decides the result. A run goes on only under the settings that began it."""
    current_name: Callable[[str], str] | None = None
    """For a network that has changed since a release: today's name of a saved weight. It may also have more."""

    def save(self, step: int) -> None:
        state = {
            "format": CHECKPOINT_FORMAT,
            "step": step,
            "settings": _plain(self.settings),
            "weights": self.module.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
        }
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())

    def resume(self) -> int:
        """Restore the weights and optimizers, and return the number of steps done: 0 for a new run."""
        if not self.path.exists():
            return 0
        state = self._read()
        check_same_settings(self.path, state.get("settings", {}), self.settings)
        try:
            weights = state["weights"]
            if self.current_name:
                weights = {self.current_name(name): values for name, values in weights.items()}
            self.module.load_state_dict(self.module.state_dict() | weights if self.current_name else weights)
            known = {weight for name, weight in self.module.named_parameters() if name in weights}
            for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
                optimizer.load_state_dict(_with_new_weights(saved, optimizer, known))
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{self.path}: belongs to another network; {START_AGAIN}") from error
        return int(state["step"])

    def _read(self) -> dict[str, Any]:
        try:
            # torch.load does not verify the archive's checksums.
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, OSError, ValueError) as error:
            raise InputError(f"{self.path}: the checkpoint is damaged; {START_AGAIN}") from error
        if not isinstance(state, dict) or state.get("format") != CHECKPOINT_FORMAT:
            raise InputError(f"{self.path}: not a checkpoint that this version of cross3dvg can read; {START_AGAIN}")
        return state


def check_same_settings(path: Path, saved: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    changes = [
        f"{name} was {saved[name]}, now {value}"
        for name, value in _plain(now).items()
        if saved.get(name, value) != value
    ]
    if changes:
        raise InputError(
            f"{path}: the run began with other settings ({'; '.join(changes)}). Use those to resume it; {START_AGAIN}"
        )


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings, default=str))


def _with_new_weights(
    saved: dict[str, Any], optimizer: torch.optim.Optimizer, known: set[torch.nn.Parameter]
) -> dict[str, Any]:
    """An optimizer's state goes by the order of its weights. Those that it never knew get numbers without a state."""
    unused = itertools.count(-1, -1)
    groups = []
    for group, now in zip(saved["param_groups"], optimizer.param_groups, strict=True):
        if len(group["params"]) != sum(weight in known for weight in now["params"]):
            raise ValueError("the optimizer had other weights")
        numbers = iter(group["params"])
        groups.append(group | {"params": [next(numbers if weight in known else unused) for weight in now["params"]]})
    return saved | {"param_groups": groups}
