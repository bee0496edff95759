"""`signature`: daily use against the outdoor temperature, as a change-point model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines.bills import Bills, no_weather
from onlinefc.baselines.change_points import SHAPES, Curve, Periods, best_curves
from onlinefc.baselines.curve_intervals import bounds
from onlinefc.baselines.days import LocalDays, means_by, means_over
from onlinefc.baselines.meter import (
    BilledMeter,
    Data,
    IntervalMeter,
    Meter,
    meter_of,
    weather_meter,
)
from onlinefc.baselines.weather import no_temperature
from onlinefc.data import ForecastData, as_data
from onlinefc.errors import OnlinefcError, spelled, unknown
from onlinefc.levels import checked_levels, quantile_columns
from onlinefc.regression import summary_of, table_text
from onlinefc.summary_text import Summary
from onlinefc.timebase import DAY, HOUR, Period, describe

_ALL = "all"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_KINDS = {"workday": ("workday", "day off"), "weekday": (*_WEEKDAYS, "holiday")}
_SYNONYMS = {"daytype": "workday", "day_type": "workday", "day type": "workday"}
_FEWEST_DAYS, _FEWEST_BILLS = 10, 6
_DESCRIPTIONS = {
    "3PH": "a base load and heating",
    "3PC": "a base load and cooling",
    "4P": "two slopes that meet",
    "5P": "a base load, heating and cooling",
}
# By name, the place of each parameter among a curve's numbers.
_PARAMETERS = {
    "3PH": {"change_point": 0, "base": 2, "heating_slope": 3},
    "3PC": {"change_point": 1, "base": 2, "cooling_slope": 4},
    "4P": {"change_point": 0, "base": 2, "heating_slope": 3, "cooling_slope": 4},
    "5P": {
        "heating_change_point": 0,
        "cooling_change_point": 1,
        "base": 2,
        "heating_slope": 3,
        "cooling_slope": 4,
    },
}


@dataclass(frozen=True, eq=False)
class _Part:
    """The days of one type, or the bills."""

    periods: Periods
    places: Ints
    """Among the meter's days, or its bills."""


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """The result of `signature`. Use is the day's mean reading, or for bills the use a day."""

    curves: dict[str, Curve]
    """By day type, or under "all"."""
    by: str | None
    level: float
    _meter: Meter
    _parts: dict[str, _Part]

    @property
    def output(self) -> str:
        return self._meter.output

    @property
    def temperature(self) -> str:
        return str(self._meter.thermometer)

    @property
    def shape(self) -> str:
        """One of "3PH", "3PC", "4P" and "5P". Day types share it."""
        return next(iter(self.curves.values())).shape

    @property
    def per(self) -> str:
        """The time whose use the base load and the slopes give, such as "hour" or "day"."""
        step = self._meter.step if isinstance(self._meter, IntervalMeter) else DAY
        return {HOUR: "hour", DAY: "day"}.get(step, describe(step))

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The change points, the base load and the slopes, each with its interval."""
        names, tables = _PARAMETERS[self.shape], {}
        for kind, curve in self.curves.items():
            part = self._parts[kind]
            numbers = np.c_[curve[1:6], bounds(part.periods, part.places, curve, self.level)]
            tables[kind] = pd.DataFrame(
                numbers[list(names.values())],
                pd.Index(names, name="parameter"),
                ["estimate", *quantile_columns(self.level)],
            )
        return pd.concat(tables, names=["day_type"]) if self.by else tables[_ALL]

    @cached_property
    def points(self) -> pd.DataFrame:
        """The `temperature`, `use`, `fitted` and `day_type` of each day or bill."""
        meter, tables = self._meter, []
        index = meter.index if isinstance(meter, BilledMeter) else meter.days.dates
        for kind, part in self._parts.items():
            periods = part.periods
            columns = {
                "temperature": periods.means(periods.temperature),
                "use": periods.use,
                "fitted": periods.means(self.curves[kind].at(periods.temperature)),
                "day_type": kind,
            }
            tables.append(pd.DataFrame(columns, index[part.places]))
        return pd.concat(tables).sort_index()

    @property
    def n(self) -> int:
        """The days or bills that were fitted."""
        return sum(len(part.periods) for part in self._parts.values())

    @property
    def sse(self) -> float:
        """The sum of squared errors. Bills weigh by their length."""
        return sum(curve.sse for curve in self.curves.values())

    @property
    def cv_rmse(self) -> float:
        """The RMSE on n − p degrees of freedom, as a share of the mean. p counts change points."""
        rmse = np.sqrt(self.sse / (self.n - SHAPES[self.shape] * len(self.curves)))
        return float(rmse / (abs(np.average(self._use, weights=self._weights)) or np.nan))

    @property
    def r2(self) -> float:
        spread = self._weights @ (self._use - np.average(self._use, weights=self._weights)) ** 2
        return float(1 - self.sse / (spread or np.nan))

    @property
    def _use(self) -> Floats:
        return np.concatenate([part.periods.use for part in self._parts.values()])

    @property
    def _weights(self) -> Floats:
        return np.concatenate([part.periods.weights for part in self._parts.values()])

    def predict(self, new: Any = None) -> "pd.Series[float]":
        """The use at daily mean temperatures, or on the days of a table. By default, as fitted.

        Args:
            new: Temperatures; a table or `ForecastData` with the temperature's column; or bills.
        """
        if new is None:
            return self.points["fitted"].rename(self.output)
        if isinstance(new, pd.DataFrame) and new.index.dtype.kind != "M" and not self.by:
            if self.temperature not in new:
                raise unknown("temperature", self.temperature, map(str, new.columns))
            new = new[self.temperature]
        if isinstance(new, pd.Series) and new.index.dtype.kind == "M":
            new = new.to_frame(self.temperature)
        if isinstance(new, pd.DataFrame | ForecastData | Bills):
            return self._on_days(new)
        if self.by:
            raise OnlinefcError("A signature by day type predicts for temperatures with dates.")
        try:
            values = np.atleast_1d(np.asarray(new, dtype=float))
        except (TypeError, ValueError):
            raise OnlinefcError(f"Temperatures must be numbers, not {new!r:.40}.") from None
        index = new.index if isinstance(new, pd.Series) else pd.Index(values, name=self.temperature)
        return pd.Series(self.curves[_ALL].at(values), index, name=self.output)

    def _on_days(self, new: Data) -> "pd.Series[float]":
        meter = weather_meter(new, self._meter)
        use = np.full(len(meter.days), np.nan)
        days = meter.days
        if isinstance(new, Bills):
            days = replace(days, temperature=days.bridged)
        for kind, chosen in _day_types(days, self.by).items():
            if kind in self.curves:
                use[chosen] = self.curves[kind].at(days.temperature[chosen])
        if isinstance(meter, BilledMeter):
            return pd.Series(means_over(use, meter.day, meter.stop), meter.index, name=self.output)
        return pd.Series(use, days.dates, name=self.output)

    @property
    def description(self) -> str:
        return f"{self.shape}, {_DESCRIPTIONS[self.shape]}, from {self.n:,} {self._rows}"

    @property
    def cautions(self) -> list[str]:
        """What a reader of the parameters should know, in sentences."""
        notes = []
        if not all(curve.is_physical for curve in self.curves.values()):
            notes.append("A slope is negative, so this shape does not describe heating or cooling.")
        if self.r2 < 0.25:
            notes.append("The temperature explains little of this use.")
        if zeros := np.count_nonzero(self._use == 0):
            notes.append(f"{zeros:,} {self._rows} read zero. If the meter was out, exclude them.")
        return notes

    @property
    def _rows(self) -> str:
        return "bills" if isinstance(self._meter, BilledMeter) else "days"

    def summary(self) -> Summary:
        """The fit as text."""
        table = self.parameters
        if self.by:
            table = table.set_axis([f"{kind}: {name}" for kind, name in table.index])
        return summary_of(
            f"Signature of {self.output} against {self.temperature}: {self.description}",
            table_text("Parameters", table),
            [
                f"The base is {self.output} per {self.per}, and a slope is that for each degree.",
                f"CV(RMSE): {self.cv_rmse:.1%}, R²: {self.r2:.3f}",
                *self.cautions,
            ],
        )

    def __repr__(self) -> str:
        return self.summary()


def signature(
    data: Data,
    output: str,
    temperature: str | None = None,
    *,
    shape: str = "auto",
    by: str | None = None,
    level: float = 90,
    period: Period = (None, None),
) -> Signature:
    """Fit a change-point model to each day's mean reading and mean temperature.

    Args:
        data: Readings, daily or finer, with the temperature; or the result of `read_bills`.
        temperature: The outdoor temperature. By default, the column whose name suggests it.
        shape: "3PH" (heating), "3PC" (cooling), "4P", "5P", or "auto" for the lowest BIC.
        by: "workday" for a curve on workdays and one on days off, or "weekday" for each.
        level: Of the intervals, in percent.
        period: `(start, end]`, to fit a part of the data.
    """
    level = one_level(level)
    if str(shape).upper() not in (*SHAPES, "AUTO"):
        raise unknown("shape", shape, [*SHAPES, "auto"])
    by = by if by is None else _SYNONYMS.get(str(by), str(by))
    if by is not None and by not in _KINDS:
        raise unknown("day type", by, _KINDS)
    data = data if isinstance(data, Bills) else as_data(data, output)
    meter = meter_of(data, output, temperature)
    if meter.thermometer is None:
        raise no_weather() if isinstance(data, Bills) else no_temperature(list(data.variables))
    parts = _parts_of(meter, np.where(meter.rows_in(period), meter.readings, np.nan), by)
    shapes = tuple(SHAPES) if shape.upper() == "AUTO" else (shape.upper(),)
    curves = best_curves([part.periods for part in parts.values()], shapes)
    return Signature(dict(zip(parts, curves, strict=True)), by, level, meter, parts)


def one_level(level: float) -> float:
    levels = checked_levels(level)
    if len(levels) != 1:
        raise OnlinefcError(f"Give one level, such as 90, not {level!r}.", option="level")
    return levels[0]


def _day_types(days: LocalDays, by: str | None) -> dict[str, Bools]:
    if by is None:
        return {_ALL: np.ones(len(days), dtype=bool)}
    codes = days.is_off if by == "workday" else np.where(days.is_holiday, 7, days.weekday)
    return {kind: codes == code for code, kind in enumerate(_KINDS[by])}


def _parts_of(
    meter: BilledMeter | IntervalMeter, readings: Floats, by: str | None
) -> dict[str, _Part]:
    if isinstance(meter, BilledMeter):
        if by:
            raise OnlinefcError(f"A bill mixes day types, so leave out {spelled('by')}.")
        periods, places = meter.periods(readings)
        parts, fewest, rows = {_ALL: _Part(periods, places)}, _FEWEST_BILLS, "bills"
    else:
        use, days = means_by(meter.day, readings, len(meter.days)), meter.days
        parts, fewest, rows = {}, _FEWEST_DAYS, "days"
        for kind, chosen in _day_types(days, by).items():
            places = np.flatnonzero(chosen & ~np.isnan(use + days.temperature))
            if kind != "holiday" or len(places) >= 3 * fewest:
                parts[kind] = _Part(Periods.of_days(use[places], days.temperature[places]), places)
    for kind, part in parts.items():
        which = f" of the type {kind!r}" if by else ""
        if len(part.periods) < fewest:
            raise OnlinefcError(
                f"A signature needs {fewest} {rows}{which} with both {meter.output!r} and "
                f"{meter.thermometer!r}, and there are {len(part.periods)}."
            )
        if not np.ptp(part.periods.temperature):
            raise OnlinefcError(f"{meter.thermometer!r} is the same on all days{which}.")
    return parts
