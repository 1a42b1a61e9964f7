"""How loops are compiled: once, then loaded from numba's cache."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from cross3dvg.geometry.kernel_cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in "fastmath" but the licence to assume that NaN and infinity never occur.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    return _cached(function, fastmath=_FAST_MATH, error_model="numpy")


def exact_kernel(function: Function) -> Function:
    """For loops whose sums must round exactly as written."""
    return _cached(function)


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, **options)(function)
    compiled._cache = cache_for(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A helper of kernels in the same file, compiled into them."""
    return cast(Function, numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function))


class _FirstCompilation(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("cross3dvg."):
            self.announced = True
            logging.getLogger(__name__).info("Compiling the geometry code for this CPU; this happens once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
