"""Notices which of an entry's files have changed since the last run, and takes in what is new."""

import hashlib
import io
import json
import math
import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from onlinefc.data.files.cells.opening import MOST_BYTES
from onlinefc.data.files.table import naming
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.model_choice import digest_of
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.intake import Intake
from onlinefc.operations.messages import Messages, held_warnings
from onlinefc.operations.sources.batch_parse import pool
from onlinefc.operations.sources.file_entry import Source
from onlinefc.operations.sources.file_tail import FileReader
from onlinefc.operations.store.database import Database

_BLOCK_BYTES = 2**20
# A file that is written twice within a tick of its clock shows one time for both.
_SECONDS_TO_SETTLE = 3


class Seen(NamedTuple):
    """A file as it was last read."""

    size: int = 0
    mark: str = ""
    """Its times, if they can be trusted to change with it."""
    digest: str = ""
    retry: str = "[]"
    """The series whose rows were refused, and are offered again at each run."""
    warned: str = "[]"
    """Digests of its warnings, which are not given again."""


class Watcher:
    """Use it inside a transaction."""

    def __init__(
        self, source: Source, database: Database, settings: Settings, messages: Messages
    ) -> None:
        self._source, self._database = source, database
        self._settings, self._messages = settings, messages
        self._intake = Intake(database, settings, messages)
        self._key = f"{source.pattern} {digest_of([source.options, sorted(settings.skip)])[:8]}"
        self._note = f"reading {source.pattern} {digest_of(source.options)[:8]}"
        # Files that are named for their series may each come from another supplier.
        self._records: dict[str, Any] = database.note(self._note) or {}

    def read_changes(self) -> None:
        source, execute = self._source, self._database.execute
        query = "SELECT path, size, mark, digest, retry, warned FROM files WHERE source = ?"
        known = {os.fsdecode(path): Seen(*rest) for path, *rest in execute(query, [self._key])}
        files = dict(source.files())
        if not files and not self._records:
            where = source.folder / source.pattern
            self._messages.errors.append((SINGLE, f"No file matches {where}. Check the path."))
        if not known:
            files = self._in_order_of_arrival(files)
        before, count = dict(self._records), len(self._messages.errors)
        seen, failed = self._read_all(files, known)
        # A later file may have shown what an earlier one left open, such as day from month.
        if any(self._records.get(name) != before.get(name) for name in failed):
            del self._messages.errors[count:]
            seen, _ = self._read_all(files, known)
        # Times alone are not worth a write: a run with nothing new leaves the store as it is.
        if any(new[2:] != known.get(path, Seen())[2:] for path, new in seen.items()):
            for path, new in seen.items():
                values = [self._key, os.fsencode(path)]
                if new[2:] != known.get(path, Seen())[2:]:
                    execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", [*values, *new])
                elif new != known.get(path):
                    query = "UPDATE files SET mark = ? WHERE source = ? AND path = ?"
                    execute(query, [new.mark, *values])
            for path in known.keys() - files.keys():
                gone = [self._key, os.fsencode(path)]
                execute("DELETE FROM files WHERE source = ? AND path = ?", gone)
            self._database.set_note(self._note, self._records)

    def _in_order_of_arrival(self, files: dict[str, str | None]) -> dict[str, str | None]:
        """When other options have all the files read again, a revision must still come last."""
        stored = self._database.execute("SELECT path, max(rowid) FROM files GROUP BY path")
        arrived = {os.fsdecode(path): order for path, order in stored}
        return dict(sorted(files.items(), key=lambda item: arrived.get(item[0], math.inf)))

    def _read_all(
        self, files: dict[str, str | None], known: dict[str, Seen]
    ) -> tuple[dict[str, Seen], set[str]]:
        seen, failed = {}, set()
        pooled = self._pooled(files, known)
        for name, series in files.items():
            if series is None or self._settings.covers(series):
                path = self._source.folder / name
                try:
                    reader = self._reader(path, series)
                    if name in pooled and pooled[name].record == reader.record:
                        reader = pooled.pop(name)
                    seen[name] = self._read(reader, series, known.get(name, Seen()))
                except (OnlinefcError, OSError) as error:
                    text = str(error)
                    if isinstance(error, OSError):
                        text = f"Cannot open {path}: {error.strerror or error}. Check the path."
                    self._messages.errors.append((series or SINGLE, text))
                    failed.add(series or SINGLE)
        return seen, failed

    def _reader(self, path: Path, series: str | None) -> FileReader:
        record = self._records.get(series or SINGLE)
        return FileReader(self._source, self._settings, path, series, record)

    def _pooled(
        self, files: dict[str, str | None], known: dict[str, Seen]
    ) -> dict[str, FileReader]:
        source, readers = self._source, {}
        if not (source.series_column or source.run_columns or "stacked" in source.reading):
            for name, series in files.items():
                with suppress(OSError):
                    path = source.folder / name
                    if series and _mark(path.stat()) != known.get(name, Seen()).mark:
                        readers[name] = self._reader(path, series)
        pool((reader, known.get(name, Seen()).size) for name, reader in readers.items())
        return readers

    def _read(self, reader: FileReader, series: str | None, old: Seen) -> Seen:
        path = reader.path
        status = path.stat()
        piped = io.BytesIO(path.read_bytes()) if stat.S_ISFIFO(status.st_mode) else None
        size = status.st_size if piped is None else piped.getbuffer().nbytes
        mark = _mark(status)
        if (size, mark, "[]") == (old.size, old.mark, old.retry):
            return old
        if size > MOST_BYTES:
            raise OnlinefcError(f"{path} is larger than 2 GiB. Split it by series or by year.")
        mark *= time.time() - status.st_ctime > _SECONDS_TO_SETTLE
        warnings, again, refused = self._messages.warnings, set(json.loads(old.retry)), set()
        count = len(warnings)
        with piped or path.open("rb") as file, held_warnings() as held:
            digest, lines = _scan(file, old, size)
            is_same = digest == old.digest
            if is_same and not again:
                return old._replace(mark=mark)
            start = (old.size, lines) if lines and not again else (0, 0)
            for delivery in reader.deliveries(file, size, *start):
                with naming(path):
                    refused |= self._intake.take(delivery, again if is_same else None)
        self._records[series or SINGLE] = reader.record
        told = {digest_of(w)[:8]: w for w in [*warnings[count:], *((SINGLE, t) for t in held)]}
        warned = set(json.loads(old.warned))
        warnings[count:] = [warning for key, warning in told.items() if key not in warned]
        warned = warned | told.keys() if start[0] or is_same else set(told)
        return Seen(size, mark, digest, json.dumps(sorted(refused)), json.dumps(sorted(warned)))


def _mark(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _scan(file: BinaryIO, old: Seen, size: int) -> tuple[str, int]:
    """The file's digest; and if it begins with the whole lines that it had, their count."""
    hashed, lines, block = hashlib.sha256(), 0, b""
    for start in range(0, min(size, old.size), _BLOCK_BYTES):
        hashed.update(block := file.read(min(_BLOCK_BYTES, old.size - start)))
        lines += block.count(b"\n")
    has_grown = block.endswith(b"\n") and hashed.hexdigest() == old.digest
    for start in range(old.size, size, _BLOCK_BYTES):
        hashed.update(file.read(min(_BLOCK_BYTES, size - start)))
    return hashed.hexdigest(), lines * has_grown
