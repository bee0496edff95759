"""Runs of values that are unlike the usual. A real load recurs, garbage ends, and a unit lasts."""

import numpy as np

from onlinefc.engine.jit import aside, inlined
from onlinefc.engine.readings import units
from onlinefc.engine.readings.codes import is_full_scale
from onlinefc.engine.readings.memory import (
    ABSURD,
    HOURS,
    NO_REASON,
    ODD,
    OTHER_UNIT,
    OUTPUT,
    Record,
    let_in,
    revisable,
    rows_in,
    set_aside,
)
from onlinefc.engine.readings.usual import (
    TINY_SHARE,
    is_far,
    is_idle,
    is_outside,
    is_young,
    learn,
    oddness,
    size_of,
)

_TO_ACCEPT = 4
# How many times the largest value so far a real load may be: at once, if it recurs, and on standby.
_CREDIBLE_GROWTH, _RECURRING_GROWTH, _STANDBY_GROWTH = 100.0, 2000.0, 20_000.0
_SIMILAR_RATIO = 5.0
_CALM_HOURS, _QUIET_HOURS, _LASTING_HOURS, _LONGEST_ODD_HOURS = 3, 20, 36, 96
_LEAST_SLIP_HOURS = 6
_OPENING_HOURS = 72


@inlined
def judge(memory: Record, at: Record, verdicts: Record, least: float, x: float) -> None:
    """Give the verdict on a row whose cells run from `least` to `x`."""
    if memory.stretch.direction or _opens(memory, at, verdicts[at.place], least, x):
        _follow(memory, at, verdicts, least, x)
    else:
        learn(memory.usual, at, least, x)


@inlined
def open_from(memory: Record, at: Record) -> float:
    """The first row that a later ruling may revise, or infinity."""
    first = memory.flat.suspect_from
    if memory.stretch.direction:
        first = min(first, memory.stretch.start)
    if memory.earlier.runs and at.row - memory.earlier.start <= at.hindsight:
        first = min(first, memory.earlier.start)
    if memory.stretch.is_opening or _is_opening(memory.usual, at):
        first = min(first, memory.usual.first_row)
    return float(first)


@inlined
def expire(memory: Record, at: Record) -> None:
    """Let the verdicts on an old stretch stand, so that hindsight has a limit."""
    stretch = memory.stretch
    if stretch.direction:
        is_grave = stretch.is_far or stretch.scale
        limit = at.hindsight if is_grave else rows_in(at, _LONGEST_ODD_HOURS, 8)
        if at.row - stretch.start >= limit:
            _close(stretch)


@inlined
def _is_opening(usual: Record, at: Record) -> bool:
    """Whether the first values, which nothing vouches for, may yet prove to be the garbage."""
    return bool(at.row - usual.first_row <= rows_in(at, _OPENING_HOURS, 4))


@inlined
def _opens(memory: Record, at: Record, verdict: Record, least: float, x: float) -> bool:
    usual, stretch = memory.usual, memory.stretch
    scale, offset = 0.0, 0.0
    if units.has_jumped(usual, at, x):
        scale, offset = units.conversion(memory, at, verdict.greatest)
    is_opening = _is_opening(usual, at) and 0 < abs(x) < TINY_SHARE * size_of(usual)
    if scale or is_far(usual, x):
        direction = 1 if x > usual.last else -1
    elif is_opening or is_far(usual, least):
        direction = -1
    else:
        direction = oddness(usual, at, x)
    if direction == 0:
        return False
    _begin(memory, at.row, direction)
    stretch.scale, stretch.offset = scale, offset
    stretch.is_far = not scale and (is_far(usual, x) or is_far(usual, least))
    stretch.is_opening = is_opening and not stretch.is_far
    # An input that has only been zero has no coefficient yet, so its first value does no harm.
    is_harmless = at.role != OUTPUT and size_of(usual) == 0 and not is_full_scale(verdict.greatest)
    stretch.is_withheld = stretch.is_far and not is_harmless
    return True


@aside
def _begin(memory: Record, row: float, direction: int) -> None:
    stretch = memory.stretch
    memory.before = memory.usual
    _close(stretch)
    stretch.direction, stretch.start, stretch.end, stretch.lone_row = direction, row, row, -np.inf
    stretch.low, stretch.high, stretch.last = np.inf, -np.inf, memory.usual.last
    stretch.count = stretch.calm = stretch.changes = stretch.rises = stretch.far_count = 0
    stretch.codes = stretch.steps = stretch.level = 0
    stretch.x = stretch.xx = stretch.xp = stretch.p = stretch.pp = 0


