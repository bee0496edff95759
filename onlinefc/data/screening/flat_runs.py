"""A meter that is stuck at one value or at zero, and the lump with which it catches up."""

import math

import numpy as np

from onlinefc.data.screening.case import Case, Reason
from onlinefc.data.screening.usual import size_of
from onlinefc.engine.readings.memory import HOURS, OUTPUT
from onlinefc.engine.readings.screening import (
    LUMP_RATIO,
    RARE_ZEROS,
    count_repeat,
    is_far,
    is_no_habit,
)

# After so many hours and rows a flat meter is believed. Of real runs of zeros that outlast a day,
# nine in ten go on; but until one has ended with no lump, it may be a portal that pads a weekend.
_STUCK, _FIRST_STOP, _NEXT_STOP = (14 * HOURS, 7), (78, 7), (HOURS, 2)
_LEAST_HOURS = 6
_IDLE_SHARE, _FADED_SHARE = 0.05, 0.4


def has_judged(case: Case, x: float) -> bool:
    """Follow the run of equal readings, and give the verdict if it is suspect or has a lump."""
    flat, raw = case.flat, case.verdict.greatest
    is_lump = raw != flat.value and _is_lump(case, x)
    if raw != flat.value and flat.suspect_from < math.inf:
        if flat.is_believed or (is_lump and not flat.is_withheld):  # it was a fault after all
            _set_aside(case)
            case.verdict.let_in()
        if flat.value == 0 and flat.count > case.rows_in(*_NEXT_STOP):
            flat.has_stopped = not is_lump
        _close(case)
    is_long = is_no_habit(case.memory, case.row, case.day, case.role, raw)
    count_repeat(case.memory, case.row, case.hour, case.day, raw)
    if is_lump:
        case.verdict.set_aside(Reason.CATCH_UP)
        case.usual.last_row = case.row  # the meter has caught up, so the next reading is no lump
        return True
    if flat.is_believed:
        return True
    if not (flat.is_withheld or (is_long and _is_now_withheld(case, x))):
        return False
    patience = _STUCK if raw else _NEXT_STOP if flat.has_stopped else _FIRST_STOP
    if case.row - flat.start < case.rows_in(*patience):
        case.verdict.set_aside(reason_for(case))
    else:
        flat.is_withheld, flat.is_believed = 0, 1
        for verdict in case.revise(flat.suspect_from).values():
            verdict.let_in()
    return True


def reason_for(case: Case) -> Reason:
    return Reason.ZEROS if case.flat.value == 0 else Reason.STUCK


def expire(case: Case) -> None:
    """Let the verdicts on an old run stand, so that hindsight has a limit."""
    flat, usual, unit = case.flat, case.usual, case.unit
    if case.row - flat.suspect_from < case.hindsight:
        return
    if flat.is_believed:
        x = (flat.value - unit.offset) / unit.scale
        usual.low, usual.high, flat.is_believed = min(usual.low, x), max(usual.high, x), 0
        _make_habit(case, flat.count)
    _close(case)


def _is_now_withheld(case: Case, x: float) -> bool:
    """Judge a run that is longer than any before."""
    flat = case.flat
    if flat.value == 0:
        longest, may_be_stuck = flat.longest[0], flat.telling
        least = min(_LEAST_HOURS, case.rows_in(_LEAST_HOURS, 1))  # each hour of the day tells once
        is_stuck = longest == 0 or (flat.count >= 2 * longest and flat.telling >= least)
    else:
        may_be_stuck = not (
            _is_at_its_limit(case, x) or case.stretch.is_far or is_far(case.usual, x)
        )
        rows = 3 if case.role == OUTPUT else 4  # a rounded temperature repeats by chance
        is_stuck = flat.count >= max(3 * flat.longest[1], case.rows_in(_LEAST_HOURS, rows))
    if not may_be_stuck:
        return False
    if flat.value == 0 and flat.suspect_from == math.inf and _has_wound_down(case):
        _make_habit(case, max(case.day, 2))
        return False
    flat.suspect_from = min(flat.suspect_from, case.row)
    if is_stuck and _has_recurred(case):
        _make_habit(case, max(flat.count, flat.earlier_count))
        flat.suspect_from, flat.earlier_count = math.inf, 0
    elif is_stuck:
        flat.is_withheld = 1
        _set_aside(case)
    return bool(flat.is_withheld)


def _is_at_its_limit(case: Case, x: float) -> bool:
    """Whether it is a sensor that saturates, or a load that has run at this power before."""
    if x != case.usual.high:
        return False
    if case.role != OUTPUT:
        return bool(case.flat.longest[1] > 1)
    return bool(np.any(np.delete(case.watch.recent, case.places_since(case.flat.start)) == x))


def _has_wound_down(case: Case) -> bool:
    """Whether the load had all but stopped before its zeros, as heating does in spring."""
    recent, day = np.abs(case.watch.recent), max(case.day, 1)
    lately, week = (
        np.fmax.reduce(recent[case.places_since(case.flat.start - days * day)][:-1], initial=0)
        for days in (2, 7)
    )
    is_idle = 0 < lately < _IDLE_SHARE * week
    is_fading = case.usual.zeros > RARE_ZEROS and 0 < week < _FADED_SHARE * size_of(case.usual)
    return bool(is_idle or is_fading)


def _has_recurred(case: Case) -> bool:
    """Whether a run like this began a day or a week before, or two others did of late."""
    flat, day = case.flat, case.day
    since, slack = flat.start - flat.earlier_start, day / 12
    if flat.earlier_count == 0 or since > 7 * day + slack:
        return False
    return bool(min(abs(since - day), abs(since - 7 * day)) <= slack or flat.earlier_runs > 1)


def _make_habit(case: Case, count: float) -> None:
    kind = int(case.flat.value != 0)
    case.flat.longest[kind], case.flat.longest_row[kind] = count, case.row


def _set_aside(case: Case) -> None:
    for verdict in case.revise(case.flat.suspect_from).values():
        verdict.set_aside(reason_for(case))


def _close(case: Case) -> None:
    flat = case.flat
    if flat.is_withheld or flat.is_believed:
        is_recent = flat.earlier_count > 0 and flat.start - flat.earlier_start <= 3 * case.day
        flat.earlier_runs = flat.earlier_runs + 1 if is_recent else 1
        flat.earlier_start, flat.earlier_count, flat.count = flat.start, flat.count, 0
    flat.is_withheld, flat.is_believed, flat.suspect_from = 0, 0, math.inf


def _is_lump(case: Case, x: float) -> bool:
    """Whether a reading holds the use of the rows since the last that counted."""
    usual, flat = case.usual, case.flat
    is_learnt = flat.suspect_from < math.inf and not (flat.is_withheld or flat.is_believed)
    last = flat.start - 1 if is_learnt else usual.last_row
    rows, size = case.row - last, abs(x)
    if rows <= 1:
        return False
    if usual.low < 0:  # what a net meter has missed may add up to anything
        is_the_sum = size < rows * size_of(usual)
    else:
        is_the_sum = 0 < rows * usual.mean / 3 < x < 3 * rows * usual.mean
    if case.role != OUTPUT or not is_the_sum or case.stretch.is_withheld:
        return False
    if flat.is_withheld or flat.is_believed:
        return bool(size > LUMP_RATIO * usual.ceilings[case.hour])
    return bool(size > LUMP_RATIO * size_of(usual) and usual.count >= case.rows_in(7 * HOURS, 14))
