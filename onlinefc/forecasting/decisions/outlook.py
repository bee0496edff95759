"""The forecast of one issue time, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.decisions.thresholds import Thresholds
from onlinefc.forecasting.intervals.rank_history import INDEPENDENT_SAMPLES
from onlinefc.timebase import TOMORROW, Grid, Time, moment, to_index, tomorrow


class DeferredPaths(NamedTuple):
    """Paths that are made only as they are added to a sum."""

    number: int
    add_to: Callable[[Floats], None]
    """Adds them to an array (paths, horizons) in place."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """Of a series or a group. The last axis of each array is the horizons."""

    grid: Grid
    days_back: int
    """As in the layout."""
    row: int
    horizons: Ints
    mean: Floats
    degraded: Bools
    quantiles: Floats
    """A row for each level that was asked for."""
    paths: Floats
    """A row for each path that was asked for."""
    newest_due: int
    """The last row at which a reading fell due."""
    unit: float
    """The factor by which the readings' unit has changed since the first of them."""
    is_group: bool = False

    @property
    def issued(self) -> int:
        """In seconds since 1970, as are the targets."""
        return self.grid.time(self.row)

    @property
    def targets(self) -> Ints:
        return self.grid.times(self.row + self.horizons)

    @property
    def period(self) -> Ints:
        """(start, end] of the targets."""
        return self.grid.times(self.row + np.array([self.horizons[0] - 1, self.horizons[-1]]))

    @property
    def index(self) -> pd.DatetimeIndex:
        """The target times."""
        return self.grid.index(self.row + self.horizons)

    @property
    def table(self) -> Floats:
        """(horizons, columns): the horizon, the mean, whether it is degraded, and the quantiles."""
        parts = (self.horizons, self.mean, self.degraded, self.quantiles)
        values: Floats = np.concatenate(parts, axis=None)
        return values.reshape(-1, len(self.horizons)).T

    @property
    def tomorrow(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        start, end = to_index(np.array(tomorrow(self.grid, self.row, self.days_back)), self.grid.tz)
        return start, end

    def with_paths(self, deferred: DeferredPaths | None) -> "Outlook":
        if deferred is None:
            return self
        paths = np.zeros((deferred.number, len(self.horizons)))
        deferred.add_to(paths)
        return replace(self, paths=paths)

    def only(self, chosen: Bools) -> "Outlook":
        """A copy with some of the horizons."""
        arrays = ("horizons", "mean", "degraded", "quantiles", "paths")
        return replace(self, **{key: getattr(self, key)[..., chosen] for key in arrays})

    def total(self, levels: Sequence[float]) -> Floats:
        """The mean of the sum over the horizons, and then its quantiles, from the paths."""
        return np.append(self.mean.sum(), self.quantiles_of(self.paths.sum(axis=1), levels))

    def quantiles_of(self, values: Floats, levels: Sequence[float]) -> Floats:
        """Of a value for each path. The i-th of n in order stands for the level (i + 0.5) / n.

        A group's spread rests on few past times. The i-th of m draws has i / (m + 1) of the next
        draws below it, so its levels are moved out to match: 0.1 to 0.09.
        """
        if not len(levels):
            return values[:0]
        # Several times faster than np.quantile. A horizon that has NaN has it in every path.
        below, above, shares = _places(tuple(levels), len(values), self.is_group)
        ordered = values.T.copy()
        ordered.sort()
        low = ordered[..., below]
        return (low + shares * (ordered[..., above] - low)).T

    def chance(self, limits: Thresholds) -> float:
        """The share of the paths that pass a limit."""
        # Compared with a limit, NaN would pass for no risk.
        if np.isnan(self.paths).any():
            raise OnlinefcError(
                "There are too few rows for a probability: some horizons have not yet had a "
                "forecast to compare with a reading. Give more history."
            )
        return float(((self.paths > limits.above) | (self.paths < limits.below)).any(axis=1).mean())

    def within(self, start: Time | None, end: Time | None = None) -> "Outlook":
        """With the horizons whose targets are in (start, end]. They must be all the rows in it."""
        if isinstance(start, str) and start == TOMORROW:
            if end is not None:
                raise OnlinefcError(f"{TOMORROW!r} is a whole period, and takes no end.")
            start, end = self.tomorrow
        horizons = self.horizons
        if start is None and end is None:
            return self
        first = horizons[0] if start is None else row_at(self.grid, start) + 1 - self.row
        last = horizons[-1] if end is None else row_at(self.grid, end) - self.row
        chosen: Bools = (horizons >= first) & (horizons <= last)
        if not chosen.any() or chosen.sum() != last - first + 1:
            period = [f"after {start}"] if start is not None else []
            period += [f"up to {end}"] if end is not None else []
            needed = f" That takes the horizons {first} to {last}." if 0 < first <= last else ""
            raise OnlinefcError(
                f"The horizons do not cover every row {' and '.join(period)}. "
                f"The forecast runs from {self.index[0]} to {self.index[-1]}.{needed}"
            )
        return self.only(chosen)


@lru_cache(maxsize=16)
def _places(levels: tuple[float, ...], count: int, is_group: bool) -> tuple[Ints, Ints, Floats]:
    """For each level, the two of `count` ordered values that it lies between, and how far on."""
    shares = np.array(levels)
    if is_group:
        shares = (shares * (INDEPENDENT_SAMPLES + 1) - 0.5) / INDEPENDENT_SAMPLES
    places = (shares * count - 0.5).clip(0, count - 1)
    return np.floor(places).astype(int), np.ceil(places).astype(int), places % 1


def row_at(grid: Grid, time: Time) -> int:
    """The last row at or before a time that the user gave."""
    return grid.floor_row(moment(time, grid.tz))
