"""Where rows fall in the day and the week, for the transforms that learn habits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.timebase.durations import DAY, HOUR
from onlinefc.transforms.base import require
from onlinefc.transforms.context import Context

_MOST_SLOTS = 96
WEEKEND = (5, 6)


def check_days_off(days_off: tuple[int, ...]) -> None:
    valid = len(days_off) > 0 and all(0 <= day <= 6 for day in days_off)
    require(valid, "days_off lists one or more weekdays, from 0 for Monday to 6 for Sunday.")


@dataclass(frozen=True)
class Days:
    """The calendar from the row of a block's first reading to its last target."""

    context: Context
    days_off: tuple[int, ...] = WEEKEND

    def __post_init__(self) -> None:
        on_grid = self.context.clock is not None and self.context.step is not None
        require(on_grid, "This needs rows on a grid of times, so it needs a ForecastModel.")

    @property
    def hours(self) -> float:
        """In one row."""
        return (self.context.step or HOUR) / HOUR

    @property
    def rows(self) -> int:
        """In one day."""
        return round(DAY / HOUR / self.hours)

    @property
    def slots(self) -> int:
        """The times of day that are told apart."""
        return min(self.rows, _MOST_SLOTS)

    @property
    def leads(self) -> Ints:
        """How far each target is from the newest reading that is due."""
        return self.context.horizons + self.context.delay

    def rate(self, per_day: float) -> float:
        """A smoothing rate for each visit to a slot, of which a fine grid makes several a day."""
        return float(1 - (1 - per_day) ** (self.slots / self.rows))

    def slot_of(self, tday: Floats) -> Ints:
        return (tday * (self.slots / 24) + 1e-6).astype(np.int64) % self.slots

    def slot(self) -> Ints:
        return self.slot_of(self._calendar("tday"))

    def off(self) -> Floats:
        """1 on days off and holidays."""
        is_off = np.zeros(7)
        is_off[list(self.days_off)] = 1
        return is_off[self.weekday]

    @cached_property
    def weekday(self) -> Ints:
        """From 0 for Monday. A holiday counts as the last of the days off."""
        holiday = self._calendar("holiday") > 0
        return np.where(holiday, self.days_off[-1], self._calendar("weekday")).astype(np.int64)

    def year_end(self) -> Ints:
        """2 on 25 December and 1 January, 1 on the other days from 24 December, and else 0."""
        month = self._calendar("month")
        if month.min() > 1 and month.max() < 12:
            return np.zeros(len(month), dtype=np.int64)
        before, in_6, in_7, in_8 = (self._calendar("month", days) for days in (-1, 6, 7, 8))
        feast = ((in_6 == 12) & (in_7 == 1)) | ((before == 12) & (month == 1))
        return np.where(feast, 2, (month == 12) & (in_8 == 1))

    def dates(self) -> Ints:
        """A number that goes up wherever a new date begins."""
        weekday = self._calendar("weekday")
        return np.concatenate([[0], np.cumsum(weekday[1:] != weekday[:-1])])

    def _calendar(self, name: str, days_on: int = 0) -> Floats:
        context = self.context
        assert context.clock is not None
        start = context.start + round(days_on * 24 / self.hours)
        return context.clock(name, start - context.delay, start + context.rows + context.reach)
