"""`cross3dvg train default`: the stages in order, then the export."""

from dataclasses import asdict

import torch

from cross3dvg.errors import InputError
from cross3dvg.models.default.files import LEXICON_FILE, member_name
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import load_weights
from cross3dvg.models.finder.network import FinderNetworks
from cross3dvg.models.finder.train import (
    THRESHOLDS,
    VIEWS_PER_STEP,
    TrainingRooms,
    load_finder,
    train_finders,
    train_fold,
)
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.localiser.train import TABLES_PER_STEP, train_localisers
from cross3dvg.training.loop import processes

LOCAL_SETTINGS = ("set", "out", "stages")
"""These say nothing about the model, so its record leaves them out."""


def train_default(settings: DefaultTraining) -> None:
    if settings.localisers < 1:
        raise InputError(f"--localisers must be at least 1, not {settings.localisers}")
    torch.set_flush_denormal(True)  # Denormal numbers slow a CPU's arithmetic many times over.
    try:
        _run_stages(settings)
    finally:
        torch.set_flush_denormal(False)  # The setting would outlast us, and change the caller's own arithmetic.


def _run_stages(settings: DefaultTraining) -> None:
    rooms = TrainingRooms(settings)
    for stage, run in (("fold", train_fold), ("finder", train_finders), ("localiser", train_localisers)):
        if stage in settings.stages:
            run(settings, rooms)
    if "export" in settings.stages and processes().is_main_process:
        _export_run(settings, rooms)


def load_networks(
    settings: DefaultTraining, rooms: TrainingRooms
) -> tuple[list[FinderNetworks], list[LocaliserNetworks]]:
    """The trained finders and localisers."""
    finders = [settings.out / member_name("finder", member) for member in range(len(THRESHOLDS))]
    localisers = [settings.out / member_name("localiser", member) for member in range(settings.localisers)]
    return [load_finder(folder, settings, rooms) for folder in finders], [
        load_weights(LocaliserNetworks(settings.localiser_width, len(rooms.classes)), folder) for folder in localisers
    ]


def _export_run(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    finders, localisers = load_networks(settings, rooms)
    lexicon = Lexicon.load(settings.out / "localiser" / LEXICON_FILE)
    views = (settings.fold_steps + len(finders) * settings.finder_steps) * VIEWS_PER_STEP
    examples = len(localisers) * settings.localiser_steps * TABLES_PER_STEP
    budget = f"{views:,} views of {len(rooms.scans)} scans; {examples:,} of {len(rooms.tables):,} tables"
    recorded = {name: value for name, value in asdict(settings).items() if name not in LOCAL_SETTINGS}
    DefaultNetworks(finders, localisers, rooms.classes, lexicon).write(
        settings.out, sorted(rooms.dataset.datasets), recorded | {"budget": budget}
    )
