"""numba's cache of compiled loops, made to survive read-only folders, full disks and damaged files."""

import contextlib
import os
import pickle
import stat
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize


def cache_for(function: Callable[..., Any]) -> Any:
    """In numba's usual folders, or else in the user's own temporary one. With neither, each process compiles anew."""
    with contextlib.suppress(RuntimeError):
        return _MendingCache(function)
    settings: Any = config
    chosen = settings.CACHE_DIR
    try:
        settings.CACHE_DIR = str(_private_folder())
        return _MendingCache(function)
    except (OSError, RuntimeError):
        return caching.NullCache()
    finally:
        settings.CACHE_DIR = chosen


def _private_folder() -> Path:
    """What the cache holds is run, so nobody else may be able to write there."""
    if not hasattr(os, "getuid"):
        return Path(tempfile.gettempdir()) / "cross3dvg-kernels"  # On Windows, each user has their own.
    folder = Path(tempfile.gettempdir()) / f"cross3dvg-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would load without complaint, and then crash the process."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        if zlib.crc32(content) != checksum:
            raise ValueError("damaged")
        return super().rebuild(context, pickle.loads(content))


class _MendingCache(caching.FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # A damaged pickle may raise anything.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
