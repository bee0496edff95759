"""The built-in variables, on the local clock, and the days off that they rest on."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.errors import OnlinefcError, suggestion
from onlinefc.timebase.durations import DAY, HOUR

if TYPE_CHECKING:
    from holidays import HolidayBase

NAMES = ("tday", "tweek", "tyear", "elapsed", "month", "weekday", "weekend", "holiday", "workday")
OWN_DAY_COLUMNS = ("holiday", "workday")
"""The columns in which users say which days are off."""
EXCEPTION = "(exception)"
"""1 on a day that is off whatever its weekday, 0 on one that is worked, and else missing."""
LAST_DAY_OFF = "(last day off)"
"""The weekday on which the country's weekend ends."""

Closures: TypeAlias = tuple[tuple[int, int], ...]
"""The first and last day of each closure, as local days since 1970."""
Day: TypeAlias = str | dt.date | np.datetime64

_EPOCH, _EPOCH_WEEKDAY = dt.date(1970, 1, 1), 3
_SATURDAY, _SUNDAY = 5, 6
# Here the regions set holidays that most of the country keeps. Germany is left out, because the
# nine states that keep Reformation Day are the small ones.
_SET_BY_REGIONS = {"AU", "BA", "CA", "CH", "ES", "FM", "GB", "MY", "SH"}


