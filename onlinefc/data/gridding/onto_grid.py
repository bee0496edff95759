"""Puts each group of columns on the grid, and joins them into one table."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.gridding.by_feed import at_ends, by_feed
from onlinefc.data.gridding.change_log import held_means
from onlinefc.data.gridding.counters import restarts_daily
from onlinefc.data.gridding.resampling import resample
from onlinefc.data.gridding.stretches import rescaled_use, with_stretches_on_parts, withdrawn
from onlinefc.data.gridding.totals import with_totals_of_counters
from onlinefc.data.layout import Feed, Layout, forecast_columns, variable_of
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.table import Table
from onlinefc.timebase import DAY, OWN_DAY_COLUMNS, Grid


def to_grid(
    rows: Rows, layout: Layout, first: int | None = None, until: int | None = None
) -> Records:
    """The table of some raw rows, which stay beside it as its source unless it says all they do.

    Args:
        rows: Those of `Observations`.
        layout: Its grid numbers the table's rows.
        first: The first row wanted. Earlier raw rows only show how the variables have come.
        until: A row up to which a value that still stands is carried, if the data end before it.
    """
    grid, labels = layout.grid, {c: t for own in rows.labels.values() for c, t in own.items()}
    if layout.is_plain and (numbers := grid.exact_rows(rows.times)) is not None:
        numbers += layout.stamped == "start"
        return Records(_joined([(numbers, rows)], rows.names, first), labels=labels)
    layout = with_stretches_on_parts(layout)
    groups = [group for group in by_feed(rows, layout) if len(group[1].times)]
    finished = {
        name: grid.floor_row(time)
        for _, ended in groups
        for name, time in ended.last_times().items()
        if name not in (*layout.read_ahead, *layout.text)
    }
    clock = max((row + layout.due(name) for name, row in finished.items()), default=None)
    until = max((row for row in (clock, until) if row is not None), default=None)
    parts = [_on_grid(ended, feed, layout, first, until) for feed, ended in groups]
    if layout.feeds and len(rows.times):  # blank rows at either end are rows of the table too
        edges = rows.where(np.array([0, -1]))
        blank = at_ends(edges.where(~edges.filled()).with_columns([]), layout.feed())
        parts.append((grid.ceil_rows(blank.times), blank))
    names = dict.fromkeys(name for _, gridded in parts for name in gridded.names)
    order = {name: i for i, name in enumerate(dict.fromkeys(map(variable_of, rows.names)))}
    ordered = sorted(names, key=lambda name: order.get(variable_of(name), len(order)))
    if not layout.resampled or not forecast_columns(rows.names):
        ordered = list(dict.fromkeys([*rows.names, *ordered]))
    else:
        ordered += [name for name in order if name in rows.names and name not in names]
    table = with_totals_of_counters(_joined(parts, tuple(ordered), first), rows, layout)
    return Records(table, source=rows, labels=labels, finished=clock)


def _on_grid(
    rows: Rows, feed: Feed, layout: Layout, first: int | None, clock: int | None
) -> tuple[Ints, Rows]:
    """Ascending row numbers, and the values there."""
    grid, own = layout.grid, feed.grid
    if feed.hold or rows.names[0] in layout.counters:
        return _between_edges(rows, feed, layout, clock)
    if own is not None and own.step > grid.step:
        return _spread(rows, own, layout, clock)
    if own is not None and len(own.misfits(rows.times)):
        own = None
    if own is not None and own.step == grid.step and not len(grid.misfits(rows.times[:1])):
        numbers, _ = grid.nearest(rows.times)
        if np.array_equal(grid.times(numbers), rows.times):
            return numbers, rows
    skip = 0
    if first is not None:
        before = np.searchsorted(rows.times, grid.time(first - 1), side="right")
        skip = min(int(before), len(rows.times) - 1)
    return resample(rows, replace(layout, source=own, stamped=feed.stamped), skip)


def _between_edges(rows: Rows, feed: Feed, layout: Layout, clock: int | None) -> tuple[Ints, Rows]:
    """A counter's use, or the mean over time of a log of changes."""
    grid, (name,), times, values = layout.grid, rows.names, rows.times, rows.values[0]
    low, high = grid.ceil_rows(times[[0, -1]]).tolist()
    if feed.hold and clock is not None:
        high = max(high, min(clock - layout.due(name), grid.floor_row(times[-1] + feed.hold)))
    edges = grid.times(np.arange(low - 1, high + 1))
    stretches = [stretch for stretch in layout.corrections if stretch.column == name]
    read = rows.where(~np.isnan(values))
    if feed.hold:
        cells = held_means(times, values, edges, feed.hold)
    else:
        # The rows that were fitted may have ended before its first restart.
        is_daily = feed.restarts_daily or restarts_daily(read.times, read.values[0], grid.tz)
        cells = rescaled_use(read, edges, stretches, grid.tz, is_daily)
    cells[withdrawn(read.times, edges, stretches, is_counter=not feed.hold)] = np.nan
    return np.arange(low, high + 1), Rows(edges[1:], (name,), cells[None])


