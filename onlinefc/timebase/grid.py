"""The regular grid that rows sit on. Times are whole seconds since 1970, in UTC."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import lru_cache

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.errors import StepError, spelled
from onlinefc.timebase.durations import DAY, HOUR, MINUTE, describe
from onlinefc.timebase.zones import from_wall, to_index, to_wall, zone_named

STEADY_ROWS = 8
_FEW_ROWS = 1024


@dataclass(frozen=True)
class Grid:
    origin: int
    """The time of row 0: on the local clock if `local_days`, and otherwise in UTC."""
    step: int
    tz: str
    local_days: bool = False

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.tz)

    def times(self, rows: Ints) -> Ints:
        regular = self.origin + rows * self.step
        return from_wall(regular, self.tz) if self.local_days else regular

    def time(self, row: int) -> int:
        if self.local_days:
            return int(self.times(np.array([row]))[0])
        return self.origin + row * self.step

    def wall(self, rows: Ints) -> Ints:
        """The rows' times on the local clock."""
        regular = self.origin + rows * self.step
        return regular if self.local_days else to_wall(regular, self.tz)

    def hours(self, start: int, stop: int) -> Ints:
        """The hour on the local clock of each of these rows. Do not change the array."""
        hours = _hours if stop - start > _FEW_ROWS else _remembered_hours
        first = self.origin + start * self.step
        return hours(first, self.step, self.tz, self.local_days, stop - start)

    def index(self, rows: Ints, name: str | None = "time") -> pd.DatetimeIndex:
        return to_index(self.times(rows), self.tz, name)

    def stamp(self, row: int) -> pd.Timestamp:
        return self.index(np.array([row]))[0]

    def positions(self, times: Ints) -> Floats:
        """Times as row numbers, with fractions."""
        if not self.local_days:
            return (times - self.origin) / self.step
        positions = (to_wall(times, self.tz) - self.origin) / self.step
        nearest = np.rint(positions)
        begun = times - self.times(nearest.astype(np.int64))
        # Some zones repeat the hour from midnight, and the second one is within the new day.
        positions = np.where((positions == nearest) & (begun > 0), nearest + 1e-6, positions)
        # Others skip midnight, and that day begins at one o'clock.
        return np.where(begun == 0, nearest, positions)

    def floor_row(self, time: int) -> int:
        """The last row at or before a time."""
        if self.local_days:
            return int(np.floor(self.positions(np.array([time]))[0]))
        return int(time - self.origin) // self.step

    def ceil_row(self, time: int) -> int:
        """The first row at or after a time."""
        if self.local_days:
            return int(self.ceil_rows(np.array([time]))[0])
        return -((self.origin - time) // self.step)

    def ceil_rows(self, times: Ints) -> Ints:
        """The first row at or after each time."""
        return np.ceil(self.positions(times)).astype(np.int64)

    def starting_at(self, row: int) -> "Grid":
        return replace(self, origin=self.origin + row * self.step)

    def exact_rows(self, times: Ints) -> Ints | None:
        """The row of each time, if the grid is in UTC and all are on it to the second."""
        if self.local_days:
            return None
        rows = times - self.origin
        before = rows.sum()
        rows //= self.step
        # Rounding down only loses, so equal sums mean no remainder, and need no large array.
        return rows if rows.sum() * self.step == before else None

    def nearest(self, times: Ints) -> tuple[Ints, Bools]:
        """The row nearest to each time, and whether the time is at most a little off it."""
        positions = self.positions(times)
        rows = np.rint(positions)
        tolerance = min(max(25, self.step / 12), self.step / 4, 10 * MINUTE)
        return rows.astype(np.int64), np.abs(positions - rows) * self.step <= tolerance + 1e-3

    def misfits(self, times: Ints) -> Ints:
        """The times that are more than a little off the grid."""
        return times[:0] if self.exact_rows(times) is not None else times[~self.nearest(times)[1]]

    def rows(self, times: Ints, column: str | None = None) -> Ints:
        """The row of each time. One that is off the grid is refused."""
        if (rows := self.exact_rows(times)) is not None:
            return rows
        rows, fits = self.nearest(times)
        if len(off := times[~fits]):
            daily = f" Daily rows need the {spelled('tz')} of their midnights."
            which = "are off the grid" if column is None else f"of {column!r} are off its grid"
            raise StepError(
                f"{len(off):,} stamp(s) {which} of one row every {describe(self.step)}, "
                f"the first being {to_index(off[:1], self.tz)[0]}. Correct them, or read the data "
                f"with a {spelled('step')} to resample to, and with {spelled('sums')} for columns "
                f"that add up.{daily if self.step == DAY else ''}",
                option="step",
                column=column,
            )
        return rows


def _hours(origin: int, step: int, tz: str, local_days: bool, rows: int) -> Ints:
    return Grid(origin, step, tz, local_days).wall(np.arange(rows)) % DAY // HOUR


_remembered_hours = lru_cache(maxsize=128)(_hours)  # a fleet's series ask for the same rows


def commonest_step(times: Ints) -> int | None:
    """The commonest distance between stamps, to the minute. 0 if they are closer than that."""
    gaps = np.diff(times)
    gaps = gaps[:1] if (gaps == gaps[:1]).all() else np.diff(np.sort(times, kind="stable"))
    gaps = np.abs(gaps[gaps != 0])
    if not len(gaps):
        return None
    minutes = (gaps + MINUTE // 2) // MINUTE
    # Rows that are sent twice may differ by a second or two.
    if np.count_nonzero(minutes) * 3 >= len(minutes):
        minutes = minutes[minutes > 0]
    step = _commonest(minutes) * MINUTE
    return DAY if abs(step - DAY) == HOUR else step


def steady(gaps: Ints, count: int = STEADY_ROWS) -> Bools:
    """Whether each gap between rows ends a run of so many that are equal."""
    places = np.arange(len(gaps))
    begun = np.maximum.accumulate(np.where(np.diff(gaps, prepend=0) != 0, places, 0))
    return places - begun + 1 >= count


def exact_grid(times: Ints, tz: str) -> Grid:
    """The coarsest grid that holds every one of several times, to the second."""
    step = int(np.gcd.reduce(times - times[0]))
    return Grid(int(times[0] % step), step, tz)


def grid_through(times: Ints, step: int, tz: str) -> Grid:
    """The grid of this step on which most of the times lie."""
    in_utc = Grid(_offset(times, step), step, tz)
    if step != DAY:
        return in_utc
    local = Grid(_offset(to_wall(times, tz), step), step, tz, local_days=True)
    misfits = len(local.misfits(times)) - len(in_utc.misfits(times))
    if misfits == 0:
        return in_utc if in_utc.origin == 0 and local.origin != 0 else local
    return local if misfits < 0 else in_utc


def resampling_grid(time: int, step: int, tz: str) -> Grid:
    """The grid of round times: local midnights, or multiples of the step on whole local hours."""
    if step == DAY:
        return Grid(0, step, tz, local_days=True)
    zone_offset = int(to_wall(np.array([time]), tz)[0]) - time
    return Grid(-zone_offset % min(step, HOUR), step, tz)


def _offset(times: Ints, step: int) -> int:
    if (np.diff(times) == step).all():
        times = times[:1]
    minutes, period = (times + MINUTE // 2) // MINUTE, step // MINUTE
    return _commonest(minutes - minutes // period * period) * MINUTE


def _commonest(values: Ints) -> int:
    if (values == values[0]).all():
        return int(values[0])
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
