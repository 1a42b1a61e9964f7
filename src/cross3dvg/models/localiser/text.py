"""Vectors for words and labels. Each is embedded alone, so that both lie in one space and can be kept in a table."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.models.runtime import OnnxNetwork

ENCODER = "Xenova/all-MiniLM-L6-v2"
ENCODER_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
ENCODER_VARIABLE = "CROSS3DVG_TEXT_ENCODER"
WIDTH = 384
MOST_WORDS = 80
STEPS = 400
"""Stored vectors are whole multiples of one over this."""
CONTRACTIONS = {"n't": " not", "'re": " are", "'m": " am"}

_WORD = re.compile(r"'s\b|[^\W_]+|[.,?]")

log = logging.getLogger(__name__)


def split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    for short, long in CONTRACTIONS.items():
        text = text.replace(short, long)
    return _WORD.findall(text)


class TextEncoder:
    """MiniLM, from the folder that ENCODER_VARIABLE names or else from Hugging Face."""

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        folder = os.environ.get(ENCODER_VARIABLE)
        network, tokenizer = (Path(folder, name) if folder else _downloaded(name) for name in ENCODER_FILES)
        if not (network.is_file() and tokenizer.is_file()):
            raise InputError(f"{ENCODER_VARIABLE}={folder}: the folder must hold {' and '.join(ENCODER_FILES)}")
        self._network = OnnxNetwork(network)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()

    def embed(self, phrase: str) -> Float[np.ndarray, "384"]:
        ids = np.array([self._tokenizer.encode(phrase).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return _unit(self._network(inputs)["last_hidden_state"][0].mean(0))

    def respelt(self, word: str, known: Sequence[str]) -> str:
        """The first known word that is a typing slip away, unless this is an English word itself."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        stems = (word, word.removesuffix("s"))
        if len(word) < 3 or not word.isalpha() or any(self._tokenizer.token_to_id(stem) for stem in stems):
            return word
        closest = process.extractOne(word, known, scorer=OSA.distance, score_cutoff=1 if len(word) < 9 else 2)
        return closest[0] if closest else word


def _downloaded(name: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(ENCODER, name), str):
        return Path(cached)
    try:
        # Asked first, since the download itself retries for half a minute when there is no network.
        megabytes = (get_hf_file_metadata(hf_hub_url(ENCODER, name)).size or 0) / 1e6
        log.info("Downloading %s of %s (%.1f MB) for rare words; this happens once.", name, ENCODER, megabytes)
        return Path(hf_hub_download(ENCODER, name))
    except Exception as error:  # The hub raises its own errors, its HTTP client's and the system's.
        raise InputError(
            f"a word outside the bundled vocabulary needs the text encoder {ENCODER} (24 MB), which could not be "
            f"downloaded from huggingface.co ({type(error).__name__}). Connect once, or set {ENCODER_VARIABLE} to a "
            "folder that holds a copy"
        ) from error


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Lexicon:
    """Stored vectors of the usual words and labels, commonest first. The encoder is loaded only for others."""

    def __init__(self, phrases: Sequence[str], steps: np.ndarray, mean: Float[np.ndarray, "384"]) -> None:
        self._rows = {phrase: row for row, phrase in enumerate(phrases)}
        self._steps, self._mean = steps, mean
        self._embedded = lru_cache(maxsize=8192)(self._embed)
        self._respelt = lru_cache(maxsize=8192)(self._respell)

    @classmethod
    def build(cls, phrases: Sequence[str], encoder: TextEncoder) -> "Lexicon":
        vectors = np.array([encoder.embed(phrase) for phrase in phrases])
        # All short phrases share one large component; without it, cosines tell synonyms from strangers.
        mean = vectors.mean(0)
        return cls(phrases, np.rint(_unit(vectors - mean) * STEPS).clip(-127, 127).astype(np.int8), mean)

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        try:
            with np.load(path) as stored:
                return cls(stored["phrases"].tolist(), stored["steps"], stored["mean"])
        except Exception as error:  # NumPy, zipfile and zlib each have their own.
            raise InputError(f"{path}: missing, or not a readable vocabulary") from error

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            np.savez_compressed(scratch, phrases=list(self._rows), steps=self._steps, mean=self._mean)

    def vectors(self, phrases: Sequence[str]) -> Float[np.ndarray, "phrases 384"]:
        rows = [self._rows.get(phrase, -1) for phrase in phrases]
        vectors = self._steps[rows] / np.float32(STEPS)
        for place, row in enumerate(rows):
            if row < 0:
                vectors[place] = self._embedded(phrases[place])
        return vectors

    def words(self, text: str, also_known: Collection[str] = ()) -> list[str]:
        """The sentence's words, with typing slips mended."""
        words = split_words(text)[:MOST_WORDS]
        return [word if word in self._rows or word in also_known else self._respelt(word) for word in words]

    @cached_property
    def _encoder(self) -> TextEncoder:
        return TextEncoder()

    def _embed(self, phrase: str) -> Float[np.ndarray, "384"]:
        return _unit(self._encoder.embed(phrase) - self._mean)

    def _respell(self, word: str) -> str:
        return self._encoder.respelt(word, list(self._rows))
