"""Train a first finder on a fold of the rooms, then from it one finder for each scale on all of them."""

import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.models.default.files import member_name
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import load_weights, save_weights
from cross3dvg.models.finder.losses import OTHER, FinderTask
from cross3dvg.models.finder.network import FinderNetworks
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE
from cross3dvg.progress import track
from cross3dvg.synthetic.rooms.labelled import load_room
from cross3dvg.synthetic.rooms.supply import RoomSupply
from cross3dvg.training.loop import Schedule, train

FOLDS = 4
FEWEST_EXAMPLES = 4
VIEWS_PER_STEP = 6
FOLD_RATE, PEAK_RATE = 0.02, 0.011
PLAIN_FROM = 0.77
THRESHOLDS = ((0.005, 0.011), (0.008, 0.017))
"""The superpoints that each finder learns on, around its scale at inference."""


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


def train_fold(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    torch.manual_seed(settings.seed)
    networks, thresholds = (
        FinderNetworks(settings.finder_width, len(rooms.classes)),
        (THRESHOLDS[0][0], THRESHOLDS[-1][1]),
    )
    supply = _supply(rooms, rooms.unseen_by_fold, settings.seed)
    task = FinderTask(networks, rooms.classes, supply, thresholds, settings.seed, FOLD_RATE)
    _train(task, settings.fold_steps, settings.out / "fold")


def train_finders(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    starts = [load_finder(settings.out / "fold", settings, rooms) for _ in THRESHOLDS]
    supply = _supply(rooms, set(), settings.seed)
    for member, (networks, thresholds) in enumerate(zip(starts, THRESHOLDS, strict=True)):
        # The fine finder ends on plainer rooms, and the coarse one keeps to the hard ones.
        plain_from = np.inf if member else PLAIN_FROM * settings.finder_steps * VIEWS_PER_STEP
        task = FinderTask(
            networks, rooms.classes, supply, thresholds, settings.seed + 1 + member, PEAK_RATE, plain_from
        )
        _train(task, settings.finder_steps, settings.out / member_name("finder", member))


def _supply(rooms: TrainingRooms, hidden: set[str], seed: int) -> RoomSupply:
    scans = [load_room(rooms.dataset, name) for name in track(rooms.scans, "Reading scans") if name not in hidden]
    tables = {name: table for name, table in rooms.tables.items() if name not in hidden}
    return RoomSupply(scans, tables, np.random.default_rng(seed))


def _train(task: FinderTask, steps: int, folder: Path) -> None:
    train(task, Schedule(steps, VIEWS_PER_STEP, task.seed, checkpoint_every=500, max_gradient_norm=2.0), folder)
    save_weights(task.networks, folder)
