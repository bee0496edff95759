"""A meter that is stuck at one value or at zero, and the lump with which it catches up."""

import numpy as np

from onlinefc.engine.jit import aside, inlined
from onlinefc.engine.readings.memory import (
    CATCH_UP,
    HOURS,
    OUTPUT,
    STUCK,
    Record,
    let_in,
    revisable,
    rows_in,
    set_aside,
)
from onlinefc.engine.readings.usual import is_far

# After so many days a flat meter is believed: at zero, as in a shutdown, and at another value.
_ZERO_DAYS, _STUCK_DAYS = 7, 14
_LEAST_HOURS = 6
_ALWAYS_ON = 0.05  # the least that an hour has lately had, as a share of its mean
_LEAST_HISTORY_HOURS = 72
_HABIT_DAYS = 400  # a boiler that was off last summer may be off again
_LUMP_RATIO = 1.5


@inlined
def has_judged(memory: Record, at: Record, verdicts: Record, x: float) -> bool:
    """Follow the run of equal readings, and give the verdict if it is suspect or has a lump."""
    flat, verdict = memory.flat, verdicts[at.place]
    if verdict.greatest == flat.value:
        flat.count += 1
    else:
        is_lump = at.row - memory.usual.last_row > 1 and _is_lump(memory, at, x)
        if flat.is_believed:  # it has ended after all, so the building is as it was
            for place in revisable(at, flat.suspect_from):
                set_aside(verdicts[place], STUCK)
            let_in(verdict)
        if flat.count > 1 or flat.value == 0:
            _end_run(flat, at)
        flat.value, flat.start, flat.count = verdict.greatest, at.row, 1
        if is_lump:
            set_aside(verdict, CATCH_UP)
            return True
        if flat.value != 0:
            return False
    return bool(flat.is_believed) or _judge_run(memory, at, verdicts, x)


@inlined
def expire(memory: Record, at: Record) -> None:
    """Let the verdicts on an old run stand, so that hindsight has a limit."""
    flat, usual, unit = memory.flat, memory.usual, memory.unit
    if at.row - flat.suspect_from >= at.hindsight:
        if flat.is_believed:
            x = (flat.value - unit.offset) / unit.scale
            usual.low, usual.high, flat.is_believed = min(usual.low, x), max(usual.high, x), 0
        _end_run(flat, at)


@aside
def _judge_run(memory: Record, at: Record, verdicts: Record, x: float) -> bool:
    flat, usual = memory.flat, memory.usual
    kind = 0 if flat.value == 0 else 1
    if not flat.is_withheld:
        if at.row - flat.longest_row[kind] > _HABIT_DAYS * at.day:
            flat.longest[kind] = 0
        if usual.floors[at.hour] > _ALWAYS_ON * usual.means[at.hour]:
            flat.telling += 1
        longest = max(flat.longest[kind], kind)
        if flat.count <= longest or not _may_be_stuck(memory, at, x):
            return False
        flat.suspect_from = min(flat.suspect_from, at.row)
        if not _is_no_habit(flat, at, longest):
            return False
        if _has_recurred(flat, at):
            flat.longest[kind] = max(flat.count, flat.earlier_count)
            flat.longest_row[kind], flat.suspect_from, flat.earlier_count = at.row, np.inf, 0
            return False
        flat.is_withheld = 1
        for place in revisable(at, flat.suspect_from):
            set_aside(verdicts[place], STUCK)
    if at.row - flat.start < rows_in(at, HOURS * (_STUCK_DAYS if kind else _ZERO_DAYS), 4):
        set_aside(verdicts[at.place], STUCK)
    else:
        flat.is_withheld, flat.is_believed = 0, 1
        for place in revisable(at, flat.suspect_from):
            let_in(verdicts[place])
    return True


@aside
def _may_be_stuck(memory: Record, at: Record, x: float) -> bool:
    flat, usual = memory.flat, memory.usual
    if not flat.start - usual.first_row >= rows_in(at, _LEAST_HISTORY_HOURS, 14):
        return False
    # A load that has rested for a day may rest for any time.
    if flat.longest[0 if flat.value == 0 else 1] >= rows_in(at, HOURS, 2):
        return False
    if flat.value == 0:
        return bool(at.role == OUTPUT and flat.telling)
    return not (memory.stretch.is_far or is_far(usual, x))


@inlined
def _is_no_habit(flat: Record, at: Record, longest: float) -> bool:
    """`longest` is the longest such run that was accepted."""
    if flat.value != 0:
        return bool(flat.count >= max(3 * longest + 1, rows_in(at, _LEAST_HOURS, 4)))
    least = min(_LEAST_HOURS, rows_in(at, _LEAST_HOURS, 1))  # each hour of the day tells once
    return bool(longest == 0 or (flat.count >= 2 * longest and flat.telling >= least))


@aside
def _has_recurred(flat: Record, at: Record) -> bool:
    """Whether a run like this began a day or a week before, or two others did within the week."""
    since, slack = flat.start - flat.earlier_start, at.day / 12
    if flat.earlier_count == 0 or since > 7 * at.day + slack:
        return False
    return bool(min(abs(since - at.day), abs(since - 7 * at.day)) <= slack or flat.earlier_runs > 1)


@aside
def _end_run(flat: Record, at: Record) -> None:
    kind = 0 if flat.value == 0 else 1
    if flat.is_withheld or flat.is_believed:
        is_recent = flat.earlier_count > 0 and flat.start - flat.earlier_start <= 3 * at.day
        flat.earlier_runs = flat.earlier_runs + 1 if is_recent else 1
        flat.earlier_start, flat.earlier_count = flat.start, flat.count
    elif 2 * flat.count > flat.longest[kind]:
        flat.longest[kind], flat.longest_row[kind] = max(flat.count, flat.longest[kind]), at.row
    flat.is_withheld, flat.is_believed, flat.telling, flat.suspect_from = 0, 0, 0, np.inf


@aside
def _is_lump(memory: Record, at: Record, x: float) -> bool:
    """Whether a reading holds the use of the rows since the last that counted."""
    usual, flat = memory.usual, memory.flat
    missed = (at.row - usual.last_row) * usual.mean
    if at.role != OUTPUT or not 0 < missed / 3 < x < 3 * missed or memory.stretch.is_withheld:
        return False
    if flat.is_withheld or flat.is_believed:
        return bool(x > _LUMP_RATIO * usual.ceilings[at.hour])
    return bool(x > _LUMP_RATIO * usual.high and usual.count >= rows_in(at, 7 * HOURS, 14))
