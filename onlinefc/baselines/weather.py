"""Finds the outdoor temperature in a table, and averages it over local days."""

import logging
import re
from dataclasses import dataclass
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines.days import means_by
from onlinefc.baselines.typical_year import read_typical_year
from onlinefc.data import (
    FLAT_REASONS,
    OBSERVED,
    OUTPUT,
    ForecastData,
    Reason,
    Screen,
    Span,
    Table,
    forecast_columns,
    is_outdoor_temperature,
)
from onlinefc.data.files import read_csv
from onlinefc.errors import OnlinefcError, listing, spelled, unknown
from onlinefc.timebase import DAY, describe

logger = logging.getLogger("onlinefc")

_OTHER_UNIT, _GREATEST_FAULT = 300, 20  # factors
_NOT_THE_MEAN = re.compile("max|min(?!ut)|high|low|apparent|feel|wet|chill", re.IGNORECASE)

Weather: TypeAlias = "ForecastData | pd.DataFrame | pd.Series[Any] | str | PathLike[str]"


@dataclass(frozen=True, eq=False)
class DailyTemperature:
    name: str
    first: int
    """In days since 1970."""
    values: Floats

    def between(self, first: int, stop: int) -> Floats:
        """Missing on days that the weather does not reach."""
        numbers = self.first + np.arange(len(self.values))
        return np.asarray(pd.Series(self.values, numbers).reindex(range(first, stop)), float)


def as_weather(weather: Weather, tz: str | tzinfo | None = None) -> ForecastData:
    if isinstance(weather, ForecastData):
        return weather
    if isinstance(weather, str | PathLike):
        if Path(weather).suffix.lower() != ".epw":
            return read_csv(weather, tz=tz)
        weather = read_typical_year(weather)
    if isinstance(weather, pd.Series):
        weather = weather.to_frame("temperature" if weather.name is None else weather.name)
    return ForecastData(weather, tz=tz)


def weather_column(weather: ForecastData, name: str | None) -> str:
    """The column `name`, or else the one that is named like a temperature, or the only one."""
    columns = _numbers(weather)
    name = temperature_column(weather, name) or (columns[0] if len(columns) == 1 else None)
    if name is None:
        raise no_temperature(columns)
    return name


def daily_temperature(weather: ForecastData, name: str | None) -> DailyTemperature:
    name = weather_column(weather, name)
    numbers = local_days(weather)[0]
    by_row = column_of(weather, weather.to_frame(), name, "temperature")
    first = int(numbers.min())
    day = numbers - first
    return DailyTemperature(name, first, means_by(day, by_row, int(day.max()) + 1))


def no_temperature(columns: list[str]) -> OnlinefcError:
    return OnlinefcError(
        f"No column is named like an outdoor temperature. Name it with {spelled('temperature')}. "
        f"Found: {listing(columns)}.",
        option="temperature",
    )


def temperature_column(data: ForecastData, name: str | None, output: str = "") -> str | None:
    """The variable that is named, or else one named like it.

    The air's mean beats a day's extremes and how warm it feels, and measurements beat forecasts.
    """
    if name is not None:
        if name == output:
            raise OnlinefcError(f"{name!r} cannot be its own temperature.", option="temperature")
        return name
    kinds = data.variables
    likely = [name for name in _numbers(data) if is_outdoor_temperature(name) and name != output]
    ranks = {name: (bool(_NOT_THE_MEAN.search(name)), kinds[name] == "forecast") for name in likely}
    return min(ranks, key=ranks.__getitem__, default=None)


def column_of(data: ForecastData, frame: pd.DataFrame, name: str, role: str) -> Floats:
    """A variable by row, in one unit and without absurd values.

    For a forecast, that of the shortest horizon.
    """
    if name in data.layout.text:
        raise OnlinefcError(f"The {role} {name!r} holds text, not numbers.", column=name)
    horizons = forecast_columns(tuple(frame.columns)).get(name)
    if name in frame:
        values = frame[name].to_numpy(float)
    elif horizons:
        horizon, position = next(iter(horizons.items()))
        values = frame.iloc[:, position].shift(horizon).to_numpy(float)
    else:
        raise unknown(role, name, _numbers(data))
    return _screened(values, data, name, OUTPUT if role == "output" else OBSERVED)


def _screened(raw: Floats, data: ForecastData, name: str, role: int) -> Floats:
    screen = Screen(np.zeros(1, np.int64), data.layout.grid.step, role)
    found = screen.read(Table(0, (name,), np.array([raw])), Span(0, len(raw)), None)
    if found.verdicts is None:
        return raw
    values, reason, scale = found.values[:, 0], found.verdicts.reason, found.verdicts.scale
    if role == OUTPUT:
        # A forecaster may take a tenfold rise or fall for a slip. Here it is what is looked for.
        scale = np.where(np.maximum(scale, 1 / scale) < _OTHER_UNIT, 1, scale)
        values = np.where(_is_credible(raw / scale, values, reason), raw / scale, np.nan)
    if (scale == 1).all():
        return values
    logger.warning(
        "%r changes its unit on %s. It is taken throughout in the unit of most of its rows.",
        *(name, f"{data.index[scale != 1][0]:%Y-%m-%d}"),
    )
    _, firsts, counts = np.unique(scale, return_index=True, return_counts=True)
    usual = firsts[counts.argmax()]
    return np.asarray(values * scale[usual] + found.verdicts.offset[usual])


def _is_credible(readings: Floats, accepted: Floats, reason: Floats) -> Bools:
    """Flat spells count too: whether one is a dropout depends on the weather."""
    is_accepted = ~np.isnan(accepted)
    peak = np.abs(accepted[is_accepted]).max(initial=0)
    least = np.where(reason == Reason.OTHER_UNIT, peak / _OTHER_UNIT, 0)
    is_near = (least <= readings) & (readings <= _GREATEST_FAULT * peak) & (reason != Reason.CODE)
    return np.asarray(is_accepted | is_near | np.isin(reason, (*FLAT_REASONS, Reason.CATCH_UP)))


def local_days(data: ForecastData) -> tuple[Ints, Ints]:
    """The day since 1970 in which each row's interval starts, and the second of that day."""
    layout, rows = data.layout, np.arange(len(data))
    step = layout.grid.step
    if DAY % step:
        raise OnlinefcError(
            f"Rows every {describe(step)} do not fit in days. Resample them with "
            f"{spelled('step', '1d')} and {spelled('sums')}.",
            option="step",
        )
    if step == DAY:
        return layout.grid.wall(rows) // DAY - layout.days_back, np.zeros_like(rows)
    return np.divmod(layout.grid.wall(rows - 1), DAY)


def _numbers(data: ForecastData) -> list[str]:
    return [name for name in data.variables if name not in data.layout.text]
