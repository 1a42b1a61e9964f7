"""Train the localiser on true tables, and on tables with a finder's noise."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import torch

from cross3dvg.datasets.descriptions import Description
from cross3dvg.models.default.files import LEXICON_FILE, member_name
from cross3dvg.models.default.format2 import current_name
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.default.stage_weights import is_finished, save_weights
from cross3dvg.models.default.training_rooms import TrainingRooms
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.finder.train import load_finder
from cross3dvg.models.localiser.detector_noise import DetectorNoise
from cross3dvg.models.localiser.encoder import TextEncoder
from cross3dvg.models.localiser.examples import Examples
from cross3dvg.models.localiser.losses import LocaliserTask
from cross3dvg.models.localiser.network import LocaliserNetworks
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.runs import RunRecord
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.progress import track
from cross3dvg.synthetic.rooms.decorating import reshaped
from cross3dvg.synthetic.rooms.furnishing import Furnisher
from cross3dvg.synthetic.rooms.labelled import FEWEST_OBJECTS, load_room, refilled
from cross3dvg.synthetic.scanners.rescanning import rescan, still_seen
from cross3dvg.training.loop import Schedule, train

FIRST_RATE, FIRST_TABLES_PER_STEP = 0.006, 4
FURTHER_RATE, FURTHER_TABLES_PER_STEP = 0.0025, 6
FEW_ROOMS_RATE, FEW_ROOMS_TABLES_PER_STEP = 0.0003, 2
"""Low, since a few rooms are soon learnt by heart."""
RESCANS_A_SCAN, MOST_RESCANS = 8, 460
MAX_GRADIENT_NORM = 1.0

TrueAndFound = tuple[ObjectTable, ObjectTable]


class _Task(LocaliserTask):
    current_name = staticmethod(current_name)


def train_localisers(settings: DefaultTraining, rooms: TrainingRooms) -> None:
    """From nothing, with the noise of the fold's finder; or on from `settings.start`, with that of its finder."""
    folders = [settings.out / member_name("localiser", member) for member in range(settings.localisers)]
    if all(map(is_finished, folders)):
        return
    if settings.start_folder:
        start = DefaultNetworks.read(settings.start_folder)
        finder, shown = DefaultModel(settings.start_folder, RunRecord.read(settings.start_folder)).finder, rooms.tables
        starts, mean, rate, tables_per_step = (
            start.localisers,
            start.lexicon.mean,
            FURTHER_RATE,
            FURTHER_TABLES_PER_STEP,
        )
    else:
        finder = Finder([torch_runner(load_finder(settings.out / "fold", settings, rooms))], rooms.classes)
        shown = {name: rooms.tables[name] for name in sorted(rooms.unseen_by_fold)}
        starts, mean, rate, tables_per_step = (), None, FIRST_RATE, FIRST_TABLES_PER_STEP
    texts = settings.texts or rooms.dataset.text_names()
    examples = Examples(rooms.tables, {name: rooms.dataset.descriptions(name) for name in texts})
    noise = DetectorNoise(_found_in_rescans(finder, rooms, shown, settings.seed))
    lexicon_file = folders[0] / LEXICON_FILE
    mean = Lexicon.load(lexicon_file).mean if lexicon_file.is_file() else mean
    lexicon = Lexicon.build(examples.vocabulary(rooms.classes), TextEncoder().embed, mean)
    lexicon.save(lexicon_file)
    for member, folder in enumerate(folders):
        if is_finished(folder):
            continue
        torch.manual_seed(seed := settings.seed + member)
        is_new = member >= len(starts)
        networks = LocaliserNetworks(settings.localiser_width, len(rooms.classes)) if is_new else starts[member]
        schedule = Schedule(
            settings.localiser_steps, tables_per_step, seed, 500, MAX_GRADIENT_NORM, workers=settings.workers
        )
        train(_Task(networks, rooms.classes, lexicon, examples, noise, rate), schedule, folder)
        save_weights(networks, folder)


def train_further(
    networks: DefaultNetworks,
    tables: Mapping[str, ObjectTable],
    descriptions: Iterable[Description],
    found: Iterable[TrueAndFound],
    steps: int,
    folder: Path,
    seed: int = 0,
) -> None:
    """Train `networks.localisers` in place on a few rooms, with no download. Checkpoints go under `folder`.

    `tables` holds each scan's true objects, with any labels. Sentences are generated beside the `descriptions`, which
    may be none. `found` pairs true tables with what the finder made of their scans, the more the better.
    """
    examples, noise = Examples(tables, {"own": descriptions}), DetectorNoise(found)
    for member, localiser in enumerate(networks.localisers):
        task = LocaliserTask(localiser, networks.classes, networks.lexicon, examples, noise, FEW_ROOMS_RATE)
        schedule = Schedule(steps, FEW_ROOMS_TABLES_PER_STEP, seed + member, max_gradient_norm=MAX_GRADIENT_NORM)
        train(task, schedule, folder / member_name("localiser", member))


def _found_in_rescans(
    finder: Finder, rooms: TrainingRooms, tables: Mapping[str, ObjectTable], seed: int
) -> Iterator[TrueAndFound]:
    """A third of the rooms are scans, and the rest are tables furnished with the scans' objects."""
    rng = np.random.default_rng(seed)
    scanned = [refilled(load_room(rooms.dataset, name), rng) for name in rooms.scans if name in tables]
    furnisher, names = Furnisher(scanned, dict(tables)), list(tables)
    count = min(RESCANS_A_SCAN * len(scanned), MOST_RESCANS)
    for number in track(range(count), "Finding objects in rescans"):
        if number % 3:
            room = furnisher.furnish(names[rng.integers(len(names))], rng)
        else:
            room = scanned[rng.integers(len(scanned))]
        if len(room.parts) >= FEWEST_OBJECTS:
            # Reshaped, since a finder that goes on training has seen these objects, and names them too well.
            points, _, bounds = rescan(reshaped(room, rng.uniform(0.5, 1), rng), rng)
            yield still_seen(tables[room.name], bounds), finder.find(points)
