"""A run's network at inference, with NumPy on both sides. This is all that `predict` needs of torch."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from cross3dvg.datasets.descriptions import tokenize
from cross3dvg.errors import InputError
from cross3dvg.models.paper.encoder import ImageTextEncoder
from cross3dvg.models.paper.inputs import draw_rows, sample_of
from cross3dvg.models.paper.network.language import Reading
from cross3dvg.models.paper.network.localisers import Candidates, Context
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.suppression import holds_points
from cross3dvg.models.paper.views import cameras_of, choose_frames, photo_prompt, pool_frames, usable
from cross3dvg.models.runs import RunRecord
from cross3dvg.scans.scan import Frame, Scan

SENTENCES_AT_ONCE = 16

FrameVectors = Float[np.ndarray, "proposals chosen view_width"]


class Detections(NamedTuple):
    bounds: Float[np.ndarray, "proposals 6"]
    classes: Int[np.ndarray, " proposals"]
    objectness: Float[np.ndarray, " proposals"]
    is_object: Bool[np.ndarray, " proposals"]
    holds_points: Bool[np.ndarray, " proposals"]
    features: Float[np.ndarray, "proposals width"]


class ForwardPasses:
    def __init__(self, folder: Path, record: RunRecord) -> None:
        run = PaperRun.read(folder, record)
        self.folder, self.network, self.words = folder, run.network, run.words
        self.architecture = run.network.architecture

    @cached_property
    def encoder(self) -> ImageTextEncoder:
        encoder = ImageTextEncoder(self.architecture.encoder)
        if encoder.width != self.network.view_width:
            raise InputError(
                f"{self.architecture.encoder}: its vectors are {encoder.width} wide, "
                f"but {self.folder} was trained on {self.network.view_width}"
            )
        return encoder

    @torch.no_grad()
    def detect(self, scan: Scan, seed: int) -> Detections:
        rows = draw_rows(scan.points, self.architecture.points, np.random.default_rng(seed))
        sample = sample_of(scan, rows, self.architecture.point_features)
        # The network sees only offsets between points, which single precision would lose far from the origin.
        origin = sample.positions[0]
        cloud = sample.to_cloud(origin)
        proposals = self.network.detect(cloud)
        bounds = proposals.bounds(self.network.mean_sizes)[0].numpy()
        return Detections(
            bounds + np.tile(origin, 2).astype(float),
            proposals.class_logits[0].argmax(-1).numpy(),
            proposals.objectness[0].double().softmax(-1)[:, 1].numpy(),
            proposals.is_object[0].numpy(),
            holds_points(bounds, cloud.positions[0].numpy()),
            proposals.features[0].numpy(),
        )

    def look(
        self, frames: Sequence[Frame], centers: Float[np.ndarray, "proposals 3"], wanted: Bool[np.ndarray, " proposals"]
    ) -> tuple[FrameVectors, np.ndarray]:
        """The vectors and names of each proposal's frames. Only the frames of the `wanted` ones are encoded."""
        frames, count, least_cosine = usable(frames), self.architecture.frames, self.architecture.frame_cosine
        chosen = choose_frames(torch.from_numpy(centers), cameras_of(frames), count, least_cosine).numpy()
        vectors = np.zeros((len(frames), self.network.view_width), np.float16)
        if len(needed := np.unique(chosen[wanted])):
            vectors[needed] = self.encoder.embed_frames([frames[row] for row in needed])
        return vectors[chosen], np.array([frame.name for frame in frames], dtype=str)[chosen]

    @torch.no_grad()
    def relate(
        self,
        features: Float[np.ndarray, "proposals width"],
        centers: Float[np.ndarray, "proposals 3"],
        is_object: Bool[np.ndarray, " proposals"],
    ) -> Context:
        parts = features, centers - centers[0], is_object
        return self.network.localiser.prepare(Candidates(*(torch.tensor(part)[None] for part in parts)))

    @torch.no_grad()
    def logits(
        self, context: Context, frames: FrameVectors | None, sentences: Sequence[str]
    ) -> Float[np.ndarray, "sentences proposals"]:
        assert self.words is not None
        logits = []
        for start in range(0, len(sentences), SENTENCES_AT_ONCE):
            batch = sentences[start : start + SENTENCES_AT_ONCE]
            reading = self.network.language(*self.words.look_up([tokenize(sentence) for sentence in batch]))
            views = None if frames is None else self._views(torch.tensor(frames).float(), batch, reading)
            logits.append(self.network.localiser(context, [len(batch)], reading, views)[0])
        return torch.cat(logits).double().numpy()

    def _views(
        self, vectors: Float[Tensor, "proposals chosen width"], sentences: Sequence[str], reading: Reading
    ) -> Float[Tensor, "sentences proposals width"]:
        weighting = self.architecture.frame_weighting
        if weighting == "none" or not vectors.numel():
            return pool_frames(vectors, None).expand(len(sentences), -1, -1)
        if weighting == "object-name":
            # Training knows the target's name. Here there is only the sentence, so its predicted class stands in.
            sentences = [photo_prompt(self.network.class_names[row.argmax()]) for row in reading.class_logits]
        return pool_frames(vectors, torch.as_tensor(self.encoder.embed_texts(sentences)))
