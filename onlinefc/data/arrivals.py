"""New rows and runs, read as the fitted data was."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.data.infer_step import refined
from onlinefc.data.intake import as_frame, end_times, rows_of
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows, one_row_for_each_time
from onlinefc.data.runs import Runs, runs_of
from onlinefc.errors import OnlinefcError, listing, suggestion
from onlinefc.timebase.durations import MINUTE, describe
from onlinefc.timebase.grid import Grid
from onlinefc.timebase.stamps import time_column

logger = logging.getLogger("onlinefc")

_NO_RUNS = Runs.none()


class Arrived(NamedTuple):
    rows: Rows
    """Sorted, stamped at their end, and not empty."""
    source: Grid | None
    """The layout's source, or a finer one if the meter has begun to read more often."""


def read_arrivals(
    rows: "pd.DataFrame | pd.Series[Any] | ForecastData | None",
    runs: pd.DataFrame | None,
    layout: Layout,
    held: Records,
) -> tuple[Arrived | None, Runs]:
    tz = layout.grid.tz
    new_runs = _NO_RUNS if runs is None else runs_of(runs, *layout.run_columns, tz)
    if held.source is not None:
        layout = refined(layout, held.source.times)
    if isinstance(rows, ForecastData):
        new_runs = rows.records.runs.merged(new_runs)
        new = _rows_of_data(rows, layout)
        layout = refined(layout, new.times)
        _check_step(rows, layout)
        new = replace(new, times=end_times(new.times, replace(layout, stamped="end")))
    elif rows is not None and len(frame := as_frame(rows)):
        new = _rows_of_frame(frame, layout, held)
        layout = refined(layout, _with_rivals(new, layout, held))
        new = replace(new, times=end_times(new.times, layout))
    else:
        return None, new_runs
    if new.names != layout.columns:
        new, as_runs = _known_columns(new, layout)
        new_runs = as_runs.merged(new_runs) if as_runs.names else new_runs
    filled = (~np.isnan(new.values)).sum(axis=0) > 0
    new = new if filled.all() else new.where(filled)
    if not len(new.times):
        return None, new_runs
    return Arrived(one_row_for_each_time(new, tz, is_update=True), layout.source), new_runs


def _rows_of_frame(frame: pd.DataFrame, layout: Layout, held: Records) -> Rows:
    named = layout.time is not None and layout.time in frame.columns
    time = layout.time if named else time_column(frame, None)
    is_text = dict.fromkeys(layout.columns, False) | dict.fromkeys(layout.text, True)
    return rows_of(frame, time, layout.grid.tz, is_text, partial(_differs, layout, held))[0]


def _with_rivals(new: Rows, layout: Layout, held: Records) -> Ints:
    """The new times, and that of a held row which the first would overwrite from minutes away."""
    grid = layout.source
    if grid is None or not len(new.times) or len(grid.misfits(new.times)):
        return new.times
    first = new.where(np.array([new.times.argmin()]))
    snapped = grid.times(grid.rows(first.times))
    is_rival = first.times[0] - snapped[0] > MINUTE and _differs(layout, held, first, snapped[0])
    return np.append(snapped, new.times) if is_rival else new.times


def _rows_of_data(data: ForecastData, layout: Layout) -> Rows:
    table, source = data.records.table, data.records.source
    if source is not None and (layout.resampled or layout.source):
        return source
    return Rows(data.layout.grid.times(np.arange(len(data))), table.names, table.values)


def _check_step(data: ForecastData, layout: Layout) -> None:
    """Means may be taken over rows of any step, but sums may not."""
    if layout.resampled and not layout.sums:
        return
    own = (layout.source and data.layout.source) or data.layout.grid
    if len(data) > 1 and own.step != (layout.source or layout.grid).step:
        raise OnlinefcError(
            f"The new data have a row every {describe(own.step)}, and the fitted data every "
            f"{describe((layout.source or layout.grid).step)}. Read both with the same step=."
        )


def _differs(layout: Layout, held: Records, row: Rows, time: int) -> bool:
    """Whether a row conflicts with what is held for a time."""
    if layout.source and len(layout.source.misfits(np.array([time]))):
        return False
    end = end_times(np.array([time]), layout)
    if held.source is not None:
        old = held.source.where(held.source.times == end[0])
    else:
        number = int(layout.grid.rows(end)[0])
        old = Rows(end, held.table.names, held.table.between(number, number + 1).values)
    if not len(old.times):
        return False
    new = row.with_columns(old.names).values[:, 0]
    changed = np.abs(new - old.values[:, 0]) > 0
    # Values known ahead are held for both hours before either has come, so they decide last.
    measured = ~np.isnan(new) & ~np.isin(old.names, layout.known_ahead)
    return bool(changed[measured].any() if measured.any() else changed.any())


def _known_columns(rows: Rows, layout: Layout) -> tuple[Rows, Runs]:
    """The fitted columns; and as runs, the first forecasts of a variable that is known ahead."""
    fitted = set(layout.columns)
    strange = [name for name in rows.names if name not in fitted]
    runs = _NO_RUNS
    for variable, columns in forecast_columns(rows.names).items() if strange else ():
        if variable in layout.known_ahead and not any(
            rows.names[i] in fitted for i in columns.values()
        ):
            step = (layout.source or layout.grid).step
            valid = rows.times + step * np.array(list(columns))[:, None]
            # Each column is a run of its own, a second earlier, so that none is interpolated.
            apart = np.arange(len(columns))[:, None] % step * (not layout.resampled)
            issued = (rows.times - apart).ravel()
            values = rows.values[list(columns.values())].reshape(1, -1)
            runs = runs.merged(Runs.of(issued, valid.ravel(), (variable,), values))
            strange = [
                name for name in strange if name not in [rows.names[i] for i in columns.values()]
            ]
    if strange:
        message = (
            f"The fitted data have no column {listing(map(repr, strange))}."
            f"{suggestion(strange[0], fitted - set(rows.names))}"
        )
        if len(strange) == len(rows.names):
            raise OnlinefcError(f"{message} They have: {listing(layout.columns)}.")
        logger.warning("%s It is ignored.", message)
    return rows.with_columns([name for name in rows.names if name in fitted]), runs
