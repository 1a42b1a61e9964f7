"""`cross3dvg finetune`: train a finished default model further, on a few of a user's rooms."""

import copy
import logging
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mode

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.models.default.judging import Exam, Figures, find_in, names_given
from cross3dvg.models.default.networks import DefaultNetworks
from cross3dvg.models.default.own_rooms import OwnScan, new_labels, split_set
from cross3dvg.models.finder.examples import segments
from cross3dvg.models.finder.losses import OTHER
from cross3dvg.models.finder.predict import Finder, FinderOptions
from cross3dvg.models.finder.task import THRESHOLDS, FinderTask
from cross3dvg.models.localiser.predict import Localiser
from cross3dvg.models.localiser.train import train_further
from cross3dvg.models.runs import BUNDLED_RUN, RunRecord
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.supply import Mix, RoomSupply
from cross3dvg.training.loop import Schedule, train, without_denormals

FINDER_SHARE, LOCALISER_SHARE = 0.7, 0.75
"""Of the time that is left when each begins. The rest goes on judging and exporting."""
FINDER_RATE, CLOUDS_PER_STEP = 0.0012, 3
MIX = Mix(retaken=0.5, plain=0.1, painted=0.2)
"""The other rooms get furniture of random design and an imitated scanner, so that the finder keeps those skills."""
ABSENT_HANDICAP = 3.5
"""Classes that the rooms lack start this far down and are raised again afterwards, so that none is forgotten."""
NEW_SHARES = (0.55, 0.3)
"""The finders keep one of these shares of what changed. All of it would fit a few rooms at the cost of every other."""
TRIAL_STEPS = 4
MOST_SCANS_SHOWN = 8
"""To the finder, to see what it makes of the rooms."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FineTuning:
    out: Path
    taught: int
    held_out: Sequence[str]
    before: Figures
    after: Figures
    kept: Sequence[str]
    """The parts whose new weights were no worse."""
    labels: Sequence[str]
    """Those that the finder has learnt."""

    def __str__(self) -> str:
        titles = ("Objects found", "Found and rightly named", "Sentences answered")
        rows = zip(titles, self.before, self.after, strict=True)
        lines = [
            f"Learnt from {self.taught} scans, and judged on {', '.join(self.held_out)}.",
            f"{'Held out, % at IoU 0.25':26}{'before':>8}{'after':>8}",
            *(f"{title:26}{before:8.1f}{after:8.1f}" for title, before, after in rows),
            *(
                f"The new {part} was worse there, so the old one is kept."
                for part in ("finder", "localiser")
                if part not in self.kept
            ),
            *([f"New labels: {', '.join(self.labels)}."] if self.labels else []),
        ]
        return "\n".join([*lines, f"Wrote {self.out}"])


def finetune(folder: Path, out: Path, minutes: float = 5, model: Path | None = None, seed: int = 0) -> FineTuning:
    if not 0 < minutes < math.inf:
        raise InputError(f"--minutes must be a number above 0, not {minutes}")
    if seed < 0:
        raise InputError(f"--seed must not be negative, but is {seed}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is in use already, and what it holds would be lost; choose a new folder")
    deadline, rng = time.process_time() + 60 * minutes, np.random.default_rng(seed)
    prepared, start = PreparedSet(folder), model or BUNDLED_RUN
    record, networks = RunRecord.read(start), DefaultNetworks.read(start)
    taught, held_out = split_set(prepared, networks.finder_classes, rng)
    out.mkdir(parents=True, exist_ok=True)
    exam, kept, options = Exam(held_out, rng), [], FinderOptions.of(record.settings)
    # The networks are too small to gain from more threads.
    with without_denormals(), threadpool_limits(1), tempfile.TemporaryDirectory(dir=out) as scratch:
        found = [find_in(scan, _finder(networks, options)) for scan in held_out]
        before = after = exam.figures(found, _localiser(networks))

        trained = _with_new_finders(networks, taught, options, FINDER_SHARE * _left(deadline), Path(scratch), seed)
        for trial in [_partly(trained, networks, share) for share in NEW_SHARES]:
            found_anew = [find_in(scan, _finder(trial, options)) for scan in held_out]
            figures = exam.figures(found_anew, _localiser(trial))
            if figures.answered >= before.answered and sum(figures) >= sum(after):
                networks, found, after, kept = trial, found_anew, figures, ["finder"]

        trial = _with_new_localisers(networks, taught, options, deadline, Path(scratch), seed)
        if (figures := exam.figures(found, _localiser(trial))).answered >= after.answered:
            networks, after, kept = trial, figures, [*kept, "localiser"]

    facts = {"minutes": minutes, "seed": seed, "scans": len(taught), "kept": kept}
    settings = record.settings | {"finetuned": [*record.settings.get("finetuned", []), facts]}
    networks.write(out, sorted({*record.trained_on, *prepared.datasets}), settings)
    learnt = networks.more_classes[len(record.settings.get("more_classes", [])) :]
    return FineTuning(out, len(taught), [scan.room.name for scan in held_out], before, after, kept, learnt)


def _with_new_finders(
    old: DefaultNetworks, scans: Sequence[OwnScan], options: FinderOptions, seconds: float, scratch: Path, seed: int
) -> DefaultNetworks:
    labels = new_labels(scans, old.finder_classes)
    new = replace(old, finders=copy.deepcopy(old.finders), more_classes=[*old.more_classes, *labels])
    # A new label starts from the name that its objects had, and takes that name's place if the rooms never use it.
    shown = _shown(scans) if labels else ()
    named = [pair for scan in shown for pair in names_given(scan.table, find_in(scan, _finder(old, options)))]
    likes = [mode([given for own, given in named if own == label and given] or [OTHER]) for label in labels]
    for finder in new.finders:
        finder.add_classes([old.finder_classes.index(like) for like in likes])
    rooms = [scan.room if options.sees_colour else replace(scan.room, colors=None) for scan in scans]
    supply = RoomSupply(rooms, {scan.room.name: scan.table for scan in scans}, Workshop(), np.random.default_rng(seed))
    clouds = partial(supply.scan, MIX if options.sees_colour else MIX._replace(painted=0), segments)
    task = FinderTask(new.finders, THRESHOLDS, new.finder_classes, clouds, seed, FINDER_RATE)

    def run(steps: int, folder: Path) -> None:
        train(task, Schedule(steps, CLOUDS_PER_STEP, seed, steps, task.max_gradient_norm), folder)

    present = {label for room in rooms for label in room.labels}.union(likes)
    handicaps = torch.tensor([ABSENT_HANDICAP * (name not in present) for name in new.finder_classes])
    for finder in new.finders:
        finder.shift_classes(-handicaps)
    _train_for(seconds, run, new.finders, scratch / "finder")
    for finder in new.finders:
        finder.shift_classes(handicaps)
    return new


def _partly(trained: DefaultNetworks, old: DefaultNetworks, share: float) -> DefaultNetworks:
    finders = copy.deepcopy(trained.finders)
    for finder, start in zip(finders, old.finders, strict=True):
        finder.fall_back(start, share)
    return replace(trained, finders=finders)


def _with_new_localisers(
    old: DefaultNetworks, scans: Sequence[OwnScan], options: FinderOptions, deadline: float, scratch: Path, seed: int
) -> DefaultNetworks:
    new = replace(old, localisers=copy.deepcopy(old.localisers))
    tables = {scan.room.name: scan.table for scan in scans}
    said = [description for scan in scans for description in scan.descriptions]
    found = [(scan.table, find_in(scan, _finder(old, options))) for scan in _shown(scans)]
    run = partial(train_further, new, tables, said, found, seed=seed)
    _train_for(LOCALISER_SHARE * _left(deadline), run, new.localisers, scratch / "localiser")
    return new


def _train_for(seconds: float, run: Callable[[int, Path], None], members: Sequence[nn.Module], folder: Path) -> None:
    """The learning rate falls to zero at the last step, so a trial must first tell how many steps there is time for."""
    deadline, together = time.process_time() + seconds, nn.ModuleList(members)
    start = copy.deepcopy(together.state_dict())
    # The first trial also compiles code and fills caches.
    for trial in ("warming", "timing"):
        began = time.process_time()
        run(TRIAL_STEPS, folder / trial)
        together.load_state_dict(start)
    steps = max(1, int(TRIAL_STEPS * _left(deadline) / (time.process_time() - began)))
    log.info("Training the %s for %d steps.", folder.name, steps)
    run(steps, folder)
    together.cpu()


def _shown(scans: Sequence[OwnScan]) -> Sequence[OwnScan]:
    return scans[:: math.ceil(len(scans) / MOST_SCANS_SHOWN)]


def _left(deadline: float) -> float:
    return deadline - time.process_time()


def _finder(networks: DefaultNetworks, options: FinderOptions) -> Finder:
    return Finder([torch_runner(finder) for finder in networks.finders], networks.finder_classes, options)


def _localiser(networks: DefaultNetworks) -> Localiser:
    return Localiser([torch_runner(member) for member in networks.localisers], networks.classes, networks.lexicon)
