"""The weights that one stage of training hands to the next."""

from pathlib import Path
from typing import TypeVar

from accelerate import PartialState
from safetensors.torch import load_file, save_file
from torch import nn

from cross3dvg.errors import InputError
from cross3dvg.files import replacing

WEIGHTS_FILE = "weights.safetensors"

Network = TypeVar("Network", bound=nn.Module)


def save_weights(network: nn.Module, folder: Path) -> None:
    if PartialState().is_main_process:
        with replacing(folder / WEIGHTS_FILE) as scratch:
            save_file(network.state_dict(), scratch)
    PartialState().wait_for_everyone()


def load_weights(network: Network, folder: Path) -> Network:
    if not (folder / WEIGHTS_FILE).is_file():
        raise InputError(f"{folder}: the '{folder.name}' stage has not finished; run it first")
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except RuntimeError as error:
        raise InputError(f"{folder}: its weights were trained with other widths or another set") from error
    return network.eval()
