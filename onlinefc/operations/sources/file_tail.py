"""Reads one file of a job: whole, or a piece at a time under its header.

Pieces spare a run the lines that it has read before, and bound the memory that a long file takes.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from onlinefc.data.files import FileTable, read_table
from onlinefc.data.files.options import find_columns
from onlinefc.data.files.vocabulary import tidy
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.intake import Delivery
from onlinefc.operations.messages import held_warnings, logger
from onlinefc.operations.sources.file_entry import Source
from onlinefc.timebase.zones import zone_named

PIECE_BYTES = 2**26
NOT_LINES = re.compile(rb"^PK\x03|^PAR1|^\x1f\x8b|\x00")


class FileReader:
    def __init__(
        self, source: Source, settings: Settings, path: Path, series: str | None, record: Any
    ) -> None:
        self._source, self.path, self._series = source, path, series
        self.tz = source.reading.get("tz") or settings.rules_of(series).tz
        self._zones = {self.tz, *settings.own_zones}
        # Each series places its own stamps. With no zone at all, the reader may ask for one.
        self._has_zone = self._zones != {None}
        self.record: dict[str, Any] = record or {}
        """How the entry's files have been read so far."""
        self.ready: dict[bytes, FileTable] = {}
        """Tables that have been read already, by their content."""

    def deliveries(self, file: BinaryIO, size: int, start: int, line: int) -> Iterator[Delivery]:
        """The rows from the byte `start` on, which `line` lines come before, or else all rows."""
        file.seek(0)
        header = file.readline(PIECE_BYTES)
        if (start or size > PIECE_BYTES) and not NOT_LINES.search(header):
            file.seek(start)
            while piece := file.read(PIECE_BYTES) + file.readline():
                delivery = self._piece(header + piece if line else piece, line)
                if delivery is None:
                    break
                yield delivery
                line += piece.count(b"\n")
            else:
                return
        file.seek(0)
        table = self._table(file.read())
        self._check_is_export(table.frame)
        yield self._delivery(table)

    def _check_is_export(self, frame: pd.DataFrame) -> None:
        if {"horizon", "mean", "degraded"} <= set(frame.columns):
            raise OnlinefcError(
                f"{self.path} is a table of forecasts that onlinefc printed. Save those where "
                "the job's paths do not match them."
            )
        # A portal's error message, saved in place of the export, reads as a header with no rows.
        if len(frame) or "stacked" in self._source.reading or not self.record.get("numbers"):
            return
        known = {*self.record["numbers"], *self.record["text"], *self.record["time_columns"]}
        if len(frame.columns) and known.isdisjoint(frame.columns):
            raise OnlinefcError(
                f"{self.path} holds no table, only {' '.join(frame.columns)[:80]!r}. "
                "Export it again, or remove it."
            )

    def _piece(self, content: bytes, line: int) -> Delivery | None:
        """None unless the lines read just as those before them did."""
        with held_warnings() as warnings:
            try:
                table = self._table(content)
            except OnlinefcError:
                return None
        damaged = table.record.pop("damaged", {})
        if line and (table.record != self.record or self._begins_in_doubt(table.frame)):
            return None

        def renumbered(text: str) -> str:
            return re.sub(
                r"(?<=\b[Ll]ine )\d+", lambda found: str(int(found[0]) + max(0, line - 1)), text
            )

        for text in warnings:
            logger.warning("%s", renumbered(text))
        table.record["damaged"] = {name: renumbered(text) for name, text in damaged.items()}
        return self._delivery(table)

    def _begins_in_doubt(self, frame: pd.DataFrame) -> bool:
        """Only the rows before can say which of the two autumn hours a first row is in."""
        stamps = frame.index[:1]
        if self._source.run_columns is not None:
            (valid,) = find_columns(self._source.run_columns[1], frame.columns)
            stamps = pd.Index(frame[valid][:1])
        return any(
            wall.replace(tzinfo=zone).utcoffset() != wall.replace(tzinfo=zone, fold=1).utcoffset()
            for wall in pd.DatetimeIndex(stamps).to_pydatetime()
            for zone in map(zone_named, filter(None, self._zones))
        )

    def _table(self, content: bytes) -> FileTable:
        return self.ready.pop(content, None) or self.parse(content, self._source.series_column)

    def parse(self, content: bytes, series_column: str | None) -> FileTable:
        source, file = self._source, io.BytesIO(content)
        file.name = str(self.path)
        table = read_table(
            file,
            **{**source.reading, "tz": self.tz},
            series=series_column,
            times=source.run_columns,
            naive=self._has_zone,
            remembered=self.record,
        )
        table.record["zoned"] = getattr(table.frame.index, "tz", None) is not None
        return table

    def _delivery(self, table: FileTable) -> Delivery:
        source, (frame, record) = self._source, table
        damaged, self.record = record.pop("damaged", {}), record
        runs, column = source.run_columns, source.series_column
        if runs is not None:
            issued, valid = find_columns(runs, frame.columns)
            runs = issued, valid
        matching = [c for c in frame.columns if column and c.casefold() == tidy(column).casefold()]
        rename = {tidy(old): new for old, new in source.rename.items()}
        stacked = None
        if "stacked" in source.reading and self._has_zone and len(frame):
            stacked = find_columns(source.reading["stacked"], frame.columns)
            frame = frame.replace({stacked[0]: rename})
        elif rename:
            frame = frame.rename(columns=rename)
        return Delivery(
            frame,
            source.pattern,
            label=f"{self.path}: ",
            series_column=matching[0] if matching else None,
            series=self._series,
            tz=source.reading.get("tz"),
            stamped="interval" if "interval" in record else source.stamped,
            interval=record["interval"] if record.get("stamped") == "start" else 0,
            stacked=stacked,
            run_columns=runs,
            damaged=damaged,
        )
