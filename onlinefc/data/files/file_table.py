"""A file as a plain DataFrame, with a record of how it was read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import tzinfo
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.data.column_names import says_start
from onlinefc.data.files.cells.body import too_many_cells
from onlinefc.data.files.cells.contents import HEAD_ROWS, Cells
from onlinefc.data.files.cells.day_by_hour_table import unfolded
from onlinefc.data.files.cells.file_kinds import PathOrFile, read_cells
from onlinefc.data.files.cells.stacked import spread
from onlinefc.data.files.file_options import FileOptions, Names, find_columns, label_columns, listed
from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.times.interval_ends import RowTimes, find_timeline, place
from onlinefc.data.files.times.named_zone import on_named_clock
from onlinefc.data.files.times.row_times import Clock, read_clock
from onlinefc.data.files.times.unstamped_rows import check_one_block, stamped_rows
from onlinefc.data.files.values import read_values
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import is_skipped_or_repeated, name_of

# "Times are the start of each interval", and not "Start of period: 2026-01-05".
_OF_STAMPS = re.compile(
    r"(?i)(?:times|stamp|stempel)\D*(?:interval|period|hour)\D*$|(?:interval|hour)[ -]beginning"
)


class FileTable(NamedTuple):
    frame: pd.DataFrame
    record: FileRecord
    """What the file showed of its conventions, fit for JSON. Pass it back as `remembered`."""


def read_table(
    path: PathOrFile,
    *,
    time: Names = None,
    tz: str | tzinfo | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    stacked: Names = None,
    series: str | None = None,
    times: Names = None,
    naive: bool = False,
    skipped: int = 0,
    remembered: FileRecord | None = None,
) -> FileTable:
    """The rows of a file in its own order, indexed by time. See `read_csv` for shared arguments.

    Stamps with no offset stay so, for `ForecastData` or a forecaster to place. Only where the
    file names their zone, gives starts and ends, or is stacked, are they placed here.
    `record["interval"]` is set when stamps have been moved to the end of their interval.

    Args:
        series: A column of names, kept as written, that tells the series of a long table apart.
            A file without it is read all the same. Rows with a damaged stamp are then no error:
            `record["damaged"]` has a message for each series that has one.
        times: Columns of stamps to parse in place, as in a table of weather runs. No index is set.
        naive: Leave all stamps with no offset as written. If that leaves them at the start of
            their intervals, `record["stamped"]` is "start". A stacked table is not spread, as
            only the order of its rows tells the two autumn hours apart.
        skipped: How many lines have been left out below the header, for numbering the others.
        remembered: The record of an earlier file, which settles what this one leaves open.
    """
    options = FileOptions(
        time=time,
        tz=None if tz is None else name_of(tz),
        dayfirst=dayfirst,
        decimal=decimal,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
        stacked=stacked,
        series=series,
        times=times,
        naive=naive,
        skipped=skipped,
        remembered=remembered or {},
    )
    with naming(path):
        return _read(unfolded(read_cells(path, options), options), options, _label(path))


def _label(path: PathOrFile) -> str:
    return str(path if isinstance(path, str | PathLike) else getattr(path, "name", "The table"))


@contextmanager
def naming(path: PathOrFile) -> Iterator[None]:
    """Put the file's name in front of any error."""
    try:
        yield
    except OnlinefcError as error:
        error.args = (f"{_label(path)}: {error}",)
        raise


def _read(cells: Cells, options: FileOptions, label: str) -> FileTable:
    record = options.remembered.copy()
    record.pop("damaged", None)
    options = replace(options, tz=options.tz or cells.zone)
    if not any(any(sample) for sample in cells.sample.values()) and cells.length < HEAD_ROWS:
        return FileTable(_no_rows(cells, options), record)
    if options.times:
        clocks = [Clock((name,)) for name in find_columns(options.times, cells.columns)]
        timelines = _timelines_of(clocks, cells, options)
    else:
        timelines = [find_timeline(cells, options)]
    used = frozenset().union(*(timeline.used for timeline in timelines))
    kept, damaged = _readings(timelines, used, cells, options, label)
    columns, decimal, units = read_values(cells, used | set(cells.surplus), kept, options, label)
    keys = label_columns(options, columns)
    groups = None
    for key in keys:
        codes = pd.factorize(columns[key])[0] + 1
        groups = codes if groups is None else groups * (codes.max(initial=0) + 1) + codes
    numbers = [column for column in columns.values() if column.dtype.kind == "f"]
    if options.times:
        for timeline in timelines:
            columns[timeline.clock.columns[0]] = _in_place(timeline[kept], cells, options)
        order = [name for name in cells.columns if name in columns]
        frame = pd.DataFrame({name: columns[name] for name in order}, copy=False)
        interval = zone = None
    else:
        timelines[0], zone = on_named_clock(timelines[0][kept], cells, options, numbers)
        if not keys and not kept.all():
            check_one_block(kept, timelines[0].stamps.seconds, numbers, cells)
        direction = _direction(timelines[0].stamps.seconds, groups)
        if direction > 0:
            record.pop("newest_first", None)
        elif direction < 0:
            record["newest_first"] = True
        elif record.get("newest_first") and _is_repeated_hour(timelines[0], zone or options.tz):
            columns = {name: column[::-1] for name, column in columns.items()}
            numbers = [column[::-1] for column in numbers]
            groups = None if groups is None else groups[::-1]
        index, interval = place(timelines[0], options, numbers, groups, zone)
        frame = pd.DataFrame(columns, index=index, copy=False)
    if options.stacked and not options.naive:
        frame = spread(frame, find_columns(options.stacked, columns), keys[:-1])

    _forget_results(record, cells)
    record |= timelines[0].stamps.habits
    record |= _kinds_of_column(columns, len(frame), record)
    record["time_columns"] = sorted(used)
    record["stamped"] = "start" if interval and options.naive and index.tz is None else "end"
    if timelines[0].stamps.dayfirst is not None:
        record["dayfirst"] = timelines[0].stamps.dayfirst
    if interval:
        record["interval"] = interval
    else:
        record["clocks"] = [list(timeline.clock.columns) for timeline in timelines]
    if _remarks_on_start(timelines[0].clock, cells):
        record["remarked_start"] = True
    if cells.separator:
        record["separator"] = cells.separator
    if decimal:
        record["decimal"] = decimal
    if decimal and cells.separator not in (None, ","):  # between commas, the mark is a point
        record["digits"] = _digits(columns, record.get("digits", {}))
    if units:
        record["units"] = units
    if zone:
        record["zone"] = zone
    if damaged:
        record["damaged"] = damaged
    return FileTable(frame, record)


