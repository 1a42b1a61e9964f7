"""The folder that holds one of the paper's models: its record, its weights and its word vectors."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.models.paper.architecture import TITLES, WEIGHTS_FILE, Architecture
from cross3dvg.models.paper.glove import WordVectors
from cross3dvg.models.paper.network.whole import PaperNetwork
from cross3dvg.models.runs import RunRecord

FAMILY = "paper"
WORDS_FILE = "words.safetensors"


@dataclass(frozen=True, eq=False)
class PaperRun:
    network: PaperNetwork
    words: WordVectors | None
    """None for a detector alone."""

    def write(self, folder: Path, trained_on: Iterable[str], **facts: Any) -> None:
        """`facts` join the record's settings. The record comes last: it marks the run as finished."""
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        with replacing(folder / WEIGHTS_FILE) as scratch:
            scratch.write_bytes(save(weights))
        if self.words:
            with replacing(folder / WORDS_FILE) as scratch:
                scratch.write_bytes(save({"vectors": self.words.vectors}, {"words": json.dumps(self.words.words)}))
        architecture = self.network.architecture
        settings = {"architecture": asdict(architecture), "view_width": self.network.view_width} | facts
        RunRecord(FAMILY, TITLES[architecture.model], sorted(set(trained_on)), settings).write(folder)

    @classmethod
    def read(cls, folder: Path, record: RunRecord) -> "PaperRun":
        if record.family != FAMILY:
            raise InputError(f"{folder}: not one of the paper's models")
        try:
            architecture = Architecture(**record.settings["architecture"])
            words = _read_words(folder / WORDS_FILE) if architecture.uses_words else None
            network = PaperNetwork(architecture, words.width if words else 0, record.settings["view_width"])
            network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{folder}: the run is damaged or incomplete: {cause}") from error
        return cls(network.eval(), words)


def _read_words(path: Path) -> WordVectors:
    with safe_open(path, "pt") as file:
        return WordVectors(json.loads(file.metadata()["words"]), file.get_tensor("vectors"))
