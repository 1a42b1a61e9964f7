"""The finder's stages: a first finder on a fold of the rooms, from it one for each scale, then both together."""

import copy
import logging
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cross3dvg.files import read_json, write_json
from cross3dvg.models.default.files import member_name
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import is_finished, load_weights, save_weights
from cross3dvg.models.default.training_rooms import TrainingRooms
from cross3dvg.models.finder.examples import segments
from cross3dvg.models.finder.losses import OTHER
from cross3dvg.models.finder.network import FinderNetworks
from cross3dvg.models.finder.task import THRESHOLDS, FinderTask
from cross3dvg.progress import track
from cross3dvg.synthetic.furniture.catalogue import DEBIAN_FOLDER, read_catalogue
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.labelled import load_room
from cross3dvg.synthetic.rooms.supply import Mix, RoomSupply
from cross3dvg.training.loop import Schedule, train

CLOUDS_PER_STEP = 6
FOLD_RATE, FINDER_RATE, JOINT_RATE = 0.02, 0.011, 0.005
SHAPE_MIX = Mix(plain=0.1)
JOINT_MIX = Mix(plain=0.18, painted=0.3, real_colour=0.04)
JOINT_KEPT = 0.5
"""The mean of the weights before and after the joint stage does better than the weights after it."""
MORE_CLASSES_FILE = "more_classes.json"

log = logging.getLogger(__name__)


def load_finder(folder: Path, settings: DefaultTraining, rooms: TrainingRooms, more: int = 0) -> FinderNetworks:
    return load_weights(FinderNetworks(settings.finder_width, len(rooms.classes) + more), folder)


def load_joint_finders(settings: DefaultTraining, rooms: TrainingRooms) -> tuple[list[FinderNetworks], list[str]]:
    """With the classes that the catalogue added."""
    listed = settings.out / "joint" / MORE_CLASSES_FILE
    more = read_json(listed) if listed.is_file() else []
    return [load_finder(folder, settings, rooms, len(more)) for folder in _folders(settings, "joint")], more


def train_fold(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    if settings.start or is_finished(settings.out / "fold"):
        return
    torch.manual_seed(settings.seed)
    networks = FinderNetworks(settings.finder_width, len(rooms.classes))
    clouds = partial(_supply(settings, rooms, Workshop(), rooms.unseen_by_fold).scan, SHAPE_MIX, segments)
    all_scales = [(THRESHOLDS[0][0], THRESHOLDS[-1][1])]
    task = FinderTask([networks], all_scales, rooms.classes, clouds, settings.seed, FOLD_RATE)
    _train(task, settings, settings.fold_steps, settings.out / "fold")
    save_weights(networks, settings.out / "fold")


def train_finders(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    if settings.start or is_finished(_folders(settings, "finder")[-1]):
        return
    starts = [load_finder(settings.out / "fold", settings, rooms) for _ in THRESHOLDS]
    clouds = partial(_supply(settings, rooms, Workshop()).scan, SHAPE_MIX, segments)
    for member, (networks, folder) in enumerate(zip(starts, _folders(settings, "finder"), strict=True)):
        seed = settings.seed + 1 + member
        task = FinderTask([networks], [THRESHOLDS[member]], rooms.classes, clouds, seed, FINDER_RATE)
        _train(task, settings, settings.finder_steps, folder)
        save_weights(networks, folder)


def train_jointly(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    if is_finished(_folders(settings, "joint")[-1]):
        return
    if settings.start_folder:
        start = DefaultNetworks.read(settings.start_folder)
        finders, more = start.finders, list(start.more_classes)
    else:
        finders, more = [load_finder(folder, settings, rooms) for folder in _folders(settings, "finder")], []
    workshop = _workshop(settings)
    new = sorted(workshop.catalogue.keys() - rooms.classes - set(more))
    more, starts = more + new, copy.deepcopy(finders)
    for networks in finders:
        networks.add_classes([rooms.classes.index(OTHER)] * len(new))
    clouds = partial(_supply(settings, rooms, workshop).scan, JOINT_MIX, segments)
    task = FinderTask(finders, THRESHOLDS, rooms.classes + more, clouds, settings.seed + 3, JOINT_RATE)
    write_json(settings.out / "joint" / MORE_CLASSES_FILE, more)
    folders = _folders(settings, "joint")
    _train(task, settings, settings.joint_steps, folders[0])
    for networks, before, folder in zip(finders, starts, folders, strict=True):
        networks.fall_back(before, JOINT_KEPT)
        save_weights(networks, folder)


def _folders(settings: DefaultTraining, stage: str) -> list[Path]:
    return [settings.out / member_name(stage, member) for member in range(len(THRESHOLDS))]


def _workshop(settings: DefaultTraining) -> Workshop:
    cache = settings.out / "furniture.npz"
    if settings.furniture or DEBIAN_FOLDER.is_dir() or cache.is_file():
        return Workshop(read_catalogue(settings.furniture or DEBIAN_FOLDER, cache))
    log.info("sweethome3d-furniture is not installed, so rooms are furnished without its models.")
    return Workshop()


def _supply(
    settings: DefaultTraining, rooms: TrainingRooms, workshop: Workshop, hidden: Collection[str] = ()
) -> RoomSupply:
    scans = [load_room(rooms.dataset, name) for name in track(rooms.scans, "Reading scans") if name not in hidden]
    tables = {name: table for name, table in rooms.tables.items() if name not in hidden}
    return RoomSupply(scans, tables, workshop, np.random.default_rng(settings.seed))


def _train(task: FinderTask, settings: DefaultTraining, steps: int, folder: Path) -> None:
    schedule = Schedule(steps, CLOUDS_PER_STEP, task.seed, 250, task.max_gradient_norm, workers=settings.workers)
    train(task, schedule, folder)
