"""Train the localiser on true tables, and on tables spoilt with the first finder's mistakes on unseen rooms."""

from collections.abc import Iterator

import numpy as np
import torch

from cross3dvg.datasets.tables import ObjectTable
from cross3dvg.grounding.default_model import LEXICON_FILE
from cross3dvg.grounding.finder.finder import Finder
from cross3dvg.networks.localiser import LocaliserNetworks
from cross3dvg.progress import track
from cross3dvg.training.default.finder_training import TrainingRooms, load_finder
from cross3dvg.training.default.lessons import Lessons
from cross3dvg.training.default.localiser_task import LocaliserTask
from cross3dvg.training.default.rooms import load_room, refilled
from cross3dvg.training.default.sensors import rescan
from cross3dvg.training.default.settings import DefaultTraining
from cross3dvg.training.default.spoiling import Mistakes
from cross3dvg.training.default.torch_runner import torch_runner
from cross3dvg.training.default.weights import save_weights
from cross3dvg.training.loop import Schedule, train

RESCANS = 5
TABLES_PER_STEP = 4


def out_of_fold(finder: Finder, rooms: TrainingRooms, seed: int) -> Iterator[tuple[ObjectTable, ObjectTable]]:
    """True tables beside what the finder makes of rooms that it never saw, as they are and rescanned."""
    rng = np.random.default_rng(seed)
    for name in track([name for name in rooms.scans if name in rooms.unseen_by_fold], "Finding in unseen rooms"):
        room, truth = load_room(rooms.dataset, name), rooms.tables[name]
        yield truth.take(sorted(row for row in room.parts if row >= 0)), finder.find(room.cloud()[0])
        room = refilled(room, rng)
        for _ in range(RESCANS):
            points, _, bounds = rescan(room, rng)
            moved = ObjectTable(truth.ids, truth.labels, bounds, truth.scores, truth.colors)
            yield moved.take(np.flatnonzero(np.isfinite(bounds[:, 0]))), finder.find(points)


def train_localiser(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    folder = settings.out / "localiser"
    finder = Finder(torch_runner(load_finder(settings.out / "fold", settings, rooms)), rooms.classes)
    mistakes = Mistakes(out_of_fold(finder, rooms, settings.seed))
    lessons = Lessons(rooms, settings.texts or rooms.dataset.text_names())
    lexicon = lessons.build_lexicon(rooms.classes)
    lexicon.save(folder / LEXICON_FILE)
    torch.manual_seed(settings.seed)
    networks = LocaliserNetworks(settings.localiser_width, len(rooms.classes))
    schedule = Schedule(settings.localiser_steps, TABLES_PER_STEP, settings.seed, 500, max_gradient_norm=1.0)
    train(LocaliserTask(networks, rooms.classes, lexicon, lessons, mistakes), schedule, folder)
    save_weights(networks, folder)
