"""From raw values to the rows of a `Layout`: the third step of every entrance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.change_log import held_means
from onlinefc.data.corrections import corrected
from onlinefc.data.counters import counter_use, restarts_daily
from onlinefc.data.infer_step import refined, without_lone_rows
from onlinefc.data.layout import Feed, Layout, Total, forecast_columns, variable_of
from onlinefc.data.records import Records
from onlinefc.data.resampling import resample
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.data.table import Table
from onlinefc.timebase.grid import Grid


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
    groups = [group for group in _by_feed(rows, layout) if len(group[1].times)]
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
        blank = _at_ends(edges.where(~edges.filled()).with_columns([]), layout.feed())
        parts.append((grid.ceil_rows(blank.times), blank))
    names = dict.fromkeys(name for _, gridded in parts for name in gridded.names)
    order = {name: i for i, name in enumerate(dict.fromkeys(map(variable_of, rows.names)))}
    ordered = sorted(names, key=lambda name: order.get(variable_of(name), len(order)))
    if not layout.resampled or not forecast_columns(rows.names):
        ordered = list(dict.fromkeys([*rows.names, *ordered]))
    else:
        ordered += [name for name in order if name in rows.names and name not in names]
    table = _with_totals_of_counters(_joined(parts, tuple(ordered), first), layout)
    return Records(table, source=rows, labels=labels, finished=clock)


def _by_feed(rows: Rows, layout: Layout) -> Iterator[tuple[Feed, Rows]]:
    """The columns that come alike, stamped at their end, corrected, and with their totals."""
    groups: dict[tuple[Feed, str | None], list[str]] = {}
    for name in rows.names:
        feed = layout.feed(variable_of(name))
        is_alone = name in layout.counters or feed.hold
        groups.setdefault((feed, name if is_alone else None), []).append(name)
    for (feed, single), names in groups.items():
        own = rows.only(names) if layout.feeds else rows
        if layout.source is not None and single is None:
            own = without_lone_rows(own, layout.grid)
        feed = _fine_enough(feed, own, layout)
        if feed.grid is None or not len(feed.grid.misfits(own.times)):
            yield feed, _prepared(own, feed, layout)
            continue
        # One variable's odd stamps must not make the others irregular.
        pooled = {part: total.name for total in layout.totals for part in total.parts}
        apart: dict[str, list[str]] = {}
        for name in names:
            apart.setdefault(pooled.get(name, variable_of(name)), []).append(name)
        for columns in apart.values():
            alone = _fine_enough(feed, own.only(columns), layout)
            yield alone, _prepared(own.only(columns), alone, layout)


def _fine_enough(feed: Feed, rows: Rows, layout: Layout) -> Feed:
    """A meter may take to a shorter step, where its rows are resampled or are not the output's."""
    is_own_sum = any(name in layout.feeds and name in layout.sums for name in rows.names)
    if feed.grid is None or forecast_columns(rows.names) or not (layout.source or is_own_sum):
        return feed
    if feed.is_coarser_than(layout.grid) and not is_own_sum:
        return feed
    return feed._replace(grid=refined(feed.grid, rows.times))


def _prepared(rows: Rows, feed: Feed, layout: Layout) -> Rows:
    rows = corrected(_at_ends(rows, feed), layout.corrections)
    for total in layout.totals:
        if total.name not in layout.counters and not set(total.parts).isdisjoint(rows.names):
            rows = _with_total(rows, total, layout)
    return rows


def _at_ends(rows: Rows, feed: Feed) -> Rows:
    """Stamps snapped to their own grid, and moved to the end of their interval."""
    grid, shift = feed.grid, int(feed.stamped == "start" and not feed.hold)
    if grid is None:
        return replace(rows, times=rows.times + shift)
    if (numbers := grid.exact_rows(rows.times)) is not None:
        return replace(rows, times=rows.times + shift * grid.step)
    numbers, fits = grid.nearest(rows.times)
    ends = np.where(fits, grid.times(numbers + shift), rows.times + shift * grid.step)
    # Of the rows that snap to one time, the nearest wins.
    order = np.lexsort((-np.abs(rows.times - grid.times(numbers)), ends))
    times, values, _ = last_of_each(ends[order], rows.values[:, order])
    return replace(rows, times=times, values=values)


