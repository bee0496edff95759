"""Follows a run of values that are unlike the usual, from its first row to its last."""

import math

from onlinefc.data.screening import rulings, units, watch
from onlinefc.data.screening.case import Case, Reason
from onlinefc.data.screening.codes import FULL_SCALE_CODES
from onlinefc.data.screening.recurrence import TO_ACCEPT
from onlinefc.data.screening.usual import (
    is_outside,
    is_smooth,
    is_standby,
    size_of,
    was_steady,
    was_young,
)
from onlinefc.engine.readings.memory import OUTPUT
from onlinefc.engine.readings.screening import (
    FALLEN_SHARE,
    OPENING_DAYS,
    TINY_SHARE,
    is_far,
    oddness,
)

_PAUSE_HOURS, _ALIKE_HOURS = 4, 12
_STRAY_RATIO = 300.0
_ABOVE = 1.3


def judge(case: Case, least: float, x: float) -> None:
    """Give the verdict on a row whose cells run from `least` to `x`."""
    if not (case.stretch.direction or _opens(case, least, x)):
        case.learn(least, x)
    elif case.stretch.scale:
        _follow_conversion(case, least, x)
    else:
        _follow(case, least, x)


def _opens(case: Case, least: float, x: float) -> bool:
    usual, stretch, converted = case.usual, case.stretch, units.conversion(case, x)
    if converted or is_far(usual, x):
        direction = 1 if x > usual.last else -1
    elif is_far(usual, least):
        direction = -1
    else:
        direction = oddness(case.memory, case.row, case.hour, case.day, case.role, x)
    if direction == 0:
        return False
    _begin(case, case.row, direction)
    watch.alert(case, x)
    if converted:
        stretch.scale, stretch.offset = converted
    elif _is_unproven(case) and abs(x) < TINY_SHARE * size_of(usual) and (x or is_far(usual, x)):
        stretch.is_opening = 1  # nothing vouches for the first values, so they may be the garbage
    elif is_far(usual, x) or is_far(usual, least):
        # An input that has only been zero has no coefficient yet, so its first value does no harm.
        is_harmless = case.role != OUTPUT and size_of(usual) == 0
        stretch.is_far = 1
        stretch.is_withheld = not is_harmless or case.verdict.greatest in FULL_SCALE_CODES
    if was_steady(case) and not was_young(case) and not is_standby(usual, x):
        # Until more is known, a meter that all but stops is likelier wrong than the building.
        stretch.is_fall = 0 < x < TINY_SHARE * usual.means[case.hour]
        stretch.is_withheld = stretch.is_withheld or stretch.is_fall
    return True


def _is_unproven(case: Case) -> bool:
    """Whether the values so far are few, and have not moved like a load for about two days."""
    usual, days = case.usual, (case.row - case.usual.first_row) / max(case.day, 1.0)
    is_alive = usual.low > TINY_SHARE * usual.high and not is_smooth(usual, TINY_SHARE)
    return bool(days <= OPENING_DAYS and not (is_alive and days >= 1.9))


def _begin(case: Case, row: float, direction: int) -> None:
    stretch = case.stretch
    case.close_stretch()
    case.memory.before = case.usual
    stretch.direction, stretch.start, stretch.end, stretch.lone_row = direction, row, row, -math.inf
    stretch.low, stretch.high, stretch.last = math.inf, -math.inf, case.usual.last


def _follow(case: Case, least: float, greatest: float) -> None:
    stretch, before, x = case.stretch, case.before, greatest
    if is_far(before, least) and before.low - least > greatest - before.high:
        x = least
    if _has_given_way(case, x):
        rulings.end(case)
        judge(case, least, greatest)
        return
    if _is_stray(case, x):
        if stretch.lone_row < stretch.end:
            stretch.lone_row = case.row
            _withhold(case)
            return
        direction = 1 if x > case.usual.high else -1
        if stretch.count >= TO_ACCEPT or direction != stretch.direction:
            _begin(case, stretch.lone_row, direction)
        stretch.is_far, stretch.is_withheld, stretch.is_opening, stretch.is_fall = 1, 1, 0, 0
    elif stretch.count and not _belongs(case, x):
        case.learn(least, greatest)
        # Zeros look the same in any unit.
        if x != 0 or (before.low > 0 and not (stretch.is_far or stretch.is_opening)):
            stretch.calm += 1
        rulings.after_a_usual_row(case)
        return
    _add(case, x)
    if stretch.is_withheld:
        _withhold(case)
        watch.alert(case, x)
    else:
        case.learn(least, greatest)
        stretch.is_learnt = 1
        case.verdict.reason = case.verdict.reason or Reason.ODD
    rulings.after_an_odd_row(case)


