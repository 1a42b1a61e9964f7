"""Reading JSON, and the one guard that every output passes."""

import json
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cross3dvg.errors import InputError

SCENE_SIGNATURE = "cross3dvg_scene"
# What a file's first bytes show it to be, and the suffixes that promise it.
KINDS = {
    "a saved scene": (rb"PK.{28}" + SCENE_SIGNATURE.encode(), (".scene",)),
    "an archive": (rb"PK\x03\x04", (".zip", ".npz", ".pt")),
    "a GLB file": (rb"glTF", (".glb",)),
    "a PLY file": (rb"ply\s", (".ply",)),
    "a NumPy array": (rb"\x93NUMPY", (".npy",)),
    "a picture": (rb"\x89PNG|\xff\xd8\xff", (".png", ".jpg", ".jpeg")),
    "a database": (rb"SQLite format", ()),
    "a web page": (rb"(?i:\s*<!doctype html)", (".html", ".htm")),
    "JSON": (rb'\s*[\[{]\s*["\[\]{}]', (".json", ".jsonl")),
}

# Not a context variable, since readers work in threads of their own.
_guards: dict[object, set[tuple[int, ...]]] = {}


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Within the block, no output replaces a file that was passed to `note_read`. Outside one, nothing is kept."""
    key = object()
    _guards[key] = set()
    try:
        yield
    finally:
        del _guards[key]


def note_read(path: object) -> None:
    """Readers call this for each file of the user's. What is no file on disk, such as a zip's member, is ignored."""
    if _guards and isinstance(path, str | os.PathLike) and (identity := _identity(path)):
        for inputs in list(_guards.values()):
            inputs.add(identity)


def check_outputs(*paths: Path | str | None) -> None:
    """`replacing` does this itself. A command calls it to refuse before long work, or before its first output."""
    for path in filter(None, paths):
        identity = _identity(path)
        if any(identity in inputs for inputs in list(_guards.values())):
            raise InputError(f"{path}: that is the input, which would be lost; choose another name")


@contextmanager
def replacing(path: Path | str, *, updating: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` only if the block succeeds.

    It never replaces another kind of file, nor an input, unless the caller is `updating` that input.
    """
    if not updating:
        check_outputs(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.stem}.{secrets.token_hex(4)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if target.is_file() and target.stat().st_size:
                _check_same_kind(path, target, scratch)
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def _kind_of_content(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(64)
    return next((kind for kind, (signature, _) in KINDS.items() if re.match(signature, start, re.DOTALL)), None)


def _check_same_kind(name: Path | str, target: Path, scratch: Path) -> None:
    old, new = _kind_of_content(target), _kind_of_content(scratch)
    is_damaged_output = old is None and new is not None and target.suffix.lower() in KINDS[new][1]
    if old != new and not is_damaged_output:
        held = old or "another kind of content"
        raise InputError(f"{name}: holds {held}, which would be lost; choose another name, or delete it first")


def _identity(path: str | os.PathLike) -> tuple[int, ...] | None:
    """The same through every link and spelling. The time tells apart files that reuse an inode."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def user_path(source: str | os.PathLike) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises for a name like "~scan.ply")


def read_json(path: Path | str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def write_json(path: Path | str, value: Any, indent: int | None = None) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=indent) + "\n", encoding="utf-8")
