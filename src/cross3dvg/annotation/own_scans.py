"""Make a prepared set of a user's own scans, with the finder's objects standing in for true ones."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cross3dvg.errors import InputError
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.progress import track

log = logging.getLogger(__name__)


def add_scans(folder: Path, sources: Sequence[Path], grounder: Grounder, **options: Any) -> None:
    """`options` are those of `Grounder.index`. A scan that the set has is left alone: descriptions rely on its ids."""
    if folder.exists() and not (folder / "objects").is_dir() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder}: not a set; name a new folder first, then the scans: annotate my-set room.ply")
    names = [(source.resolve().name if source.is_dir() else source.stem).lstrip(".").strip() for source in sources]
    for source, name in zip(sources, names, strict=True):
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise InputError(f"{source}: another of the scans is also called {name!r}; rename one")
    for source, name in track(list(zip(sources, names, strict=True)), "Finding objects"):
        if (folder / "objects" / f"{name}.json").exists():
            log.warning("%s: left out, since the set already has a scan called %r", source, name)
        else:
            grounder.index(source, **options).add_to_set(folder, name)
