"""Train the localiser on true tables, and on tables spoilt with the first finder's mistakes on unseen rooms."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch

from cross3dvg.models.default.files import LEXICON_FILE, member_name
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import save_weights
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.finder.train import TrainingRooms, load_finder
from cross3dvg.models.localiser.detector_noise import Mistakes
from cross3dvg.models.localiser.examples import Lessons
from cross3dvg.models.localiser.losses import LocaliserTask
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.progress import track
from cross3dvg.synthetic.rooms.furnishing import Furnisher
from cross3dvg.synthetic.rooms.labelled import FEWEST_OBJECTS, UNLABELLED, load_room, refilled
from cross3dvg.synthetic.scanners.rescanning import rescan, still_seen
from cross3dvg.training.loop import Schedule, train

RESCANS = 6
TABLES_PER_STEP = 4


def out_of_fold(finder: Finder, rooms: TrainingRooms, seed: int) -> Iterator[tuple[ObjectTable, ObjectTable]]:
    """True tables beside what the finder makes of unseen rooms: as they are, rescanned, and furnished from them."""
    rng = np.random.default_rng(seed)
    tables = {name: rooms.tables[name] for name in sorted(rooms.unseen_by_fold)}
    scanned = [load_room(rooms.dataset, name) for name in rooms.scans if name in tables]
    for room in scanned:
        yield tables[room.name].take(sorted(room.parts.keys() - {UNLABELLED})), finder.find(room.cloud()[0])
    scanned = [refilled(room, rng) for room in scanned]
    furnisher = Furnisher(scanned, tables)
    furnished = (furnisher.furnish(name, rng) for name in tables)
    total = len(scanned) * RESCANS + len(tables)
    for room in track(chain(scanned * RESCANS, furnished), "Finding in unseen rooms", total):
        if len(room.parts) >= FEWEST_OBJECTS:
            points, _, bounds = rescan(room, rng)
            yield still_seen(tables[room.name], bounds), finder.find(points)


def train_localisers(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    finder = Finder([torch_runner(load_finder(settings.out / "fold", settings, rooms))], rooms.classes)
    mistakes = Mistakes(out_of_fold(finder, rooms, settings.seed))
    lessons = Lessons(rooms, settings.texts or rooms.dataset.text_names())
    lexicon = lessons.build_lexicon(rooms.classes)
    lexicon.save(settings.out / "localiser" / LEXICON_FILE)
    for member in range(settings.localisers):
        folder, seed = settings.out / member_name("localiser", member), settings.seed + member
        torch.manual_seed(seed)
        networks = LocaliserNetworks(settings.localiser_width, len(rooms.classes))
        schedule = Schedule(settings.localiser_steps, TABLES_PER_STEP, seed, 500, max_gradient_norm=1.0)
        train(LocaliserTask(networks, rooms.classes, lexicon, lessons, mistakes), schedule, folder)
        save_weights(networks, folder)