@inlined
def _close(stretch: Record) -> None:
    stretch.direction = stretch.scale = stretch.offset = 0
    stretch.is_far = stretch.is_withheld = stretch.is_learnt = stretch.is_opening = 0


@aside
def _follow(memory: Record, at: Record, verdicts: Record, least: float, greatest: float) -> None:
    stretch, verdict = memory.stretch, verdicts[at.place]
    if stretch.scale:
        _follow_conversion(memory, at, verdicts, least, greatest)
        return
    x = greatest
    if is_far(memory.before, least) and memory.before.low - least > greatest - memory.before.high:
        x = least
    if _is_stray(memory, x):
        if stretch.lone_row < stretch.end:
            stretch.lone_row = at.row
            _withhold(memory, verdict, x)
            return
        direction = 1 if x > memory.usual.high else -1
        if stretch.count >= _TO_ACCEPT or direction != stretch.direction:
            _begin(memory, stretch.lone_row, direction)
        stretch.is_far = stretch.is_withheld = 1
        stretch.is_opening = 0
    elif stretch.count and not _belongs(memory, at, x):
        learn(memory.usual, at, least, greatest)
        # Zeros look the same in any unit.
        if x != 0 or memory.before.low > 0:
            stretch.calm += 1
        is_calm = stretch.calm >= rows_in(at, _CALM_HOURS, 1)
        is_patient = stretch.is_far and is_young(memory.before, at)
        if (is_calm and not is_patient) or at.row - stretch.end >= rows_in(at, _QUIET_HOURS, 1):
            _end(memory, at, verdicts)
        return
    _add(memory, at, verdict, x)
    if stretch.is_withheld:
        _withhold(memory, verdict, x)
    else:
        learn(memory.usual, at, least, greatest)
        stretch.is_learnt = 1
        if verdict.reason == NO_REASON:
            verdict.reason = ODD
    _weigh(memory, at, verdicts)


@aside
def _follow_conversion(
    memory: Record, at: Record, verdicts: Record, least: float, x: float
) -> None:
    stretch, unit, verdict = memory.stretch, memory.unit, verdicts[at.place]
    converted = (verdict.greatest - stretch.offset) / stretch.scale
    if is_far(memory.before, converted) and is_far(memory.before, x):
        _withhold(memory, verdict, x)
    elif abs(converted - stretch.last) < abs(x - stretch.last):
        set_aside(verdict, OTHER_UNIT)
        if stretch.direction > 0:  # the nearest forecasts may still be in the old unit
            verdict.low = -np.inf
            verdict.high = (converted + (x - converted) / 4) * unit.scale + unit.offset
        stretch.count, stretch.end, stretch.last = stretch.count + 1, at.row, converted
        if _has_lasted(stretch, at) or (stretch.count >= _CALM_HOURS and units.is_back(memory, at)):
            units.adopt(memory, at, verdicts, stretch.scale, stretch.offset)
            _close(stretch)
    else:
        _close(stretch)
        memory.usual.last = stretch.last
        learn(memory.usual, at, least, x)


@inlined
def _is_stray(memory: Record, x: float) -> bool:
    """Whether a value is absurd even beside the stretch."""
    stretch = memory.stretch
    if stretch.count == 0 or not is_far(memory.usual, x):
        return False
    if not stretch.is_withheld or (x > memory.usual.high) != (stretch.direction > 0):
        return True
    return abs(x) > units.STRAY_RATIO * _size(stretch) > 0


@aside
def _belongs(memory: Record, at: Record, x: float) -> bool:
    stretch, before, size = memory.stretch, memory.before, abs(x)
    if stretch.is_opening:
        return 0 < size < TINY_SHARE * size_of(before)
    if stretch.is_far:
        if size_of(before) == 0:  # beside zeros, garbage and the real values are both far
            return size * units.STRAY_RATIO > _size(stretch)
        is_beyond = (x > before.high) == (stretch.direction > 0)
        if is_beyond and (is_far(before, x) or is_outside(before, x, 1.0)):
            return bool(is_far(before, x) or size * units.STRAY_RATIO > _size(stretch))
        return bool(stretch.direction > 0 and size > 30 * before.ceilings[at.hour] > 0)
    if stretch.direction > 0:
        return bool(size > min(1.3 * before.ceilings[at.hour], 4 * before.means[at.hour]))
    return bool(0 < size < max(before.floors[at.hour] / 1.3, before.means[at.hour] / 8))


