"""A job's files: finds them, and reads what has changed in them since the last run."""

import glob
import hashlib
import io
import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from onlinefc.data.files import FileTable, read_table
from onlinefc.data.files.options import find_columns
from onlinefc.data.files.source import MOST_BYTES
from onlinefc.data.files.table import naming
from onlinefc.data.files.words import tidy
from onlinefc.data.zones import from_wall, to_seconds
from onlinefc.errors import OnlinefcError
from onlinefc.operations.database import Database, StoreError
from onlinefc.operations.intake import Delivery, Intake
from onlinefc.operations.messages import Messages, held_warnings
from onlinefc.operations.recipe import digest_of
from onlinefc.operations.settings import SINGLE, Settings

PLACEHOLDER = "{series}"
_LEAST_TO_READ_A_TAIL = 2**18
# A file that is written twice within a tick of its clock shows one time for both.
_SECONDS_TO_SETTLE = 3


@dataclass(frozen=True)
class Source:
    """An entry of `data` or `runs` in a job file."""

    pattern: str
    folder: Path
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `read_table`."""
    series_column: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    stamped: str | None = None
    run_columns: tuple[str, str] | None = None

    @property
    def options(self) -> list[Any]:
        """All that decides what a file's bytes mean."""
        reading, rename = sorted(self.reading.items()), sorted(self.rename.items())
        return [reading, rename, self.series_column, self.stamped, self.run_columns]

    def files(self) -> list[tuple[str, str | None]]:
        """The paths in the order of their names, and the series that each is named for."""
        pattern = os.path.expanduser(self.pattern)  # noqa: PTH111
        if (self.folder / pattern).is_file() or not re.search(r"[*?\[]|\{series\}", pattern):
            return [(pattern, None)]
        wild = re.sub(r"(?<!\*)\*?\{series\}\*?", "*", pattern)
        paths = glob.glob(wild, root_dir=self.folder, recursive=True)  # noqa: PTH207
        paths = [p for p in paths if (self.folder / p).is_file() and Path(p).name[:2] != "~$"]
        paths.sort(key=lambda p: [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", p)])
        if PLACEHOLDER not in pattern:
            return [(path, None) for path in paths]
        parts = re.split(r"(\{series\}|\*\*/|\*|\?|\[[^\]]+\])", Path(pattern).as_posix())
        wildcards = {PLACEHOLDER: "([^/]+)", "**/": "(?:.*/)?", "*": "[^/]*"}
        expression = "".join(
            wildcards.get(part, "[^/]") if index % 2 else re.escape(part)
            for index, part in enumerate(parts)
        )
        found = [(path, re.fullmatch(expression, Path(path).as_posix())) for path in paths]
        return [(path, match[1]) for path, match in found if match]


class SourceReader:
    """Use it inside a transaction."""

    def __init__(
        self, source: Source, database: Database, settings: Settings, messages: Messages
    ) -> None:
        self._source, self._database = source, database
        self._settings, self._messages = settings, messages
        self._intake = Intake(database, settings, messages)
        self._key = f"{source.pattern} {digest_of([source.options, sorted(settings.skip)])[:8]}"
        self._note = f"reading {source.pattern} {digest_of(source.options)[:8]}"
        self._remembered: dict[str, Any] = database.note(self._note) or {}

    def read(self) -> None:
        source, execute = self._source, self._database.execute
        query = "SELECT path, size, mark, digest, retry FROM files WHERE source = ?"
        known = {path: rest for path, *rest in execute(query, [self._key])}
        files = source.files()
        if not files and not self._remembered:
            where = source.folder / source.pattern
            self._messages.errors.append((SINGLE, f"No file matches {where}. Check the path."))
        records = {}
        for path, series in files:
            if series is None or self._settings.covers(series):
                try:
                    records[path] = self._read_file(path, series, known.get(path))
                except StoreError:
                    raise
                except OnlinefcError as error:
                    self._messages.errors.append((series or SINGLE, str(error)))
        # Times alone are not worth a write: a run with nothing new leaves the store as it is.
        if any(path not in known or new[2:] != known[path][2:] for path, new in records.items()):
            for path, record in records.items():
                if record != known.get(path):
                    values = [self._key, os.fsencode(path).decode(errors="replace"), *record]
                    execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", values)
            self._database.set_note(self._note, self._remembered)
            for path in known.keys() - {path for path, _ in files}:
                execute("DELETE FROM files WHERE source = ? AND path = ?", [self._key, path])

    def _read_file(self, name: str, series: str | None, known: list[Any] | None) -> list[Any]:
        path = self._source.folder / name
        size, mark, digest, retry = known or (0, "", "", "[]")
        try:
            status = path.stat()
            now = f"{status.st_mtime_ns} {status.st_ctime_ns}"
            if known and (status.st_size, now, "[]") == (size, mark, retry):
                return known
            if status.st_size > MOST_BYTES:
                raise OnlinefcError(f"{path} is larger than 2 GiB. Split it by series or by year.")
            has_settled = time.time() - status.st_ctime > _SECONDS_TO_SETTLE
            content = path.read_bytes()
        except OSError as error:
            raise OnlinefcError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
        hashed = hashlib.sha256(memoryview(content)[:size])
        has_grown = hashed.hexdigest() == digest
        hashed.update(memoryview(content)[size:])
        again, refused = set(json.loads(retry)), set[str]()
        is_same = has_grown and len(content) == size
        if not is_same or again:
            start = size if has_grown and not again else 0
            delivery = self._delivery(path, content, start, series)
            with naming(path):
                refused = self._intake.take(delivery, again if is_same else None)
        return [len(content), now * has_settled, hashed.hexdigest(), json.dumps(sorted(refused))]

    def _delivery(self, path: Path, content: bytes, start: int, series: str | None) -> Delivery:
        source = self._source
        tz = source.reading.get("tz") or self._settings.rules_of(series).tz
        frame, record = self._tail(path, content, start, tz) or self._table(path, content, tz)
        self._remembered = record
        runs, column = source.run_columns, source.series_column
        if runs is not None:
            issued, valid = find_columns(runs, frame.columns)
            runs = issued, valid
        matching = [c for c in frame.columns if column and c.casefold() == tidy(column).casefold()]
        rename = {tidy(old): new for old, new in source.rename.items()}
        return Delivery(
            frame.rename(columns=rename) if rename else frame,
            source.pattern,
            label=f"{path}: ",
            series_column=matching[0] if matching else None,
            series=series,
            tz=source.reading.get("tz"),
            stamped="interval" if "interval" in record else source.stamped,
            interval=record["interval"] if record.get("stamped") == "start" else 0,
            is_placed="stacked" in source.reading,
            run_columns=runs,
        )

    def _table(self, path: Path, content: bytes, tz: str | None) -> FileTable:
        source = self._source
        file = io.BytesIO(content)
        file.name = str(path)
        # Each series places its own stamps. The reader does so only where it needs the order
        # of the rows, which stacking loses, or to ask for a zone where none is given.
        has_zones = any(rules.tz != tz for rules in self._settings.own_rules.values())
        return read_table(
            file,
            **{**source.reading, "tz": tz},
            series=source.series_column,
            times=source.run_columns,
            naive=has_zones or (tz is not None and "stacked" not in source.reading),
            remembered=self._remembered,
        )

    def _tail(self, path: Path, content: bytes, start: int, tz: str | None) -> FileTable | None:
        """Only the lines added to a long file, if they read just as the lines before them did."""
        if start < _LEAST_TO_READ_A_TAIL or content[start - 1 : start] != b"\n":
            return None
        header = content[: content.find(b"\n") + 1]
        with held_warnings() as warnings:
            try:
                table = self._table(path, header + content[start:], tz)
            except OnlinefcError:
                return None
        if warnings or table.record != self._remembered or self._source.run_columns:
            return None
        # The order of the rows tells the two autumn hours apart, and the tail may hold only one.
        wall = to_seconds(pd.DatetimeIndex(table.frame.index).tz_localize(None))
        zones = {tz, *(rules.tz for rules in self._settings.own_rules.values())}
        for zone in filter(None, zones):
            if (from_wall(wall, zone) != from_wall(wall, zone, second=True)).any():
                return None
        return table
