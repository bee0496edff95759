"""One column of readings, each placed in the local days that it covers."""

import logging
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines.bills import Bills
from onlinefc.baselines.change_points import Periods
from onlinefc.baselines.days import LocalDays, means_by, means_over
from onlinefc.baselines.weather import (
    Weather,
    as_weather,
    column_of,
    local_days,
    temperature_column,
    weather_column,
)
from onlinefc.data import ForecastData, as_data
from onlinefc.data.files import words_of
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import (
    DAY,
    HOUR,
    MINUTE,
    OWN_DAY_COLUMNS,
    Calendar,
    Grid,
    Period,
    describe,
    from_wall,
    moment,
    period_mask,
)

logger = logging.getLogger("onlinefc")

Data: TypeAlias = ForecastData | Bills | pd.DataFrame

_SHORTEST_SLOT = 15 * MINUTE


@dataclass(frozen=True, eq=False)
class Meter:
    output: str
    thermometer: str | None
    """The name of the temperature. Without one, every temperature here is 0."""
    index: pd.DatetimeIndex
    readings: Floats
    calendar: Calendar
    days: LocalDays
    day: Ints
    """Each row's first day, as a position in `days`."""


@dataclass(frozen=True, eq=False)
class BilledMeter(Meter):
    """A meter whose rows span several days."""

    length: Ints
    """In days."""

    @property
    def stop(self) -> Ints:
        return self.day + self.length

    def span(self, rows: Bools) -> slice:
        """The days from the first of these rows to the last."""
        return slice(self.day[rows].min(), self.stop[rows].max())

    def days_in(self, rows: Bools) -> float:
        return float(self.length[rows].sum())

    def on_days(self, values: Floats) -> Floats:
        """Each row's value on each of its days. Missing on days that no row covers."""
        places = np.arange(len(self.days))
        row = np.searchsorted(self.day, places, side="right") - 1
        return np.where(places < self.stop[row], values[row], np.nan)

    def rows_in(self, period: Period) -> Bools:
        """The bills that lie within a period, give or take a day."""
        if np.ndim(period) > 1 or (np.ndim(period) and len(period) != 2):  # type: ignore[arg-type]
            raise OnlinefcError("For bills, a period is (start, end).")
        ends: Any = period if np.ndim(period) else (period, None)  # type: ignore[arg-type]
        start, end = (
            default if time is None else round(moment(time, "UTC") / DAY) - self.days.first
            for time, default in zip(ends, (-np.inf, np.inf), strict=True)
        )
        return np.asarray((self.day >= start - 1) & (self.stop <= end + 1))

    def periods(self, readings: Floats) -> tuple[Periods, Ints]:
        """The use a day of the rows that have a reading and their weather, and which they are."""
        temperature = self.days.bridged
        places = np.flatnonzero(~np.isnan(readings + means_over(temperature, self.day, self.stop)))
        daily = [temperature[self.day[place] : self.stop[place]] for place in places]
        use, length = (readings / self.length)[places], self.length[places]
        return Periods(use, np.concatenate([[], *daily]), length), places


@dataclass(frozen=True, eq=False)
class IntervalMeter(Meter):
    """A meter that is read daily or more often."""

    grid: Grid
    slot: Ints
    """Each row's place in its day, on the local clock."""
    slots: int
    temperature: Floats
    """By row."""
    rows_in_day: Floats
    """Which a change of clock alters."""
    clock_shift: Floats
    """By day, the hours of daylight saving. Some plant keeps to standard time."""

    @property
    def step(self) -> int:
        return self.grid.step

    def span(self, rows: Bools) -> slice:
        """The days from the first of these rows to the last."""
        return slice(self.day[rows].min(), self.day[rows].max() + 1)

    def days_in(self, rows: Bools) -> float:
        return float(np.count_nonzero(rows) * self.step / DAY)

    def rows_in(self, period: Period) -> Bools:
        return period_mask(period, self.grid, len(self.readings))

    def by_slot(self, values: Floats) -> Floats:
        """Values by row as a table of days and slots."""
        cells = means_by(self.day * self.slots + self.slot, values, len(self.days) * self.slots)
        return cells.reshape(-1, self.slots)


def meter_of(data: Data, output: str, temperature: str | None) -> BilledMeter | IntervalMeter:
    """The readings of `output` with absurd values set aside, and the days that they lie in."""
    if isinstance(data, Bills):
        return _of_bills(data, output, temperature, data.readings(output))
    data = as_data(data, output)
    frame = data.to_frame()
    readings = column_of(data, frame, output, "output")
    if np.isnan(readings).all():
        raise OnlinefcError(f"{output!r} has no readings.", column=output)
    _warn_if_not_energy(data, output)
    thermometer = temperature_column(data, temperature, output)
    return _of_grid(data, frame, output, thermometer, readings, data.layout.calendar)


