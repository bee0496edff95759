"""Chooses the step of the data, and follows a meter that changes its own."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import DAY, HOUR, MINUTE, Duration, describe, seconds
from onlinefc.timebase.grid import (
    STEADY_ROWS,
    Grid,
    commonest_step,
    exact_grid,
    grid_through,
    resampling_grid,
    steady,
)

_ROWS_OF_ANOTHER_STEP = 48
_ROUND_STEP = 5 * MINUTE


def choose_grids(times: Ints, tz: str, step: Duration | None) -> Layout:
    """The grid of the data, and with a `step` the grid that its rows come on. It has no columns."""
    found = commonest_step(times)
    if step is None:
        if found is None:
            raise OnlinefcError("One time is too few to show the step. Give more rows, or step=.")
        if not MINUTE <= found <= DAY:
            apart = describe(found) if found else "less than a minute"
            remedy = "Export daily or finer readings" if found else "Give a step= to resample to"
            raise OnlinefcError(
                f"The rows are mostly {apart} apart, and the step must be from a minute to a day. "
                f"{remedy}, or check the stamps."
            )
        return Layout(grid_through(times, found, tz), ())
    wanted = seconds(step)
    if not MINUTE <= wanted <= DAY or wanted % MINUTE:
        raise OnlinefcError(f"step must be whole minutes, and at most a day, not {step!r}.")
    if found is None or found >= wanted:
        own = _grid_of(times, wanted, tz)
        if own.step == wanted and not len(own.misfits(times)):
            return Layout(own, (), source=own)
    resampled = Layout(resampling_grid(int(times[0]), wanted, tz), (), resampled=True)
    finest = _finest_step(times) or found
    if finest and wanted % finest == 0:
        source = _grid_of(times, finest, tz)
        if source.step < wanted and not len(source.misfits(times)):
            return replace(resampled, source=source)
    if found is not None and found <= 2 * MINUTE:
        source = exact_grid(times, tz)
        if wanted % source.step == 0 and np.median(np.diff(np.unique(times))) == source.step:
            return replace(resampled, source=source)
    return resampled


def _grid_of(times: Ints, step: int, tz: str) -> Grid:
    """The grid of this step, or a finer one if the last few rows have begun to come on that."""
    grid = grid_through(times, step, tz)
    if _holds(grid, times) or not _holds(grid, np.sort(times)[:-STEADY_ROWS]):
        return grid
    return _finer(grid, times)


def _finest_step(times: Ints) -> int:
    """The shortest step that the rows keep to for a while, to the minute, or 0."""
    minutes = np.diff(np.sort(times + MINUTE // 2, kind="stable") // MINUTE)
    minutes = minutes[minutes > 0]
    kept = minutes[steady(minutes)]
    return int(kept.min()) * MINUTE if len(kept) else 0


def check_one_step(numbers: Ints, rows: Rows, layout: Layout) -> None:
    """Refuse a column with hours and then quarters: an hour's energy would pass for a quarter's."""
    grid = layout.grid
    if grid.step >= HOUR or numbers[-1] - numbers[0] < len(numbers):
        return
    gaps = np.diff(numbers)
    coarse = (gaps > 1) & (gaps * grid.step <= HOUR) & steady(gaps, _ROWS_OF_ANOTHER_STEP)
    for name, values in zip(rows.names, rows.values, strict=True) if coarse.any() else ():
        paired = ~np.isnan(np.diff(values))
        if name in (*layout.known_ahead, *layout.text) or not (paired & (gaps == 1)).any():
            continue
        if len(found := np.flatnonzero(paired & coarse)):
            longer = describe(int(gaps[found[0]]) * grid.step)
            raise OnlinefcError(
                f"The rows are mostly {describe(grid.step)} apart, but {longer} apart around "
                f"{grid.stamp(numbers[found[0]])}. Resample with step={longer!r}, and name in "
                f"sums= the columns that add up, such as energy. Or keep the gaps with "
                f"step={describe(grid.step)!r}."
            )


def refined(layout: Layout, times: Ints) -> Layout:
    """With a source fine enough for rows that come more often than the fitted ones did."""
    if layout.source is None or _holds(layout.source, times) or forecast_columns(layout.columns):
        return layout
    return replace(layout, source=_finer(layout.source, times))


def _holds(grid: Grid, times: Ints) -> bool:
    """A row at 10:05 may be that of 10:00, stamped late, but not if that has come as well."""
    if len(grid.misfits(times)):
        return False
    if not HOUR <= grid.step < DAY:
        return True
    minutes = np.sort(times + MINUTE // 2, kind="stable") // MINUTE
    return not np.isin(np.diff(minutes) * MINUTE, (_ROUND_STEP, 2 * _ROUND_STEP)).any()


def _finer(grid: Grid, times: Ints) -> Grid:
    """The coarsest part of the grid's step that the times keep to, if they keep to one."""
    minutes = (times - grid.origin + MINUTE // 2) // MINUTE
    step = int(np.gcd.reduce(minutes * MINUTE, initial=grid.step))
    is_regular = step % _ROUND_STEP == 0 or step == _finest_step(times)
    return replace(grid, step=step) if is_regular and grid.step < DAY else grid


def on_source(held: Records, layout: Layout, source: Grid) -> Rows:
    """The rows before resampling, as if they had come on a finer `source`."""
    rows, table = held.source, held.table
    if rows is None:
        times = layout.grid.times(np.arange(table.first, table.stop))
        rows = Rows(times, table.names, table.values)
    old = refined(layout, rows.times).source or source
    moved = source.step - old.step if layout.stamped == "start" else 0
    return replace(rows, times=rows.times + moved)
