"""The multi-view model's frozen image-text encoder: any CLIP or SigLIP model that transformers can load."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Float, UInt8

from cross3dvg.errors import InputError, require_extra
from cross3dvg.files import replacing
from cross3dvg.hub import HubFile, cache_folder
from cross3dvg.models.paper.revisions import pinned_file
from cross3dvg.models.siglip import SIGLIP
from cross3dvg.progress import track
from cross3dvg.scans.scan import Frame

BATCH = 16

Image = UInt8[np.ndarray, "height width 3"]
Vectors = Float[np.ndarray, "items channels"]
Item = TypeVar("Item")


class ImageTextEncoder:
    """Unit vectors whose dot product says how well a text fits an image.

    `name` is a folder, or a model on the Hugging Face hub with or without @REVISION. Vectors are kept under `cache` by
    the model's revision and the content that they stand for, and the model is loaded only when one is missing.
    """

    def __init__(self, name: str | Path = SIGLIP, cache: Path | None = None) -> None:
        require_extra("vision", "torch", "transformers")
        self._config: HubFile | None = None if Path(name).is_dir() else pinned_file(str(name), "config.json")
        self.name = f"{self._config.repository}@{self._config.revision}" if self._config else str(name)
        """Names exactly this model, for a run's record."""
        changed = [] if self._config else [file.stat().st_mtime_ns for file in sorted(Path(name).glob("*"))]
        self._cache = (cache or cache_folder() / "image-text") / _digest(f"{self.name} {changed}".encode())

    @cached_property
    def width(self) -> int:
        return self.embed_texts(["a room"], keep=True).shape[1]

    def embed_texts(self, texts: Sequence[str], keep: bool = False) -> Vectors:
        """Texts past the model's length are cut. `keep` caches them: right for label lists, not for users' words."""
        if keep:
            return self._cached(texts, str.encode, self._run_texts)
        return self._stacked([vector for batch in _batches(texts) for vector in self._run_texts(batch)])

    def embed_images(self, images: Iterable[Image], total: int | None = None) -> Vectors:
        """Images may be of any size, and are read a batch at a time."""
        tracked = track(images, "Embedding images", total)
        return self._cached(tracked, lambda image: str(image.shape).encode() + image.tobytes(), self._run_images)

    def embed_frames(self, frames: Sequence[Frame]) -> Vectors:
        return self.embed_images((frame.upright_color() for frame in frames), len(frames))

    def _cached(
        self, items: Iterable[Item], content: Callable[[Item], bytes], run: Callable[[list[Item]], Vectors]
    ) -> Vectors:
        vectors = []
        for batch in _batches(items):
            paths = [self._cache / f"{_digest(content(item))}.f32" for item in batch]
            missing = {path: item for path, item in zip(paths, batch, strict=True) if not path.is_file()}
            for path, vector in zip(missing, run(list(missing.values())) if missing else (), strict=True):
                with replacing(path) as scratch:
                    vector.tofile(scratch)
            vectors += [np.fromfile(path, np.float32) for path in paths]
        return self._stacked(vectors)

    def _stacked(self, vectors: list[np.ndarray]) -> Vectors:
        return np.stack(vectors) if vectors else np.zeros((0, self.width), np.float32)

    def _run_texts(self, texts: list[str]) -> Vectors:
        model, processor = self._loaded
        positions = model.config.text_config.max_position_embeddings
        # SigLIP reads its last position, so it needs the padding and the lower case that it was trained with.
        padding = "max_length" if model.config.model_type.startswith("siglip") else True
        tokens = processor.tokenizer(
            [text.lower() for text in texts],
            padding=padding,
            truncation=True,
            max_length=positions,
            return_tensors="pt",
        )
        return self._unit_vectors(model.get_text_features, {"input_ids": tokens["input_ids"]})

    def _run_images(self, images: list[Image]) -> Vectors:
        from PIL.Image import fromarray

        model, processor = self._loaded
        pixels = processor.image_processor([fromarray(image) for image in images], return_tensors="pt")
        return self._unit_vectors(model.get_image_features, pixels.to(model.dtype))

    def _unit_vectors(self, tower: Callable[..., Any], inputs: Any) -> Vectors:
        import torch

        device = self._loaded[0].device
        with torch.inference_mode():
            pooled = tower(**{name: values.to(device) for name, values in inputs.items()}).pooler_output
            return torch.nn.functional.normalize(pooled.float(), dim=-1).cpu().numpy()

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        source: dict[str, Any] = {"pretrained_model_name_or_path": self.name}
        if self._config:
            # Without a network this fails at once, where transformers would retry each of its files.
            self._config.download()
            source = {"pretrained_model_name_or_path": self._config.repository, "revision": self._config.revision}
        import torch
        from transformers import AutoModel, AutoProcessor, logging

        fast_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False) and not torch.cuda.is_available()
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # SigLIP's own configuration draws warnings that users cannot act on.
        try:
            model = AutoModel.from_pretrained(**source, dtype=torch.bfloat16 if fast_bfloat16 else torch.float32)
            processor = AutoProcessor.from_pretrained(**source)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.name}: cannot load this image-text model; its first use needs the network, or name a folder "
                f"that holds it ({str(error).splitlines()[0]})"
            ) from error
        finally:
            logging.set_verbosity(verbosity)
        if not hasattr(model, "get_image_features") or not hasattr(model, "get_text_features"):
            raise InputError(f"{self.name}: a {model.config.model_type} model, not a CLIP or SigLIP one")
        return model.eval().to("cuda" if torch.cuda.is_available() else "cpu"), processor


def _batches(items: Iterable[Item]) -> Iterable[list[Item]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, BATCH)):
        yield batch


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
