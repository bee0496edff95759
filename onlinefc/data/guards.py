"""The checks that new rows pass, once, before they are kept or put on a grid."""

import logging
import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Bools, Ints
from onlinefc.data.column_names import may_name_series
from onlinefc.data.corrections import corrected, corrections_of
from onlinefc.data.held import LONGEST_LEAP, Held
from onlinefc.data.infer_step import check_one_step, choose_grids, own_grid, refined
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.errors import SeveralSeriesError, StrayStampError, in_python, spelled
from onlinefc.timebase.calendar import OWN_DAY_COLUMNS
from onlinefc.timebase.durations import DAY, MINUTE, seconds
from onlinefc.timebase.grid import Grid
from onlinefc.timebase.zones import to_index

logger = logging.getLogger("onlinefc")

MAX_GAP_DAYS = 5 * 366
_LONE_GAP_DAYS = 360
_MISTYPED_MONTH = 27 * DAY
_LONGEST_LEAP_AHEAD = 180 * DAY
# Fewer repeated times than this may well be a few readings, each with its revision.
_MANY_REPEATS = 24
_CONTEXT = 3 * DAY


def guarded(
    rows: Rows, tz: str, options: DataOptions, held: Held, output: str | None
) -> tuple[Rows, Layout | None]:
    """Rows in UTC, sorted and with each time once; and their grids, if those were inferred."""
    if not len(rows.times) or _is_ordinary(rows.times, held, output is None):
        return rows, None
    ahead = {*options.known_ahead, *OWN_DAY_COLUMNS, *rows.labels}
    _check_strays(rows, ahead, tz, options, held)
    columns = rows.names if output is None else options.columns_of(output)
    leads = np.ones(len(rows.times), bool) if output is None else rows.filled(columns)
    layout, grids, times = held.layout, None, rows.times[leads]
    if layout is None and len(times):
        known = times
        if held.newest is not None:  # new rows may be a few revisions, which show no step
            recent = held.rows(held.newest - LONGEST_LEAP, held.newest).only(columns)
            known = np.append(recent.times, times)
        if len(np.unique(known[:1000])) > 2:
            layout = grids = choose_grids(known, tz, options.step)
    if layout is None or not len(times):
        grid, leads = own_grid(rows.times, tz), np.ones(len(rows.times), bool)
    else:
        grid = _regular_grid(rows.where(leads), layout, options, held, output)
    if held.layout is not None:
        for name in set(options.sums).intersection(rows.names).difference(columns):
            own, stamps = held.layout.feed(name).grid, rows.times[rows.filled([name])]
            if own is not None and name not in options.counters:
                refined(own, stamps).rows(stamps, name)
    rows = _one_row_for_each_time(rows, grid, leads, tz, is_update=held.newest is not None)
    if grid is not None and options.step is None and len(times):
        both = held.rows(int(rows.times[0]) - _CONTEXT, int(rows.times[0])).followed_by(rows)
        check_one_step(both if output is None else both.only(columns), grid, ahead)
    if grid is not None:
        _warn_of_rivals(rows if output is None else rows.only(columns), grid, held)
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


def _check_strays(
    rows: Rows, ahead: Collection[str], tz: str, options: DataOptions, held: Held
) -> None:
    """A stray stamp would move the clock on, and every true reading after it would be too late."""
    _check_ends(rows.times, tz, held)
    _check_leaps(rows.times, tz, replace(held, newest=held.reach), _LONGEST_LEAP_AHEAD, True)
    rows = corrected(rows, corrections_of(options.exclude, {}, tz))
    measured = rows.filled([name for name in rows.names if name not in ahead])
    longest = max(DAY, min(LONGEST_LEAP, seconds(options.accept_late)))
    _check_leaps(rows.times[measured], tz, held, longest, False)