def _direction(times: Ints, groups: Ints | None) -> int:
    """Positive if most rows are later than the one before in their series, negative if earlier."""
    if groups is None:
        return int(np.sign(np.diff(times)).sum())
    order = np.argsort(groups, kind="stable")
    return int(np.sign(np.diff(times[order]))[np.diff(groups[order]) == 0].sum())


def _is_repeated_hour(times: RowTimes, tz: str | None) -> bool:
    """Whether all rows have one stamp, which the clock shows twice."""
    wall = times.stamps.seconds
    if not (tz and len(wall) and np.isnan(times.stamps.offset).all()) or np.ptp(wall):
        return False
    return bool(is_skipped_or_repeated(wall[:1], tz)[0])


def _remarks_on_start(clock: Clock, cells: Cells) -> bool:
    remarks = (" ".join(filter(None, row)) for row in cells.preamble)
    said = [found[0] for line in remarks if (found := _OF_STAMPS.search(line))]
    return says_start(*said, *(cells.units.get(name, "") for name in clock.columns))


def _forget_results(record: FileRecord, cells: Cells) -> None:
    """Drop what held only for the earlier file."""
    record.pop("interval", None)
    record.pop("zone", None)
    record.pop("remarked_start", None)
    if cells.separator and cells.separator != record.get("separator"):
        record.pop("decimal", None)


def _kinds_of_column(columns: dict[str, Any], rows: int, before: FileRecord) -> FileRecord:
    """The columns that have held words, and those that have held numbers."""
    # Too few rows cannot tell a column of words from a meter at fault.
    text = [name for name, c in columns.items() if c.dtype.kind == "O" and rows >= 24]
    numbers = [name for name, c in columns.items() if c.dtype.kind == "f" and not np.isnan(c).all()]
    return {
        "text": sorted({*before.get("text", ()), *text}),
        "numbers": sorted({*before.get("numbers", ()), *numbers}),
    }


def _digits(columns: dict[str, Any], before: dict[str, int]) -> dict[str, int]:
    digits = dict(before)
    for name, column in columns.items():
        if column.dtype.kind == "f" and 0 < (top := np.fmax.reduce(column, initial=0)) < np.inf:
            digits[name] = max(len(str(int(top))), before.get(name, 0))
    return digits


def _readings(
    timelines: list[RowTimes], used: frozenset[str], cells: Cells, options: FileOptions, label: str
) -> tuple[Bools, dict[str, str]]:
    """The rows that have every time, and a message for each series with a damaged stamp."""
    series = label_columns(replace(options, stacked=None), cells.columns)
    keys = label_columns(options, cells.columns)
    kept = np.ones(cells.length, dtype=bool)
    damaged: dict[str, str] = {}
    for timeline in timelines:
        stamped, messages = stamped_rows(replace(timeline, used=used), cells, label, keys, *series)
        kept &= stamped
        damaged |= messages
    for name in cells.surplus:
        filled = kept & cells.columns[name].notna().to_numpy()
        if name not in used and filled.any():
            raise too_many_cells(cells.line(filled.argmax()))
    return kept, damaged


def _timelines_of(clocks: list[Clock], cells: Cells, options: FileOptions) -> list[RowTimes]:
    """Columns that share a spelling, so that one which spans days settles it for the others."""
    timelines = {}
    for clock in sorted(clocks, key=lambda clock: -len(set(cells.sample[clock.columns[0]]))):
        stamps = read_clock(clock, cells, options)
        if stamps.dayfirst is not None:
            options = replace(options, dayfirst=stamps.dayfirst)
        timelines[clock] = RowTimes(clock, stamps, frozenset(clock.columns))
    return list(timelines.values())


def _in_place(times: RowTimes, cells: Cells, options: FileOptions) -> pd.DatetimeIndex:
    """One of several columns of stamps. Those with no offset and no named zone stay as written."""
    times, zone = on_named_clock(times, cells, options, [np.zeros(len(times.stamps.wall))])
    if zone is None and np.isnan(times.stamps.offset).all():
        return pd.DatetimeIndex(times.stamps.wall)
    return place(times, replace(options, naive=False), [], None, zone)[0]


def _no_rows(cells: Cells, options: FileOptions) -> pd.DataFrame:
    times = find_columns(options.times, cells.columns)
    dropped = [*listed(options.time), *options.remembered.get("time_columns", ())]
    dropped += listed(options.stacked)
    text = [*label_columns(options, cells.columns), *options.remembered.get("text", ())]
    types = dict.fromkeys(text, "object") | dict.fromkeys(times, "datetime64[us]")
    names = [name for name in cells.columns if name in times or name not in dropped]
    index = None if times else pd.DatetimeIndex([], dtype="datetime64[us]", name="time")
    return pd.DataFrame({name: np.array([], types.get(name, "float")) for name in names}, index)
