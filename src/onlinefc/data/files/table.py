"""A file as a plain DataFrame, with a record of how it was read."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import tzinfo
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data.files.byday import unfolded
from onlinefc.data.files.dates import Stamps
from onlinefc.data.files.delimited import Cells
from onlinefc.data.files.numbers import convert, mark_shown
from onlinefc.data.files.options import Names, Options, find_columns, label_columns, listed
from onlinefc.data.files.parser import too_many_cells
from onlinefc.data.files.source import Source, read_cells
from onlinefc.data.files.stacked import spread
from onlinefc.data.files.timecolumns import Clock, read_clock, written
from onlinefc.data.files.timeline import Timeline, find_timeline, place
from onlinefc.data.files.words import tidy
from onlinefc.data.zones import name_of
from onlinefc.errors import OnlinefcError

logger = logging.getLogger("onlinefc")


class FileTable(NamedTuple):
    frame: pd.DataFrame
    record: dict[str, Any]
    """What the file showed of its conventions, fit for JSON. Pass it back as `remembered`."""


def read_table(
    path: Source,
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
    remembered: Mapping[str, Any] | None = None,
) -> FileTable:
    """The rows of a file in its own order, indexed by time. See `read_csv` for shared arguments.

    Stamps with no offset stay so, for `ForecastData` or a forecaster to place. Only where the
    file gives starts and ends, or is stacked, are they placed in `tz` here. `record["interval"]`
    is set when stamps have been moved to the end of their interval.

    Args:
        series: A column of names, kept as written, that tells the series of a long table apart.
            A file without it is read all the same.
        times: Columns of stamps to parse in place, as in a table of weather runs. No index is set.
        naive: Leave all stamps with no offset as written. If that leaves them at the start of
            their intervals, `record["stamped"]` is "start".
        remembered: The record of an earlier file, which settles what this one leaves open.
    """
    zone = None if tz is None else name_of(tz)
    layout = (dayfirst, decimal, separator, encoding, sheet, stacked, series, times, naive)
    options = Options(time, zone, *layout, remembered or {})
    with naming(path):
        return _read(unfolded(read_cells(path, options), options), options, _label(path))


def _label(path: Source) -> str:
    return str(path if isinstance(path, str | PathLike) else getattr(path, "name", "The table"))


@contextmanager
def naming(path: Source) -> Iterator[None]:
    """Put the file's name in front of any error."""
    try:
        yield
    except OnlinefcError as error:
        raise OnlinefcError(f"{_label(path)}: {error}") from None


def _read(cells: Cells, options: Options, label: str) -> FileTable:
    record = dict(options.remembered)
    options = replace(options, tz=options.tz or cells.zone)
    if not any(any(sample) for sample in cells.sample.values()) and cells.length < 300:
        return FileTable(_no_rows(cells, options), record)
    if options.times:
        clocks = [Clock((name,)) for name in find_columns(options.times, cells.columns)]
        timelines = _timelines_of(clocks, cells, options)
    else:
        timelines = [find_timeline(cells, options)]
    used = frozenset().union(*(timeline.used for timeline in timelines))
    kept = np.logical_and.reduce([_stamped_rows(t, used, cells, label) for t in timelines])
    for name in cells.surplus:
        if name in used:
            continue
        filled = np.flatnonzero(kept & cells.columns[name].notna().to_numpy())
        if len(filled):
            raise too_many_cells(cells.line(filled[0]))

    columns, decimal = _values(cells, used | set(cells.surplus), kept, options, label)
    keys = label_columns(options, columns)
    groups = None
    for key in keys:
        codes = pd.factorize(columns[key])[0] + 1
        groups = codes if groups is None else groups * (codes.max(initial=0) + 1) + codes
    numbers = [column for column in columns.values() if column.dtype.kind == "f"]
    if options.times:
        for timeline in timelines:
            columns[timeline.clock.columns[0]] = _in_place(timeline.stamps[kept], options)
        order = [name for name in cells.columns if name in columns]
        frame = pd.DataFrame({name: columns[name] for name in order}, copy=False)
        interval = None
    else:
        index, interval = place(timelines[0][kept], options, numbers, groups)
        frame = pd.DataFrame(columns, index=index, copy=False)
    if options.stacked:
        frame = spread(frame, find_columns(options.stacked, columns), keys[:-1])

    learnt = {
        "separator": cells.separator,
        "decimal": decimal,
        "dayfirst": timelines[0].stamps.dayfirst,
        "interval": interval,
        "time_columns": sorted(used),
        "clocks": None if interval else [list(t.clock.columns) for t in timelines],
        "text": [name for name, column in columns.items() if column.dtype.kind == "O"],
        "numbers": [
            name
            for name, column in columns.items()
            if column.dtype.kind == "f" and not np.isnan(column).all()
        ],
    }
    if len(frame) < 24:  # too few to tell a column of words from a meter at fault
        learnt["text"] = []
    record.pop("interval", None)
    record["stamped"] = "start" if interval and options.naive and index.tz is None else "end"
    for kind in ("text", "numbers"):
        learnt[kind] = sorted({*record.get(kind, ()), *learnt[kind]})  # type: ignore[misc]
    return FileTable(frame, record | {key: v for key, v in learnt.items() if v is not None})


