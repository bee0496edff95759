"""Time zones by name, and times as whole seconds since 1970."""

import difflib
import re
import zoneinfo
from collections.abc import Callable
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.timebase.durations import DAY

_FEW_TIMES = 2000
_INTEGERS = np.dtype(np.int64)
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@lru_cache(maxsize=256)
def zone_named(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    if fixed := re.fullmatch(r"(?:UTC)?([-+])([01]?\d)(?::?([0-5]\d))?", name):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        hint = _hint(name)
        raise OnlinefcError(
            f"Unknown time zone {name!r}.{hint} Give tz as a name such as 'Europe/Copenhagen'."
        ) from None


def _hint(name: str) -> str:
    """Only a place can be misspelt: abbreviations and offsets that look alike are hours apart."""
    if offset := re.fullmatch(r"(?i)(?:gmt|utc) ?([-+][01]?\d(?::?[0-5]\d)?)", name):
        return f" For that offset all year, write 'UTC{offset[1]}'."
    zones = sorted(z for z in zoneinfo.available_timezones() if "/" in z and "Etc/" not in z)
    zones.sort(key=lambda zone: zone[:3].lower() == name[:3].lower())  # its own region wins
    places = {zone.rpartition("/")[2].lower(): zone for zone in zones}
    place = name.rpartition("/")[2].lower()
    near = difflib.get_close_matches(place, places, 1, 0.8) if len(place) > 4 or "/" in name else []
    return f" Did you mean {places[near[0]]!r}?" if near else ""


def name_of(zone: str | tzinfo) -> str:
    """The name under which a zone is stored."""
    if isinstance(zone, tzinfo):
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)
        offset = zone.utcoffset(None)
        if name is None and offset is None:
            raise OnlinefcError(f"The zone {zone!r} has no name. Give tz= as a name.")
        zone = name or str(timezone(offset or timedelta(0)))
    zone_named(str(zone))
    return str(zone)


def to_seconds(index: pd.DatetimeIndex) -> Ints:
    """In UTC if the index has a zone, and otherwise as written."""
    ticks = _TICKS[index.unit]
    seconds: Ints = np.asarray(index.array.view(_INTEGERS)) + ticks // 2
    seconds //= ticks
    return seconds


def to_index(times: Ints, tz: str, name: str | None = "time") -> pd.DatetimeIndex:
    stamps = _epoch(tz).repeat(len(times))  # pandas takes far longer to look into an array
    np.multiply(times, _TICKS["us"], out=stamps.view(_INTEGERS))
    return pd.DatetimeIndex(stamps, name=name, copy=False)


def to_wall(times: Ints, tz: str) -> Ints:
    """UTC to the local clock."""
    offset = zone_named(tz).utcoffset(None)
    if offset is not None:
        return times + int(offset.total_seconds())
    if len(times) <= _FEW_TIMES:
        return _remembered_wall(times.astype(np.int64, copy=False).tobytes(), tz).copy()
    return _day_by_day(partial(_wall, tz=tz), times)


def _wall(times: Ints, tz: str) -> Ints:
    return to_seconds(to_index(times, tz).tz_localize(None))


@lru_cache(maxsize=64)
def _remembered_wall(times: bytes, tz: str) -> Ints:
    """Every series of a fleet asks for the same hours, and pandas is slow to start on a few."""
    return _wall(np.frombuffer(times, np.int64), tz)


def from_wall(wall: Ints, tz: str, *, second: bool = False) -> Ints:
    """The local clock to UTC. A time that the clock shows twice is the first, or the `second`."""
    offset = zone_named(tz).utcoffset(None)
    if offset is not None:
        return wall - int(offset.total_seconds())

    def convert(times: Ints) -> Ints:
        naive = pd.DatetimeIndex(times.astype("datetime64[s]"))
        first = np.full(len(times), not second)
        return to_seconds(naive.tz_localize(zone_named(tz), first, nonexistent="shift_forward"))

    return convert(wall) if len(wall) <= _FEW_TIMES else _day_by_day(convert, wall)


def is_skipped_or_repeated(wall: Ints, tz: str) -> Bools:
    """Whether the local clock shows each of these times never, or twice."""
    times = from_wall(wall, tz)
    return np.asarray((to_wall(times, tz) != wall) | (times != from_wall(wall, tz, second=True)))


def _day_by_day(convert: Callable[[Ints], Ints], times: Ints) -> Ints:
    """Convert by one offset for each day, and one by one only near a change of clock."""
    first, last = times.min() // DAY - 3, times.max() // DAY + 3
    if (last - first) * 8 > len(times):
        return convert(times)
    midnights = np.arange(first, last + 1) * DAY
    offsets, days = convert(midnights) - midnights, times // DAY - first
    converted: Ints = times + offsets[days]
    near = np.flatnonzero((np.roll(offsets, 2) != np.roll(offsets, -3))[days])
    converted[near] = convert(times[near])
    return converted


@lru_cache(maxsize=256)
def _epoch(tz: str) -> Any:
    return pd.DatetimeIndex([0], dtype=pd.DatetimeTZDtype("us", zone_named(tz))).array
