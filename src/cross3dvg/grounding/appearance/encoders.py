"""Vectors of images and of names, in one space."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from cross3dvg.grounding.appearance.vocabulary import CARRIERS, caption
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.siglip import SIGLIP, WIDTH, ImageTower, Picture, Vectors, holds_siglip

TEXTS = Path(__file__).with_name("weights") / "texts.npz"


class Encoder(Protocol):
    name: str

    def embed_pictures(self, pictures: Iterable[Picture]) -> list[Vectors]:
        """For each picture, unit vectors of its objects, or of the first alone."""

    def embed_names(self, names: Sequence[str]) -> Vectors:
        """Unit vectors, for any names."""

    def embed_qualities(self, qualities: Sequence[str]) -> Vectors:
        """What each of the vocabulary's qualities adds to a name's vector."""


def open_encoder(name: str, lexicon: Lexicon) -> Encoder:
    if name == SIGLIP:
        return BundledEncoder(lexicon)
    return BundledEncoder(lexicon, Path(name)) if holds_siglip(Path(name)) else OtherEncoder(name)


class BundledEncoder:
    """SigLIP 2 without its text tower. A name that is not stored is mapped from the localiser's vector for it."""

    name = SIGLIP

    def __init__(self, lexicon: Lexicon, folder: Path | None = None) -> None:
        self._lexicon, self.tower = lexicon, ImageTower(folder)

    def embed_pictures(self, pictures: Iterable[Picture]) -> list[Vectors]:
        return self.tower.embed_pictures(pictures)

    def embed_names(self, names: Sequence[str]) -> Vectors:
        stored, known = _stored(), _table("names")
        offsets = [known[name] if name in known else self._lexicon.vectors([name])[0] @ stored["map"] for name in names]
        vectors = stored["mean"] + np.reshape(offsets, (-1, WIDTH))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def embed_qualities(self, qualities: Sequence[str]) -> Vectors:
        return np.reshape([_table("qualities")[quality] for quality in qualities], (-1, WIDTH))


class OtherEncoder:
    """Any CLIP or SigLIP model, with both its towers, on torch."""

    def __init__(self, name: str) -> None:
        from cross3dvg.models.paper.encoder import ImageTextEncoder

        self.name, self._model = name, ImageTextEncoder(name)

    def embed_pictures(self, pictures: Iterable[Picture]) -> list[Vectors]:
        return list(self._model.embed_images(picture.pixels for picture in pictures)[:, None])

    def embed_names(self, names: Sequence[str]) -> Vectors:
        # One name alone is a user's word, which is not kept on disk.
        return self._model.embed_texts([caption(name) for name in names], keep=len(names) > 1)

    def embed_qualities(self, qualities: Sequence[str]) -> Vectors:
        plain = self.embed_names(CARRIERS).mean(0)
        added = [self.embed_names([f"{word} {name}" for name in CARRIERS]).mean(0) - plain for word in qualities]
        return np.reshape(added, (-1, len(plain)))


@cache
def _stored() -> dict[str, np.ndarray]:
    with np.load(TEXTS) as arrays:
        return {
            key: values.astype(np.float32) if values.dtype == np.float16 else values for key, values in arrays.items()
        }


@cache
def _table(kind: str) -> dict[str, np.ndarray]:
    return dict(zip(_stored()[kind].tolist(), _stored()[f"{kind}_vectors"], strict=True))
