"""A simulated apartment block in Copenhagen, with its weather and weather forecasts."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import holidays_in

MOST_DAYS = 36_525
HORIZONS = 48

_ZONE, _COUNTRY = "Europe/Copenhagen", "DK"
_LATITUDE, _LONGITUDE = np.radians(55.7), 12.6
_FIRST = "2025-01-01 01:00"
_WARM_UP = 240  # hours before the first row, in which the walls forget how they started


def simulate_building(days: int = 90, seed: int = 0) -> ForecastData:
    """Hourly data from 1 January 2025 on. The same arguments give the same data.

    The columns are `heatload` (kW), the measured outdoor temperature `Taobs` (°C) and sunshine
    `Iobs` (W/m²), and their forecasts `Ta` and `I` for 48 hours.

    >>> len(simulate_building(days=7))
    168
    """
    if not isinstance(days, Integral) or not 1 <= days <= MOST_DAYS:
        raise OnlinefcError(f"days must be a whole number from 1 to {MOST_DAYS:,}, not {days!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise OnlinefcError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    random = np.random.default_rng(seed)
    rows = 24 * int(days)
    start = pd.Timestamp(_FIRST, tz=_ZONE) - pd.Timedelta(hours=_WARM_UP)
    ends = pd.date_range(start, periods=_WARM_UP + rows + HORIZONS, freq="h", name="time")
    middles = ends - pd.Timedelta(minutes=30)

    clear_sky = _clear_sky(middles)
    clearness = _noise(random, len(ends), 14)
    sun = _sunshine(clear_sky, clearness)
    temperature = _temperature(random, middles, sun)
    load = _heat_load(random, middles, temperature, sun)

    kept = slice(_WARM_UP, _WARM_UP + rows)
    values = np.empty((3 + 2 * HORIZONS, rows))
    values[0] = load[kept]
    values[1] = temperature[kept] + random.normal(0, 0.1, rows)
    values[2] = sun[kept]
    temperature_errors, sky_errors = _errors(random, len(ends)), _errors(random, len(ends))
    for k in range(1, HORIZONS + 1):
        target = slice(_WARM_UP + k, _WARM_UP + k + rows)
        error = (0.55 + 0.16 * np.sqrt(k)) * next(temperature_errors)[target]
        values[2 + k] = temperature[target] + error
        doubt = 0.35 + 0.06 * np.sqrt(k)
        expected = np.sqrt(1 - doubt**2) * clearness[target] + doubt * next(sky_errors)[target]
        values[2 + HORIZONS + k] = _sunshine(clear_sky[target], expected)
    forecasts = [f"{name}.k{k}" for name in ("Ta", "I") for k in range(1, HORIZONS + 1)]
    names = ["heatload", "Taobs", "Iobs", *forecasts]
    frame = pd.DataFrame(values.round(2, out=values).T, ends[kept], names, copy=False)
    return ForecastData(frame, tz=_ZONE, country=_COUNTRY)


def _lagging(values: Floats, hours: float) -> Floats:
    """How a mass with this time constant follows `values`."""
    weights = np.exp(-np.arange(int(8 * hours)) / hours)
    padded = np.concatenate([np.full(len(weights) - 1, values[:24].mean()), values])
    return np.convolve(padded, weights / weights.sum(), "valid")


def _noise(random: np.random.Generator, count: int, hours: float) -> Floats:
    """Smooth noise of variance 1 that forgets over about so many hours."""
    ages = np.arange(1, int(8 * hours))
    weights = np.exp(-ages / hours) * (1 - np.exp(-4 * ages / hours))
    white = random.standard_normal(count + len(weights) - 1)
    return np.convolve(white, weights / np.linalg.norm(weights), "valid")


def _errors(random: np.random.Generator, count: int) -> Iterator[Floats]:
    """Errors of variance 1 by target time, for each lead in turn. Near leads err alike."""
    apart = 101
    pool = _noise(random, count + apart * HORIZONS, 7)
    error = pool[:count]
    for lead in range(1, HORIZONS + 1):
        yield error
        error = 0.98 * error + np.sqrt(1 - 0.98**2) * pool[apart * lead :][:count]


def _season(times: pd.DatetimeIndex, peak_day: int) -> Floats:
    days: Floats = times.day_of_year.to_numpy(dtype=float)
    return np.cos(2 * np.pi * (days - peak_day) / 365.25)


def _clear_sky(times: pd.DatetimeIndex) -> Floats:
    utc = times.tz_convert("UTC")
    hour_angle = np.radians(15 * (utc.hour.to_numpy() + 0.5 - 12) + _LONGITUDE)
    declination = np.radians(23.44) * _season(utc, 172)
    height: Floats = np.sin(_LATITUDE) * np.sin(declination)
    height += np.cos(_LATITUDE) * np.cos(declination) * np.cos(hour_angle)
    return np.asarray(1050 * height.clip(0) ** 1.15)


def _sunshine(clear_sky: Floats, clearness: Floats) -> Floats:
    return clear_sky * (0.58 + 0.42 * np.tanh(clearness))


def _temperature(random: np.random.Generator, times: pd.DatetimeIndex, sun: Floats) -> Floats:
    fronts = 2.8 * _noise(random, len(times), 55) + 0.6 * _noise(random, len(times), 5)
    daily = 0.014 * (_lagging(sun, 2.5) - _lagging(sun, 48))
    return 9 + 8.2 * _season(times, 208) + fronts + daily


def _heat_load(
    random: np.random.Generator, times: pd.DatetimeIndex, temperature: Floats, sun: Floats
) -> Floats:
    count, hour = len(times), times.hour.to_numpy() + 0.5
    years = range(times[0].year, times[-1].year + 1)
    holidays = [day for year in years for day in holidays_in(_COUNTRY, year)]
    days = times.tz_localize(None).to_numpy().astype("datetime64[D]").astype(np.int64)
    day_off = (times.day_of_week.to_numpy() >= 5) | np.isin(days, holidays)
    waking = np.where(day_off, 8.8, 6.6)

    # Air leaks and windows feel the weather at once, and the walls a day or so later.
    outside = 0.3 * temperature + 0.7 * _lagging(temperature, 20)
    setpoint = 21 - 1.5 * ((hour < waking - 1) | (hour > 22.5))
    reheating = 1.2 * (setpoint - _lagging(setpoint, 3))
    leakiness = 2.6 * (1 + 0.035 * _noise(random, count, 30) + 0.05 * _noise(random, count, 700))
    need = leakiness * (setpoint - 3.5 + reheating - outside) - 0.045 * _lagging(sun, 4)
    space_heating = 2 * np.logaddexp(0, need / 2)

    showers = np.where(day_off, 8, 11) * np.exp(-0.5 * ((hour - waking - 0.7) / 1.1) ** 2)
    evening = 6 * np.exp(-0.5 * ((hour - 19.5) / 1.8) ** 2)
    hot_water = (3 + showers + evening) * random.gamma(60, 1 / 60, count)
    load: Floats = (space_heating + hot_water) * (1 + 0.015 * random.standard_normal(count))
    return load
