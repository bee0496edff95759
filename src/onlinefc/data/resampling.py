"""Rows gathered into longer intervals."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError


def resample(rows: Rows, layout: Layout) -> tuple[Ints, Rows]:
    """The grid rows that sorted, end-stamped rows fall in, and their means, sums or last text."""
    grid = layout.grid
    bins = np.ceil(grid.positions(rows.times)).astype(np.int64)
    firsts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
    ends = grid.times(bins[firsts])
    forecasts = forecast_columns(rows.names)
    taken = {position for columns in forecasts.values() for position in columns.values()}
    if layout.source is None and (forecasts or layout.sums):
        raise OnlinefcError(
            "Sums and forecast columns can be resampled only from regular rows that divide the "
            "step evenly. For a cumulative counter, use read_csv(counters=…)."
        )
    columns: dict[str, Floats] = {}
    for position, (name, values) in enumerate(zip(rows.names, rows.values, strict=True)):
        if position in taken:
            continue
        present = ~np.isnan(values)
        count = np.add.reduceat(present, firsts, dtype=np.int64)
        total = np.add.reduceat(np.where(present, values, 0), firsts)
        if name in layout.text:
            last = np.maximum.reduceat(np.where(present, np.arange(len(values)), 0), firsts)
            columns[name] = np.where(count > 0, values[last], np.nan)
        elif layout.source is not None and name in layout.sums:
            needed = (ends - grid.times(bins[firsts] - 1)) // layout.source.step
            columns[name] = np.where(count == needed, total, np.nan)
        else:
            columns[name] = total / np.where(count > 0, count, np.nan)
    if layout.source is not None:
        ratio = grid.step // layout.source.step
        lasts = np.append(firsts[1:], len(bins)) - 1
        for variable, positions in forecasts.items():
            # The forecast for a longer step gathers the shorter ones, as issued at its stamp.
            gather = np.sum if variable in layout.sums else np.mean
            for k in range(1, max(positions) // ratio + 1):
                parts = [positions.get(i) for i in range((k - 1) * ratio + 1, k * ratio + 1)]
                if found := [part for part in parts if part is not None]:
                    values = gather(rows.values[np.ix_(found, lasts)], axis=0)
                    whole = len(found) == ratio or gather is np.mean
                    issued = (rows.times[lasts] == ends) & whole
                    columns[f"{variable}.k{k}"] = np.where(issued, values, np.nan)
    values = np.array(list(columns.values())).reshape(len(columns), len(ends))
    return bins[firsts], replace(rows, times=ends, names=tuple(columns), values=values)
