"""Fit the two scorers that levelling uses: python -m cross3dvg.models.levelling SET"""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import tyro
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from cross3dvg.datasets.sets import PreparedSet, room_of
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.levelling.axes import main_axes
from cross3dvg.geometry.levelling.features import LOG_STEP, ROOM_SIZES, room_size, size_features, up_features
from cross3dvg.geometry.levelling.floor import floor_level, frame_on_floor
from cross3dvg.geometry.levelling.scorers import WEIGHTS
from cross3dvg.geometry.levelling.surface import Surface, survey
from cross3dvg.progress import track
from cross3dvg.synthetic.scanners.other_scanners import Room, rescanned

HELD_OUT_ROOM = "scene0000"
FEWEST_POINTS = 2000
HIDDEN, EPOCHS, BATCH, DROPOUT = 48, 30, 64, 0.25


class Example(NamedTuple):
    """Each scorer's features for every choice, and the chance of each choice that it should learn."""

    ups: Float[np.ndarray, "6 features"]
    true_up: Float[np.ndarray, "6"]
    sizes: Float[np.ndarray, "sizes features"]
    true_size: Float[np.ndarray, " sizes"]


def examples_of(points: Points, rng: np.random.Generator) -> Iterator[Example]:
    """What levelling sees of these points, which are in metres with z up, once they are turned at random."""
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    tiles = survey(points @ turn.T).tiles if len(points) >= FEWEST_POINTS else []
    if not tiles:
        return
    surface = Surface.joined(tiles)
    axes = main_axes(surface)
    choices = np.concatenate([axes, -axes])
    agreement = choices @ turn[:, 2]
    if agreement.max() < np.cos(np.radians(20)):
        return
    frame = frame_on_floor(surface, choices[agreement.argmax()])
    for tile in tiles:
        level = tile.turned(frame)
        floor = floor_level(level)
        true_size = torch.tensor(-((np.log(ROOM_SIZES / room_size(level, floor)[0]) / LOG_STEP) ** 2)).softmax(0)
        true_up = np.eye(6)[agreement.argmax()]
        yield Example(up_features(tile.turned(axes)), true_up, size_features(level, floor), true_size.numpy())


def fit_scorer(name: str, features: np.ndarray, chances: np.ndarray) -> dict[str, np.ndarray]:
    """One hidden layer that scores each choice alone, trained on a softmax over the choices."""
    mean, spread = features.mean((0, 1)), features.std((0, 1)) + 0.02
    inputs, targets = torch.tensor((features - mean) / spread), torch.tensor(chances, dtype=torch.float32)
    hidden, out = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 1, bias=False)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *out.parameters()], weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=EPOCHS * -(-len(inputs) // BATCH))
    for _ in track(range(EPOCHS), f"Fitting the {name} scorer"):
        for rows in torch.randperm(len(inputs)).split(BATCH):
            # All the choices of one example lose the same features.
            kept = torch.nn.functional.dropout(torch.ones(len(rows), 1, len(mean)), DROPOUT)
            scores = out(hidden(inputs[rows] * kept).relu()).squeeze(-1)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, targets[rows]).backward()
            optimiser.step()
            schedule.step()
    weights = hidden.weight.detach().numpy().T / spread[:, None]
    return {
        f"{name}_hidden": weights,
        f"{name}_bias": hidden.bias.detach().numpy() - mean @ weights,
        f"{name}_out": out.weight.detach().numpy()[0],
    }


def run(source: Path, /, out: Path = WEIGHTS, views: int = 40, seed: int = 0) -> None:
    """Fit the scorers of up and size on a prepared ScanNet set.

    Args:
        source: The set's folder.
        out: Where the weights go; by default they replace the package's own.
        views: How many times each scan is seen, altered at random.
        seed: For the views and the fit.
    """
    rng, prepared = np.random.default_rng(seed), PreparedSet(source)
    examples: list[Example] = []
    for scan_id in track([name for name in prepared.scan_ids() if room_of(name) != HELD_OUT_ROOM], "Viewing scans"):
        room = Room.read(prepared, scan_id)
        examples += [example for _ in range(views) for example in examples_of(rescanned(room, rng), rng)]
    ups, true_ups, sizes, true_sizes = map(np.array, zip(*examples, strict=True))
    torch.manual_seed(seed)
    weights = fit_scorer("up", ups, true_ups) | fit_scorer("size", sizes, true_sizes)
    with replacing(out) as scratch:
        np.savez(scratch, allow_pickle=False, **weights)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    tyro.cli(run)
