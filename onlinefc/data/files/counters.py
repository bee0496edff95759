"""Turns the readings of a cumulative counter into the use in each interval."""

from datetime import tzinfo
from itertools import pairwise

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.data.files.options import Names, find_columns
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import Duration
from onlinefc.timebase.stamps import localize
from onlinefc.timebase.zones import to_seconds


def use_from_counters(
    frame: pd.DataFrame,
    counters: Names,
    *,
    tz: str | tzinfo | None = None,
    step: Duration | None = None,
    sums: Names = None,
) -> pd.DataFrame:
    """One series on its grid, with each counter replaced by its rise over the interval before."""
    names = find_columns(counters, frame.columns)
    for name in names:
        if frame[name].dtype.kind != "f":
            raise OnlinefcError(f"The counter {name!r} holds text. Name a column of numbers.")
    if not len(frame):
        return frame
    index = pd.DatetimeIndex(frame.index)
    if index.tz is None:
        index = localize(index, tz or "UTC", frame.select_dtypes("number").to_numpy().T)
    added = [name for name in find_columns(sums, frame.columns) if name not in names]
    data = ForecastData(frame.set_axis(index), tz=tz, step=step, sums=added)
    gridded, times = data.to_frame(), to_seconds(index)
    grid = data.layout.grid
    edges = grid.times(np.arange(-1, len(data)))
    if not data.layout.resampled:
        times = grid.times(grid.rows(times))
    for name in names:
        gridded[name] = counter_use(times, frame[name].to_numpy(), edges)
    return gridded


def counter_use(times: Ints, readings: Floats, edges: Ints) -> Floats:
    """The rise of a counter from each edge to the next. All times are in seconds."""
    present = np.flatnonzero(np.isfinite(readings))[::-1]
    times, newest = np.unique(times[present], return_index=True)
    readings = readings[present[newest]]
    if len(times) < 2:
        return np.full(len(edges) - 1, np.nan)
    sound = ~_glitches(readings)
    times, readings = times[sound], readings[sound]
    rises, lengths = np.diff(readings), np.diff(times)
    resets = np.flatnonzero(rises < 0)
    # A reset between two readings costs one interval; its neighbour borrows the rate next to it.
    rates = np.maximum(rises, 0) / lengths
    rises[resets] = (
        rates[np.where(resets > 0, resets - 1, min(1, len(rates) - 1))] * lengths[resets]
    )
    total = np.concatenate([[0.0], np.cumsum(rises)])
    use: Floats = np.diff(np.interp(edges, times, total, left=np.nan, right=np.nan))
    for reset in resets:
        first = np.searchsorted(edges, times[reset])
        last = np.searchsorted(edges, times[reset + 1]) - 1
        use[max(0, min(first, last)) : last + 1] = np.nan
    # The difference of two large readings carries their rounding error.
    return use.round(13 - int(np.log10(np.abs(readings).max() + 1)))


def _glitches(readings: Floats) -> Bools:
    """Readings that leap away and come back to where the counter was, as 0 does in an outage."""
    wrong = np.zeros(len(readings), dtype=bool)
    rises = np.diff(readings)
    leaps = np.flatnonzero((rises < 0) | (rises > 0))
    if not (rises < 0).any():
        return wrong
    usual = np.median(rises[rises > 0]) if (rises > 0).any() else 0.0
    leaps = leaps[(rises[leaps] < 0) | (rises[leaps] > 20 * usual)]
    for away, back in pairwise(leaps):
        net = readings[back + 1] - readings[away]
        size = min(abs(rises[away]), abs(rises[back]))
        if rises[away] * rises[back] < 0 and 0 <= net < size and not wrong[away]:
            wrong[away + 1 : back + 1] = True
    return wrong
