"""The files of a default model's run.

Each finder and each localiser has one file of named weights, which torch and ONNX Runtime both load. The ONNX graphs
hold only the weights' names, so all members share them.
"""

from pathlib import Path
from typing import Literal

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.models.runs import RunRecord

LEXICON_FILE = "words.npz"

Part = Literal["finder", "localiser"]


def member_name(name: str, member: int) -> str:
    """For the files and folders of a run: "finder", "finder-2" and so on."""
    return f"{name}-{member + 1}" if member else name


def members(record: RunRecord, part: Part) -> range:
    return range(record.settings[f"{part}s"])


def weights_path(folder: Path, part: Part, member: int) -> Path:
    return folder / f"{member_name(part, member)}.safetensors"


def graph_path(folder: Path, network: str) -> Path:
    return folder / f"{network}.onnx"


def read_weights(path: Path, network: str = "") -> dict[str, np.ndarray]:
    """All of them, or one network's."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys() if name.startswith(network)}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing, or not a readable file of weights") from error