def _follow_conversion(case: Case, least: float, x: float) -> None:
    stretch, unit, verdict = case.stretch, case.unit, case.verdict
    converted = (verdict.greatest - stretch.offset) / stretch.scale
    if is_far(case.before, converted) and is_far(case.before, x):
        _withhold(case)
    elif _stays_converted(case, converted, x):
        verdict.set_aside(Reason.OTHER_UNIT)
        if stretch.direction > 0:  # the nearest forecasts may still be in the old unit
            verdict.low = -math.inf
            verdict.high = (converted + (x - converted) / 4) * unit.scale + unit.offset
        stretch.steps += abs(converted - stretch.last) if stretch.count else 0
        stretch.count, stretch.end, stretch.last = stretch.count + 1, case.row, converted
        rulings.after_a_converted_row(case)
    else:
        case.usual.last = stretch.last
        case.close_stretch()
        case.learn(least, x)


def _stays_converted(case: Case, converted: float, x: float) -> bool:
    """Whether the value goes on from the last one in the stretch's unit, and not in the usual."""
    stretch, before = case.stretch, case.before
    move, step = abs(converted - stretch.last), before.largest_step
    is_nearer = move < abs(x - stretch.last)
    if stretch.offset != case.unit.offset or stretch.scale < case.unit.scale:
        return bool(is_nearer)
    # Near zero, tenths look like degrees, and only their steps over hours tell them apart.
    is_calm = move * stretch.scale / case.unit.scale < step and before.low <= x <= before.high
    stretch.calm = stretch.calm + 1 if is_calm else 0
    is_alike = move < step and abs(x) < 2 * step
    return bool((is_nearer or is_alike) and stretch.calm < case.rows_in(_ALIKE_HOURS, 3))


def _has_given_way(case: Case, x: float) -> bool:
    """Whether garbage is followed by another unit, as when a meter or a sensor is swapped."""
    stretch = case.stretch
    if not (stretch.count and stretch.is_withheld and stretch.is_far):
        return False
    has_vanished = oddness(case.memory, case.row, case.hour, case.day, case.role, x) < 0
    return bool((has_vanished and not _belongs(case, x)) or units.conversion(case, x))


def _is_stray(case: Case, x: float) -> bool:
    """Whether a value is absurd even beside the stretch."""
    stretch = case.stretch
    if stretch.count == 0 or not is_far(case.usual, x):
        return False
    return (
        not (stretch.is_withheld and stretch.is_far) or abs(x) > _STRAY_RATIO * size_of(stretch) > 0
    )


def _belongs(case: Case, x: float) -> bool:
    stretch, before, hour, size = case.stretch, case.before, case.hour, abs(x)
    if stretch.is_opening:
        return 0 < size < TINY_SHARE * size_of(before)
    if stretch.direction < 0 and (stretch.is_fall or not stretch.is_far):
        return bool(0 < size < FALLEN_SHARE * before.means[hour])
    if stretch.is_far:
        is_of_a_size = size * _STRAY_RATIO > size_of(stretch)
        if size_of(before) == 0:  # beside zeros, garbage and the real values are both far
            return is_of_a_size
        if is_far(before, x):
            return True
        if (x > before.high) == (stretch.direction > 0) and is_outside(before, x):
            return is_of_a_size
        times = 3 if was_steady(case) and not was_young(case) else 30
        return bool(stretch.direction > 0 and size > times * before.ceilings[hour] > 0)
    return bool(size > max(_ABOVE * before.ceilings[hour], FALLEN_SHARE * size_of(stretch)))


def _add(case: Case, x: float) -> None:
    stretch = case.stretch
    if stretch.count and x != stretch.last:
        stretch.changes += 1
        stretch.steps += abs(x - stretch.last)
        stretch.rises += x > stretch.last
    stretch.far_count += is_far(case.before, x)
    stretch.codes += case.verdict.greatest in FULL_SCALE_CODES
    stretch.breaks += stretch.calm
    stretch.pauses += case.usual.last_row - stretch.end >= case.rows_in(_PAUSE_HOURS, 1)
    stretch.count, stretch.end, stretch.last, stretch.calm = stretch.count + 1, case.row, x, 0
    stretch.low, stretch.high = min(stretch.low, x), max(stretch.high, x)
    stretch.total += abs(x)


def _withhold(case: Case) -> None:
    """Set aside the cells of the row that are well outside the usual."""
    usual = case.before if case.stretch.is_withheld else case.usual
    verdict, unit, width = case.verdict, case.unit, usual.high - usual.low
    if verdict.least == verdict.greatest:
        verdict.set_aside(Reason.ABSURD)
    else:
        verdict.low = max(verdict.low, (usual.low - width) * unit.scale + unit.offset)
        verdict.high = (usual.high + width) * unit.scale + unit.offset
        verdict.reason = Reason.ABSURD
