"""Results on disk, as JSON with a checksum. Trouble with the cache only ever costs time."""

import functools
import hashlib
import json
import logging
import os
from pathlib import Path
from typing import Any, Self, TypeAlias

from onlinefc.errors import OnlinefcError

logger = logging.getLogger("onlinefc")

Folder: TypeAlias = str | os.PathLike[str]

FORMAT = 1
_WAIT_SECONDS = 5


class Cache:
    """Plain values by key. With no folder, or one that cannot be used, it holds nothing."""

    def __init__(self, folder: Folder | None) -> None:
        if not isinstance(folder, str | os.PathLike | None) or folder == "":
            raise OnlinefcError(f'cache is a folder, such as "cache", or None, not {folder!r}.')
        self._folder, self._store = folder, None
        if folder is not None:
            import diskcache

            try:
                path = Path(folder).expanduser()
                self._store = diskcache.Cache(path, timeout=_WAIT_SECONDS, disk=_text_disk())
            except Exception as error:  # a damaged database can fail in any way
                self._give_up(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()

    def __bool__(self) -> bool:
        return self._store is not None

    def get(self, key: str) -> Any:
        """The value, or None if it is absent or damaged."""
        try:
            entry = None if self._store is None else self._store.get(key)
        except Exception as error:
            self._give_up(error)
            return None
        if not isinstance(entry, str):
            return None
        text = entry.partition("\n")[2]
        return json.loads(text) if entry == _sealed(key, text) else None

    def put(self, key: str, value: Any) -> None:
        if self._store is not None:
            entry = _sealed(key, json.dumps(value))
            try:
                self._store.set(key, entry)
            except Exception as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        logger.warning(
            "The cache in %s cannot be used (%s), so tuning goes on without it. "
            "Delete that folder, or name another.",
            self._folder,
            str(error) or type(error).__name__,
        )
        self.__exit__()


def _sealed(key: str, text: str) -> str:
    return f"{FORMAT} {hashlib.sha256((key + text).encode()).hexdigest()}\n{text}"


@functools.cache
def _text_disk() -> type:
    from diskcache import Disk
    from diskcache.core import MODE_RAW

    class TextDisk(Disk):  # type: ignore[misc]
        """Text inside the database only: nothing is unpickled, and no file it names is touched."""

        def get(self, key: Any, raw: bool) -> Any:
            return key if raw else None

        def store(self, value: str, read: bool, key: Any = None) -> tuple[int, int, None, str]:
            return 0, MODE_RAW, None, value

        def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
            return value if mode == MODE_RAW else None

        def remove(self, file_path: str) -> None:
            pass

    return TextDisk
