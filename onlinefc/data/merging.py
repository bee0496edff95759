"""Merges what has arrived into what a forecaster holds."""

import logging
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.arrivals import Arrived
from onlinefc.data.infer_step import on_source
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.records import Records
from onlinefc.data.resampling import resample
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.timebase.durations import DAY, describe

logger = logging.getLogger("onlinefc")

NEVER = sys.maxsize
_GAP_DAYS, _LONE_GAP_DAYS = 180, 30


@dataclass(frozen=True)
class Limits:
    """What may be merged. All are in rows."""

    clock: int
    window: int
    """How long before the clock a value may have fallen due."""
    max_gap: int | None
    """The longest gap before a row, or None to judge by what else has come."""
    reach: int
    """How far before its own row a value that is known ahead is first used."""


@dataclass(frozen=True)
class Merged:
    records: Records
    fresh: Records
    """What arrived, in all its columns."""
    first_affected: int
    """The first issue row that would now come out differently, or NEVER."""


def merge(
    held: Records,
    arrived: Arrived | None,
    runs: Runs,
    layout: Layout,
    limits: Limits,
    used: Collection[str],
) -> Merged:
    """Nothing is changed in place, and a missing cell never erases a known value."""
    fresh = Records(Table(0, (), np.empty((0, 0))))
    affected = NEVER
    if arrived is not None:
        if arrived.source and arrived.source != layout.source:
            held = replace(held, source=on_source(held, layout, arrived.source))
            layout = replace(layout, source=arrived.source)
        numbers, rows, source = _on_grid(arrived.rows, held.source, layout)
        _check_gaps(numbers, rows, held.table, layout, limits)
        table, affected = _merge_rows(held, numbers, rows, layout, limits)
        recent = numbers >= held.table.first
        if recent.any():
            recent_table = Table.of(numbers[recent], rows.names, rows.values[:, recent])
            fresh = Records(recent_table, source=source)
        held = replace(
            held,
            table=table,
            source=source and held.source and source.with_columns(held.source.names),
        )
    if len(runs.issued):
        _check_variables(runs, held, layout, used)
        _check_gap(np.unique(runs.rows(layout.grid)), limits.clock, layout, limits, is_ahead=False)
        fresh = replace(fresh, runs=runs)
        wanted = runs.select([name for name in runs.names if name in used])
        merged, first = _merge_runs(held.runs, wanted, layout, limits)
        held, affected = replace(held, runs=merged), min(affected, first)
    return Merged(held, fresh, affected)


def _on_grid(rows: Rows, source: Rows | None, layout: Layout) -> tuple[Ints, Rows, Rows | None]:
    if source is None:
        return layout.grid.rows(rows.times), rows, None
    both = source.followed_by(rows)
    times, values, _ = last_of_each(both.times, both.values)
    both = replace(both, times=times, values=values)
    # The interval that was in hand may be over now, even if nothing new falls in it.
    earliest = min([rows.times[0], *source.times[-1:]])
    first = np.ceil(layout.grid.positions(np.array([earliest]))).astype(np.int64)
    untouched = np.searchsorted(both.times, layout.grid.times(first - 1)[0], side="right")
    return *resample(both, layout, int(untouched)), both


def _check_gaps(numbers: Ints, rows: Rows, table: Table, layout: Layout, limits: Limits) -> None:
    if numbers[-1] - limits.clock <= 1:
        return
    others = ~np.isin(rows.names, layout.read_ahead)
    measured = (~np.isnan(rows.values[others])).sum(axis=0) > 0
    _check_gap(numbers[measured], limits.clock, layout, limits, is_ahead=False)
    _check_gap(numbers, max(limits.clock, table.stop - 1), layout, limits, is_ahead=True)