def _with_total(rows: Rows, total: Total, layout: Layout) -> Rows:
    parts = rows.with_columns(total.parts).values
    missing = np.isnan(parts)
    unknown = missing.any(axis=0) if total.needs_all else missing.all(axis=0)
    # A register that is excluded has not taken a rest, so the sum is not known either.
    withdrawn = [c for c in layout.corrections if c.factor is None]
    marks = corrected(Rows(rows.times, total.parts, np.zeros(parts.shape)), withdrawn).values
    summed = np.where(unknown, np.nan, np.nansum(parts, axis=0) + marks.sum(axis=0))
    summed = corrected(Rows(rows.times, (total.name,), summed[None]), layout.corrections).values
    return replace(rows, names=(*rows.names, total.name), values=np.vstack([rows.values, summed]))


def _with_totals_of_counters(table: Table, layout: Layout) -> Table:
    """Counters may be read at different times, so it is their use that is added up."""
    for total in layout.totals:
        if total.name in layout.counters and not set(total.parts).isdisjoint(table.names):
            times = layout.grid.times(np.arange(table.first, table.stop))
            rows = _with_total(Rows(times, table.names, table.values), total, layout)
            table = Table(table.first, rows.names, rows.values)
    return table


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
    if feed.hold:
        cells = held_means(times, values, edges, feed.hold)
    else:
        present = ~np.isnan(values)
        times, values = times[present], values[present]
        # The rows that were fitted may have ended before its first restart.
        is_daily = feed.restarts_daily or restarts_daily(times, values, grid.tz)
        cells = counter_use(times, values, edges, grid.tz if is_daily else None)
    excluded = [correction for correction in layout.corrections if correction.factor is None]
    return np.arange(low, high + 1), corrected(Rows(edges[1:], (name,), cells[None]), excluded)


def _spread(rows: Rows, own: Grid, layout: Layout, clock: int | None) -> tuple[Ints, Rows]:
    """Values that come less often than the rows.

    One that is observed stands until the next is due, so that no row sees the future. One that is
    known ahead covers the interval that it ends, and a sum is shared out over that interval.
    """
    grid, (sources, fits) = layout.grid, own.nearest(rows.times)
    starts = np.where(fits, own.times(sources - 1), rows.times - own.step)
    stops = np.where(fits, own.times(sources + 1), rows.times + own.step)
    numbers = np.arange(grid.floor_row(starts[0]) + 1, grid.ceil_rows(stops[-1:])[0])
    times, columns = grid.times(numbers), list[Floats]()
    for name, values in zip(rows.names, rows.values, strict=True):
        (places,) = np.nonzero(~np.isnan(values))
        places = places if len(places) else np.zeros(1, np.int64)
        if name in (*layout.known_ahead, *layout.sums):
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


def due_by(records: Records, layout: Layout, row: int) -> tuple[Records, int | None]:
    """Only what has fallen due by a row; and the time from which something is held back."""
    table, waiting = records.table, []
    values = table.values
    for position, name in enumerate(table.names):
        stop = max(0, row - layout.due(name) + 1 - table.first)
        if stop >= values.shape[1] or name in layout.read_ahead:
            continue
        if len(later := np.flatnonzero(~np.isnan(values[position, stop:]))):
            values = values.copy() if values is table.values else values
            values[position, stop:] = np.nan
            waiting.append(table.first + stop + int(later[0]))
    if waiting:
        filled = np.flatnonzero(~np.isnan(values).all(axis=0))
        table = replace(table, values=values[:, : filled.max(initial=-1) + 1].copy())
    if any(feed.hold or feed.is_coarser_than(layout.grid) for feed in layout.feeds.values()):
        waiting.append(row + 1 - max(layout.delay.values(), default=0))  # a value may still stand
    pending = layout.grid.time(min(waiting)) if waiting else None
    return Records(table, records.runs, labels=records.labels), pending


def has_finer_sums(rows: Rows, layout: Layout) -> bool:
    """Whether a column that adds up has taken to a shorter step than the layout knows."""
    return any(
        _fine_enough(layout.feed(name), rows.only([name]), layout) != layout.feed(name)
        for name in layout.sums
        if name in rows.names
    )
