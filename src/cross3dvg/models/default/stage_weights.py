"""The weights that one stage of training hands to the next."""

from pathlib import Path
from typing import TypeVar

from torch import nn

from cross3dvg.errors import InputError
from cross3dvg.models.default import networks
from cross3dvg.models.default.files import read_weights
from cross3dvg.training.launch import processes

WEIGHTS_FILE = "weights.safetensors"

Network = TypeVar("Network", bound=nn.Module)


def save_weights(network: nn.Module, folder: Path) -> None:
    if processes().is_main_process:
        networks.save_weights(network, folder / WEIGHTS_FILE)
    processes().wait_for_everyone()


def is_finished(folder: Path) -> bool:
    return (folder / WEIGHTS_FILE).is_file()


def load_weights(network: Network, folder: Path) -> Network:
    if not is_finished(folder):
        raise InputError(f"{folder}: the '{folder.name}' stage has not finished; run it first")
    return networks.filled(network, read_weights(folder / WEIGHTS_FILE), folder)
