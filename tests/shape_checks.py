"""Check the jaxtyping shapes of every call into cross3dvg.

jaxtyping's own import hook puts its wrapper beneath every decorator, where numba and Triton cannot compile it and
FastAPI and tyro misread it. This one wraps a module's plain functions and methods once it has loaded, and only those
that state a shape. Kernels, and the types that mypy checks, are left alone.
"""

import inspect
import sys
import warnings
from functools import wraps
from importlib.machinery import PathFinder, SourceFileLoader
from typing import get_args

from beartype import BeartypeConf
from beartype.door import is_bearable
from jaxtyping import AbstractArray, jaxtyped

PACKAGE = "cross3dvg"
REPEATABLE = BeartypeConf(is_pep484_tower=True, is_random=False)


class UntrueShape(Warning):
    """A value is not as its annotation says. `-W always::shape_checks.UntrueShape` lists all in place of failing."""


def install():
    sys.meta_path.insert(0, _Finder)


class _Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = super().find_spec(name, path, target) if name.startswith(f"{PACKAGE}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module):
        super().exec_module(module)
        _check_members(module, module.__name__)


def _check_members(owner, module_name):
    for name, member in list(vars(owner).items()):
        is_own = inspect.isclass(owner) or getattr(member, "__module__", None) == module_name
        if is_own and inspect.isfunction(member) and _shapes(member):
            setattr(owner, name, _checked(member, owner))
        elif isinstance(member, staticmethod | classmethod) and _shapes(member.__func__):
            setattr(owner, name, type(member)(_checked(member.__func__, owner)))
        elif is_own and inspect.isclass(member) and inspect.ismodule(owner):
            _check_members(member, module_name)


def _shapes(function):
    return {name: hint for name, hint in getattr(function, "__annotations__", {}).items() if _has_shape(hint)}


def _has_shape(hint):
    return (inspect.isclass(hint) and issubclass(hint, AbstractArray)) or any(map(_has_shape, get_args(hint)))


def _checked(function, owner):
    signature, hints = inspect.signature(function), _shapes(function)
    title = f"{getattr(owner, '__module__', '')} {owner.__name__}.{function.__name__}".strip()
    for name, parameter in signature.parameters.items():
        if name in hints and parameter.kind is parameter.VAR_POSITIONAL:
            hints[name] = tuple[hints[name], ...]

    def check(values):
        for name in filter(hints.__contains__, values):
            if not is_bearable(values[name], hints[name], conf=REPEATABLE):
                shown = ", ".join(f"{key}: {_describe(values[key])}" for key in values if key in hints)
                warnings.warn(UntrueShape(f"{title}: {name} is not {hints[name]}, given {shown}"), stacklevel=3)

    @wraps(function)
    def call(*arguments, **options):
        given = signature.bind(*arguments, **options).arguments
        with jaxtyped("context"):
            check(given)
            result = function(*arguments, **options)
            check({"return": result})
        return result

    return call


def _describe(value):
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_describe, value[:4]))})"
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "dtype") else type(value).__name__
