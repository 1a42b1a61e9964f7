"""The one exception that means "the input is at fault"."""

import importlib.util


class InputError(ValueError):
    """Bad input. The message names the file or value and the cause; the command line exits with status 2."""


class RoomFrameError(InputError):
    """A scan's up axis or unit could not be found. Stating them may help."""


def require_extra(extra: str, *modules: str) -> None:
    """Say which optional install is missing before an import fails with a traceback."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"this needs {module}: install cross3dvg with the '{extra}' extra")