@aside
def _add(memory: Record, at: Record, verdict: Record, x: float) -> None:
    stretch, before, size = memory.stretch, memory.before, abs(x)
    if stretch.count and x != stretch.last:
        stretch.changes += 1
        stretch.steps += abs(x - stretch.last)
        if x > stretch.last:
            stretch.rises += 1
    if is_far(before, x):
        stretch.far_count += 1
    if is_full_scale(verdict.greatest):
        stretch.codes += 1
    stretch.count, stretch.end, stretch.last, stretch.calm = stretch.count + 1, at.row, x, 0
    stretch.low, stretch.high = min(stretch.low, x), max(stretch.high, x)
    expected, level = before.means[at.hour], before.levels[at.quarter]
    expected = expected if expected == expected else abs(before.mean)
    is_level_known = level == level and before.count >= 14 * at.day and before.zeros < 0.02
    stretch.x += size
    stretch.xx += size * size
    stretch.xp += size * expected
    stretch.p += expected
    stretch.pp += expected * expected
    stretch.level += level if is_level_known else expected


@aside
def _withhold(memory: Record, verdict: Record, x: float) -> None:
    """Set aside the cells of a row that are on the far side of the usual."""
    usual = memory.before if memory.stretch.is_withheld else memory.usual
    unit, width = memory.unit, usual.high - usual.low
    if verdict.least == verdict.greatest:
        set_aside(verdict, ABSURD)
        return
    verdict.low = max(verdict.low, (usual.low - width) * unit.scale + unit.offset)
    verdict.high = (usual.high + width) * unit.scale + unit.offset
    verdict.reason = ABSURD


@aside
def _weigh(memory: Record, at: Record, verdicts: Record) -> None:
    """Rule on a stretch that is still going on, if there is now the evidence."""
    stretch, unit = memory.stretch, memory.unit
    if stretch.is_opening:
        if at.row - stretch.start >= rows_in(at, _QUIET_HOURS, 3) and stretch.changes >= 3:
            _drop_opening(memory, at, verdicts)
        return
    if stretch.count >= rows_in(at, _CALM_HOURS, 1) and units.is_back(memory, at):
        units.adopt(memory, at, verdicts, unit.old_scale, unit.old_offset)
        _close(stretch)
        return
    has_lasted = _has_lasted(stretch, at)
    factor = units.factor_of(memory, at) if has_lasted else 0.0
    if factor:
        units.adopt(memory, at, verdicts, unit.scale * factor, unit.offset * factor)
        _close(stretch)
    elif stretch.is_far and _has_recurred(memory, at):
        earlier = memory.earlier
        is_within = at.row - earlier.start <= at.hindsight
        size = max(earlier.size, _size(stretch))
        _accept(memory, at, verdicts, earlier.start if is_within else stretch.start, size)
        earlier.runs = 0
        _close(stretch)
    elif stretch.is_withheld and stretch.count >= _TO_ACCEPT:
        is_trusted = is_idle(memory.before, at) or (has_lasted and stretch.changes > 0)
        if _is_credible(memory, _STANDBY_GROWTH if is_trusted else _CREDIBLE_GROWTH):
            _accept(memory, at, verdicts, stretch.start, _size(stretch))


@inlined
def _has_lasted(stretch: Record, at: Record) -> bool:
    return bool(at.row - stretch.start + 1 >= rows_in(at, _LASTING_HOURS, 2) and stretch.count > 1)


@inlined
def _size(stretch: Record) -> float:
    return float(max(stretch.high, -stretch.low))


@aside
def _is_credible(memory: Record, growth: float) -> bool:
    """Whether the stretch could be a real load, of up to `growth` times the largest so far."""
    stretch, size = memory.stretch, size_of(memory.before)
    if 2 * stretch.codes > stretch.count or units.is_register(stretch):
        return False
    if stretch.low < 0 <= memory.before.low and stretch.changes < _TO_ACCEPT - 1:
        growth = 1.0
    return size == 0 or _size(stretch) <= growth * size


@aside
def _is_like_earlier(memory: Record, at: Record) -> bool:
    earlier, size = memory.earlier, _size(memory.stretch)
    # A column of zeros may wait months for its second event.
    is_recent = at.row - earlier.end <= at.hindsight or size_of(memory.before) == 0
    is_similar = size <= _SIMILAR_RATIO * earlier.size and earlier.size <= _SIMILAR_RATIO * size
    return bool(earlier.runs and is_recent and is_similar)