def _check_gap(numbers: Ints, last: int, layout: Layout, limits: Limits, is_ahead: bool) -> None:
    """A stray stamp would move the clock on, and every true reading after it would be too late."""
    later = numbers[numbers > last]
    if not len(later):
        return
    grid, gaps = layout.grid, np.diff(later, prepend=last)
    days = gaps * grid.step / DAY
    stray = days > _GAP_DAYS if limits.max_gap is None else gaps > limits.max_gap
    if limits.max_gap is None and not is_ahead and gaps.max() > limits.window:
        from_now = (grid.times(later) - time.time()) / DAY
        stray |= (from_now > 1) & (days > 1) & (gaps > limits.window)
        # An outage ends at the present, or is followed by more rows. A mistyped month is neither.
        stray[-1] |= days[-1] > _LONE_GAP_DAYS and abs(from_now[-1]) > _LONE_GAP_DAYS / 2
    if stray.any():
        raise OnlinefcError(
            f"The stamp {grid.stamp(later[stray][0])} is too far in the future: it comes "
            f"{days[stray][0]:,.0f} days after the one before. Correct or remove it; if the gap "
            "is real, give update a larger max_gap."
        )


def _merge_rows(
    held: Records, numbers: Ints, rows: Rows, layout: Layout, limits: Limits
) -> tuple[Table, int]:
    table = held.table
    new = rows.with_columns(table.names).values
    inside = (numbers >= table.first) & (numbers < table.stop)
    changed = ~np.isnan(new)
    old = table.values[:, numbers[inside] - table.first]
    if held.source is not None:  # a resampled row is made anew from all that has come, gaps and all
        changed[:, inside] |= ~np.isnan(old)
    changed[:, inside] &= new[:, inside] != old
    due = np.array([layout.due(name) for name in table.names]) if layout.delay else np.zeros(1, int)
    late = changed & ((numbers + due[:, None] < limits.clock - limits.window) | (numbers < 0))
    if late.any():
        _warn_late("row(s)", numbers[late.sum(axis=0) > 0], layout, limits)
        changed &= ~late
    columns, positions = np.nonzero(changed)
    if not len(columns):
        return table, NEVER
    targets = numbers[positions]
    merged = table.between(table.first, max(table.stop, int(targets.max()) + 1))
    merged.values[columns, targets - table.first] = new[columns, positions]
    first_use = np.broadcast_to(due, len(table.names)).copy()
    for name in layout.read_ahead:
        if name in table.names:
            first_use[table.names.index(name)] = -limits.reach
    return merged, max(0, int((targets + first_use[columns]).min()))


def _check_variables(runs: Runs, held: Records, layout: Layout, used: Collection[str]) -> None:
    for name in runs.names:
        is_observed = name in held.table.names and name not in layout.known_ahead
        if name in used and is_observed and name not in held.runs.names:
            raise OnlinefcError(
                f"{name!r} was fitted as an observed column, so runs cannot stand in for it. "
                "Fit again with it in known_ahead."
            )
    # Runs that feed nothing are a mistake only if the model has a variable that they could feed.
    fed = sorted({*held.runs.names, *layout.known_ahead}.intersection(used))
    fitted = {*map(variable_of, layout.columns), *layout.run_variables, *used}
    if fed and fitted.isdisjoint(runs.names):
        raise unknown("variable in the weather runs:", runs.names[0], fed)


def _merge_runs(held: Runs, runs: Runs, layout: Layout, limits: Limits) -> tuple[Runs, int]:
    if not runs.names:
        return held, NEVER
    numbers = runs.rows(layout.grid)
    late = np.maximum(numbers, 0) < limits.clock - limits.window
    if late.any():
        _warn_late("weather run(s)", np.unique(numbers[late]), layout, limits)
        runs = runs.where(~late)
    if not len(runs.issued):
        return held, NEVER
    merged = held.merged(runs)
    before = replace(merged, values=np.full(merged.values.shape, np.nan)).merged(held)
    changed = (~np.isnan(merged.values) & (merged.values != before.values)).sum(axis=0) > 0
    if not changed.any():
        return held, NEVER
    return merged, max(0, int(merged.rows(layout.grid)[changed][0]))


def _warn_late(what: str, numbers: Ints, layout: Layout, limits: Limits) -> None:
    grid = layout.grid
    logger.warning(
        "Ignored %d %s from %s to %s: more than %s late, or from before the first row fitted.",
        *(len(numbers), what, grid.stamp(numbers[0]), grid.stamp(numbers[-1])),
        describe(limits.window * grid.step),
    )
