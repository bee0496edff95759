"""A forecaster's new rows and runs, on their way through `observe` and `to_grid`."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data.corrections import corrected, corrected_runs
from onlinefc.data.dataset import ForecastData
from onlinefc.data.gridding import to_grid
from onlinefc.data.guards import (
    Held,
    check_issue_times,
    check_same_meter,
    check_still_rises,
    guarded,
)
from onlinefc.data.infer_step import refined
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.merging import Arrived, Limits
from onlinefc.data.observing import observe
from onlinefc.data.options import DataOptions
from onlinefc.data.prepared_frames import raw_again
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs, runs_of
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, StepError, listing, suggestion
from onlinefc.timebase import describe

logger = logging.getLogger("onlinefc")

_NO_ROWS, _NO_RUNS = Rows.none(), Runs.none()


def read_arrivals(
    rows: "pd.DataFrame | pd.Series[Any] | ForecastData | None",
    runs: pd.DataFrame | None,
    layout: Layout,
    held: Records,
    limits: Limits,
    changed_from: int | None = None,
) -> Arrived:
    """What has come, on the forecaster's grid.

    `changed_from` is a row from which any raw rows that are held must be put on the grid again.
    """
    changed_from = None if held.source is None else changed_from
    grid, new = layout.grid, _NO_ROWS
    new_runs = _NO_RUNS if runs is None else runs_of(runs, *layout.run_columns, grid.tz)
    before = _held(held, layout, limits)
    options = DataOptions(
        tz=grid.tz,
        known_ahead=(*layout.known_ahead, *layout.text),
        step=describe(grid.step) if layout.has_step else None,
        sums=layout.sums,
        counters=layout.counters,
        accept_late=describe(limits.window * grid.step),
    )
    if isinstance(rows, ForecastData):
        new_runs = rows.records.runs.merged(new_runs)
        new = guarded(_rows_of_data(rows, layout), grid.tz, options, before, None)[0]
    elif rows is not None and not (isinstance(rows, pd.DataFrame) and not len(rows)):
        new = raw_again(observe(rows, options, before).rows, rows, layout, before)
    if new.labels and len(new.times):
        check_same_meter(new, before.rows(int(new.times[0]), int(new.times[-1])), grid.tz)
    if len(new.times) and new.names != layout.columns:
        new, as_runs = _known_columns(new, layout)
        new_runs = as_runs.merged(new_runs) if as_runs.names else new_runs
    new_runs = corrected_runs(new_runs, layout)
    check_issue_times(new_runs.issued, grid.tz, before)
    new = new.only(None)
    if not len(new.times) and changed_from is None:
        return Arrived(Records(Table.none(), new_runs))
    if held.source is None:
        fresh = to_grid(new, layout)
        if fresh.source is None or not layout.is_plain:  # a job keeps the raw rows itself
            return Arrived(replace(fresh, runs=new_runs, source=None))
    # A row is made anew from all that has come, so the interval in hand may be over now.
    old = held.raw_rows(layout)
    both = old.followed_by(new).sorted()
    for name in set(layout.counters).intersection(new.names):
        check_still_rises(name, both, new.only([name]).times, layout)
    touched = min([*new.times[:1], *old.times[-1:]], default=0)
    first = max(
        layout.first_row_changed_by(touched, limits.clock - limits.window), held.table.first
    )
    if len(new.times):  # rows that are too late are gridded too, to be warned of
        first = min(first, int(grid.ceil_rows(new.times[:1])[0]))
    first = first if changed_from is None else min(first, changed_from)
    return Arrived(
        replace(to_grid(both, layout, first, limits.clock), runs=new_runs), is_whole=True
    )


def _rows_between(held: Records, layout: Layout, start: int, end: int) -> Rows:
    return held.raw_rows(layout).between(start, end).only(None)


def _held(held: Records, layout: Layout, limits: Limits) -> Held:
    grid, shift = layout.grid, int(layout.stamped == "start")
    newest = grid.time(limits.clock - shift)
    if held.source is not None and len(held.source.times):
        newest = max(newest, min(int(held.source.times[-1]), newest + grid.step))
    return Held(
        layout,
        newest,
        partial(_rows_between, held, layout),
        reach=grid.time(held.table.stop - 1 - shift),
        max_gap=None if limits.max_gap is None else limits.max_gap * grid.step,
    )


def _rows_of_data(data: ForecastData, layout: Layout) -> Rows:
    """Raw rows, stamped as the fitted ones were."""
    own, rows = data.layout, data.records.source
    is_alike = own.counters == layout.counters and len(own.totals) == len(layout.totals)
    if rows is None or not is_alike or (layout.is_plain and layout.source is None):
        table = data.records.table
        rows = Rows(own.grid.times(np.arange(len(data))), table.names, table.values)
        own = Layout(own.grid, table.names)
    grid = refined(usual, rows.times) if (usual := own.feed().grid) else None
    # Means may be taken over rows of any step, but sums may not.
    if grid and len(data) > 1 and (layout.sums or not layout.resampled) and not layout.counters:
        fitted = refined(layout.source, rows.times) if layout.source else layout.grid
        if grid.step != fitted.step and not any(map(layout.is_finer, rows.names)):
            raise StepError(
                f"The new data have a row every {describe(grid.step)}, and the fitted data every "
                f"{describe(fitted.step)}. Read both with the same step=.",
                option="step",
            )
    is_start, was_start = (int(one.feed(rows.names[0]).stamped == "start") for one in (own, layout))
    unknown = [correction for correction in own.corrections if correction not in layout.corrections]
    values = corrected(rows.moved(grid, is_start), unknown).values
    return replace(rows.moved(grid, is_start - was_start), values=values)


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
