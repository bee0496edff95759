"""Refuses stamps that lie far from all others, as one with a mistyped month or year does."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.corrections import corrected, corrections_of
from onlinefc.data.guards.held import LONGEST_LEAP, Held
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.errors import StrayStampError, in_python
from onlinefc.timebase import DAY, HOUR, commonest_step, seconds, to_index, to_wall

MAX_GAP_DAYS = 5 * 366
_LONE_GAP_DAYS = 360
_MISTYPED_MONTH = 27 * DAY
_LONGEST_LEAP_AHEAD = 180 * DAY
_MOST_EXAMINED = 100


def check_strays(
    rows: Rows, ahead: Collection[str], tz: str, options: DataOptions, held: Held
) -> None:
    """A stray stamp would move the clock on, and every true reading after it would be too late."""
    _check_ends(rows.times, tz, held)
    _check_leaps(rows.times, tz, replace(held, newest=held.reach), _LONGEST_LEAP_AHEAD, True)
    rows = corrected(rows, corrections_of(options.exclude, {}, tz))
    measured = rows.filled([name for name in rows.names if name not in ahead])
    longest = max(DAY, min(LONGEST_LEAP, seconds(options.accept_late)))
    _check_leaps(rows.times[measured], tz, held, longest, False)
    if held.max_gap is None:
        _check_in_place(rows.where(measured), tz, held)
        _check_last(rows.times[measured], tz, held)


def _check_in_place(rows: Rows, tz: str, held: Held) -> None:
    """Refuse rows from another time that stand in the very place of as many that are missing."""
    arrived = rows.times if held.newest is None else np.append(held.newest, rows.times)
    gaps, skipped = np.diff(arrived), len(arrived) - len(rows.times)
    usual = held.layout.feed().grid if held.layout else None
    step = (usual.step if usual else commonest_step(arrived)) or 0
    step = -step if np.count_nonzero(gaps < 0) > len(gaps) / 2 + 1 else step
    if (backward := np.count_nonzero(gaps * step < 0)) > 2 + len(gaps) / 10:
        return  # shuffled
    (odd,) = np.nonzero(np.abs(gaps - step) > min(HOUR, abs(step) / 2))
    shifts = gaps[odd] - step
    is_back = np.abs(shifts[:-1] + shifts[1:]) <= min(HOUR, abs(step) / 4)
    (places,) = np.nonzero(is_back & (np.abs(shifts[:-1]) > max(abs(step), HOUR)))
    # Among many late rows, or after the revisions that open a delivery, one may so stand by chance.
    is_orderly = 2 * len(places) >= backward
    for place in places[:_MOST_EXAMINED]:
        first, last, shift = odd[place] + 1, odd[place + 1], abs(shifts[place])
        written, meant = arrived[first], arrived[first - 1] + step
        is_whole_days = np.diff(to_wall(np.array([written, meant]), tz))[0] % DAY == 0
        is_likely = (is_whole_days and abs(step) < DAY) or (is_orderly and first > skipped)
        if not is_likely or meant in arrived or len(held.rows(meant, meant).times):
            continue
        own = rows.where(slice(first - skipped, last + 1 - skipped))
        both = held.rows(own.times.min(), own.times.max()).with_columns(rows.names)
        both = both.followed_by(rows.where(np.isin(rows.times, own.times)))
        is_alone = len(both.times) == len(own.times)
        if last_of_each(both.times, both.values)[2].any() or (is_alone and shift > 2 * DAY):
            stamp, missing = to_index(np.array([written, meant]), tz)
            raise StrayStampError(
                f"The stamp {stamp} is too far in the {'future' if written > meant else 'past'}: "
                f"it stands where {missing} is missing. Correct or remove it."
            )


def _check_last(arrived: Ints, tz: str, held: Held) -> None:
    """Refuse a lone last stamp, days after the others, whose day is mistyped.

    It lies in the future, or in a whole table it has just the hour at which the next row was due.
    """
    times = np.unique(arrived if held.newest is None else np.append(arrived, held.newest))[-4:]
    if len(times) < 2 or times[-1] == held.newest or (leap := times[-1] - times[-2]) <= DAY:
        return
    now, steps = time.time(), np.diff(times[:-1])
    is_stray = times[-2] <= now < times[-1] - DAY
    if held.newest is None and len(steps) == 2 and steps[0] == steps[1] <= HOUR:
        skipped = int(np.diff(to_wall(times[-2:], tz))[0] - steps[0])
        is_stray |= skipped % DAY == 0 and abs(times[-1] - now) > DAY
    if is_stray:
        raise _too_far(times[-1:], int(leap), tz, held)


def _too_far(stamp: Ints, leap: int, tz: str, held: Held) -> StrayStampError:
    remedy = in_python(" If the gap is real, give update a larger max_gap.")
    return StrayStampError(
        f"The stamp {to_index(stamp, tz)[0]} is too far in the future: it comes "
        f"{leap / DAY:,.0f} days after the one before. Correct or remove it."
        f"{'' if held.newest is None else remedy}"
    )


def check_issue_times(issued: Ints, tz: str, held: Held) -> None:
    """Refuse a weather run with a stray time of issue."""
    if len(issued) and (held.newest is None or np.abs(issued - held.newest).max() > DAY):
        _check_ends(np.unique(issued), tz, held)
        _check_leaps(issued, tz, held, LONGEST_LEAP, False)


def _check_ends(times: Ints, tz: str, held: Held) -> None:
    times = np.sort(times, kind="stable")
    if held.oldest is not None:
        check_span(np.append(times[times < held.oldest], [held.oldest] * 2), tz)
        last = held.reach or held.newest or held.oldest
        check_span(np.append([last] * 2, times[times > last]), tz)
    elif held.newest is None:
        check_span(times, tz)


def check_span(times: Ints, tz: str) -> None:
    """Refuse a stray stamp before it stretches the grid. The times ascend."""
    gaps = np.diff(times)
    stray = gaps > MAX_GAP_DAYS * DAY
    if len(gaps) > 1:
        stray[[0, -1]] |= gaps[[0, -1]] > _LONE_GAP_DAYS * DAY
    if stray.any():
        before, after = to_index(times[stray.argmax() :][:2], tz)
        raise StrayStampError(
            f"There are no rows from {before} to {after}. The limit for a gap is 5 years, or one "
            "beside a lone first or last stamp. Correct or remove the stray stamp."
        )


def _check_leaps(arrived: Ints, tz: str, held: Held, longest: int, is_ahead: bool) -> None:
    """Refuse a time that is too far after the one before. The times are in order of arrival."""
    times = np.sort(arrived, kind="stable")
    if held.newest is not None:
        times = np.append(held.newest, times[times > held.newest])
    gaps = np.diff(times)
    if gaps.max(initial=0) <= (longest if held.max_gap is None else held.max_gap):
        return
    if held.max_gap is not None:
        stray = gaps > held.max_gap
    else:
        # A forecaster runs through a gap row by row; a fit or a store only has to span it.
        is_forecaster = held.layout is not None and held.oldest is None
        stray = gaps > (_LONGEST_LEAP_AHEAD if is_forecaster else MAX_GAP_DAYS * DAY)
        stray |= (gaps > longest) & (times[1:] > time.time() + DAY)
        stray[-1] |= gaps[-1] > _LONE_GAP_DAYS * DAY
        if not is_ahead and (first := _mistyped(times, held, arrived)) is not None:
            stray[first - 1] = True
    if stray.any():
        raise _too_far(times[1:][stray], int(gaps[stray][0]), tz, held)


def _mistyped(times: Ints, held: Held, arrived: Ints) -> int | None:
    """Where ascending times end in a stamp with the wrong month, or in a day of such stamps.

    An outage ends at the present, or is followed by more rows. A mistyped stamp stands alone, and
    several give themselves away by having arrived among earlier ones.
    """
    leaps = np.flatnonzero(np.diff(times) > _MISTYPED_MONTH)
    if not len(leaps):
        return None
    first = int(leaps[-1]) + 1
    before, start = int(times[first - 1]), int(times[first])
    if times[-1] - start > DAY or abs(start - time.time()) < LONGEST_LEAP:
        return None
    if times[-1] > start and start <= max(arrived[0], arrived[-1]):
        return None
    # Values that come once a month are a month apart all along.
    since = before - (start - before) // 2
    is_dense = (times[:first] > since).sum() > 1 or len(held.rows(since, before - 1).times) > 0
    return first if is_dense else None


def stored_stray(held: Held) -> int | None:
    """The newest time that is held, if it would now be refused as having the wrong month."""
    if held.newest is None:
        return None
    times = held.rows(held.newest - _LONE_GAP_DAYS * DAY, held.newest).times
    is_alone = len(times) > 2 and times[-1] - times[-2] > LONGEST_LEAP > times[-2] - times[-3]
    return held.newest if is_alone and abs(held.newest - time.time()) > DAY else None
