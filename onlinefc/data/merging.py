"""Merges what has arrived into what a forecaster holds."""

import logging
import math
import sys
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Ints, has_gaps
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.timebase import Grid, describe

logger = logging.getLogger("onlinefc")

NEVER = sys.maxsize
_NO_ROWS = np.empty(0, np.int64)


class Limits(NamedTuple):
    """What may be merged. All are in rows."""

    clock: int
    window: int
    """How long before the clock a value may have fallen due."""
    max_gap: int | None
    """The longest gap before a row, or None to judge by what else has come."""
    reach: int
    """How far before its own row a value that is known ahead is first used."""


class Arrived(NamedTuple):
    records: Records
    """On the forecaster's grid, in all the columns that came."""
    is_whole: bool = False
    """Whether its rows were made from all the raw values so far, so that a gap in them is one."""


def merge(
    held: Records, arrived: Arrived, layout: Layout, limits: Limits, used: Collection[str]
) -> tuple[Records, int]:
    """The records, and the first issue row that would now come out differently, or NEVER.

    Nothing is changed in place, and a missing reading never erases a known one.
    """
    fresh, affected, table, runs, source = (
        arrived.records,
        NEVER,
        held.table,
        held.runs,
        held.source,
    )
    if fresh.table.values.size:
        table, affected = _merge_rows(table, fresh.table, arrived.is_whole, layout, limits)
    if fresh.source is not None:
        source = fresh.source.with_columns(source.names if source else table.names)
    if len(fresh.runs.issued):
        runs, first = _with_runs(held, fresh.runs, layout, limits, tuple(used))
        affected = min(affected, first)
    return Records(table, runs, source, held.labels, journal=held.journal), affected


def _with_runs(
    held: Records, fresh: Runs, layout: Layout, limits: Limits, used: tuple[str, ...]
) -> tuple[Runs, int]:
    """Series that hold equal runs and get the same new ones then hold one object between them."""

    def merged() -> tuple[Runs, Runs, int, Ints]:
        _check_variables(fresh, held, layout, used)
        wanted = fresh.select([name for name in fresh.names if name in used])
        return held.runs, *_merge_runs(held.runs, wanted, layout.grid, limits)

    columns = (used, held.table.names, layout.columns, layout.known_ahead, layout.run_variables)
    key = (len(held.runs.issued), layout.grid, limits, columns)
    before, runs, first, late = fresh.once(key, merged)
    if not held.runs.equals(before):
        _, runs, first, late = merged()
    if len(late):
        _warn_late("weather run(s)", late, layout, limits)
    return runs, first


def _merge_rows(
    table: Table, fresh: Table, is_whole: bool, layout: Layout, limits: Limits
) -> tuple[Table, int]:
    new = fresh.values
    if fresh.names != table.names:
        new = (
            Rows(np.arange(fresh.first, fresh.stop), fresh.names, new)
            .with_columns(table.names)
            .values
        )
    if fresh.first == table.stop > limits.clock and not layout.delay and not has_gaps(new):
        is_ahead = any(map(table.names.__contains__, layout.read_ahead))
        first = max(0, fresh.first - limits.reach) if is_ahead else fresh.first
        return Table(table.first, table.names, np.concatenate([table.values, new], axis=1)), first
    old = table.between(fresh.first, fresh.stop).values
    changed = (new != old) & (((new == new) | (old == old)) if is_whole else new == new)
    due = [layout.due(name) for name in table.names] if layout.delay else [0] * len(table.names)
    if fresh.first < max(0, oldest := limits.clock - limits.window):
        numbers = np.arange(fresh.first, fresh.stop)
        late = changed & ((numbers + np.array(due)[:, None] < oldest) | (numbers < 0))
        if late.any():
            _warn_late("row(s)", numbers[late.any(axis=0)], layout, limits)
            changed &= ~late
    columns, positions = changed.nonzero()
    if not len(columns):
        return table, NEVER
    places = positions + (fresh.first - table.first)
    merged = table.between(table.first, max(table.stop, table.first + int(places.max()) + 1))
    merged.values[columns, places] = new[changed]
    for name in layout.read_ahead:
        if name in table.names:
            due[table.names.index(name)] = -limits.reach
    return merged, max(0, table.first + int((places + np.array(due)[columns]).min()))


def _check_variables(runs: Runs, held: Records, layout: Layout, used: Collection[str]) -> None:
    if runs.names == held.runs.names and not set(used).isdisjoint(runs.names):
        return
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


def _merge_runs(held: Runs, runs: Runs, grid: Grid, limits: Limits) -> tuple[Runs, int, Ints]:
    """The runs, the first issue row that they change, and the rows of those that came too late."""
    if not runs.names:
        return held, NEVER, _NO_ROWS
    oldest, late = limits.clock - limits.window, _NO_ROWS
    if max(0, grid.ceil_row(runs.issued.item(0))) < oldest:
        numbers = runs.rows(grid)
        is_late = numbers < oldest
        runs, late = runs.where(~is_late), np.unique(numbers[is_late])
    if not len(runs.issued):
        return held, NEVER, late
    first = runs.issued.item(0)
    is_newer = runs.names == held.names and len(held.issued) and first > held.issued.item(-1)
    if is_newer and not all(map(math.isnan, runs.values[:, 0].tolist())):
        return held.followed_by(runs), max(0, grid.ceil_row(first)), late
    merged = held.merged(runs)
    before = replace(merged, values=np.full(merged.values.shape, np.nan)).merged(held)
    changed = (~np.isnan(merged.values) & (merged.values != before.values)).sum(axis=0) > 0
    if not changed.any():
        return held, NEVER, late
    return merged, max(0, int(merged.rows(grid)[changed][0])), late


def _warn_late(what: str, numbers: Ints, layout: Layout, limits: Limits) -> None:
    grid = layout.grid
    logger.warning(
        "Ignored %d %s from %s to %s: more than %s late, or from before the first row fitted.",
        *(len(numbers), what, grid.stamp(numbers[0]), grid.stamp(numbers[-1])),
        describe(limits.window * grid.step),
    )
