"""From a user's table to raw values in UTC: the first step of every entrance."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.column_names import says_start
from onlinefc.data.guards import Held, guarded
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows, cells_of
from onlinefc.data.zone_names import zone_of_column
from onlinefc.errors import OnlinefcError, named_twice
from onlinefc.timebase import (
    DAY,
    MINUTE,
    calendar_of,
    from_wall,
    is_skipped_or_repeated,
    name_of,
    parse_stamps,
    time_column,
    to_seconds,
    to_wall,
    utc_times,
)

_FEW_STAMPS = 2000
INTERVAL, HEADED_START = "interval", "headed start"
"""What a source may say of its stamps, besides "start" and "end".

INTERVAL: it gave starts and ends, so the stamps are ends whatever the options say.
HEADED_START: only its header says start, which the option `stamped` overrules.
"""


@dataclass(frozen=True, eq=False)
class Observations:
    """One series' raw values, each variable at its own stamps."""

    rows: Rows
    """Sorted, with each time once, and not yet moved to the end of their interval."""
    zone: str
    time: str | None = None
    """The column that held the stamps."""
    stamped: Mapping[str, str | None] = field(default_factory=dict)
    """By variable, what its source says of its stamps."""
    grids: Layout | None = None
    """The result of `choose_grids`, if the guards have worked it out already."""
    apart: frozenset[str] = frozenset()
    """The variables that came in other tables than the output."""


def observe(
    table: "pd.DataFrame | pd.Series[Any]",
    options: DataOptions,
    held: Held | None = None,
    *,
    time: str | None = None,
    stamped: str | None = None,
) -> Observations:
    """Stamps to UTC, cells to floats, and every guard.

    Args:
        table: The rows of one series.
        options: What the user says of them.
        held: What has come before, if anything.
        time: The column of stamps. By default, that of the held layout, or else it is found.
        stamped: What the table's source says of its stamps. By default, their name may say.
    """
    frame, held, is_text = as_frame(table), held or Held(), {}
    if (layout := held.layout) is not None:
        time = time or (layout.time if layout.time in frame.columns else None)
        is_text = dict.fromkeys(layout.columns, False) | dict.fromkeys(layout.text, True)
    time = time_column(frame, time)
    stamps = stamps_of(frame, time)
    rows = stamped_rows(cells_of(frame, () if time is None else (time,), is_text), stamps)
    named = zone_of_column(time or frame.index.name, options.tz) if stamps.tz is None else None
    zone = options.tz or name_of(stamps.tz or named or "UTC")
    if stamps.tz is None:
        rows = in_utc(rows, named or zone, held)
    rows, grids = guarded(rows, zone, options, held, None)
    if layout is None and stamped is None and says_start(time or frame.index.name):
        stamped = HEADED_START
    elif layout is None and not (stamped or options.stamped) and calendar_of(frame).days_back:
        stamped = INTERVAL  # the daily rows of `to_frame`
    said = dict.fromkeys(map(variable_of, rows.names), stamped) if stamped else {}
    return Observations(rows, zone, time, said, grids)


def as_frame(table: object) -> pd.DataFrame:
    """A Series is one column, or one row. Of an index with levels, only the times stay."""
    if isinstance(table, pd.Series):
        is_row = table.index.dtype.kind == "O" and table.index.inferred_type == "string"
        table = table.to_frame().T.infer_objects() if is_row else table.to_frame()
    if not isinstance(table, pd.DataFrame):
        hint = " For a file, use onlinefc.read_csv." if isinstance(table, str | PathLike) else ""
        raise OnlinefcError(f"The data must be a DataFrame, not {type(table).__name__}.{hint}")
    if isinstance(table.index, pd.MultiIndex):
        others = [i for i, level in enumerate(table.index.levels) if level.dtype.kind != "M"]
        return table.reset_index(others if len(others) == table.index.nlevels - 1 else None)
    return table


def stamps_of(frame: pd.DataFrame, time: str | None) -> pd.DatetimeIndex:
    """From a column, or with None from the index."""
    if time is None:
        return parse_stamps(frame.index)
    found = [i for i, column in enumerate(frame.columns.tolist()) if str(column) == time]
    if len(found) > 1:
        raise named_twice(time)
    return parse_stamps(frame.iloc[:, found[0]])


def stamped_rows(cells: Rows, stamps: pd.DatetimeIndex) -> Rows:
    """The cells under their stamps as written. Blank rows are left out."""
    rows, unstamped = replace(cells, times=to_seconds(stamps)), stamps.array.isna()
    if not unstamped.any():
        return rows
    if len(filled := np.flatnonzero(unstamped & rows.filled())):
        raise OnlinefcError(f"Row {filled[0]} (from 0) has values but no time stamp.")
    return rows.where(~unstamped)


def in_utc(rows: Rows, tz: str, held: Held, interval: int = 0) -> Rows:
    """Rows from the local clock. If they begin in the repeated autumn hour, `held` says in which.

    `interval` is the seconds to add to each stamp, once it is placed.
    """
    wall = rows.times
    if not len(wall) or (interval and interval % DAY == 0):
        return replace(rows, times=from_wall(wall + interval, tz))
    if len(wall) <= _FEW_STAMPS and (times := _unambiguous(wall.tobytes(), tz)) is not None:
        return replace(rows, times=times + interval)
    begins_inside = is_skipped_or_repeated(wall.min(keepdims=True), tz)[0]

    def differs(position: int, first_hour: int) -> bool:
        if not begins_inside or (wall == wall[position]).sum() > 1:
            return False
        return _conflicts(rows.where(np.array([position])), first_hour + interval, held)

    times = utc_times(wall, tz, rows.values, differs, strays_lose=True)
    rows, is_sound = replace(rows, times=times + interval), to_wall(times, tz) == wall
    if is_sound.all() or wall[0] < wall[-1]:
        return rows
    return rows.where(np.argsort(is_sound, kind="stable"))  # the later row for a time wins


@lru_cache(maxsize=8)
def _unambiguous(stamps: bytes, tz: str) -> Ints | None:
    """In UTC, unless the clocks skip or repeat one. The series of a fleet often share them all."""
    wall = np.frombuffer(stamps, np.int64)
    return None if is_skipped_or_repeated(wall, tz).any() else from_wall(wall, tz)


def _conflicts(row: Rows, time: int, held: Held) -> bool:
    """Whether a row has other values than are held for a time."""
    old = held.rows(time - MINUTE + 1, time + MINUTE - 1)
    new = row.with_columns(old.names).values
    changed = np.asarray((np.abs(new - old.values) > 0).any(axis=1))
    # Values known ahead are held for both hours before either has come, so they decide last.
    ahead = held.layout.known_ahead if held.layout else ()
    measured = ~np.isnan(new[:, 0]) & ~np.isin(old.names, ahead)
    return bool(changed[measured].any() if measured.any() else changed.any())
