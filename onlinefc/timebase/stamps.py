"""Time stamps as users give them: finding them in a table, and placing them in a zone."""

from collections.abc import Callable
from datetime import date
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.timebase.durations import HOUR, MINUTE
from onlinefc.timebase.zones import from_wall, to_seconds, to_wall

Time: TypeAlias = str | date | np.datetime64

_USUAL_NAMES = ("t", "time", "timestamp", "datetime", "ds", "date")
_HAS_OFFSET = r"[T ]\d\d[\d:.]*\s*(?:Z|[-+]\d\d(?::?\d\d)?)$"


def time_column(frame: pd.DataFrame, name: str | None) -> str | None:
    """The column that holds the stamps, or None for the index."""
    if name is not None:
        if str(name) in map(str, frame.columns):
            return str(name)
        if name != frame.index.name:
            raise unknown("time column", name, map(str, frame.columns))
    if name is not None or frame.index.dtype.kind == "M":
        return None
    found = [c for c, dtype in frame.dtypes.items() if dtype.kind == "M"]
    found = found or [c for c in frame.columns if str(c).casefold() in _USUAL_NAMES]
    if len(found) == 1:
        return str(found[0])
    if not found and frame.index.dtype.kind == "O":
        return None
    raise OnlinefcError(
        "Give the table a DatetimeIndex, or name its column of stamps with time=. "
        f"Found: {listing(frame.columns)}."
    )


def parse_stamps(stamps: "pd.Series[Any] | pd.Index[Any]") -> pd.DatetimeIndex:
    """Stamps as a DatetimeIndex. Text must be ISO 8601, as any other form may be misread."""
    if isinstance(stamps, pd.DatetimeIndex):
        return stamps
    if stamps.dtype.kind == "M":
        return pd.DatetimeIndex(stamps)
    what = f"The stamps in {stamps.name!r}" if stamps.name else "The stamps"
    if stamps.dtype.kind in "biuf" and len(stamps):
        raise OnlinefcError(f"{what} are numbers. Convert them with pandas.to_datetime(unit=…).")
    text = pd.Series(stamps.to_numpy(dtype=object)).map(str, na_action="ignore").astype("string")
    text = text.str.strip().replace("", None)
    has_offset = text.dropna().str.contains(_HAS_OFFSET)
    if has_offset.any() and not has_offset.all():
        raise OnlinefcError(f"{what} are mixed: some have an offset from UTC and some do not.")
    one_zone = text.str[-6:].nunique() == 1 and stamps.dtype.kind == "O"
    parsed = pd.to_datetime(
        text, format="ISO8601", errors="coerce", utc=bool(has_offset.any()) and not one_zone
    )
    if len(bad := text[parsed.isna() & text.notna()]):
        raise OnlinefcError(
            f"{what} hold {bad.iloc[0]!r}, which is not a time such as '2026-02-01 13:00'. "
            "onlinefc.read_csv reads other forms."
        )
    return pd.DatetimeIndex(parsed)


def moment(time: Time, tz: str) -> int:
    """One time that the user typed. With no offset, it is on the local clock."""
    try:
        stamp = parse_stamps(pd.Index([time], dtype=object)) if isinstance(time, str) else None
    except OnlinefcError:
        stamp = None
    if isinstance(time, date | np.datetime64):
        stamp = pd.DatetimeIndex([time])
    if stamp is None or stamp.hasnans:
        raise OnlinefcError(f"{time!r} is not a time such as '2026-02-01 13:00'.")
    seconds = to_seconds(stamp)
    return int((from_wall(seconds, tz) if stamp.tz is None else seconds)[0])