def _spread(rows: Rows, own: Grid, layout: Layout, clock: int | None) -> tuple[Ints, Rows]:
    """Values that come less often than the rows.

    One that is observed stands until the next is due, so that no row sees the future. One that is
    known ahead covers the interval that it ends, and a sum is shared out over that interval.
    A day's flag covers its date.
    """
    grid, (sources, fits) = layout.grid, own.nearest(rows.times)
    starts = np.where(fits, own.times(sources - 1), rows.times - own.step)
    stops = np.where(fits, own.times(sources + 1), rows.times + own.step)
    numbers = np.arange(grid.floor_row(starts[0]) + 1, grid.ceil_rows(stops[-1:])[0])
    times, columns = grid.times(numbers), list[Floats]()
    for name, values in zip(rows.names, rows.values, strict=True):
        (places,) = np.nonzero(~np.isnan(values))
        places = places if len(places) else np.zeros(1, np.int64)
        is_date = name in OWN_DAY_COLUMNS and own.step == DAY
        if name in (*layout.known_ahead, *layout.sums) and not is_date:
            found = places[np.searchsorted(rows.times[places], times).clip(max=len(places) - 1)]
            covers = (starts[found] < times) & (times <= rows.times[found])
        else:
            found = places[(np.searchsorted(rows.times[places], times, side="right") - 1).clip(0)]
            covers = (rows.times[found] <= times) & (times < stops[found])
            if clock is not None and name not in layout.read_ahead:
                last = max(clock - layout.due(name), int(grid.ceil_rows(rows.times[-1:])[0]))
                covers &= numbers <= last
        share = grid.step / (rows.times - starts)[found] if name in layout.sums else 1
        columns.append(np.where(covers, values[found] * share, np.nan))
    spread = replace(rows, times=times, values=np.array(columns))
    filled = spread.filled()
    return numbers[filled], spread.where(filled)


def _joined(parts: list[tuple[Ints, Rows]], names: tuple[str, ...], first: int | None) -> Table:
    if first is not None:
        parts = [
            (numbers[numbers >= first], rows.where(numbers >= first)) for numbers, rows in parts
        ]
    parts = [(numbers, rows) for numbers, rows in parts if len(numbers)]
    if not parts:
        return Table(first or 0, names, np.empty((len(names), 0)))
    if len(parts) == 1:
        return Table.of(parts[0][0], names, parts[0][1].with_columns(names).values)
    low, high = min(int(n[0]) for n, _ in parts), max(int(n[-1]) for n, _ in parts)
    table = Table(0, names, np.empty((len(names), 0))).between(low, high + 1)
    for numbers, rows in parts:
        columns = np.array([names.index(name) for name in rows.names], np.int64)
        table.values[columns[:, None], numbers - low] = rows.values
    return table
