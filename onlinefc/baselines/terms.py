"""The regressors of the daily baseline, in groups that each have a prior spread."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats
from onlinefc.baselines.change_points import Curve
from onlinefc.baselines.days import LocalDays

YEAR = 365.25
_SOLSTICE = 10  # days from that of December to the new year


class Term(NamedTuple):
    columns: Floats
    """(days, columns)"""
    spread: float
    """The prior standard deviation of each coefficient, over that of a day's error."""


def lagging(temperature: Floats, memory: float) -> Floats:
    """The temperature as a building's mass feels it: each day keeps `memory` of the last."""
    return pd.Series(temperature).ewm(alpha=1 - memory, adjust=False).mean().to_numpy()


def felt(temperature: Floats) -> Floats:
    """The temperature that a day's use follows best. Missing where the day's own is."""
    return np.where(np.isnan(temperature), np.nan, lagging(temperature, 0.4))


def is_year_end(days: LocalDays, margin: int = 0) -> Bools:
    """From Christmas Eve to New Year's Day, when many buildings shut, and so many days around."""
    date = _month_and_day(days)
    return np.asarray((date >= 1224 - margin) | (date <= 101 + margin))


def seasons(days: LocalDays, count: int) -> Floats:
    """(days, count): triangles that share the year between them."""
    place = (days.numbers % YEAR / YEAR * count)[:, None]
    return _triangle((place - np.arange(count) + count / 2) % count - count / 2)


def daylight(days: LocalDays) -> Floats:
    """From −1 at one solstice to 1 at the other."""
    return np.cos(2 * np.pi * (days.numbers + _SOLSTICE) / YEAR)


def days_off(days: LocalDays) -> Floats:
    """(days, 4): any day off, a holiday, the year's end, and a workday in it."""
    year_end = is_year_end(days)
    return _columns(days.is_off, days.is_holiday, year_end, year_end & ~days.is_off)


def weather_terms(temperature: Floats, curve: Curve) -> list[Term]:
    """Degree days, and how they lag. The temperature is in standard deviations."""
    now = felt(temperature)
    degrees = curve.degrees(now).T
    lags = [curve.degrees(other).T - degrees for other in (temperature, lagging(temperature, 0.75))]
    return [
        Term(degrees, 1),
        Term(np.hstack(lags), 1),
        Term(_columns(lagging(temperature, 0.9) - now, temperature - now), 0.4),
    ]


def calendar_terms(days: LocalDays, height: Floats) -> list[Term]:
    """Day types. `height` is the weather's use over its mean, which most of them scale."""
    off, height = days_off(days), height[:, None]
    return [
        Term(off * height, 1),
        Term(off * (height - 1), 1),
        Term(np.eye(7)[days.weekday] * height, 0.3),
        Term(_beside_holidays(days) * height, 0.5),
    ]


def seasonal_terms(days: LocalDays, temperature: Floats, height: Floats) -> list[Term]:
    """What degree days and day types leave: bends, daylight, terms and heating seasons."""
    now = felt(temperature)
    is_shut = (days.is_off | is_year_end(days))[:, None]
    bends = _triangle((now.clip(-2, 2)[:, None] - np.linspace(-2, 2, 9)) / 0.5)
    fortnights = seasons(days, 26) * np.sqrt(height)[:, None]
    return [
        Term(bends, 0.2),
        Term(bends * (is_shut - 0.3), 0.5),
        Term(daylight(days)[:, None], 0.4),
        Term(fortnights, 0.15),
        Term(fortnights * ~is_shut, 0.2),
        Term(seasons(days, 6) * (is_shut - 0.3), 0.3),
        Term(seasons(days, 8) * (now - lagging(temperature, 0.93))[:, None], 0.4),
    ]


def _beside_holidays(days: LocalDays) -> Floats:
    date, holiday = _month_and_day(days), np.pad(days.is_holiday, 2)
    beside, ordinary = holiday[1:-3] | holiday[3:-1], ~is_year_end(days)
    return _columns(
        (date >= 1221) & ordinary,
        (date <= 104) & ordinary,
        (beside | holiday[:-4]) & days.is_off & ordinary,
        beside & ~days.is_off & ordinary,
    )


def _month_and_day(days: LocalDays) -> Floats:
    dates = days.dates
    return np.asarray(100 * dates.month + dates.day, dtype=float)


def _triangle(distance: Floats) -> Floats:
    return np.asarray((1 - np.abs(distance)).clip(0))


def _columns(*columns: Floats | Bools) -> Floats:
    return np.column_stack(columns).astype(float)