def utc_times(
    wall: Ints,
    tz: str,
    values: Floats,
    differs: Callable[[int, int], bool] | None = None,
    *,
    strays_lose: bool = False,
) -> Ints:
    """The local clock to UTC, with the repeated autumn hour resolved by order.

    `differs(position, time)` says whether a row conflicts with one received before for that time.
    A stray row in the hour that spring skips gets the time of that hour's end. Unless the caller
    sees to it that such `strays_lose`, they are refused where they come after that time's own row.
    """
    times, seconds = from_wall(wall, tz), from_wall(wall, tz, second=True)
    _check_skipped(wall, times, tz, values, strays_lose)
    twice = np.flatnonzero(times != seconds)
    if not len(twice):
        return times
    order = -1 if np.sign(np.diff(wall)).sum() < 0 else 1
    twice = twice[::order]
    for night in np.unique((wall[twice] + 12 * HOUR) // (24 * HOUR)):
        positions = twice[(wall[twice] + 12 * HOUR) // (24 * HOUR) == night]
        later = _second_hour(wall[positions], values[:, positions])
        if differs is not None:
            later |= [differs(int(i), int(times[i])) for i in positions]
        times[positions[later]] = seconds[positions[later]]
        # The first hour's end may be stamped on the old clock: 02:00, 03:00, 03:00, 04:00.
        opening = wall[positions].min() // HOUR * HOUR
        closing = np.flatnonzero(wall == opening + HOUR)[::order]
        if len(closing) == 2 and np.count_nonzero(wall == opening) == 1:
            times[closing[0]] -= HOUR
    return times


def _second_hour(wall: Ints, values: Floats) -> Bools:
    minutes = (wall + 30) // 60
    # A stamp that comes once is in the second hour if the clock has already gone back.
    later = np.concatenate([[False], np.cumsum(np.diff(minutes) < 0) > 0])
    for minute in np.unique(minutes):
        same = np.flatnonzero(minutes == minute)
        if len(same) > 1:
            first, these = values[:, same[:1]], values[:, same]
            changed = ((these != first) & ~(np.isnan(these) & np.isnan(first))).any(axis=0)
            later[same] = changed if changed.any() else np.arange(len(same)) > 0
    return later


def _check_skipped(wall: Ints, times: Ints, tz: str, values: Floats, strays_lose: bool) -> None:
    """The end of the last hour before the spring change may be stamped on the old clock."""
    skipped = to_wall(times, tz) != wall
    if not skipped.any():
        return
    filled = ~np.isnan(values).all(axis=0)
    clash = skipped & filled & (np.isin(times, times[~skipped & filled]) | (wall % HOUR > 30))
    if not clash.any():
        return
    would_win = not strays_lose and np.sign(np.diff(wall)).sum() < 0
    if would_win or not _are_strays(wall[filled], skipped[filled], values[:, filled], tz):
        stamp = wall[clash][0].astype("datetime64[s]")
        raise OnlinefcError(
            f"There is a reading at {stamp}, which the clocks in {tz} skip. If the stamps ignore "
            "daylight saving, give their fixed offset, such as tz='+01:00' or tz='UTC'."
        )


def _are_strays(wall: Ints, skipped: Bools, values: Floats, tz: str) -> bool:
    """Whether the stamps follow daylight saving, for all the rows in the hour that it skips."""
    hours = wall // HOUR
    is_padding = (values[:, skipped] == 0).all() and (values[:, ~skipped] != 0).all(axis=1).any()
    is_sparse = not any(_is_full(wall, hour) for hour in np.unique(hours[skipped]))
    # Stamps that ignore daylight saving have the autumn hour once, like the hours around it.
    twice = hours[from_wall(wall, tz) != from_wall(wall, tz, second=True)]
    repeats_in_autumn = any(
        np.count_nonzero(hours == hour) == 2 * np.count_nonzero(hours == hour - 1)
        for hour in np.unique(twice)
    )
    return bool(is_padding or is_sparse or repeats_in_autumn)


def _is_full(wall: Ints, hour: int) -> bool:
    """Whether an hour goes on as the one before did. So it may, if that has no rows."""
    before, inside = (np.unique(wall[wall // HOUR == h] % HOUR) for h in (hour - 1, hour))
    is_on_grid = len(before) != 1 or np.abs(inside - before).min() <= 5 * MINUTE
    return 2 * len(inside) > len(before) and bool(is_on_grid)


def as_time(seconds: int) -> pd.Timestamp:
    return pd.Timestamp(seconds, unit="s", tz="UTC")
