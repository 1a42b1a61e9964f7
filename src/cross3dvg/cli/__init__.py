"""The command line: one module a command, each with a `run` function whose signature tyro turns into options."""

import gc
import importlib
import logging
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from cross3dvg.errors import InputError, RoomFrameError
from cross3dvg.files import guarding_inputs

# Only the chosen command's module is imported, which keeps start-up short.
COMMANDS = {
    "demo": "Ground a few sentences in a generated room.",
    "ground": "Find the object that a sentence describes in a scan.",
    "objects": "List the objects of a scan, and save the scene for later.",
    "align": "Find a scan's up axis, floor, walls and unit.",
    "serve": "Ask scans in the browser, or over HTTP.",
    "mcp": "Let a language model's agent ask, measure and correct scans.",
    "annotate": "Collect and verify descriptions in the browser.",
    "prepare": "Turn an official dataset download into a set.",
    "stats": "Compare sets by their counts, words and classes.",
    "train": "Train the default model or one of the paper's.",
    "finetune": "Train the bundled model further on your own rooms.",
    "import-weights": "Turn a VoteNet or Cross3DVG checkpoint into a run.",
    "evaluate": "Score a model or a predictions file on a set.",
    "benchmark": "Run the source-by-target table from a config file.",
}
SERVERS = ("serve", "annotate", "mcp")
"""They may run for weeks, so they keep no list of all that they read."""


def _usage() -> str:
    rows = "\n".join(f"  {name:16}{summary}" for name, summary in COMMANDS.items())
    return f"usage: cross3dvg COMMAND [OPTIONS]\n\n{rows}\n\nRun 'cross3dvg COMMAND --help' for a command's options."


def _joined_axes(options: Sequence[str]) -> list[str]:
    """In "--up -y" the axis would pass for an option."""
    joined: list[str] = []
    for option in options:
        if joined[-1:] == ["--up"] and re.fullmatch(r"-([xyz]|[\d.].*)", option.lower()):
            joined[-1] = f"--up={option}"
        else:
            joined.append(option)
    return joined


def _dispatch(arguments: Sequence[str]) -> None:
    command, *options = arguments or ["--help"]
    if command in ("-h", "--help"):
        print(_usage())
    elif command == "--version":
        from importlib.metadata import version

        print(version("cross3dvg"))
    elif command not in COMMANDS:
        raise InputError(f"no command {command!r}; choose from {', '.join(COMMANDS)}")
    else:
        import tyro

        module = importlib.import_module(f"cross3dvg.cli.{command.replace('-', '_')}")
        with nullcontext() if command in SERVERS else guarding_inputs():
            config = (tyro.conf.FlagCreatePairsOff,)
            tyro.cli(module.run, args=_joined_axes(options), prog=f"cross3dvg {command}", config=config)


def main(arguments: Sequence[str] | None = None) -> None:
    log, handler = logging.getLogger("cross3dvg"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        flags = " (--up, --unit)" if isinstance(error, RoomFrameError) else ""
        print(f"cross3dvg: {error}{flags}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(141)
    except OSError as error:
        print(f"cross3dvg: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)


def start() -> None:
    """`main` as a process of its own."""
    # Imports make many lasting objects; searching them for garbage, then and at exit, is a fifth of a short command.
    gc.set_threshold(200_000)
    main()
    gc.freeze()
