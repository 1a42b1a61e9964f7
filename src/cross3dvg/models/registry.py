"""Every family of models, by the name that a run's record gives."""

import pkgutil
from pathlib import Path
from typing import NamedTuple

from cross3dvg.errors import InputError, require_extra
from cross3dvg.models.protocol import Model
from cross3dvg.models.runs import RunRecord


class Family(NamedTuple):
    """Its code is named, not imported, so that one family never loads another's libraries."""

    model: str
    """The class that opens a run, given its folder and its record."""
    settings: str
    """The dataclass that gives `cross3dvg train FAMILY` its options."""
    train: str
    """The function that takes those settings."""
    needs: tuple[str, ...] = ()
    """The modules of the 'train' extra that inference needs too."""


FAMILIES = {
    "default": Family(
        "default.predict:DefaultModel", "default.settings:DefaultTraining", "default.train:train_default"
    ),
    "paper": Family(
        "paper.predict:PaperModel",
        "paper.train.settings:PaperTraining",
        "paper.train.run:train_paper",
        needs=("torch", "safetensors"),
    ),
}


def open_model(folder: Path, record: RunRecord) -> Model:
    if record.family not in FAMILIES:
        raise InputError(f"{folder}: unknown model family {record.family!r}")
    family = FAMILIES[record.family]
    require_extra("train", *family.needs)
    return _resolve(family.model)(folder, record)


def training_settings() -> dict[str, type]:
    return {name: _resolve(family.settings) for name, family in FAMILIES.items()}


def train(settings: object) -> None:
    """Train the family whose settings these are."""
    require_extra("train", "torch", "accelerate", "safetensors")
    (name,) = (name for name, kind in training_settings().items() if isinstance(settings, kind))
    _resolve(FAMILIES[name].train)(settings)


def _resolve(name: str) -> type:
    return pkgutil.resolve_name(f"{__package__}.{name}")
