"""Turns numbered intervals, and a 00:00 that ends its day, into times."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.times.day_or_month import Stamps
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import DAY, HOUR, from_wall, to_wall

_SUNDAY = 3  # in days since 1970


def periods_in_a_day(highest: int) -> int | None:
    """Hours, half hours or quarters, allowing for an hour more or less when clocks change."""
    return next((count for count in (24, 48, 96) if abs(highest - count) <= count // 24), None)


def interval_ends(days: Stamps, numbers: Ints, count: int, options: FileOptions) -> Stamps:
    """The end of each interval of a day that has `count`, on the local clock.

    Where clocks change, hours may follow the clock (1, 2, 2, 3), or be counted (up to 25).
    """
    step, tz = DAY // count, options.tz or "UTC"
    known = ~np.isnat(days.wall)
    midnights, numbers = days.wall[known].astype("datetime64[s]").view(np.int64), numbers[known]
    wall = midnights + numbers * step
    counted = count > 24 or numbers.max(initial=0) > 24 or "periods" in options.remembered
    dates, of_row = np.unique(midnights, return_inverse=True)
    starts, highest = from_wall(dates, tz), np.zeros(len(dates), np.int64)
    lengths = from_wall(dates + DAY, tz) - starts
    np.maximum.at(highest, of_row, numbers)
    misfit = highest * step > np.maximum(lengths, DAY)
    if options.tz is None:
        months = dates.view("datetime64[s]").astype("datetime64[M]").view(np.int64) % 12 + 1
        in_spring = np.isin(months, (3, 4, 9, 10)) & (dates // DAY % 7 == _SUNDAY)
        misfit[:-1] |= (in_spring & (highest * step == DAY - HOUR))[:-1]
    if misfit.any():
        raise OnlinefcError(
            f"{np.datetime64(int(dates[misfit][0] // DAY), 'D')} has {highest[misfit][0]} numbered "
            f"intervals, not {count}, as when daylight saving begins or ends. Pass the zone in "
            f"which it does so that day, such as {spelled('tz', 'Europe/Madrid')}.",
            option="tz",
        )
    for day in np.flatnonzero(lengths != DAY):
        rows = of_row == day
        each_once = len(set(np.bincount(numbers[rows])[1:])) == 1
        if highest[day] != count and (counted or each_once):
            wall[rows] = to_wall(starts[day] + numbers[rows] * step, tz)
    ends = days.wall.copy()
    ends[known] = wall.view("datetime64[s]")
    habits: FileRecord = {"periods": count} if counted else {}
    if highest.max(initial=0) >= count:
        habits["numbered_from_1"] = True
    return replace(days, wall=ends, habits=habits)


def with_late_midnights(stamps: Stamps, options: FileOptions) -> Stamps:
    """Move each 00:00 on by a day, in a file that writes it under the date of the day it ends."""
    wall = stamps.wall
    if not (options.remembered.get("late_midnights") or _ends_days_at_zero(wall.view(np.int64))):
        return stamps
    late = np.where(wall == wall.astype("datetime64[D]"), wall + np.timedelta64(1, "D"), wall)
    return replace(stamps, wall=late, habits={"late_midnights": True})


def _ends_days_at_zero(microseconds: Ints) -> bool:
    """Whether 00:00 mostly stands beside the last rows of its date, and not beside the first."""
    hour, gaps = HOUR * 10**6, np.diff(microseconds)
    if gaps.min(initial=0) >= 0 or gaps.max(initial=0) <= 0:
        return False
    lengths = np.abs(gaps)
    from_midnight = np.minimum(microseconds[:-1], microseconds[1:]) % (24 * hour) == 0
    late = np.count_nonzero(from_midnight & (lengths >= 23 * hour) & (lengths < 24 * hour))
    early = np.count_nonzero(from_midnight & (lengths > 0) & (lengths <= hour))
    return bool(late > early and np.count_nonzero((lengths > 0) & (lengths <= hour)) > 10 * late)
