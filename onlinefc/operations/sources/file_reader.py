"""Turns a job's files into deliveries: whole, a piece at a time, or many short ones together.

Pieces spare a run the lines that it has read before, and bound the memory that a long file takes.
"""

import codecs
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.data import INTERVAL
from onlinefc.data.files import (
    FileRecord,
    FileTable,
    check_stamped_alike,
    find_columns,
    read_table,
    stamping_of,
    tidy,
)
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.history.intake import Delivery
from onlinefc.operations.messages import held_warnings
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.file_change import FileChange
from onlinefc.operations.sources.paths import printable
from onlinefc.operations.sources.tables import delivery_of, stamps_in_doubt

PIECE_BYTES = 2**26
NOT_LINES = re.compile(rb"^PK\x03|^PAR1|^\x1f\x8b|\x00")
_FILE_COLUMN = "(file)"

Parsed = tuple[Delivery, list[str]]
"""A delivery, and the warnings that reading it gave."""


class FileReader:
    """Reads files that are written alike: those of an entry, or of one series in it."""

    def __init__(
        self, entry: SourceEntry, settings: Settings, series: str | None, record: FileRecord | None
    ) -> None:
        self._entry, self._settings, self._series = entry, settings, series
        self.tz = entry.reading.get("tz") or settings.rules_of(series).tz
        # Each series places its own stamps. With no zone at all, the reader may ask for one.
        self._has_zone = bool(self.tz) or any(settings.own_zones)
        self.record: FileRecord = record or {}
        """The conventions that the files have shown so far."""

    def read(self, change: FileChange, end: int) -> Iterator[Parsed]:
        """The rows before the byte `end`: the new ones if they can be read alone, or else all."""
        label = printable(change.path)
        start, line = (0, 0) if change.is_retried else (change.start, change.lines)
        with change.open() as file:
            header = file.readline(PIECE_BYTES)
            if (start or end > PIECE_BYTES) and not NOT_LINES.search(header):
                file.seek(start)
                while (left := end - file.tell()) > 0 and (
                    piece := file.read(min(left, PIECE_BYTES))
                ):
                    piece += file.readline(left - len(piece))
                    parsed = self._piece(header + piece if line else piece, label, line)
                    if parsed is None:
                        break
                    yield parsed
                    line += piece.count(b"\n")
                else:
                    return
            file.seek(0)
            with held_warnings() as warnings:
                table = self._parse(file.read(end), label, self._entry.series_column)
        self._check_is_export(table.frame, label)
        yield self._delivery(table, label), warnings

    def read_together(self, header: bytes, lines: Mapping[str, bytes]) -> Delivery | None:
        """One long table of several series' lines, or None unless they all read as usual.

        Reading a file costs milliseconds however short it is, which is more than a forecast.
        """
        separator = self.record["separator"].encode()
        content = [_FILE_COLUMN.encode() + separator + header.removeprefix(codecs.BOM_UTF8)]
        for number, own in enumerate(lines.values()):
            content += [b"f%d%b%b" % (number, separator, line) for line in own.splitlines(True)]
        with held_warnings() as warnings:
            try:
                table = self._parse(b"".join(content), self._entry.name, _FILE_COLUMN)
            except OnlinefcError:
                return None
        frame, record = table
        record["text"] = [name for name in record.get("text", ()) if name != _FILE_COLUMN]
        if warnings or _FILE_COLUMN not in frame or record != self.record:
            return None
        if stamps_in_doubt(frame.index, self._entry, self._settings).any():
            return None
        frame[_FILE_COLUMN] = frame[_FILE_COLUMN].map({f"f{n}": s for n, s in enumerate(lines)})
        delivery = self._delivery(table, self._entry.name)
        return replace(delivery, series=None, series_column=_FILE_COLUMN)

    def could_leave_a_trace(self, change: FileChange, last_line: bytes) -> bool:
        """Whether a last line, if cut short, might not be replaced by the whole one.

        A cut number is replaced, unless it looks like the second of the two autumn hours.
        """
        last_column = change.header.decode(errors="replace").split(self.record["separator"])[-1]
        if tidy(last_column.strip().strip('"')) not in self.record.get("numbers", ()):
            return True
        with held_warnings():
            try:
                frame, _ = self._parse(change.header + last_line, "", self._entry.series_column)
            except OnlinefcError:
                return True
        return bool(stamps_in_doubt(self._stamps(frame), self._entry, self._settings).any())

    def _check_is_export(self, frame: pd.DataFrame, label: str) -> None:
        if {"horizon", "mean", "degraded"} <= set(frame.columns):
            raise OnlinefcError(
                f"{label} is a table of forecasts that onlinefc printed. Save those where "
                "the job's paths do not match them."
            )
        # A portal's error message, saved in place of the export, reads as a header with no rows.
        if len(frame) or "stacked" in self._entry.reading or not self.record.get("numbers"):
            return
        known = {*self.record["numbers"], *self.record["text"], *self.record["time_columns"]}
        if len(frame.columns) and known.isdisjoint(frame.columns):
            raise OnlinefcError(
                f"{label} holds no table, only {' '.join(frame.columns)[:80]!r}. "
                "Export it again, or remove it."
            )

    def _piece(self, content: bytes, label: str, line: int) -> Parsed | None:
        """None unless the lines read just as the `line` lines before them did."""
        with held_warnings() as warnings:
            try:
                table = self._parse(content, label, self._entry.series_column, max(0, line - 1))
            except OnlinefcError:
                return None
        record = {key: value for key, value in table.record.items() if key != "damaged"}
        is_alike = {**record, "digits": None} == {**self.record, "digits": None}
        # Only the rows before can say which of the two autumn hours a first row is in.
        in_doubt = stamps_in_doubt(self._stamps(table.frame)[:1], self._entry, self._settings)
        if line and (not is_alike or np.any(in_doubt)):
            return None
        return self._delivery(table, label), warnings

    def _stamps(self, frame: pd.DataFrame) -> pd.Index:
        if self._entry.run_columns is None:
            return frame.index
        (valid,) = find_columns(self._entry.run_columns[1], frame.columns)
        return pd.DatetimeIndex(frame[valid])

    def _parse(self, content: bytes, label: str, series: str | None, skipped: int = 0) -> FileTable:
        file = io.BytesIO(content)
        file.name = label
        table = read_table(
            file,
            **{**self._entry.reading, "tz": self.tz},
            series=series,
            times=self._entry.run_columns,
            naive=self._has_zone or "zone" in self.record,
            remembered=self.record,
            skipped=skipped,
        )
        table.record["zoned"] = getattr(table.frame.index, "tz", None) is not None
        return table

    def _delivery(self, table: FileTable, label: str) -> Delivery:
        frame, record = table
        was_naive = self._has_zone or "zone" in self.record
        if "time_columns" in self.record and not (
            self._entry.stamped or self._settings.rules.stamped
        ):
            check_stamped_alike(record, self.record, label)
        damaged, self.record = record.pop("damaged", {}), record
        delivery = delivery_of(frame, self._entry, label, is_stacked=was_naive)
        said = stamping_of(record)
        return replace(
            delivery,
            series=self._series,
            tz=record.get("zone") or delivery.tz,
            stamped=said if said == INTERVAL else delivery.stamped or said,
            interval=record["interval"] if record.get("stamped") == "start" else 0,
            damaged=damaged,
        )