@dataclass(frozen=True)
class Calendar:
    """Whose days off apply, and which day a row stands for."""

    country: str | None = None
    closed: Closures = ()
    days_back: int = 0
    """1 where a row is stamped at the midnight that ends its day."""

    def values(
        self,
        name: str,
        wall: Ints,
        elapsed: Callable[[], Ints],
        own: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """One variable, from seconds since 1970 on the local clock.

        `own` has those of OWN_DAY_COLUMNS that the user gave, for the same rows. They win over
        the country wherever they have a value. A closure wins over both.
        """
        if name == "tday":
            return (wall - wall // DAY * DAY) / HOUR  # NumPy's remainder takes thrice as long
        if name == "tweek":
            return ((wall + _EPOCH_WEEKDAY * DAY) % (7 * DAY)) / HOUR
        if name == "elapsed":
            return elapsed() / HOUR
        if name == "tyear":
            new_year = wall.astype("datetime64[s]").astype("datetime64[Y]").astype("datetime64[s]")
            return np.asarray((wall - new_year.astype(np.int64)) / DAY, dtype=float)
        days = wall // DAY - self.days_back
        if name == "month":
            months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
            return (months % 12 + 1).astype(float)
        if name == "weekday":
            return ((days + _EPOCH_WEEKDAY) % 7).astype(float)
        public = _public_days(self.country, days)
        if name == "weekend":
            return public.weekend.astype(float)
        if name == LAST_DAY_OFF:
            return public.last_day_off.astype(float)
        own = own or {}
        declared = self._is_closed(days) if self.closed else np.zeros(len(days), dtype=bool)
        holiday = public.holiday
        if "holiday" in own:
            declared |= _is_set(own["holiday"])
            holiday = holiday & np.isnan(own["holiday"])
        if name == "holiday":
            return (holiday | declared).astype(float)
        exception = np.where(holiday, 1.0, np.nan)
        if "workday" in own:
            exception = np.where(np.isnan(own["workday"]), exception, ~_is_set(own["workday"]))
        exception[declared] = 1.0
        if name == EXCEPTION:
            return exception
        return 1.0 - np.where(np.isnan(exception), public.weekend, exception)

    def weekend(self, day: dt.date) -> tuple[int, ...]:
        """The weekdays of the country's weekend, in the week up to this day."""
        week = (day - _EPOCH).days - np.arange(7)
        weekend = week[_public_days(self.country, week).weekend]
        return tuple(sorted(((weekend + _EPOCH_WEEKDAY) % 7).tolist()))

    def _is_closed(self, days: Ints) -> Bools:
        firsts, lasts = np.array(self.closed, dtype=np.int64).reshape(-1, 2).T
        begun = np.searchsorted(np.sort(firsts), days, side="right")
        return np.asarray(begun > np.searchsorted(np.sort(lasts), days))


def _is_set(flags: Floats) -> Bools:
    """A resampled flag is a share of its day, so the larger part decides."""
    return np.abs(flags) >= 0.5


def closures(closed: Day | Iterable[Day | Iterable[Day]] | None) -> Closures:
    """What users give as `closed`: days, and pairs of a first and a last day.

    >>> closures(["1970-01-02", ("1970-01-05", "1970-01-09")])
    ((1, 1), (4, 8))
    """
    if closed is None:
        return ()
    items = list(closed) if _is_several(closed) else [closed]  # type: ignore[arg-type]
    if isinstance(closed, tuple) and len(items) == 2 and not any(map(_is_several, items)):
        raise _bad_closure(
            f"{closed!r} could be two days or all between them. Write [first, last] for the "
            "two days, or [(first, last)] for all"
        )
    found = set()
    for item in items:
        ends = [_day_number(end) for end in (item if _is_several(item) else [item, item])]  # type: ignore[union-attr]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise _bad_closure(f"{item!r} is not a first day and then a last day")
        found.add((ends[0], ends[1]))
    return tuple(sorted(found))


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _day_number(day: object) -> int:
    try:
        moment = dt.datetime.fromisoformat(str(day).strip())
    except ValueError:
        raise _bad_closure(f"{day!r} is not a date. Write it as 2026-05-15") from None
    if moment.time() != dt.time():
        raise _bad_closure(f"{day!r} has a time of day, but closures are whole days")
    return (moment.date() - _EPOCH).days


def _bad_closure(cause: str) -> OnlinefcError:
    return OnlinefcError(f"In closed, {cause}.", option="closed")


class _PublicDays(NamedTuple):
    """What a country says of each of some days."""

    holiday: Bools
    weekend: Bools
    last_day_off: Ints


def _public_days(country: str | None, days: Ints) -> _PublicDays:
    if country is None or not len(days):
        weekend = (days + _EPOCH_WEEKDAY) % 7 >= _SATURDAY
        return _PublicDays(np.zeros(len(days), dtype=bool), weekend, np.full(len(days), _SUNDAY))
    first, last = np.array([days.min(), days.max()], "datetime64[D]").astype("datetime64[Y]")
    places = days - first.astype("datetime64[D]").astype(np.int64)
    years = range(int(first.astype(int)) + 1970, int(last.astype(int)) + 1971)
    parts = zip(*(_public_year(country, year) for year in years), strict=True)
    return _PublicDays(*(np.concatenate(part)[places] for part in parts))


@lru_cache(maxsize=1024)
def _public_year(country: str, year: int) -> _PublicDays:
    days = np.arange(f"{year:04}-01-01", f"{year + 1:04}-01-01", dtype="datetime64[D]")
    rules = _rules(country)
    # Day by day, as several countries have moved their weekend.
    weekend = np.array([rules.is_weekend(day) for day in days.tolist()])
    last_week = (days[-7:].astype(np.int64) + _EPOCH_WEEKDAY) % 7
    last_day_off = np.full(len(days), max(last_week[weekend[-7:]], default=_SUNDAY))
    is_holiday = np.isin(days.astype(np.int64), holidays_in(country, year))
    return _PublicDays(is_holiday, weekend, last_day_off)


@lru_cache(maxsize=4096)
def holidays_in(country: str, year: int) -> Ints:
    """The public holidays of a year, as days since 1970."""
    rules = _rules(country)
    # "De facto" holidays, such as Sweden's eves, are days off by law under another name.
    categories = {rules.default_category, *{"de_facto"}.intersection(rules.supported_categories)}

    def kept_in(region: str | None) -> set[dt.date]:
        return set(type(rules)(years=year, subdiv=region, categories=categories))

    days = kept_in(rules.subdiv)
    if rules.subdiv is None and rules.country in _SET_BY_REGIONS:
        votes = Counter(day for region in rules.subdivisions for day in kept_in(region))
        days |= {day for day, count in votes.items() if 2 * count > len(rules.subdivisions)}
    return np.array(sorted(days), "datetime64[D]").astype(np.int64)


@lru_cache(maxsize=256)
def _rules(country: str) -> "HolidayBase":
    """The library's calendar for a code such as "DK" or "US-CA", in any case of letters."""
    import holidays

    code, _, region = country.partition("-")
    try:
        whole = holidays.country_holidays(code.upper(), expand=False)
    except (NotImplementedError, AttributeError, TypeError):
        raise OnlinefcError(
            f"Unknown country {country!r}. Give an ISO 3166 code, such as 'DK' or 'US-CA'.",
            option="country",
        ) from None
    if not region:
        return whole
    regions = [*whole.subdivisions, *whole.subdivisions_aliases]
    spelt = {name.casefold(): name for name in regions}.get(region.casefold(), region.upper())
    try:
        return type(whole)(subdiv=spelt, expand=False)
    except NotImplementedError:
        raise OnlinefcError(
            f"Unknown country {country!r}: {code.upper()} has no region {region!r}."
            f"{suggestion(region, regions)}",
            option="country",
        ) from None