def weather_meter(weather: "Weather | Bills", like: Meter) -> BilledMeter | IntervalMeter:
    """A meter with no readings, in other weather, on the calendar of `like`."""
    if isinstance(weather, Bills):
        return _of_bills(weather, like.output, None, np.full(len(weather), np.nan))
    data = as_weather(weather, like.index.tz)
    name = weather_column(data, like.thermometer if like.thermometer in data.variables else None)
    calendar = replace(like.calendar, country=data.layout.country or like.calendar.country)
    return _of_grid(data, data.to_frame(), like.output, name, np.full(len(data), np.nan), calendar)


def _of_grid(
    data: ForecastData,
    frame: pd.DataFrame,
    output: str,
    thermometer: str | None,
    readings: Floats,
    calendar: Calendar,
) -> IntervalMeter:
    by_row = np.zeros(len(data))
    if thermometer is not None:
        by_row = column_of(data, frame, thermometer, "temperature")
        layout = data.layout
        if layout.grid.step == DAY and not layout.days_back and layout.is_finer(thermometer):
            by_row = _of_the_same_day(by_row, readings)
    step, (numbers, seconds) = data.layout.grid.step, local_days(data)
    first, day = int(numbers.min()), numbers - numbers.min()
    count = int(day.max()) + 1
    own = {
        name: means_by(day, frame[name].to_numpy(float), count)
        for name in OWN_DAY_COLUMNS
        if name in frame and name not in data.layout.text
    }
    days = LocalDays.of(first, means_by(day, by_row, count), calendar, own)
    common = (output, thermometer, data.index, readings, calendar, days, day)
    width = _SHORTEST_SLOT if _SHORTEST_SLOT % step == 0 else step
    midnights = from_wall((first + np.arange(len(days) + 1)) * DAY, data.tz)
    rows_in_day = np.ones(len(days)) if step == DAY else np.diff(midnights) / step
    offsets = ((first + 1 + np.arange(len(days))) * DAY - midnights[1:]) / HOUR
    slots = (seconds // width, DAY // width)
    shift = offsets - offsets.min()
    return IntervalMeter(*common, data.layout.grid, *slots, by_row, rows_in_day, shift)


def _of_the_same_day(before: Floats, readings: Floats) -> Floats:
    """The temperature of the day before each stamp, or of that after it if use follows that better.

    A daily total may stand under its own date, or under the midnight that ends it.
    """
    after = np.append(before[1:], np.nan)
    changes = pd.DataFrame({"use": readings, "before": before, "after": after}).diff().dropna()
    fit = changes.corr()["use"].abs()
    return after if (fit["after"] - fit["before"]) * np.sqrt(len(changes)) > 1 else before


def interval_meter_of(data: Data, output: str, temperature: str | None, use: str) -> IntervalMeter:
    """As `meter_of`, for a `use` that bills are too coarse for."""
    meter = meter_of(data, output, temperature)
    if not isinstance(meter, IntervalMeter):
        raise OnlinefcError(f"{use} need a reading each day or more often, and not bills.")
    if np.isnan(meter.days.temperature).all():
        name = meter.thermometer
        raise OnlinefcError(f"The temperature {name!r} has no readings.", column=name)
    return meter


def _of_bills(bills: Bills, output: str, temperature: str | None, readings: Floats) -> BilledMeter:
    first, stop = bills.spans
    start = int(first[0])
    thermometer, by_day = bills.temperatures(temperature, start, int(stop[-1]))
    days = LocalDays.of(start, by_day, bills.calendar)
    common = (output, thermometer, bills.index, readings, bills.calendar, days)
    return BilledMeter(*common, first - start, stop - first)


def _warn_if_not_energy(data: ForecastData, output: str) -> None:
    layout, step = data.layout, data.layout.grid.step
    is_power = bool(words_of(output.lower()) & {"w", "kw", "mw"})
    if is_power and step != HOUR:
        logger.warning(
            "%r looks like power, but each reading is taken as the energy of its %s. With %s, "
            "kW become kWh.",
            *(output, describe(step), spelled("step", "1h")),
        )
    is_averaged = layout.resampled and layout.source is not None and layout.source.step < step
    if is_averaged and not is_power and output not in layout.sums:
        logger.warning(
            "%r was averaged over each %s, and is taken as the energy of that time. If its "
            "readings are energy, add them up with %s.",
            *(output, describe(step), spelled("sums", [output])),
        )
