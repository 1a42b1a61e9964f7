"""Sharing scans among the processes and machines of `accelerate launch`. Alone, it needs no torch."""

import os
from collections.abc import Sequence
from typing import Any, TypeVar

from cross3dvg.errors import require_extra

Item = TypeVar("Item")
WORLD_SIZE_VARIABLES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")


def is_main_process() -> bool:
    state = _state()
    return state is None or state.is_main_process


def my_share(items: Sequence[Item]) -> Sequence[Item]:
    state = _state()
    return items if state is None else items[state.process_index :: state.num_processes]


def gather(items: list[Item]) -> list[Item]:
    """Every process's items, on every process."""
    if _state() is None:
        return items
    from accelerate.utils import gather_object

    return gather_object(items)


def _state() -> Any:
    if all(os.environ.get(name, "1") == "1" for name in WORLD_SIZE_VARIABLES):
        return None
    require_extra("train", "accelerate")
    from cross3dvg.training.launch import processes

    return processes()
