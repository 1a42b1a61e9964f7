"""Frozen GloVe word vectors, from a text file, a zip of such files, or a Hugging Face repository."""

import io
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Float16, Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cross3dvg.errors import InputError
from cross3dvg.models.paper.revisions import pinned_file
from cross3dvg.progress import track

HUB_PREFIX = "hf://"
PAPER_WIDTH = 300
COMMON_WORDS = 100_000
"""GloVe lists words by frequency. A run keeps this many, and any other that its training sentences use."""
MAX_TOKENS = 126
MASKED_WORD = "unk"
STAND_INS = ("pad", MASKED_WORD)
"""An unknown word takes the vector of the first of these that exists."""


@dataclass(frozen=True, eq=False)
class WordVectors:
    words: Sequence[str]
    vectors: Float16[Tensor, "words width"]

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def look_up(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[Float[Tensor, "sentences tokens width"], Int[Tensor, " sentences"]]:
        """Vectors padded with zeros, and each sentence's length."""
        unknown = next((self._rows[word] for word in STAND_INS if word in self._rows), 0)
        rows = [[self._rows.get(token, unknown) for token in tokens[:MAX_TOKENS]] or [unknown] for tokens in sentences]
        vectors = pad_sequence([self.vectors[sentence] for sentence in rows], batch_first=True)
        return vectors.float(), torch.tensor([len(sentence) for sentence in rows])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}


def read_glove(source: str, needed: Collection[str] = ()) -> WordVectors:
    """`source` is a path or hf://OWNER/REPOSITORY[@REVISION]/FILE. Of several widths in a zip, 300 is read."""
    path = _download(source) if source.startswith(HUB_PREFIX) else Path(source)
    try:
        with _open_text(path) as lines:
            return _parse(track(lines, "Reading GloVe"), {*needed, *STAND_INS})
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{source}: not GloVe text, a word and its numbers on each line: {error}") from error


def _download(source: str) -> Path:
    owner, _, rest = source.removeprefix(HUB_PREFIX).partition("/")
    repository, _, name = rest.partition("/")
    if not name:
        raise InputError(f"{source}: expected {HUB_PREFIX}OWNER/REPOSITORY/FILE")
    try:
        return pinned_file(f"{owner}/{repository}", name).download()
    except InputError as error:
        raise InputError(f"{error}; give a GloVe file with --glove") from error


def _open_text(path: Path) -> io.TextIOWrapper:
    if not zipfile.is_zipfile(path):
        return path.open(encoding="utf-8-sig")
    files = [file for file in zipfile.Path(path).iterdir() if file.suffix == ".txt"]
    if len(files) != 1:
        files = [file for file in files if f"{PAPER_WIDTH}d" in file.name]
    if len(files) != 1:
        raise ValueError(f"the archive holds neither one text file nor one of width {PAPER_WIDTH}")
    return files[0].open(encoding="utf-8-sig")


def _parse(lines: Iterable[str], needed: Collection[str]) -> WordVectors:
    vectors: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(lines, 1):
        if not line.strip() or (len(vectors) >= COMMON_WORDS and line.split(maxsplit=1)[0] not in needed):
            continue
        if not width and len(line.split()) == 2:
            continue  # word2vec's header: the count and the width
        width = width or len(line.split()) - 1
        # From the right, since some releases have words with spaces in them.
        word, *numbers = line.rsplit(maxsplit=width)
        if len(numbers) == width - 1 and line[0].isspace():
            continue  # the word is itself a kind of space
        if not numbers or len(numbers) != width:
            raise ValueError(f"line {number} has {len(numbers)} numbers")
        vectors.setdefault(word, np.asarray_chkfinite(numbers, np.float16))
    if not vectors:
        raise ValueError("it is empty")
    return WordVectors(list(vectors), torch.from_numpy(np.stack(list(vectors.values()))))
