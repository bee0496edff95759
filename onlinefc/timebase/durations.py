"""Lengths of time, written as a count of rows or as text such as "24h"."""

import re
from datetime import timedelta
from functools import lru_cache
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError

Duration: TypeAlias = str | timedelta | np.timedelta64 | pd.offsets.BaseOffset

MINUTE, HOUR, DAY = 60, 3600, 86_400
_UNITS = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["m", "min", "minute"], MINUTE),
    **dict.fromkeys(["h", "hr", "hour"], HOUR),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "week"], 7 * DAY),
}
_PART = r"(\d{1,12}(?:\.\d+)?)?\s*([a-z]+)\s*"


def seconds(duration: Duration) -> int:
    """The length of a duration.

    >>> seconds("1h 30min"), seconds("2 days")
    (5400, 172800)
    """
    if isinstance(duration, np.timedelta64):
        duration = pd.Timedelta(duration)
    elif isinstance(duration, pd.offsets.Tick | pd.offsets.Day):
        duration = duration.freqstr
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return round(duration.total_seconds())
    length = _read(duration) if isinstance(duration, str) else None
    if length is None:
        raise OnlinefcError(f"{duration!r} is not a duration such as '15min', '24h' or '7d'.")
    return length


@lru_cache(maxsize=256)
def _read(duration: str) -> int | None:
    text = duration.strip().lower()
    parts = [
        (float(number or 1), _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s"), 0))
        for number, unit in re.findall(_PART, text)
    ]
    if not parts or re.sub(_PART, "", text) or "ms" in text or not all(u for _, u in parts):
        return None
    # A capital M is a month to pandas, and a month has no fixed length.
    return None if duration[-1] == "M" else round(sum(number * unit for number, unit in parts))


def describe(length: int) -> str:
    """Seconds as text that `seconds` reads."""
    for unit, size in [("d", DAY), ("h", HOUR), ("min", MINUTE)]:
        if length and length % size == 0:
            return f"{length // size}{unit}"
    return f"{length}s"


def roughly(age: int) -> str:
    """An age of more than a day, in whole hours, or past three days in whole days."""
    unit = DAY if age > 3 * DAY else HOUR
    return describe(age // unit * unit)


def count_rows(length: float | Duration, step: int | None) -> int:
    """A count of rows, or a duration, as rows that are `step` seconds apart."""
    if isinstance(length, Real) and not isinstance(length, Duration):
        if not float(length).is_integer():
            raise OnlinefcError(f"{length!r} is not a whole number of rows.")
        return int(float(length))
    if step is None:
        raise OnlinefcError(f"These rows are not on a time grid: give {length!r} as a count.")
    rows, rest = divmod(seconds(length), step)  # type: ignore[arg-type]
    if rest:
        raise OnlinefcError(f"{length!r} is not a whole number of steps of {describe(step)}.")
    return rows


def rows_covering(length: int | Duration, step: int) -> int:
    """As `count_rows`, but part of a step counts as a whole one."""
    if isinstance(length, Duration):
        return -(-seconds(length) // step)
    return count_rows(length, step)
