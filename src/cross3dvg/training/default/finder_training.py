"""Train the finder: first on a fold of the rooms, then on all of them."""

import zlib
from collections import Counter
from pathlib import Path

import torch

from cross3dvg.datasets.labels import canonical
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.datasets.tables import STRUCTURE
from cross3dvg.errors import InputError
from cross3dvg.networks.finder import FinderNetworks
from cross3dvg.progress import track
from cross3dvg.training.default.finder_task import OTHER, FinderTask
from cross3dvg.training.default.rooms import load_room
from cross3dvg.training.default.settings import DefaultTraining
from cross3dvg.training.default.weights import load_weights, save_weights
from cross3dvg.training.loop import Schedule, train

FOLDS = 4
FEWEST_EXAMPLES = 4
VIEWS_PER_STEP = 4
PEAK_RATES = {"fold": 0.02, "finder": 0.012}


class TrainingRooms:
    """Which scans and tables of a set are used, and the classes that the finder learns."""

    def __init__(self, settings: DefaultTraining) -> None:
        self.dataset = dataset = PreparedSet(settings.set)
        used = [name for name in dataset.table_ids() if dataset.room(name) not in settings.leave_out]
        self.tables = {name: dataset.table(name) for name in used}
        self.scans = [name for name in dataset.scan_ids() if name in self.tables]
        rooms = sorted({dataset.room(name) for name in self.scans}, key=lambda room: zlib.crc32(room.encode()))
        if len(rooms) < 2:
            raise InputError(f"{settings.set}: training needs labelled scans of at least two rooms")
        self.unseen_by_fold = {name for name in used if dataset.room(name) in rooms[::FOLDS]}
        counts = Counter(canonical(label) for name in self.scans for label in self.tables[name].labels)
        common = sorted(label for label, count in counts.items() if count >= FEWEST_EXAMPLES)
        self.classes = list(dict.fromkeys([*STRUCTURE, OTHER, *common]))


def load_finder(folder: Path, settings: DefaultTraining, rooms: TrainingRooms) -> FinderNetworks:
    return load_weights(FinderNetworks(settings.finder_width, len(rooms.classes)), folder)


def train_finder(stage: str, settings: DefaultTraining, rooms: TrainingRooms) -> None:
    torch.manual_seed(settings.seed)
    if stage == "fold":
        networks = FinderNetworks(settings.finder_width, len(rooms.classes))
        hidden, steps, seed = rooms.unseen_by_fold, settings.fold_steps, settings.seed
    else:
        networks = load_finder(settings.out / "fold", settings, rooms)
        hidden, steps, seed = set(), settings.finder_steps, settings.seed + 1
    scans = [load_room(rooms.dataset, name) for name in track(rooms.scans, "Reading scans") if name not in hidden]
    tables = {name: table for name, table in rooms.tables.items() if name not in hidden}
    task = FinderTask(networks, rooms.classes, scans, tables, seed, PEAK_RATES[stage])
    train(
        task, Schedule(steps, VIEWS_PER_STEP, seed, checkpoint_every=500, max_gradient_norm=2.0), settings.out / stage
    )
    save_weights(networks, settings.out / stage)