def _timelines_of(clocks: list[Clock], cells: Cells, options: Options) -> list[Timeline]:
    """Columns that share a spelling, so that one which spans days settles it for the others."""
    timelines = {}
    for clock in sorted(clocks, key=lambda clock: -len(set(cells.sample[clock.columns[0]]))):
        stamps = read_clock(clock, cells, options)
        if stamps.dayfirst is not None:
            options = replace(options, dayfirst=stamps.dayfirst)
        timelines[clock] = Timeline(clock, stamps, frozenset(clock.columns))
    return list(timelines.values())


def _in_place(stamps: Stamps, options: Options) -> pd.DatetimeIndex:
    naive = np.isnan(stamps.offset)
    if naive.all():
        return pd.DatetimeIndex(stamps.wall)
    return place(Timeline(Clock(()), stamps, frozenset()), options, [], None)[0]


def _no_rows(cells: Cells, options: Options) -> pd.DataFrame:
    times = find_columns(options.times, cells.columns)
    dropped = [*listed(options.time), *options.remembered.get("time_columns", ())]
    dropped += listed(options.stacked)
    text = [*label_columns(options, cells.columns), *options.remembered.get("text", ())]
    types = dict.fromkeys(text, "object") | dict.fromkeys(times, "datetime64[us]")
    names = [name for name in cells.columns if name in times or name not in dropped]
    index = None if times else pd.DatetimeIndex([], dtype="datetime64[us]", name="time")
    return pd.DataFrame({name: np.array([], types.get(name, "float")) for name in names}, index)


def _stamped_rows(timeline: Timeline, used: frozenset[str], cells: Cells, label: str) -> Bools:
    """The rows that have a time. Remarks and totals are left out, and a damaged stamp refused."""
    stamped = ~np.isnat(timeline.stamps.wall)
    if stamped.all():
        return stamped
    rows = np.flatnonzero(~stamped)
    others = replace(cells, columns={name: c.iloc[rows] for name, c in cells.columns.items()})
    has_number = np.zeros(len(rows), dtype=bool)
    for name in cells.columns.keys() - used:
        column = others.columns[name]
        if column.dtype.kind == "S":
            continue
        if column.dtype.kind == "O":
            column = column.map(lambda c: re.match(r"\W*\d", c) and 1.0, na_action="ignore")
        has_number |= column.notna().to_numpy()
    texts = written(timeline.clock, others)
    for place_, text in enumerate(texts):
        damaged = re.match(r"\s*\d|(?:\D*\d+){3}", text) and not re.search("(?i)total|sum", text)
        if (damaged and has_number[place_]) or (text.strip() and not stamped.any()):
            raise OnlinefcError(
                f"Line {cells.line(rows[place_])} has {text.strip()[:80]!r} in "
                f"{' and '.join(map(repr, timeline.clock.columns))}, which is not a time. "
                "Correct it, or check time= and dayfirst=."
            )
    if has_number.any():
        logger.warning(
            "%s: %d row(s) have no time, and are left out. The first is on line %d.",
            *(label, has_number.sum(), cells.line(rows[has_number][0])),
        )
    return stamped


def _values(
    cells: Cells, left_out: frozenset[str], kept: Bools, options: Options, label: str
) -> tuple[dict[str, Any], str | None]:
    """Every other column as floats or as text, and the decimal mark that they showed."""
    stacked = find_columns(options.stacked, cells.columns)
    names = label_columns(options, cells.columns)
    numeric = {*stacked[1:], *options.remembered.get("numbers", ())}
    text = {*names, *options.remembered.get("text", ())} - (numeric - set(names))
    present = {
        name: column if kept.all() else column[kept]
        for name, column in cells.columns.items()
        if name not in left_out
    }
    marks = cells.marks
    shown = mark_shown(cell for name in present.keys() - text for cell in cells.sample[name][:20])
    marks = replace(marks, shown=shown or marks.shown)
    columns: dict[str, Any] = {}
    for name, column in present.items():
        if column.dtype.kind == "S" or (name in text and column.dtype.kind != "O"):
            column = cells.as_text([name])[name][kept] if cells.as_text else column
        if name not in text and column.dtype.kind in "iufb":
            columns[name] = column.to_numpy(dtype=float, na_value=np.nan)
        elif name not in text and (
            found := convert(name, column, marks, force=name in numeric, mixed=name in stacked)
        ):
            columns[name], shown = found.values, shown or found.mark
            if len(found.unreadable):
                first = int(found.unreadable[0])
                logger.warning(
                    "%s: %d cell(s) of %r are not numbers, and count as missing. "
                    "The first is %r, on line %d.",
                    *(label, len(found.unreadable), name, str(column.iloc[first])[:80]),
                    cells.line(np.flatnonzero(kept)[first]),
                )
        else:
            codes, labels = pd.factorize(column)
            columns[name] = np.array([*(tidy(x) or None for x in labels), None], object)[codes]
    return columns, shown
