"""The columns that `combine` adds: sums of others."""

from dataclasses import replace

import numpy as np

from onlinefc.data.corrections import corrected
from onlinefc.data.layout import Layout, Total
from onlinefc.data.rows import Rows
from onlinefc.data.table import Table


def with_total(rows: Rows, total: Total, layout: Layout) -> Rows:
    parts = rows.with_columns(total.parts).values
    missing = np.isnan(parts)
    unknown = missing.any(axis=0) if total.needs_all else missing.all(axis=0)
    # A register that is excluded has not taken a rest, so the sum is not known either.
    withdrawn = [c for c in layout.corrections if c.factor is None]
    marks = corrected(Rows(rows.times, total.parts, np.zeros(parts.shape)), withdrawn).values
    summed = np.where(unknown, np.nan, np.nansum(parts, axis=0) + marks.sum(axis=0))
    summed = corrected(Rows(rows.times, (total.name,), summed[None]), layout.corrections).values
    return replace(rows, names=(*rows.names, total.name), values=np.vstack([rows.values, summed]))


def with_totals_of_counters(table: Table, layout: Layout) -> Table:
    """Counters may be read at different times, so it is their use that is added up."""
    for total in layout.totals:
        if total.name in layout.counters and not set(total.parts).isdisjoint(table.names):
            times = layout.grid.times(np.arange(table.first, table.stop))
            rows = with_total(Rows(times, table.names, table.values), total, layout)
            table = Table(table.first, rows.names, rows.values)
    return table
