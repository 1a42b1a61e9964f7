"""Joining the other processes of a launch, and leaving them cleanly."""

import atexit
import gc
from datetime import timedelta
from functools import cache

import torch

# Its functions take the process group as a default argument. Imported after we join, as torch would do, they would
# hold the group for good.
import torch.distributed.nn.functional
from accelerate import PartialState

LONGEST_WAIT = timedelta(hours=12)
"""The other processes wait while one validates, fills a cache, or scores its share of the scans."""


@cache
def processes() -> PartialState:
    """Join the other processes of this launch, if there are any."""
    state = PartialState(cpu=not torch.accelerator.is_available(), timeout=LONGEST_WAIT)
    if state.num_processes > 1:
        atexit.register(_leave, state)
    return state


def _leave(state: PartialState) -> None:
    """A process group's threads abort the interpreter if they outlive it; they stop once nothing holds the group."""
    gc.collect()
    state.destroy_process_group()
