"""Files on disk or inside a zip: bounded reads, references that stay in their folder, and who is to blame."""

import io
import json
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from cross3dvg.errors import InputError
from cross3dvg.files import note_read
from cross3dvg.scans.limits import (
    MAX_COMPRESSION_RATIO,
    MAX_FILE_BYTES,
    MAX_FRAMES,
    MAX_UNPACKED_BYTES,
    check_count,
)

Location = Path | zipfile.Path

HARMLESS_UNPACKED_BYTES = 64 * 2**20
FILES_PER_FRAME = 6


@contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Turn whatever a parser raises into an InputError that names the file."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except OSError as error:
        raise InputError(f"{culprit}: {error.strerror or error}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{culprit}: truncated, or not valid JSON: {error}") from error
    except ValueError as error:
        raise InputError(f"{culprit}: {error}") from error
    except KeyError as error:
        raise InputError(f"{culprit}: damaged: it lacks {error}") from error
    except MemoryError as error:
        raise InputError(f"{culprit}: too large for this machine's memory") from error
    except Exception as error:  # Parsing libraries raise anything at all on a damaged file.
        raise InputError(f"{culprit}: damaged or truncated ({type(error).__name__}: {error})") from error


def size_of(file: Location) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size


def folder_of(entry: Location) -> Location:
    """The top of a zip is its own folder."""
    return entry if isinstance(entry, zipfile.Path) and not entry.at else cast(Location, entry.parent)


def open_binary(file: Location) -> IO[bytes]:
    note_read(file)
    return file.open("rb")


def open_with_header(file: Location) -> IO[bytes]:
    """For a text header above text or binary data. In a text file, lone carriage returns end lines too."""
    with open_binary(file) as stream:
        head = stream.read(512).lower()
    is_text_with_returns = b"\n" not in head and b" ascii" in head and b"\r" in head
    return io.BytesIO(read_bytes(file).replace(b"\r", b"\n")) if is_text_with_returns else open_binary(file)


def on_disk(file: Location, kind: str) -> Path:
    """For libraries that open the file themselves."""
    if not isinstance(file, Path):
        raise ValueError(f"{kind} cannot be read inside a zip: unpack it first")
    note_read(file)
    return file


def read_bytes(file: Location) -> bytes:
    size = size_of(file)
    check_count(size, MAX_FILE_BYTES, "bytes")
    with open_binary(file) as stream:
        return stream.read(size)  # With a size, a zip member that lies about its own is not inflated further.


def read_text(file: Location) -> str:
    return read_bytes(file).decode("utf-8-sig", errors="replace")


def load_json(file: Location) -> Any:
    return json.loads(read_bytes(file))


def children(folder: Location) -> dict[str, Location]:
    """A folder's entries by lower-case name, in natural order, without what operating systems leave behind."""
    if not folder.is_dir():
        return {}
    entries = {entry.name.lower(): entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))}
    return {name: entries[name] for name in sorted(entries, key=natural_order)}


def natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)


def open_zip(file: Location) -> zipfile.Path:
    """The top of an archive. Nothing is ever extracted to disk."""
    note_read(file)
    with blaming(file):
        try:
            archive = zipfile.ZipFile(file if isinstance(file, Path) else io.BytesIO(read_bytes(file)))
        except zipfile.BadZipFile as error:
            raise ValueError("truncated, or not a zip archive") from error
        archive.filename = str(file)
        members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        check_count(len(members), FILES_PER_FRAME * MAX_FRAMES, "files")
        check_count(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
        if unpacked > max(HARMLESS_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * size_of(file)):
            raise ValueError(f"unpacks to {unpacked:,} bytes, past the limit of {MAX_COMPRESSION_RATIO} times its size")
        if any(member.flag_bits & 1 for member in members):
            raise ValueError("protected by a password: unpack it first")
        # Python inflates the other methods without a bound.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("compressed by a method other than deflate: unpack it first")
        return zipfile.Path(archive)


def unwrapped(folder: Location) -> Location:
    """Step through the lone folders that zipping and unzipping wrap around a capture."""
    for _ in range(3):
        entries = list(children(folder).values())
        if len(entries) != 1 or not entries[0].is_dir():
            break
        folder = entries[0]
    return folder


def referenced(folder: Location, reference: str) -> Location | None:
    """The file that a scan names, if it lies within the scan's folder.

    A path from another machine, or an address, is looked up by its last part alone.
    """
    relative = posixpath.normpath(reference.replace("\\", "/"))
    for name in (relative, posixpath.basename(relative)):
        if name.startswith("/") or ":" in name or "\0" in name or ".." in name.split("/"):
            continue
        file = folder / name
        if file.is_file() and not _links_outside(file, folder):
            return file
    return None


def _links_outside(file: Location, folder: Location) -> bool:
    return isinstance(file, Path) and isinstance(folder, Path) and not file.resolve().is_relative_to(folder.resolve())
