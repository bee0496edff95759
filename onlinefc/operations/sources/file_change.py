"""How a file has changed since it was read: not at all, by growing, or otherwise."""

import hashlib
import io
import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from onlinefc.data.files import MOST_BYTES
from onlinefc.errors import OnlinefcError
from onlinefc.operations.sources.paths import printable
from onlinefc.operations.sources.protocol import Progress

SHORT_BYTES = 4096
_BLOCK_BYTES = 2**20
# A file that is written twice within a tick of its clock shows one time for both.
_SECONDS_TO_SETTLE = 3

Versions = Mapping[int, Mapping[str, Progress]]
"""Files as they were last read, by size and digest."""


@dataclass(frozen=True, eq=False)
class FileChange:
    path: Path
    size: int
    mark: str
    """The file's mtime and ctime; empty if too recent to trust."""
    age: float
    """The seconds since it was written."""
    digest: str
    origin: Progress | None
    """The longest version, under any name, that the file begins with."""
    start: int
    """Where the new lines begin, or 0 unless the origin ends with a whole line."""
    lines: int
    """How many lines come before `start`."""
    head: bytes
    """The first `SHORT_BYTES`, as `tail` is the last."""
    tail: bytes
    piped: bytes | None

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    @property
    def is_retried(self) -> bool:
        """Whether old rows were refused or are in doubt, so that it must be read from the top."""
        return bool(self.origin and (self.origin.get("retry") or self.origin.get("in_doubt")))

    @property
    def header(self) -> bytes:
        """The first line, or nothing if it is long."""
        return self.head[: self.head.find(b"\n") + 1]


def change_of(path: Path, old: Progress, versions: Versions) -> FileChange | None:
    """None if the file's size and times say that there is nothing to read."""
    status = path.stat()
    piped = path.read_bytes() if stat.S_ISFIFO(status.st_mode) else None
    size = status.st_size if piped is None else len(piped)
    mark = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    if (size, mark) == (old.get("size"), old.get("mark")) and not old.get("retry"):
        return None
    if size > MOST_BYTES:
        raise OnlinefcError(
            f"{printable(path)} is larger than 2 GiB. Split it by series or by year."
        )
    now = time.time()
    if now - status.st_ctime <= _SECONDS_TO_SETTLE:
        mark = ""
    hashed, origin, start, lines, position, count, block = hashlib.sha256(), None, 0, 0, 0, 0, b""
    with path.open("rb") if piped is None else io.BytesIO(piped) as file:
        for stop in sorted({size, *(known for known in versions if known < size)}):
            for first in range(position, stop, _BLOCK_BYTES):
                hashed.update(block := file.read(min(_BLOCK_BYTES, stop - first)))
                count += block.count(b"\n")
            position, digest = stop, hashed.hexdigest()
            if digest in versions.get(stop, ()):
                is_own = digest == old.get("digest")
                origin = old if is_own else versions[stop][digest]
                start, lines = (stop, count) if block.endswith(b"\n") else (0, 0)
        file.seek(0)
        head = file.read(min(size, SHORT_BYTES))
        file.seek(max(0, size - SHORT_BYTES), os.SEEK_SET)
        tail = file.read(min(size, SHORT_BYTES))
    age = now - status.st_mtime
    return FileChange(path, size, mark, age, digest, origin, start, lines, head, tail, piped)
