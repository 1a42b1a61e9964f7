"""A training run's state on disk: written whole or not at all, and checked before it is trusted."""

import json
import os
import pickle
import zipfile
from collections.abc import Mapping, Sequence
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

    def save(self, step: int) -> None:
        state = {
            "format": CHECKPOINT_FORMAT,
            "step": step,
            "settings": self._plain_settings(),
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
        self._check_settings(state.get("settings", {}))
        try:
            self.module.load_state_dict(state["weights"])
            for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
                optimizer.load_state_dict(saved)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{self.path}: belongs to another network; {START_AGAIN}") from error
        return int(state["step"])

    def _plain_settings(self) -> dict[str, Any]:
        return json.loads(json.dumps(self.settings, default=str))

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

    def _check_settings(self, saved: Mapping[str, Any]) -> None:
        changes = [
            f"{name} was {saved[name]}, now {value}"
            for name, value in self._plain_settings().items()
            if saved.get(name, value) != value
        ]
        if changes:
            raise InputError(
                f"{self.path}: the run began with other settings ({'; '.join(changes)}). "
                f"Use those to resume it; {START_AGAIN}"
            )