@aside
def _has_recurred(memory: Record, at: Record) -> bool:
    stretch, earlier = memory.stretch, memory.earlier
    if not _is_like_earlier(memory, at):
        return False
    count, runs = earlier.count + stretch.count, earlier.runs + 1
    if is_idle(memory.before, at):
        return (count >= 3 or not stretch.is_withheld) and _is_credible(memory, _STANDBY_GROWTH)
    if _is_credible(memory, _CREDIBLE_GROWTH):
        return bool(count >= _TO_ACCEPT)
    is_regular = count >= 2 * runs or earlier.on_time >= 2
    return bool(runs >= 3 and is_regular and _is_credible(memory, _RECURRING_GROWTH))


@aside
def _accept(memory: Record, at: Record, verdicts: Record, start: float, size: float) -> None:
    """Let in what was set aside from `start` on, if it is of about this size."""
    stretch, usual, first = memory.stretch, memory.usual, at.row - at.place
    for place in revisable(at, start):
        verdict = verdicts[place]
        largest = max(verdict.greatest - verdict.offset, verdict.offset - verdict.least)
        if verdict.reason == ABSURD and largest <= _SIMILAR_RATIO * size * verdict.scale:
            let_in(verdict)
            if first + place >= stretch.start:
                verdict.reason = ODD
    learn(usual, at, stretch.last, stretch.last)
    usual.low, usual.high = min(usual.low, stretch.low), max(usual.high, stretch.high)
    stretch.is_withheld, stretch.is_learnt = 0, 1


@aside
def _end(memory: Record, at: Record, verdicts: Record) -> None:
    """The values are back to normal. If the stretch was garbage, it leaves no trace."""
    stretch = memory.stretch
    is_long = stretch.count >= rows_in(at, _LEAST_SLIP_HOURS, 3)
    is_slip = is_long and not stretch.is_opening and units.factor_of(memory, at) != 0
    is_far_out = stretch.is_withheld or 2 * stretch.far_count >= stretch.count
    if size_of(memory.before) == 0 and memory.usual.last == 0 and not stretch.is_withheld:
        # Zeros give no scale to judge by, so believe a flag, and whatever has lasted.
        has_lasted = stretch.count >= rows_in(at, _LASTING_HOURS, 2)
        is_far_out = units.is_register(stretch) or not (has_lasted or stretch.x == stretch.count)
    if stretch.is_learnt and (is_slip or is_far_out):
        for place in revisable(at, stretch.start):
            if verdicts[place].reason == ODD:
                set_aside(verdicts[place], ABSURD)
        memory.usual = memory.before
        memory.usual.last_row = at.row
    if is_far_out and not is_slip and _is_credible(memory, _STANDBY_GROWTH):
        _await_recurrence(memory, at)
    _close(stretch)


@aside
def _await_recurrence(memory: Record, at: Record) -> None:
    stretch, earlier = memory.stretch, memory.earlier
    if not _is_like_earlier(memory, at):
        earlier.runs = earlier.count = earlier.on_time = earlier.size = 0
    elif (stretch.start - earlier.last_start + at.day / HOURS) % at.day <= 2 * at.day / HOURS:
        earlier.on_time += 1
    if earlier.runs == 0 or at.row - earlier.start > at.hindsight:
        earlier.start = stretch.start
    earlier.last_start, earlier.end = stretch.start, stretch.end
    earlier.runs, earlier.count = earlier.runs + 1, earlier.count + stretch.count
    earlier.size = max(earlier.size, _size(stretch))


@aside
def _drop_opening(memory: Record, at: Record, verdicts: Record) -> None:
    """The first values were far larger than all that followed."""
    stretch, before, usual, earlier = memory.stretch, memory.before, memory.usual, memory.earlier
    size = size_of(before)
    for place in revisable(at, before.first_row):
        verdict = verdicts[place]
        limit = TINY_SHARE * size * verdict.scale
        if max(verdict.greatest, -verdict.least) > limit:
            verdict.low, verdict.high, verdict.reason = max(verdict.low, -limit), limit, ABSURD
    if size <= _STANDBY_GROWTH * _size(stretch):
        earlier.start = earlier.last_start = before.first_row
        earlier.end, earlier.size, earlier.runs, earlier.count = stretch.start, size, 1, 1
    usual.low, usual.high, usual.mean = stretch.low, stretch.high, stretch.x / stretch.count
    usual.step = usual.spread = usual.largest_step = stretch.steps / stretch.count
    usual.count, usual.changes = stretch.count, stretch.changes
    usual.floors[:] = usual.means[:] = usual.ceilings[:] = np.nan
    usual.levels[:] = np.nan
    _close(stretch)
