"""The evidence for a change of unit, and its adoption."""

import math

from onlinefc.engine.jit import aside, inlined
from onlinefc.engine.readings.memory import (
    ABSURD,
    HOURS,
    ODD,
    OTHER_UNIT,
    OUTPUT,
    Record,
    let_in,
    revisable,
    rows_in,
)
from onlinefc.engine.readings.usual import is_idle, is_steady, is_young, size_of

# The scale and offset of a new unit, and the limits within which a value in the old one would be.
_CONVERSIONS = (
    (1.8, 32.0, -60.0, 55.0),  # °C to °F
    (1 / 1.8, -32 / 1.8, -60.0, 130.0),
    (1.0, 273.15, -60.0, 55.0),  # °C to K
    (1.0, -273.15, 210.0, 330.0),
    (10.0, 0.0, -60.0, 55.0),  # °C to tenths
)
_LEAST_JUMP = 12.0
_JUMP_RATIO = 1.5
_LEAST_FACTOR, _LARGE_FACTOR = 3.0, 50.0
_BASE_SLACK = 2.5
STRAY_RATIO = 300.0


@inlined
def has_jumped(usual: Record, at: Record, x: float) -> bool:
    """Whether an input that moves smoothly has made a step far larger than any before."""
    jump = abs(x - usual.last)
    return bool(
        at.role != OUTPUT and jump > _JUMP_RATIO * usual.largest_step and usual.changes >= HOURS
    )


@aside
def conversion(memory: Record, at: Record, raw: float) -> tuple[float, float]:
    """The scale and offset of a unit in which a temperature has not jumped, or zeros."""
    usual, unit = memory.usual, memory.unit
    last = usual.last * unit.scale + unit.offset
    low, high = usual.low * unit.scale + unit.offset, usual.high * unit.scale + unit.offset
    jump = abs(raw - last)
    is_after_gap = at.row - usual.last_row > rows_in(at, HOURS, 2)
    if jump < _LEAST_JUMP or (is_after_gap and low - _LEAST_JUMP < raw < high + _LEAST_JUMP):
        return 0.0, 0.0
    found, miss = (0.0, 0.0), jump / 2.5
    if unit.old_scale and abs((raw - unit.old_offset) / unit.old_scale - usual.last) < (
        miss / unit.scale
    ):
        return unit.old_scale, unit.old_offset
    for scale, offset, lowest, highest in _CONVERSIONS:
        distance = abs((raw - offset) / scale - last)
        # Whatever switches on looks like a change of scale, so ask more of one with no offset.
        is_close = offset != 0 or distance < min(usual.largest_step * unit.scale, abs(last) / 4)
        if distance < miss and is_close and lowest <= low and high <= highest:
            found, miss = (unit.scale * scale, offset + unit.offset * scale), distance
    return found


@inlined
def ratio_of(stretch: Record) -> float:
    """The stretch's level over what was usual at the same times of the week."""
    return float(stretch.x / stretch.level)


@aside
def factor_of(memory: Record, at: Record) -> float:
    """The factor by which the stretch is the usual pattern in another unit, or 0."""
    stretch, before = memory.stretch, memory.before
    ratio, n = ratio_of(stretch), stretch.count
    times = max(ratio, 1 / ratio)
    # A meter keeps its resolution when the load falls, and so changes less often.
    usual_changes = (n - 1) * min(1.0, before.changes / before.count)
    is_changing = stretch.changes >= max(1.0, usual_changes / 2)
    if not (_LEAST_FACTOR <= times < math.inf and is_changing) or is_register(stretch):
        return 0.0
    if stretch.low < 0 <= before.low:
        return 0.0
    xx, pp = stretch.xx - stretch.x**2 / n, stretch.pp - stretch.p**2 / n
    likeness = (stretch.xp - stretch.x * stretch.p / n) / math.sqrt(xx * pp)
    roughness = stretch.steps / (n - 1) / ratio / before.step
    rounded = _rounded(times)
    factor = rounded if ratio > 1 else 1 / rounded
    is_round = rounded != times and 0.7 < times / rounded < 1.4
    if is_idle(before, at) and not likeness > 0.6:
        is_same = is_round and 0.6 < roughness < 1.6
    elif times >= _LARGE_FACTOR and (times >= 4 * _LARGE_FACTOR or is_steady(before, at)):
        is_same = (0.2 if is_round or likeness > 0.6 else 0.5) < roughness < 2.5
    else:
        is_same = is_steady(before, at) and not is_young(before, at) and _has_base(memory, factor)
        is_same = is_same and 0.5 < roughness < 1.6 and (likeness > 0.7 or is_round)
    return factor if is_same else 0.0


@aside
def _has_base(memory: Record, factor: float) -> bool:
    """Whether the base load has moved too. A holiday falls to it, and a busy day starts from it."""
    base = math.inf
    for floor in memory.before.floors:
        base = floor if floor < base else base
    ratio = memory.stretch.low / factor / base
    return bool(ratio < _BASE_SLACK if factor < 1 else 1 / _BASE_SLACK < ratio < math.inf)


@aside
def _rounded(times: float) -> float:
    """The factor of a likely change of unit, as the level of a day or two measures it roughly."""
    for base, slack in ((10.0, 1.3), (1000.0, 2.5)):
        power = base ** round(math.log(times) / math.log(base))
        if power > 1 and 1 / slack < times / power < slack:
            return float(power)
    return times


@inlined
def is_register(stretch: Record) -> bool:
    """Whether it only ever creeps up, as the total of a meter does."""
    is_rising = stretch.rises == stretch.changes and stretch.rises >= 3
    return bool(is_rising and stretch.steps < 0.02 * stretch.x)


@aside
def is_back(memory: Record, at: Record) -> bool:
    """Whether the stretch is in the unit that held until lately."""
    stretch, unit = memory.stretch, memory.unit
    if not (unit.old_scale and at.row - unit.row <= 2 * at.hindsight):
        return False
    if stretch.scale:
        return bool(stretch.scale == unit.old_scale and stretch.offset == unit.old_offset)
    back = math.log(unit.old_scale / unit.scale)
    miss = abs(math.log(ratio_of(stretch)) - back)
    return bool(unit.offset == unit.old_offset and miss < abs(back) / 3)


@aside
def adopt(memory: Record, at: Record, verdicts: Record, scale: float, offset: float) -> None:
    """Read the stretch, and all that follows, in this unit."""
    stretch, unit = memory.stretch, memory.unit
    limit = STRAY_RATIO * size_of(memory.before)
    for place in revisable(at, stretch.start):
        verdict = verdicts[place]
        verdict.scale, verdict.offset = scale, offset
        is_sound = max(verdict.greatest - offset, offset - verdict.least) < limit * scale
        if verdict.reason in (ODD, ABSURD, OTHER_UNIT) and is_sound:
            let_in(verdict)
    unit.old_scale, unit.old_offset, unit.row = unit.scale, unit.offset, stretch.start
    unit.scale, unit.offset = scale, offset
    memory.usual = memory.before
    memory.usual.last = (verdicts[at.place].greatest - offset) / scale
    memory.usual.last_row = at.row
    memory.earlier.runs = 0