def check_issue_times(issued: Ints, tz: str, held: Held) -> None:
    """Refuse a weather run with a stray time of issue."""
    if len(issued) and (held.newest is None or np.abs(issued - held.newest).max() > DAY):
        _check_ends(np.unique(issued), tz, held)
        _check_leaps(issued, tz, held, LONGEST_LEAP, False)


def _check_ends(times: Ints, tz: str, held: Held) -> None:
    times = np.sort(times, kind="stable")
    if held.oldest is not None:
        check_span(np.append(times[times < held.oldest], [held.oldest] * 2), tz)
        last = held.reach or held.newest or held.oldest
        check_span(np.append([last] * 2, times[times > last]), tz)
    elif held.newest is None:
        check_span(times, tz)


def check_span(times: Ints, tz: str) -> None:
    """Refuse a stray stamp before it stretches the grid. The times ascend."""
    gaps = np.diff(times)
    stray = gaps > MAX_GAP_DAYS * DAY
    if len(gaps) > 1:
        stray[[0, -1]] |= gaps[[0, -1]] > _LONE_GAP_DAYS * DAY
    if stray.any():
        before, after = to_index(times[stray.argmax() :][:2], tz)
        raise StrayStampError(
            f"There are no rows from {before} to {after}. The limit for a gap is 5 years, or one "
            "beside a lone first or last stamp. Correct or remove the stray stamp."
        )


def _check_leaps(arrived: Ints, tz: str, held: Held, longest: int, is_ahead: bool) -> None:
    """Refuse a time that is too far after the one before. The times are in order of arrival."""
    times = np.sort(arrived, kind="stable")
    if held.newest is not None:
        times = np.append(held.newest, times[times > held.newest])
    gaps = np.diff(times)
    if gaps.max(initial=0) <= (longest if held.max_gap is None else held.max_gap):
        return
    if held.max_gap is not None:
        stray = gaps > held.max_gap
    else:
        # A forecaster runs through a gap row by row; a fit or a store only has to span it.
        is_forecaster = held.layout is not None and held.oldest is None
        stray = gaps > (_LONGEST_LEAP_AHEAD if is_forecaster else MAX_GAP_DAYS * DAY)
        stray |= (gaps > longest) & (times[1:] > time.time() + DAY)
        stray[-1] |= gaps[-1] > _LONE_GAP_DAYS * DAY
        if not is_ahead and (first := _mistyped(times, held, arrived)) is not None:
            stray[first - 1] = True
    if stray.any():
        remedy = in_python(" If the gap is real, give update a larger max_gap.")
        raise StrayStampError(
            f"The stamp {to_index(times[1:][stray], tz)[0]} is too far in the future: it comes "
            f"{gaps[stray][0] / DAY:,.0f} days after the one before. Correct or remove it."
            f"{'' if held.newest is None else remedy}"
        )


def _mistyped(times: Ints, held: Held, arrived: Ints) -> int | None:
    """Where ascending times end in a stamp with the wrong month, or in a day of such stamps.

    An outage ends at the present, or is followed by more rows. A mistyped stamp stands alone, and
    several give themselves away by having arrived among earlier ones.
    """
    leaps = np.flatnonzero(np.diff(times) > _MISTYPED_MONTH)
    if not len(leaps):
        return None
    first = int(leaps[-1]) + 1
    before, start = int(times[first - 1]), int(times[first])
    if times[-1] - start > DAY or abs(start - time.time()) < LONGEST_LEAP:
        return None
    if times[-1] > start and start <= max(arrived[0], arrived[-1]):
        return None
    # Values that come once a month are a month apart all along.
    since = before - (start - before) // 2
    is_dense = (times[:first] > since).sum() > 1 or len(held.rows(since, before - 1).times) > 0
    return first if is_dense else None


def stored_stray(held: Held) -> int | None:
    """The newest time that is held, if it would now be refused as having the wrong month."""
    if held.newest is None:
        return None
    times = held.rows(held.newest - _LONE_GAP_DAYS * DAY, held.newest).times
    is_alone = len(times) > 2 and times[-1] - times[-2] > LONGEST_LEAP > times[-2] - times[-3]
    return held.newest if is_alone and abs(held.newest - time.time()) > DAY else None


