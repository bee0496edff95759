"""The weather and the calendar of consecutive local days: all that a baseline may know."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.timebase import DAY, Calendar

_LONGEST_FILLED = 3  # days with no temperature


@dataclass(frozen=True, eq=False)
class LocalDays:
    first: int
    """In days since 1970."""
    temperature: Floats
    """Each day's mean, in any unit."""
    weekday: Ints
    is_off: Bools
    """A weekend, a holiday or a closure."""
    is_holiday: Bools
    """Off, though not a weekend."""

    @classmethod
    def of(
        cls,
        first: int,
        temperature: Floats,
        calendar: Calendar,
        own: Mapping[str, Floats] | None = None,
    ) -> "LocalDays":
        """`own` has the user's columns that say which days are off."""
        wall = (first + np.arange(len(temperature))) * DAY
        calendar = replace(calendar, days_back=0)
        weekday, weekend, workday = (
            calendar.values(name, wall, lambda: wall, own)
            for name in ("weekday", "weekend", "workday")
        )
        is_off = workday == 0
        return cls(first, temperature, weekday.astype(np.int64), is_off, is_off & (weekend == 0))

    def __len__(self) -> int:
        return len(self.temperature)

    @property
    def numbers(self) -> Ints:
        return self.first + np.arange(len(self))

    @property
    def dates(self) -> pd.DatetimeIndex:
        return dates_of(self.numbers)

    @cached_property
    def bridged(self) -> Floats:
        """The temperature, with its short gaps filled by straight lines."""
        known = np.flatnonzero(~np.isnan(self.temperature))
        if not len(known):
            return self.temperature
        places = np.arange(len(self))
        after = np.searchsorted(known, places).clip(max=len(known) - 1)
        is_short = known[after] - known[(after - 1).clip(0)] <= _LONGEST_FILLED + 1
        line = np.interp(places, known, self.temperature[known], np.nan, np.nan)
        return np.where(is_short, line, self.temperature)

    def known(self, use: Floats) -> Ints:
        """The places of the days that have both this use and a temperature."""
        return np.flatnonzero(~np.isnan(use + self.bridged))


def dates_of(numbers: Ints, name: str = "date") -> pd.DatetimeIndex:
    """Days since 1970 as dates, with no zone."""
    return pd.DatetimeIndex(numbers.astype("datetime64[D]").astype("datetime64[us]"), name=name)


def means_by(groups: Ints, values: Floats, count: int) -> Floats:
    """The mean of the values that are there, in each of `count` groups."""
    present = ~np.isnan(values)
    sizes = np.bincount(groups[present], minlength=count)
    totals = np.bincount(groups[present], values[present], count)
    return np.asarray(totals / np.where(sizes > 0, sizes, np.nan))


def means_over(values: Floats, first: Ints, stop: Ints) -> Floats:
    """The mean over each span of days, along the first axis. Missing if a day of it is."""
    if (stop - first == 1).all():
        return values[first]
    return np.array([values[a:b].mean(axis=0) for a, b in zip(first, stop, strict=True)])
