"""Which part of a stored history a forecast may use: from a warm-up to its issue time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onlinefc.data.layout import Layout
from onlinefc.data.records import Records
from onlinefc.data.runs import Runs
from onlinefc.timebase import DAY


class WarmUp(NamedTuple):
    """Where a fit begins. Inputs may reach back years further than the output, to no use."""

    table: int
    """The time of the first row, early enough for filters to settle."""
    raw: int
    """That of the first raw value that the row may need."""
    runs: int
    """When the first weather run that may reach the row was issued."""

    @classmethod
    def before(cls, first_reading: int) -> "WarmUp":
        table = first_reading - 14 * DAY
        return cls(table, table - DAY, table - 14 * DAY)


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


def runs_due_by(runs: Runs, layout: Layout, at: int | None) -> tuple[Runs, int | None]:
    """Those that a forecast issued at a time may use; and when the next was issued."""
    if at is None:
        return runs, None
    due = runs.issued <= layout.grid.time(layout.grid.floor_row(at))
    return runs.where(due), None if due.all() else int(runs.issued[~due][0])
