"""Spreads a table with one row for each sensor and time into a column for each sensor."""

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError

MOST_CELLS = 200_000_000


def spread(frame: pd.DataFrame, stacked: list[str], series: list[str]) -> pd.DataFrame:
    """A row for each time, and for each series if there is a column of them."""
    names, values = stacked
    frame = frame[frame[names].notna().to_numpy()]
    columns, sensors = pd.factorize(frame[names])
    rows, times = pd.factorize(frame.index, sort=True)
    if series:
        owners, labels = pd.factorize(frame[series[0]], use_na_sentinel=False)
        rows, pairs = pd.factorize(owners * len(times) + rows, sort=True)
        owners, times = pairs // len(times), times[pairs % len(times)]
    if len(times) * len(sensors) > MOST_CELLS:
        raise OnlinefcError(
            f"{names!r} holds {len(sensors):,} names at {len(times):,} times, past the limit of "
            f"{MOST_CELLS:,} cells. stacked= takes the column of names first; or export fewer."
        )
    readings = frame[values].to_numpy(dtype=float)
    # Of two values for one cell the later wins, but a missing one never does.
    cells = pd.Index(np.where(np.isnan(readings), -1, columns * len(times) + rows))
    last = ~cells.duplicated(keep="last") & ~np.isnan(readings)
    table = np.full((len(sensors), len(times)), np.nan)
    table[columns[last], rows[last]] = readings[last]
    index = pd.DatetimeIndex(times, name="time")
    wide = pd.DataFrame(table.T, index, list(sensors), copy=False)
    if series:
        wide.insert(0, series[0], np.asarray(labels)[owners])
    return wide
