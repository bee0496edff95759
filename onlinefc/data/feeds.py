"""Finds the variables that have a step of their own, or are counters or logs of changes."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.corrections import corrected
from onlinefc.data.gridding import hold_of, restarts_daily
from onlinefc.data.guards import check_not_coarser, check_rises
from onlinefc.data.infer_step import own_grid
from onlinefc.data.layout import Feed, Layout, forecast_columns, variable_of
from onlinefc.data.observing import Observations
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError, StepError
from onlinefc.timebase import DAY, OWN_DAY_COLUMNS, STEADY_ROWS, resampling_grid


def with_feeds(
    layout: Layout, observations: Observations, leading: Rows, has_output: bool
) -> Layout:
    """`leading` are the rows that set the step: the output's, or else all."""
    feeds, grid = _feeds(layout, observations, leading, has_output), layout.grid
    variables = set(map(variable_of, observations.rows.names))
    if sum(feed.is_coarser_than(grid) for feed in feeds.values()) == len(variables):
        feeds = {}  # nothing is finer, so the gaps were asked for
    is_log = all(name in feeds and feeds[name].hold for name in leading.names)
    if is_log and layout.source and not layout.resampled:  # its stamps fit a grid by chance
        grid = resampling_grid(int(leading.times[0]), grid.step, grid.tz)
        layout = replace(layout, grid=grid, resampled=True)
    if not all(name in layout.counters for name in leading.names):
        check_not_coarser(leading.times, grid.step, is_log)
    totals = {t.name: feeds[t.parts[0]] for t in layout.totals if t.parts[0] in feeds}
    return replace(layout, feeds=feeds | totals)


def _feeds(
    layout: Layout, observations: Observations, leading: Rows, has_output: bool
) -> dict[str, Feed]:
    rows, feeds = observations.rows, dict[str, Feed | None]()
    pooled = {part: total.parts for total in layout.totals for part in total.parts}
    for name, columns in (forecast_columns(rows.names) if has_output else {}).items():
        own = rows.only([rows.names[position] for position in columns.values()])
        feed = _feed_of_readings(name, own.times, layout)
        feeds[name] = _unless_coarser(name, feed, layout, name in observations.apart)
    for position, name in enumerate(rows.names):
        if variable_of(name) != name:
            continue
        is_partial = len(leading.times) < len(rows.times) or np.isnan(rows.values[position].sum())
        is_special = name in layout.counters or (has_output and name in layout.sums)
        if not (is_partial or layout.has_step or is_special):
            continue
        if name in layout.counters:
            feeds[name] = _feed_of_counter(name, rows.only([name]), layout)
            continue
        own = rows.only(pooled.get(name, [name]))
        if name in OWN_DAY_COLUMNS and (dates := _feed_of_dates(own.times, layout)):
            feeds[name] = dates
            continue
        leads = name in leading.names
        may_be_log = (layout.has_step or not leads) and name not in (
            *layout.sums,
            *layout.text,
            *pooled,
        )
        if may_be_log and (hold := hold_of(own.times, own.values[0], layout.grid.step)):
            feeds[name] = Feed(None, hold=hold)
        elif not leads or len(own.times) < len(leading.times):
            feeds[name] = _feed_of_readings(name, own.times, layout)
    return {name: feed for name, feed in feeds.items() if feed is not None}


def _feed_of_counter(name: str, rows: Rows, layout: Layout) -> Feed:
    if name in layout.text:
        raise OnlinefcError(f"The counter {name!r} holds text. Name a column of numbers.")
    snaps = not layout.resampled and not len(layout.grid.misfits(rows.times))
    is_daily = restarts_daily(rows.times, rows.values[0], layout.grid.tz)
    check_rises(name, corrected(rows, layout.corrections).only(None).values[0])
    return Feed(layout.grid if snaps else None, restarts_daily=is_daily)


def _feed_of_dates(times: Ints, layout: Layout) -> Feed | None:
    """Beside finer rows, flags that stand only at midnights are of whole days, however few."""
    days, usual = resampling_grid(0, DAY, layout.grid.tz), layout.feed().grid
    is_dated = len(times) and np.array_equal(days.times(days.ceil_rows(times)), times)
    return Feed(days) if is_dated and (usual is None or usual.step < DAY) else None


def _feed_of_readings(name: str, times: Ints, layout: Layout) -> Feed | None:
    """None for a variable that comes as the leading rows do, though it may have gaps."""
    if not len(times):
        return None
    usual, is_sum = layout.feed().grid, name in layout.sums
    own = own_grid(times, layout.grid.tz, exact=is_sum)
    if usual is None or len(usual.misfits(times)):
        return None if own is usual else Feed(own)
    if own is None or own.step == usual.step:
        # With a feed of its own, a sum may take to a shorter step where the output may not.
        return Feed(usual) if is_sum and layout.source is None else None
    # A few values among many rows may be evenly spaced by chance.
    is_steady = len(times) >= STEADY_ROWS or (len(times) > 2 and np.ptp(np.diff(times)) == 0)
    return Feed(own) if is_steady or is_sum else None


def _unless_coarser(name: str, feed: Feed | None, layout: Layout, is_apart: bool) -> Feed | None:
    """Forecast columns count in rows of their table, which may have gaps between their issues."""
    if feed is None or not feed.is_coarser_than(layout.grid):
        return feed
    if is_apart:
        raise StepError(
            f"The forecasts of {name!r} have a longer step than the output. "
            "Give them as weather runs, or give that step to the job."
        )
    return None
