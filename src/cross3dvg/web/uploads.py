"""Writing a request's files into an upload's private folder."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from cross3dvg.errors import InputError
from cross3dvg.grounding.saved_scenes import SUFFIX
from cross3dvg.scans.reading import SCAN_SUFFIXES

UPLOAD_SUFFIXES = (*SCAN_SUFFIXES, SUFFIX)
MOST_FILES = 20_000


def plain_name(name: str) -> str:
    """Fit for a file's name and for an address."""
    return re.sub(r"[^\w .()-]", "_", name).strip(". ")[:50] or "scan"


async def receive(request: Request, name: str, folder: Path) -> Path:
    """The file or folder to open. The body is that one file, or a form whose files' names are their paths."""
    given = PureWindowsPath(name)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        file = folder / (plain_name(given.stem) + given.suffix.lower())
        _check_format(file)
        with file.open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        return file
    async with request.form(max_files=MOST_FILES) as form:
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        await run_in_threadpool(_write_all, files, folder)
    path = _within(folder, name)
    if not any(_within(folder, file.filename or "").is_relative_to(path) for file in files):
        raise InputError(f"{name}: the form has no file or folder of that name")
    if not path.is_dir():
        _check_format(path)
    return path


def without(folder: TemporaryDirectory[str] | None, message: str) -> str:
    """Messages name an upload as its sender knows it."""
    return message.replace(folder.name + os.sep, "") if folder else message


@contextmanager
def hiding(folder: TemporaryDirectory[str] | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (without(folder, str(error)),)
        raise


def _check_format(file: Path) -> None:
    if file.suffix.lower() not in UPLOAD_SUFFIXES:
        raise InputError(f"{file.name}: not a scan; the formats are {' '.join(UPLOAD_SUFFIXES)}")


def _within(folder: Path, name: str) -> Path:
    relative = PureWindowsPath(name)
    if (
        relative.anchor
        or not relative.parts
        or any(part == ".." or ":" in part or not part.isprintable() for part in relative.parts)
    ):
        raise InputError(f"{name[:200]!a}: a file's name must be a plain path within the upload")
    return folder.joinpath(*relative.parts)


def _write_all(files: list[UploadFile], folder: Path) -> None:
    for file in files:
        path = _within(folder, file.filename or "")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as stream:
                shutil.copyfileobj(file.file, stream)
        except OSError as error:
            raise InputError(f"{file.filename}: {error.strerror}") from error
