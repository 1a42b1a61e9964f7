"""`cross3dvg train default`: the stages in order, then the export."""

from dataclasses import asdict

import torch
from torch import nn

from cross3dvg.grounding.default_model import LEXICON_FILE
from cross3dvg.grounding.localiser.words import Lexicon
from cross3dvg.grounding.model import RunRecord
from cross3dvg.networks.localiser import LocaliserNetworks
from cross3dvg.training.default.export import export_networks
from cross3dvg.training.default.finder_training import VIEWS_PER_STEP, TrainingRooms, load_finder, train_finder
from cross3dvg.training.default.localiser_training import TABLES_PER_STEP, train_localiser
from cross3dvg.training.default.settings import DefaultTraining
from cross3dvg.training.default.weights import load_weights
from cross3dvg.training.loop import processes

LOCAL_SETTINGS = ("set", "out", "stages")
"""These say nothing about the model, so its record leaves them out."""


def train_default(settings: DefaultTraining) -> None:
    torch.set_flush_denormal(True)  # Denormal numbers slow a CPU's arithmetic many times over.
    rooms = TrainingRooms(settings)
    for stage in ("fold", "finder"):
        if stage in settings.stages:
            train_finder(stage, settings, rooms)
    if "localiser" in settings.stages:
        train_localiser(settings, rooms)
    if "export" in settings.stages and processes().is_main_process:
        _export_run(settings, rooms)


def load_networks(settings: DefaultTraining, rooms: TrainingRooms) -> nn.ModuleDict:
    """The six trained networks by name."""
    finder = load_finder(settings.out / "finder", settings, rooms)
    localiser = load_weights(
        LocaliserNetworks(settings.localiser_width, len(rooms.classes)), settings.out / "localiser"
    )
    return nn.ModuleDict(dict(finder.named_children()) | dict(localiser.named_children()))


def _export_run(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    networks = load_networks(settings, rooms)
    lexicon = Lexicon.load(settings.out / "localiser" / LEXICON_FILE)
    export_networks(networks, rooms.classes, lexicon, settings.out)
    lexicon.save(settings.out / LEXICON_FILE)
    views = (settings.fold_steps + settings.finder_steps) * VIEWS_PER_STEP
    lessons = settings.localiser_steps * TABLES_PER_STEP
    budget = f"{views:,} views of {len(rooms.scans)} scans; {lessons:,} of {len(rooms.tables):,} tables"
    recorded = {name: value for name, value in asdict(settings).items() if name not in LOCAL_SETTINGS}
    recorded |= {"budget": budget, "classes": rooms.classes}
    RunRecord("default", "cross3dvg", sorted(rooms.dataset.datasets), recorded).write(settings.out)
