"""Chooses the step of the data, and follows a meter that changes its own."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.layout import Layout
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError, StepError, spelled
from onlinefc.timebase import (
    DAY,
    HOUR,
    MINUTE,
    STEADY_ROWS,
    Duration,
    Grid,
    commonest_step,
    describe,
    exact_grid,
    grid_through,
    resampling_grid,
    seconds,
    steady,
)

FOR_BILLS = (
    "Export daily or finer readings, or check the stamps. For bills, use read_bills, or --bills "
    "with `onlinefc savings`."
)
_ROUND_STEP = 5 * MINUTE


def choose_grids(times: Ints, tz: str, step: Duration | None) -> Layout:
    """The grid of the data, and with a `step` the grid that its rows come on. It has no columns."""
    found = commonest_step(times)
    if step is None:
        if found is None:
            raise OnlinefcError(
                f"One time is too few to show the step. Give more rows, or {spelled('step')}."
            )
        if not MINUTE <= found <= DAY:
            apart = describe(found) if found else "less than a minute"
            resample = f"Give a {spelled('step')} to resample to, or check the stamps."
            raise StepError(
                f"The rows are mostly {apart} apart, and the step must be from a minute to a day. "
                f"{FOR_BILLS if found else resample}"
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


def own_grid(times: Ints, tz: str, exact: bool = False) -> Grid | None:
    """The grid that nearly all of a variable's stamps are on, or with `exact` all."""
    step = commonest_step(times)
    if not step or step > DAY:
        return None
    grid = grid_through(times, step, tz)
    grid = refined(grid, times) if exact else grid
    return grid if len(grid.misfits(times)) <= (0 if exact else len(times) / 10) else None


def refined(grid: Grid, times: Ints) -> Grid:
    """A grid fine enough for a meter that may have gone from hours to quarters."""
    return grid if _holds(grid, times) else _finer(grid, times)


def without_lone_rows(rows: Rows, grid: Grid) -> Rows:
    """Without a row at 10:05 among those of 9:00, 10:00 and 11:00, which begins no finer step."""
    gaps = np.diff(rows.times)
    is_lone = (gaps[:-2] == grid.step) & (gaps[1:-1] + gaps[2:] == grid.step)
    if not is_lone.any():
        return rows
    fits = grid.nearest(rows.times)[1]
    is_lone &= fits[1:-2] & fits[2:-1]
    return rows.where(np.concatenate([[True, True], ~is_lone, [True]]))


def _holds(grid: Grid, times: Ints) -> bool:
    """A row at 10:05 may be that of 10:00, stamped late, but not if that has come as well."""
    if len(grid.misfits(times)):
        return False
    if not HOUR <= grid.step < DAY or grid.exact_rows(times) is not None:
        return True
    minutes = np.sort(times + MINUTE // 2, kind="stable") // MINUTE
    return not np.isin(np.diff(minutes) * MINUTE, (_ROUND_STEP, 2 * _ROUND_STEP)).any()


def _finer(grid: Grid, times: Ints) -> Grid:
    """The coarsest part of the grid's step that the times keep to, if they keep to one."""
    minutes = (times - grid.origin + MINUTE // 2) // MINUTE
    step = int(np.gcd.reduce(minutes * MINUTE, initial=grid.step))
    is_regular = step % _ROUND_STEP == 0 or step == _finest_step(times)
    return replace(grid, step=step) if is_regular and grid.step < DAY else grid