def _one_row_for_each_time(
    rows: Rows, grid: Grid | None, leads: Bools, tz: str, is_update: bool
) -> Rows:
    """Sorted rows. Of two for one time the later wins, unless the table holds several series.

    Those of the `leads` that are within a minute of the grid are moved onto it.
    """
    written = rows.times
    if grid is not None and grid.exact_rows(written) is None:
        numbers, fits = grid.nearest(written)
        snapped = grid.times(numbers)
        near = leads & fits & (np.abs(snapped - written) <= MINUTE)
        rows = replace(rows, times=np.where(near, snapped, written))
    times, values, differ = last_of_each(rows.times, rows.values)
    if differ.any():
        twins = rows.where(np.isin(rows.times, times[differ]))
        is_most = differ.mean() > 0.5 and len(times) >= (_MANY_REPEATS if is_update else 2)
        apart = _telling_column(twins, int(differ.sum()), is_most)
        at_own_stamps = len(np.unique(written[np.isin(rows.times, times[differ])])) - differ.sum()
        first = to_index(times[differ][:1], tz)[0]
        if is_most or apart or at_own_stamps >= _MANY_REPEATS:
            named = f", told apart by {apart!r}" if apart else ""
            is_dated = not apart and first == first.normalize()
            dated = (
                f" If the time of day has a column of its own, name it too in {spelled('time')}."
            )
            raise SeveralSeriesError(
                f"{'Most' if is_most else f'{differ.sum():,}'} times have more than one row, such "
                f"as {first}, so the table seems to hold several series{named}. Select one, spread "
                f"a file's into columns with {spelled('stacked')}, or run them as a fleet with "
                f"{spelled('series')}.{dated if is_dated else ''}",
                column=apart,
            )
        logger.warning(
            "%d time(s) have rows that differ, the first being %s. The later row is used.",
            *(differ.sum(), first),
        )
    return replace(rows, times=times, values=values)


def _telling_column(twins: Rows, times: int, is_most: bool) -> str | None:
    """The column that says which meter or register each of the rows that share a time is from."""
    for name, cells in zip(twins.names, twins.values, strict=True):
        codes = np.unique(cells)
        labels = (
            [twins.labels[name].get(code, "") for code in codes] if name in twins.labels else []
        )
        pairs = np.unique(np.column_stack([twins.times, cells]), axis=0)
        if len(pairs) < 2 * times or len(codes) > 2 * len(pairs) / times or np.isnan(codes).any():
            continue
        if (is_most and labels) or may_name_series(name, labels, is_often=times >= _MANY_REPEATS):
            return name
    return None


def _warn_of_rivals(rows: Rows, grid: Grid, held: Held) -> None:
    """A stamp at five past counts for its hour, but not against one that is nearer to it."""
    if not len(rows.times) or grid.exact_rows(rows.times) is not None:
        return
    both = held.rows(int(rows.times[0]) - grid.step, int(rows.times[-1]) + grid.step)
    both = both.with_columns(rows.names).followed_by(rows)
    times, values, _ = last_of_each(both.times, both.values)
    numbers, fits = grid.nearest(times)
    numbers, _, differ = last_of_each(numbers[fits], values[:, fits])
    differ &= np.isin(numbers, grid.nearest(rows.times)[0])
    if differ.sum() >= _MANY_REPEATS and differ.mean() > 0.5:
        raise SeveralSeriesError(
            f"Most times have rows a few minutes apart, such as {grid.stamp(numbers[differ][0])}, "
            f"so the table seems to hold several series. Select one, or run them as a fleet with "
            f"{spelled('series')}."
        )
    if differ.any():
        logger.warning(
            "%d time(s) have rows a few minutes apart that differ, the first being %s. The row "
            "nearest to that time is used.",
            *(differ.sum(), grid.stamp(numbers[differ][0])),
        )
