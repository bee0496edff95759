"""Where rows fall in the day and the week, for the transforms that learn habits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.timebase import DAY, EXCEPTION, HOUR, LAST_DAY_OFF
from onlinefc.transforms.base import require
from onlinefc.transforms.context import Context

_MOST_SLOTS = 96
_WORKDAYS_FIRST = (2, 1, 3, 0, 4, 5, 6)  # the most ordinary working day comes first

DaysOff: TypeAlias = tuple[int, ...] | None
"""Weekdays from 0 for Monday, or None for the country's weekend."""


def check_days_off(days_off: DaysOff) -> None:
    valid = days_off is None or (len(days_off) > 0 and all(0 <= day <= 6 for day in days_off))
    require(valid, "days_off lists one or more weekdays, from 0 for Monday to 6 for Sunday.")


Array = TypeVar("Array", bound=NDArray[Any])


def _once_a_block(method: Callable[["Days"], Array]) -> Callable[["Days"], Array]:
    """Work it out for the first transform and series that asks. Each gets a copy of its own."""

    @wraps(method)
    def remembered(days: "Days") -> Array:
        shared, key = days.context.shared, (method, days.days_off)
        if key not in shared:
            shared[key] = method(days)
        found: Array = shared[key].copy()
        return found

    return remembered


@dataclass(frozen=True)
class Days:
    """The calendar from the row of a block's first reading to its last target."""

    context: Context
    days_off: DaysOff = None

    def __post_init__(self) -> None:
        on_grid = self.context.clock is not None and self.context.step is not None
        require(on_grid, "This needs rows on a grid of times, so it needs a ForecastModel.")

    @property
    def hours(self) -> float:
        """The hours in one row."""
        return (self.context.step or HOUR) / HOUR

    @property
    def rows(self) -> int:
        """The rows in one day."""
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

    @_once_a_block
    def hour(self) -> Floats:
        return self._calendar("tday")

    @_once_a_block
    def slot(self) -> Ints:
        return self.slot_of(self.hour())

    @_once_a_block
    def off(self) -> Floats:
        """1 on days off, holidays and closures. The user's own columns win over the calendar."""
        return np.where(np.isnan(self.exception), self._usually_off, self.exception)

    @property
    @_once_a_block
    def weekday(self) -> Ints:
        """From 0 for Monday.

        A holiday counts as the last of the days off, and a day off that is worked as a working
        day, so that no weekday's habits mix the two.
        """
        weekday, exception = self._calendar("weekday"), self.exception
        if np.isnan(exception).all():
            return weekday.astype(np.int64)
        last_off = self.days_off[-1] if self.days_off else self._calendar(LAST_DAY_OFF)
        working = next((day for day in _WORKDAYS_FIRST if day not in (self.days_off or ())), 0)
        # A workday column marks every weekend as off, and Saturdays must stay Saturdays.
        is_holiday = (exception == 1) & (~self._usually_off | (self._calendar("holiday") > 0))
        weekday = np.where((exception == 0) & self._usually_off, working, weekday)
        return np.where(is_holiday, last_off, weekday).astype(np.int64)

    @property
    def exception(self) -> Floats:
        """1 where a day is off whatever its weekday, 0 where it is worked, and else missing."""
        return self._calendar(EXCEPTION)

    @property
    @_once_a_block
    def _usually_off(self) -> Bools:
        if self.days_off is None:
            return self._calendar("weekend") > 0
        is_off = np.zeros(7, dtype=bool)
        is_off[list(self.days_off)] = True
        return is_off[self._calendar("weekday").astype(np.int64)]

    @_once_a_block
    def year_end(self) -> Ints:
        """2 on 25 December and 1 January, 1 on the other days from 24 December, and else 0."""
        month = self._calendar("month")
        if month.min() > 1 and month.max() < 12:
            return np.zeros(len(month), dtype=np.int64)
        before, in_6, in_7, in_8 = (self._calendar("month", days) for days in (-1, 6, 7, 8))
        feast = ((in_6 == 12) & (in_7 == 1)) | ((before == 12) & (month == 1))
        return np.where(feast, 2, (month == 12) & (in_8 == 1))

    @_once_a_block
    def dates(self) -> Ints:
        """A number that goes up wherever a new date begins."""
        weekday = self._calendar("weekday")
        return np.concatenate([[0], np.cumsum(weekday[1:] != weekday[:-1])])

    @_once_a_block
    def table(self) -> Ints:
        """`slot`, `off`, `weekday`, `year_end` and `dates`, as its rows."""
        rows = [self.slot(), self.off(), self.weekday, self.year_end(), self.dates()]
        return np.array(rows, dtype=np.int64)

    def _calendar(self, name: str, days_on: int = 0) -> Floats:
        context = self.context
        assert context.clock is not None
        start = context.start + round(days_on * 24 / self.hours)
        return context.clock(name, start - context.delay, start + context.rows + context.reach)
