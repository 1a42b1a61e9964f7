"""`cross3dvg train default`: the stages in order, then the export."""

import json
import logging
from dataclasses import asdict
from typing import Any

from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.models.default.files import LEXICON_FILE, member_name
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import load_weights
from cross3dvg.models.default.training_rooms import TrainingRooms
from cross3dvg.models.finder.predict import FinderOptions
from cross3dvg.models.finder.train import load_joint_finders, train_finders, train_fold, train_jointly
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.localiser.train import train_localisers
from cross3dvg.models.runs import RECORD_FILE, RunRecord
from cross3dvg.training.checkpoints import check_same_settings
from cross3dvg.training.launch import processes
from cross3dvg.training.loop import pausing_after, without_denormals

STAGES = {"fold": train_fold, "finder": train_finders, "joint": train_jointly, "localiser": train_localisers}
LOCAL_SETTINGS = ("set", "out", "stages", "furniture", "start", "minutes", "workers")
"""These are paths, or say nothing about the model, so its record leaves them out."""
BEGUN_FILE = "begun.json"

log = logging.getLogger(__name__)


def train_default(settings: DefaultTraining) -> None:
    for name in ("localisers", *(f"{stage}_steps" for stage in STAGES)):
        least = 0 if settings.start and name != "localisers" else 1
        if getattr(settings, name) < least:
            raise InputError(f"--{name.replace('_', '-')} must be at least {least}, not {getattr(settings, name)}")
    rooms = TrainingRooms(settings)
    recorded = {name: value for name, value in asdict(settings).items() if name not in LOCAL_SETTINGS}
    if _is_done(settings, rooms, recorded):
        log.info("%s: this run is finished already.", settings.out)
        return
    with without_denormals(), pausing_after(settings.minutes):
        for stage, run in STAGES.items():
            if stage in settings.stages:
                run(settings, rooms)
        if "export" in settings.stages and processes().is_main_process:
            _trained(settings, rooms).write(
                settings.out,
                sorted(rooms.dataset.datasets),
                recorded | FinderOptions(sees_colour=True, turns=True)._asdict(),
            )


def _is_done(settings: DefaultTraining, rooms: TrainingRooms, recorded: dict[str, Any]) -> bool:
    """Refuses a folder that holds any other run, finished or begun."""
    begun = settings.out / BEGUN_FILE
    fixed = recorded | {"data": rooms.checksum(), "start": settings.start, "furniture": settings.furniture}
    if begun.is_file():
        check_same_settings(settings.out, read_json(begun), fixed)
    if (settings.out / RECORD_FILE).is_file():
        record = RunRecord.read(settings.out)
        if record.family != "default" or not (begun.is_file() or (settings.out / "fold").is_dir()):
            raise InputError(f"{settings.out}: it holds a finished run, which would be lost; choose another folder")
        check_same_settings(settings.out, record.settings, recorded | {"classes": rooms.classes})
        return True
    if processes().is_main_process:
        write_json(begun, json.loads(json.dumps(fixed, default=str)), indent=1)
    return False


def _trained(settings: DefaultTraining, rooms: TrainingRooms) -> DefaultNetworks:
    finders, more_classes = load_joint_finders(settings, rooms)
    folders = [settings.out / member_name("localiser", member) for member in range(settings.localisers)]
    localisers = [
        load_weights(LocaliserNetworks(settings.localiser_width, len(rooms.classes)), folder) for folder in folders
    ]
    return DefaultNetworks(finders, localisers, rooms.classes, Lexicon.load(folders[0] / LEXICON_FILE), more_classes)
