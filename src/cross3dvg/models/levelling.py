"""Fit the two scorers that levelling uses: python -m cross3dvg.models.levelling SET"""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import tyro
from jaxtyping import Bool, Float
from scipy.spatial.transform import Rotation

from cross3dvg.datasets.sets import PreparedSet, room_of
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.levelling.axes import candidate_axes, directions_along
from cross3dvg.geometry.levelling.features import LOG_STEP, ROOM_SIZES, room_size, size_features, up_features
from cross3dvg.geometry.levelling.floor import axes_on_floor, floor_level
from cross3dvg.geometry.levelling.scorers import WEIGHTS
from cross3dvg.geometry.levelling.surface import SurfaceSamples, survey
from cross3dvg.progress import track
from cross3dvg.synthetic import buildings
from cross3dvg.synthetic.rooms.shells import WalledRoom, whole_or_in_part

HELD_OUT_ROOMS = {f"scene{number:04}" for number in (0, 4, 7, 8, 9, 10)}
FEWEST_POINTS = 2000
ROOFED_SHARE, STACKED_SHARE, SPLIT_SHARE = 0.14, 0.18, 0.1
UP_CHOICES = 18
"""The ways up of the three most faced sets of axes."""
HIDDEN, EPOCHS, BATCH, DROPOUT = 96, 40, 64, 0.15


class ScorerExample(NamedTuple):
    """A scorer's features for each choice, the probability that it should give each, and which choices there are."""

    features: Float[np.ndarray, "choices features"]
    probabilities: Float[np.ndarray, " choices"]
    is_open: Bool[np.ndarray, " choices"]


def in_a_building(room: WalledRoom, rng: np.random.Generator) -> buildings.Built:
    """The room as some scanner sees it; at times under a roof, beside a split level, or among storeys, even bare."""
    is_roofed, is_stacked, is_split = rng.random(3) < (ROOFED_SHARE, STACKED_SHARE, SPLIT_SHARE)
    points = (
        room.points if (is_roofed or is_stacked or is_split) and rng.random() < 0.6 else whole_or_in_part(room, rng)
    )
    if len(points) < FEWEST_POINTS:
        return points
    wing = points * [1, -1, 1]
    if is_stacked:
        bare = np.vstack([room.points[room.is_wall], buildings.level_sheet(room.points, rng)])
        others = [bare if rng.random() < 0.6 else points * [-1, 1, 1] for _ in range(1 + (rng.random() < 0.2))]
        others.insert(len(others) if rng.random() < 0.7 else 0, points)
        points = buildings.stacked(others, rng.uniform(0.15, 0.7))[0]
    if is_split:
        wing[:, 0] += points[:, 0].max() - wing[:, 0].min() + rng.uniform(0, 0.2)
        points = np.vstack([points, wing + np.array([0, 0, rng.uniform(0.2, 1.6) * rng.choice([-1, 1, 1])])])
    if is_roofed:
        sides = [(0, 2), (1, 3), (0, 2), (1, 3), (0, 1, 2, 3), (0,)][rng.integers(6)]
        points = buildings.roofed(points, rng, rng.uniform(12, 52 if len(sides) > 1 else 30), sides)
    return points


def examples_of(points: Points, rng: np.random.Generator) -> Iterator[tuple[ScorerExample, ScorerExample]]:
    """For the scorers of up and size: these points, which are in metres with z up, once they are turned at random."""
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    tiles = survey(points @ turn.T).tiles if len(points) >= FEWEST_POINTS else []
    if not tiles:
        return
    surface = SurfaceSamples.joined(tiles)
    candidates = candidate_axes(surface)[: UP_CHOICES // 6]
    directions, is_new = directions_along(candidates)
    agreement = is_new * (directions @ turn[:, 2])
    if agreement.max() < np.cos(np.radians(12)):
        return
    level_axes, padding = axes_on_floor(surface, directions[agreement.argmax()]), (0, UP_CHOICES - len(directions))
    for tile in tiles:
        ups = np.pad(np.concatenate([up_features(tile.turned(axes)) for axes in candidates]), (padding, (0, 0)))
        level = tile.turned(level_axes)
        floor = floor_level(level)
        true_size = torch.tensor(-((np.log(ROOM_SIZES / room_size(level, floor)[0]) / LOG_STEP) ** 2)).softmax(0)
        yield (
            ScorerExample(ups, np.eye(UP_CHOICES)[agreement.argmax()], np.pad(is_new, padding)),
            ScorerExample(size_features(level, floor), true_size.numpy(), np.ones(len(ROOM_SIZES), bool)),
        )


def fit_scorer(name: str, examples: list[ScorerExample]) -> dict[str, np.ndarray]:
    """One hidden layer that scores each choice alone, trained on a softmax over the choices."""
    inputs, targets, is_open = (torch.tensor(np.array(column)) for column in zip(*examples, strict=True))
    spread, mean = torch.std_mean(inputs[is_open], 0)
    spread += 0.02
    inputs = inputs.sub_(mean).div_(spread)
    hidden, out = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 1, bias=False)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *out.parameters()], weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=EPOCHS * -(-len(inputs) // BATCH))
    for _ in track(range(EPOCHS), f"Fitting the {name} scorer"):
        for rows in torch.randperm(len(inputs)).split(BATCH):
            # All the choices of one example lose the same features.
            kept = torch.nn.functional.dropout(torch.ones(len(rows), 1, len(mean)), DROPOUT)
            scores = out(hidden(inputs[rows] * kept).relu()).squeeze(-1).masked_fill(~is_open[rows], -40)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, targets[rows].float()).backward()
            optimiser.step()
            schedule.step()
    weights = (hidden.weight / spread).detach()
    fitted = {"hidden": weights.T, "bias": hidden.bias - weights @ mean, "out": out.weight[0]}
    return {f"{name}_{part}": values.detach().numpy() for part, values in fitted.items()}


def run(source: Path, /, out: Path = WEIGHTS, views: int = 40, seed: int = 0) -> None:
    """Fit the scorers of up and size on a prepared ScanNet set.

    Args:
        source: The set's folder.
        out: Where the weights go; by default they replace the package's own.
        views: How many times each scan is seen, altered at random.
        seed: For the views and the fit.
    """
    rng, prepared = np.random.default_rng(seed), PreparedSet(source)
    pairs: list[tuple[ScorerExample, ScorerExample]] = []
    for scan_id in track([name for name in prepared.scan_ids() if room_of(name) not in HELD_OUT_ROOMS], "Viewing"):
        room = WalledRoom.read(prepared, scan_id)
        pairs += [pair for _ in range(views) for pair in examples_of(in_a_building(room, rng), rng)]
    torch.manual_seed(seed)
    weights = fit_scorer("up", [up for up, _ in pairs]) | fit_scorer("size", [size for _, size in pairs])
    with replacing(out) as scratch:
        np.savez(scratch, allow_pickle=False, **weights)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    tyro.cli(run)
