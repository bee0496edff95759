"""From a user's frame to rows in UTC. Fitting and updating both read this way."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.layout import Layout
from onlinefc.data.rows import Rows, cells_of
from onlinefc.errors import OnlinefcError, named_twice
from onlinefc.timebase.durations import DAY
from onlinefc.timebase.stamps import parse_stamps, utc_times
from onlinefc.timebase.zones import name_of, to_index, to_seconds

MAX_GAP_DAYS = 5 * 366
_LONE_GAP_DAYS = 360


def as_frame(table: object) -> pd.DataFrame:
    """A Series is one column, or one row. Of an index with levels, only the times stay."""
    if isinstance(table, pd.Series):
        is_row = table.index.dtype.kind == "O" and table.index.inferred_type == "string"
        table = table.to_frame().T.infer_objects() if is_row else table.to_frame()
    if not isinstance(table, pd.DataFrame):
        hint = " For a file, use onlinefc.read_csv." * isinstance(table, str | PathLike)
        raise OnlinefcError(f"The data must be a DataFrame, not {type(table).__name__}.{hint}")
    if isinstance(table.index, pd.MultiIndex):
        others = [i for i, level in enumerate(table.index.levels) if level.dtype.kind != "M"]
        return table.reset_index(others if len(others) == table.index.nlevels - 1 else None)
    return table


def rows_of(
    frame: pd.DataFrame,
    time: str | None,
    tz: str | None,
    is_text: Mapping[str, bool] | None = None,
    differs: Callable[[Rows, int], bool] | None = None,
) -> tuple[Rows, str]:
    """The rows in the frame's own order, and the name of their zone."""
    stamps = parse_stamps(frame.index if time is None else _column(frame, time))
    rows = cells_of(frame, () if time is None else (time,), is_text)
    rows = replace(rows, times=to_seconds(stamps))
    unstamped = stamps.array.isna()
    if unstamped.any():
        filled = np.flatnonzero(unstamped & ~np.isnan(rows.values).all(axis=0))
        if len(filled):
            raise OnlinefcError(f"Row {filled[0]} (from 0) has values but no time stamp.")
        rows = rows.where(~unstamped)
    tz = tz or name_of(stamps.tz or "UTC")
    if stamps.tz is None:

        def conflicts(position: int, time: int) -> bool:
            return differs is not None and differs(rows.where(np.array([position])), time)

        rows = replace(rows, times=utc_times(rows.times, tz, rows.values, conflicts))
    return rows, tz


def _column(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    found = [i for i, column in enumerate(frame.columns.tolist()) if str(column) == name]
    if len(found) > 1:
        raise named_twice(name)
    return frame.iloc[:, found[0]]


def end_times(times: Ints, layout: Layout) -> Ints:
    """Stamps snapped to the grid that they came on, and moved to the end of their interval."""
    grid = layout.source if layout.resampled else layout.source or layout.grid
    if grid is None:
        return times + (layout.stamped == "start")
    return grid.times(grid.rows(times) + (layout.stamped == "start"))


def check_span(times: Ints, tz: str) -> None:
    """Refuse a stray stamp before it stretches the grid. The times ascend."""
    gaps = np.diff(times)
    stray = gaps > MAX_GAP_DAYS * DAY
    if len(gaps) > 2:
        stray[[0, -1]] |= gaps[[0, -1]] > _LONE_GAP_DAYS * DAY
    if stray.any():
        before, after = to_index(times[stray.argmax() :][:2], tz)
        raise OnlinefcError(
            f"There are no rows from {before} to {after}. The limit for a gap is 5 years, or one "
            "beside a lone first or last stamp. Correct or remove the stray stamp."
        )
