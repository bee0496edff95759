"""The checks that new rows pass, once, before they are kept or put on a grid."""

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.column_names import is_outdoor_temperature
from onlinefc.data.guards.held import LONGEST_LEAP, Held
from onlinefc.data.guards.mixed_steps import check_one_step
from onlinefc.data.guards.repeats import check_not_in_pairs, one_row_for_each_time, warn_of_rivals
from onlinefc.data.guards.stray_stamps import check_strays
from onlinefc.data.infer_step import choose_grids, own_grid, refined
from onlinefc.data.layout import Layout, forecast_columns, variable_of
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows
from onlinefc.timebase import DAY, MINUTE, OWN_DAY_COLUMNS, Grid

_CONTEXT = 3 * DAY


def guarded(
    rows: Rows, tz: str, options: DataOptions, held: Held, output: str | None
) -> tuple[Rows, Layout | None]:
    """Rows in UTC, sorted and with each time once; and their grids, if those were inferred."""
    if not len(rows.times) or _is_ordinary(rows.times, held, output is None):
        return rows, None
    ahead = {*options.known_ahead, *OWN_DAY_COLUMNS, *rows.labels}
    check_strays(rows, ahead, tz, options, held)
    columns = rows.names if output is None else options.columns_of(output)
    layout, grids = held.layout, None
    if output is None and layout is not None and not layout.has_step:
        columns = tuple(name for name in columns if not layout.is_finer(name))
    is_all = output is None and columns == rows.names
    leads = np.ones(len(rows.times), bool) if is_all else rows.filled(columns)
    times = rows.times[leads]
    if layout is None and len(times):
        known = times
        if held.newest is not None:  # new rows may be a few revisions, which show no step
            recent = held.rows(held.newest - LONGEST_LEAP, held.newest).only(columns)
            known = np.append(recent.times, times)
        if len(np.unique(known[:1000])) > 2:
            layout = grids = choose_grids(known, tz, options.step)
            if options.step is None and layout.grid.step < 10 * MINUTE:
                check_not_in_pairs(rows.with_columns(columns))
    if layout is None or not len(times):
        grid, leads = own_grid(rows.times, tz), np.ones(len(rows.times), bool)
    else:
        grid = _regular_grid(rows.where(leads), layout, options, held, output)
    if held.layout is not None:
        for name in set(options.sums).intersection(rows.names).difference(columns):
            own, stamps = held.layout.feed(name).grid, rows.times[rows.filled([name])]
            if own is not None and name not in options.counters:
                refined(own, stamps).rows(stamps, name)
    readings = [
        name
        for name in rows.names
        if name in columns
        and variable_of(name) == name
        and name not in ahead
        and not is_outdoor_temperature(name)
    ]
    rows = one_row_for_each_time(rows, grid, leads, tz, held.newest is not None, readings)
    if grid is not None and options.step is None and len(times):
        end = min(int(rows.times[0]), held.newest or int(rows.times[0]))
        both = held.rows(end - _CONTEXT, end).followed_by(rows)
        check_one_step(both if is_all else both.only(columns), grid, ahead)
    if grid is not None:
        warn_of_rivals(rows if is_all else rows.only(columns), grid, held)
    return rows, grids


def _is_ordinary(times: Ints, held: Held, are_all_regular: bool) -> bool:
    """Whether the rows come one step apart, and go on from any before with no gap."""
    step, origin, earliest, latest = held.sequel()
    if held.newest is None and held.reach is None and are_all_regular:
        step, origin = (int(times[1] - times[0]) if len(times) > 1 else MINUTE), int(times[0])
        if not 0 < step <= DAY or step % MINUTE or origin % MINUTE:
            return False
    elif not earliest <= times[0] <= latest or (times[0] - origin) % step:
        return False
    return len(times) == 1 or bool((times[1:] - times[:-1] == step).all())


def _regular_grid(
    rows: Rows, layout: Layout, options: DataOptions, held: Held, output: str | None
) -> Grid | None:
    """The grid that these rows come on, if any. Those that could never be used are refused."""
    feed = layout.feed(output)
    if feed.grid is None or (options.step and not set(options.counters).isdisjoint(rows.names)):
        return None
    if options.step is None:
        feed.grid.rows(rows.times, output)
        return feed.grid
    grid, has_forecasts = feed.grid, bool(forecast_columns(rows.names))
    if not has_forecasts:
        start = int(rows.times.min())
        grid = refined(grid, np.append(held.rows(start - _CONTEXT, start).times, rows.times))
    columns = rows.names if output is None else (output, *options.columns_of(output))
    if has_forecasts or not set(options.sums).isdisjoint(columns):
        grid.rows(rows.times, output)
    return None if len(grid.misfits(rows.times)) else grid
