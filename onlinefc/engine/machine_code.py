"""numba's cache of machine code, made safe against upgrades and damage.

numba checks an entry against the function's own file only, though the code of its callees is
compiled into it. It also runs whatever bytes it finds.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import config
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    InTreeCacheLocator,
    UserProvidedCacheLocator,
)
from numba.core.runtime import rtsys


@functools.cache
def engine_digest() -> bytes:
    """The SHA-256 of the whole engine's source."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).digest()


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Keeps a checksum beside each entry. What fails to load counts as absent."""

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        stored = Path(self._data_path(f"{name}.sha256")).read_bytes()
        return super()._load_data(name) if stored == self._checksum(name) else None

    def _save_data(self, name: str, data: Any) -> None:
        super()._save_data(name, data)
        Path(self._data_path(f"{name}.sha256")).write_bytes(self._checksum(name))

    def _checksum(self, name: str) -> bytes:
        contents = Path(self._data_path(name)).read_bytes()
        return hashlib.sha256(self._source_stamp + contents).digest()


class _MayBeReadOnly:
    """numba passes over a folder that it cannot write, though a container's may hold the code."""

    get_cache_path: Callable[[], str]

    def ensure_cache_path(self) -> None:
        if not any(Path(self.get_cache_path()).glob("*.nbi")):
            super().ensure_cache_path()  # type: ignore[misc]


class _GivenFolder(_MayBeReadOnly, UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class _Installation(_MayBeReadOnly, InTreeCacheLocator):  # type: ignore[misc]
    pass


class _Folders(CompileResultCacheImpl):  # type: ignore[misc]
    # The installation's code may be stale, so a folder that can be written comes before it.
    _locator_classes = (_GivenFolder, *CompileResultCacheImpl._locator_classes, _Installation)


class MachineCodeCache(FunctionCache):  # type: ignore[misc]
    """A function's cache. A stale, damaged or unwritable one costs only a compile."""

    _impl_class = _Folders

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = self._impl.filename_base
        self._cache_file = _CheckedFiles(self.cache_path, name, engine_digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, which takes a fifth of a second.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def writable_cache() -> Path | None:
    """The folder that new machine code is kept in, if there is one."""
    with suppress(RuntimeError):
        folder = Path(MachineCodeCache(writable_cache).cache_path)
        is_given = not config.CACHE_DIR or folder.is_relative_to(config.CACHE_DIR)
        return folder.parent if is_given and os.access(folder, os.W_OK) else None
    return None
