"""The one place that downloads a model from Hugging Face, and the switch for our libraries' telemetry."""

import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.progress import track

TELEMETRY_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
CHUNK_BYTES = 2**20
SLOWEST_BYTES_A_SECOND = 50_000
SECONDS_BETWEEN_TRIES = 300

log = logging.getLogger(__name__)


def switch_off_telemetry() -> None:
    """Unless the user has chosen. ONNX Runtime and the hub's client read these when they are imported."""
    for variable in TELEMETRY_SWITCHES:
        os.environ.setdefault(variable, "1")


class DownloadError(InputError):
    """The hub could not be reached, stalled, or lacks the file."""


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    revision: str
    """A commit's hash, so that the bytes never change."""
    span: tuple[int, int] | None = None
    """Only the bytes from the first of these up to the second."""

    @property
    def key(self) -> str:
        """Names exactly these bytes, for the keys of caches."""
        part = "" if self.span is None else ".bytes-{}-{}".format(*self.span)
        return f"{self.repository}/{self.revision}/{self.name}{part}"

    def cached(self) -> Path | None:
        """The copy on this machine, if there is one. This never uses the network."""
        from huggingface_hub import try_to_load_from_cache

        if (path := cache_folder() / self.key).is_file():
            return path
        theirs = None if self.span else try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        return Path(theirs) if isinstance(theirs, str) else None

    def download(self) -> Path:
        """The copy on this machine, fetched first if need be. After a failure, it fails at once for a while."""
        with _locks[self]:
            if path := self.cached():
                return path
            when, cause = _failures.get(self, (-math.inf, ""))
            if time.monotonic() - when > SECONDS_BETWEEN_TRIES:
                try:
                    return self._fetch(cache_folder() / self.key)
                except Exception as error:  # The hub raises its own errors, its HTTP client's and the system's.
                    cause = str(error).strip().partition("\n")[0] or type(error).__name__
                    _failures[self] = time.monotonic(), cause
            raise DownloadError(f"{self.name} of {self.repository} could not be downloaded ({cause})")

    def _fetch(self, path: Path) -> Path:
        """The client's own download has no byte ranges, and retries for half a minute when there is no network."""
        from huggingface_hub import constants, get_session, hf_hub_url
        from huggingface_hub.utils import build_hf_headers

        headers = build_hf_headers(library_name="cross3dvg") | {"Accept-Encoding": "identity"}
        if self.span:
            headers["Range"] = f"bytes={self.span[0]}-{self.span[1] - 1}"
        url, patience = (
            hf_hub_url(self.repository, self.name, revision=self.revision),
            constants.HF_HUB_DOWNLOAD_TIMEOUT,
        )
        with get_session().stream("GET", url, headers=headers, timeout=patience, follow_redirects=True) as response:
            size = int(response.raise_for_status().headers.get("Content-Length", 0))
            if self.span and size != self.span[1] - self.span[0]:
                raise ValueError("the server does not give the part that was asked for")
            if size > CHUNK_BYTES:
                log.info("Downloading %.0f MB of %s; this happens once.", size / 1e6, self.repository)
            chunks = _megabytes(response.iter_bytes(), patience)
            with replacing(path) as scratch, scratch.open("wb") as file:
                file.writelines(track(chunks, f"Downloading {self.repository} (MiB)", math.ceil(size / CHUNK_BYTES)))
        return path


_locks: defaultdict[HubFile, Lock] = defaultdict(Lock)
_failures: dict[HubFile, tuple[float, str]] = {}


def cache_folder() -> Path:
    """Ours, inside Hugging Face's folder for other libraries' files; HF_HOME moves it."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "cross3dvg")


def _megabytes(pieces: Iterator[bytes], patience: float) -> Iterator[bytearray]:
    """Whole chunks, for the progress bar. A server that only trickles counts as stalled."""
    deadline, chunk = time.monotonic() + patience, bytearray()
    for piece in pieces:
        deadline += len(piece) / SLOWEST_BYTES_A_SECOND
        if time.monotonic() > deadline:
            raise TimeoutError(f"slower than {SLOWEST_BYTES_A_SECOND // 1000} kB a second")
        chunk += piece
        if len(chunk) >= CHUNK_BYTES:
            yield chunk[:CHUNK_BYTES]
            del chunk[:CHUNK_BYTES]
    if chunk:
        yield chunk
