from pathlib import Path
from typing import Annotated

import tyro

from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.web.access import Access, token_for
from cross3dvg.web.ask import DEFAULT_UPLOAD_MIB, ask_app
from cross3dvg.web.library import Library
from cross3dvg.web.server import Listener


def run(
    scans: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="SCAN ...")] = (),
    /,
    access: Annotated[Access, tyro.conf.arg(name="")] = Access(),  # noqa: B008
    indexing: Indexing = USUAL_INDEXING,
    max_upload: int = DEFAULT_UPLOAD_MIB,
) -> None:
    """Ask scans in the browser, or over HTTP.

    Args:
        scans: Scans, saved scenes, object tables or prepared sets. With none, the demo room.
        max_upload: The largest file that may be dropped in, in MiB. 0 turns uploads off.
    """
    token = token_for(access)
    with Listener(access) as listener:
        library = Library.of(indexing.grounder(), scans, _model_flags(indexing), **indexing.index_options())
        listener.run(ask_app(library, access, token, max_upload), "Ask", token)


def _model_flags(indexing: Indexing) -> list[str | Path]:
    """The options that were given for the model, as `cross3dvg ground` takes them."""
    flags: list[str | Path] = []
    for name, value in vars(indexing).items():
        if name.removeprefix("no_") not in indexing.index_options() and value != getattr(USUAL_INDEXING, name):
            flags += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return flags
