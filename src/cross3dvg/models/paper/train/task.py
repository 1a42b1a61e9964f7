"""The paper's training recipe, as a task for the one loop."""

import math
from typing import Any

import numpy as np
import torch

from cross3dvg.errors import InputError
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.train.batches import Batch, Batches
from cross3dvg.models.paper.train.corpus import Chunk
from cross3dvg.models.paper.train.objective import PaperObjective
from cross3dvg.models.paper.train.scenes import CachedScenes
from cross3dvg.models.paper.train.selection import Selection
from cross3dvg.training.launch import processes
from cross3dvg.training.loop import Schedule, Task

FINAL_RATE = 1e-5
WEIGHT_DECAY = 1e-5


class PaperTask(Task):
    def __init__(self, run: PaperRun, batches: Batches, selection: Selection | None) -> None:
        self.run, self.batches, self.selection = run, batches, selection
        self.settings = settings = batches.settings
        self.objective = PaperObjective(run.network, settings)
        self.shards = settings.shards or processes().num_processes
        if settings.scenes_per_step % self.shards:
            raise InputError(f"{settings.scenes_per_step} scenes a step cannot be split into {self.shards} shards")
        self._epoch: tuple[int, list[Chunk]] = -1, []
        self.steps_per_epoch = math.ceil(len(self._chunks(0)) / settings.scenes_per_step)
        self.schedule = Schedule(
            steps=settings.epochs * self.steps_per_epoch,
            examples_per_step=self.shards,
            seed=settings.seed,
            checkpoint_every=settings.checkpoint_every,
            mixed_precision={"auto": None, "mixed": True, "full": False}[settings.precision],
            workers=settings.workers,
        )

    def optimizers(self) -> list[torch.optim.Optimizer]:
        groups: dict[float, list[torch.nn.Parameter]] = {}
        for name, parameter in self.run.network.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(self._peak_rate(name), []).append(parameter)
        options = [{"params": parameters, "lr": rate} for rate, parameters in groups.items()]
        return [torch.optim.AdamW(options, weight_decay=WEIGHT_DECAY, fused=True)]

    def learning_rate(self, peak: float, step: int, steps: int) -> float:
        """A cosine, stepped once an epoch."""
        final, progress = min(FINAL_RATE, peak), step // self.steps_per_epoch / self.settings.epochs
        return final + (peak - final) * (1 + math.cos(math.pi * progress)) / 2

    def example(self, number: int, rng: np.random.Generator) -> tuple[str, Batch]:
        epoch, place = divmod(number, self.steps_per_epoch * self.shards)
        chunks, size = self._chunks(epoch), self.settings.scenes_per_step // self.shards
        # An epoch's last batch is filled up from its first.
        chosen = [chunks[row % len(chunks)] for row in range(place * size, (place + 1) * size)]
        return ", ".join(dict.fromkeys(chunk[0].scan_id for chunk in chosen)), self.batches.draw(chosen, rng)

    def validate(self, step: int) -> dict[str, float]:
        due = step % self.settings.validate_every < self.settings.checkpoint_every or step == self.schedule.steps
        return self.selection.consider(self.run, step) if self.selection and due else {}

    def fixed_settings(self) -> dict[str, Any]:
        words, scenes = self.run.words, self.batches.scenes
        return self.settings.fixed() | {
            "the descriptions' checksum": self.batches.corpus.fingerprint,
            "the frozen backbone's checksum": scenes.folder.name if isinstance(scenes, CachedScenes) else None,
            "the encoder's revision": self.batches.photos and self.batches.photos.encoder_name,
            "the word vectors' shape": words and list(words.vectors.shape),
        }

    def _peak_rate(self, name: str) -> float:
        if name.startswith(("language.", "localiser.")):
            return self.settings.language_rate
        return self.settings.decoder_rate if name.startswith("head.decoder.") else self.settings.detector_rate

    def _chunks(self, epoch: int) -> list[Chunk]:
        if self._epoch[0] != epoch:
            rng = np.random.default_rng([self.settings.seed, epoch, 1])
            self._epoch = epoch, self.batches.corpus.chunks(self.settings.sentences_per_scene, rng)
        return self._epoch[1]
