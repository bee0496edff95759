"""Raw rows sorted into the columns that come alike, and made ready for the grid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onlinefc.data.corrections import corrected
from onlinefc.data.gridding.totals import with_counters_at_rest, with_total
from onlinefc.data.infer_step import refined, without_lone_rows
from onlinefc.data.layout import Feed, Layout, forecast_columns, variable_of
from onlinefc.data.rows import Rows, last_of_each


def by_feed(rows: Rows, layout: Layout) -> Iterator[tuple[Feed, Rows]]:
    """The columns that come alike, stamped at their end, corrected, and with their totals."""
    rows = with_counters_at_rest(rows, layout)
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
    rows = corrected(at_ends(rows, feed), layout.corrections)
    for total in layout.totals:
        if total.name not in layout.counters and not set(total.parts).isdisjoint(rows.names):
            rows = with_total(rows, total, layout)
    return rows


def at_ends(rows: Rows, feed: Feed) -> Rows:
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


def has_finer_sums(rows: Rows, layout: Layout) -> bool:
    """Whether a column that adds up has taken to a shorter step than the layout knows."""
    return any(
        _fine_enough(layout.feed(name), rows.only([name]), layout) != layout.feed(name)
        for name in layout.sums
        if name in rows.names
    )
