"""The columns that `combine` adds: sums of others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.data.corrections import corrected, without_codes
from onlinefc.data.layout import Correction, Layout, Total
from onlinefc.data.rows import Rows
from onlinefc.data.table import Table


def with_total(rows: Rows, total: Total, layout: Layout) -> Rows:
    """With the sum as a column, and 0 for each part that rests while another counts."""
    parts = rows.with_columns(total.parts).values
    is_lacking = np.isnan(rows.with_columns(total.needed).values).any(axis=0)
    if total.turns:
        is_lacking |= ~rows.filled(total.turns)
    for part, since in total.installed:
        is_lacking |= ~rows.filled([part]) & (rows.times > since)
    may_rest = ~np.isin(total.parts, total.needed)[:, None] & rows.filled(total.parts) & ~is_lacking
    # A register that is excluded has not taken a rest, so the sum is not known either.
    withdrawn = [c for c in layout.corrections if c.factor is None]
    zeros = corrected(Rows(rows.times, total.parts, np.zeros(parts.shape)), withdrawn).values
    parts = np.where(np.isnan(parts) & may_rest, zeros, parts)
    sums = without_codes(parts).sum(axis=0, keepdims=True)
    summed = corrected(Rows(rows.times, (total.name,), sums), layout.corrections)
    columns = dict(zip(rows.names, rows.values, strict=True))
    columns |= zip((*total.parts, total.name), [*parts, *summed.values], strict=True)
    return replace(rows, names=tuple(columns), values=np.array(list(columns.values())))


def with_counters_at_rest(rows: Rows, layout: Layout) -> Rows:
    """A register that is listed only in its turns stands still between them."""
    for total in (total for total in layout.totals if total.name in layout.counters):
        is_read, values = rows.filled(total.parts), rows.values.copy()
        for part in set(total.parts).difference(total.needed).intersection(rows.names):
            own = values[rows.names.index(part)]
            own[is_read] = pd.Series(own[is_read]).ffill().to_numpy()
        rows = replace(rows, values=values)
    return rows


def with_totals_of_counters(table: Table, read: Rows, layout: Layout) -> Table:
    """Counters may be read at different times, so it is their use that is added up."""
    for total in layout.totals:
        if total.name in layout.counters and not set(total.parts).isdisjoint(table.names):
            times = layout.grid.times(np.arange(table.first, table.stop))
            rows = with_total(Rows(times, table.names, table.values), total, layout)
            rows = corrected(rows, _handovers(read, total, layout))
            table = Table(table.first, rows.names, rows.values)
    return table


def _handovers(read: Rows, total: Total, layout: Layout) -> Iterator[Correction]:
    """From an old counter's last reading to a new one's first, nobody has counted."""
    is_read = ~np.isnan(read.with_columns(total.parts).values)
    times, is_read = read.times[is_read.any(axis=0)], is_read[:, is_read.any(axis=0)]
    for first in is_read.argmax(axis=1).tolist() if len(times) else []:
        if first and is_read[:, first].sum() == 1:
            end = layout.grid.time(layout.grid.ceil_row(int(times[first])))
            yield Correction(total.name, int(times[first - 1]), end, None)
