"""The built-in variables, on the local clock."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import DAY, HOUR

NAMES = ("tday", "tweek", "tyear", "elapsed", "month", "weekday", "weekend", "holiday", "workday")
_EPOCH_WEEKDAY = 3


def calendar_values(
    name: str, wall: Ints, elapsed: Callable[[], Ints], country: str | None, days_back: int = 0
) -> Floats:
    """One variable, from seconds since 1970 on the local clock.

    `days_back` is 1 where a row is stamped at the midnight that ends its day.
    """
    if name == "tday":
        return (wall % DAY) / HOUR
    if name == "tweek":
        return ((wall + _EPOCH_WEEKDAY * DAY) % (7 * DAY)) / HOUR
    if name == "elapsed":
        return elapsed() / HOUR
    if name == "tyear":
        new_year = wall.astype("datetime64[s]").astype("datetime64[Y]").astype("datetime64[s]")
        return np.asarray((wall - new_year.astype(np.int64)) / DAY, dtype=float)
    days = wall // DAY - days_back
    if name == "month":
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return (months % 12 + 1).astype(float)
    weekday = (days + _EPOCH_WEEKDAY) % 7
    if name == "weekday":
        return weekday.astype(float)
    if name == "weekend":
        return (weekday >= 5).astype(float)
    holiday = _is_holiday(days, country)
    return (holiday if name == "holiday" else ~holiday & (weekday < 5)).astype(float)


def _is_holiday(days: Ints, country: str | None) -> Bools:
    if country is None or not len(days):
        return np.zeros(len(days), dtype=bool)
    first, last = int(days.min()), int(days.max())
    years = np.array([first, last], "datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    marked = np.zeros(last - first + 1, dtype=bool)
    for year in range(years[0], years[1] + 1):
        found = holidays_in(country, year)
        marked[found[(found >= first) & (found <= last)] - first] = True
    return marked[days - first]


@lru_cache(maxsize=4096)
def holidays_in(country: str, year: int) -> Ints:
    """The public holidays of a year, as days since 1970."""
    import holidays

    code, _, region = country.partition("-")
    try:
        found = holidays.country_holidays(code.upper(), subdiv=region.upper() or None, years=year)
    except (NotImplementedError, AttributeError):
        raise OnlinefcError(
            f"Unknown country {country!r}. Give an ISO 3166 code, such as 'DK' or 'US-CA'."
        ) from None
    return np.array(list(found), "datetime64[D]").astype(np.int64)
