"""Training one finder, or two together, as a task for the one loop."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch

from cross3dvg.models.default import format2
from cross3dvg.models.finder.examples import Cut, cut_up, varied
from cross3dvg.models.finder.losses import IGNORED, OTHER, FinderExample, FinderObjective, JointObjective
from cross3dvg.models.finder.network import FinderNetworks
from cross3dvg.models.optimisers import muon_and_adam, trapezoid
from cross3dvg.synthetic.rooms.labelled import LabelledCloud
from cross3dvg.training.loop import Task

THRESHOLDS = ((0.005, 0.011), (0.008, 0.017))
"""The superpoints that each finder learns on, around its scale at inference."""
USES_OF_A_CLOUD = 8
LANES, CLOUDS_IN_A_LANE = 12, 25
"""Examples take the lanes in turn, so that processes which share the examples never make the same cloud."""
WEIGHT_DECAY = 0.05

Clouds = Callable[[np.random.Generator], LabelledCloud]


class FinderTask(Task):
    current_name = staticmethod(format2.current_name)

    def __init__(
        self,
        finders: Sequence[FinderNetworks],
        thresholds: Sequence[tuple[float, float]],
        classes: Sequence[str],
        clouds: Clouds,
        seed: int,
        peak_rate: float,
    ) -> None:
        self.objective = FinderObjective(*finders) if len(finders) == 1 else JointObjective(finders)
        self.max_gradient_norm = 1.0 + len(finders)
        self.class_numbers = {name: number for number, name in enumerate(classes)}
        self.thresholds, self.clouds, self.seed, self.peak_rate = thresholds, clouds, seed, peak_rate
        self._cuts = lru_cache(maxsize=2 * LANES * CLOUDS_IN_A_LANE)(self._cut)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.objective, self.peak_rate, WEIGHT_DECAY)

    def learning_rate(self, peak: float, step: int, steps: int) -> float:
        return trapezoid(peak, step, steps)

    def example(self, number: int, rng: np.random.Generator) -> tuple[str, list[FinderExample]]:
        # Making a cloud and cutting it costs more than a training pass, so a moving window of them is reused.
        turn, lane = divmod(number, LANES)
        newest = turn // USES_OF_A_CLOUD + min(turn // 3, CLOUDS_IN_A_LANE)
        place = int(rng.integers(max(0, newest - CLOUDS_IN_A_LANE), newest + 1))
        cuts = varied(self._cuts(place * LANES + lane), rng)
        other = self.class_numbers[OTHER]
        classes = np.array([*(self.class_numbers.get(label, other) for label in cuts[0].labels), IGNORED])
        return cuts[0].name, [FinderExample(cut, classes, rng) for cut in cuts]

    def _cut(self, number: int) -> list[Cut]:
        rng = np.random.default_rng([self.seed, number, 1])
        return cut_up(self.clouds(rng), self.thresholds, rng)
