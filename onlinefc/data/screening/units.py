"""The evidence for a change of unit, and its adoption."""

import math

from onlinefc.data.screening.case import Case, Reason, copy_record
from onlinefc.data.screening.usual import is_smooth, size_of, was_idle, was_steady, was_young
from onlinefc.engine.readings.memory import HOURS, OUTPUT, Record
from onlinefc.engine.readings.screening import LEAST_JUMP, has_jumped

STRAY_RATIO = 300.0
# The scale and offset of a new unit, and the limits within which a value in the old one would be.
_CONVERSIONS = (
    (1.8, 32.0, -60.0, 55.0),  # °C to °F
    (1 / 1.8, -32 / 1.8, -60.0, 130.0),
    (1.0, 273.15, -60.0, 55.0),  # °C to K
    (1.0, -273.15, 210.0, 330.0),
    (10.0, 0.0, -60.0, 55.0),  # °C to tenths
)
_LEAST_FACTOR, _LARGE_FACTOR, _HUGE_FACTOR = 3.0, 50.0, 200.0
_LEVEL_SLACK = 2.5
_MOST_BREAKS = 0.1
_ALIKE = 0.6
_SMOOTH_SHARE = 0.15


def conversion(case: Case, x: float) -> tuple[float, float] | None:
    """For a temperature that has jumped: the scale and offset of a unit in which it has not."""
    usual, unit, raw = case.usual, case.unit, case.verdict.greatest
    if case.role == OUTPUT or not has_jumped(usual, unit, x):
        return None
    last, low, high = (y * unit.scale + unit.offset for y in (usual.last, usual.low, usual.high))
    jump, is_after_gap = abs(raw - last), case.row - usual.last_row > case.rows_in(HOURS, 2)
    if is_after_gap and low - LEAST_JUMP < raw < high + LEAST_JUMP:
        return None
    found, miss = None, jump / 2.5
    if unit.old_scale:
        as_before = (raw - unit.old_offset) / unit.old_scale
        if abs(as_before - usual.last) * unit.scale < miss:
            return unit.old_scale, unit.old_offset
    for scale, offset, lowest, highest in _CONVERSIONS:
        distance = abs((raw - offset) / scale - last)
        # Whatever switches on looks like a change of scale, so ask more of one with no offset.
        # Near 4 °C, tenths look like °F, which is likelier.
        step = usual.largest_step * unit.scale
        is_close = offset != 0 or (distance < min(step, abs(last) / 4) and miss > step / 2)
        if distance < miss and is_close and lowest <= low and high <= highest:
            found, miss = (unit.scale * scale, offset + unit.offset * scale), distance
    return found


def factor_of(case: Case, has_ended: bool = False) -> float | None:
    """The factor by which the stretch is the usual pattern in another unit, if it is."""
    stretch, before, ratio = case.stretch, case.before, _measured_ratio(case)
    times = max(ratio, 1 / ratio)
    level = _ratio(stretch)
    if min(times, max(level, 1 / level)) < _LEAST_FACTOR or not _may_be_rescaled(case):
        return None
    rounded = _rounded(case, times)
    factor = rounded if ratio > 1 else 1 / rounded
    is_round, likeness = rounded != times and 0.7 < times / rounded < 1.4, _likeness(stretch)
    roughness = stretch.steps / (stretch.count - 1) / ratio / before.step * (1 - before.zeros)
    # A rise from a standby, or one that has ended, may well be a real load.
    is_lasting_fall = ratio < 1 / _HUGE_FACTOR and not has_ended
    is_lasting_fall = is_lasting_fall and (rounded != times or not was_young(case))  # a weekend
    if likeness < _ALIKE and not is_lasting_fall and (was_idle(case) or (has_ended and ratio > 1)):
        slack = 1.1 if ratio > 1 and not was_young(case) else 1.2
        is_same = is_round and 1 / slack < times / rounded < slack and 0.6 < roughness < 1.6
    elif rounded >= _HUGE_FACTOR:
        is_same = 0.1 < roughness < (2.5 if likeness < _ALIKE and not is_round else 5)
    elif times >= _LARGE_FACTOR and (was_steady(case) or likeness > _ALIKE):
        is_same = (0.2 if is_round or likeness > _ALIKE else 0.5) < roughness < 2.5
    else:
        is_known = not was_young(case) or (ratio < 1 and is_round)
        is_same = was_steady(case) and is_known and _has_base_moved(case, factor)
        is_same = is_same and 0.5 < roughness < 1.6 and (likeness > 0.7 or is_round)
    return factor if is_same else None


def is_large(stretch: Record) -> bool:
    return not 1 / _LARGE_FACTOR < _ratio(stretch) < _LARGE_FACTOR


def is_register(stretch: Record) -> bool:
    """Whether it only ever creeps up, as the total of a meter does."""
    is_rising = stretch.rises == stretch.changes and stretch.rises >= 2
    return bool(is_rising and stretch.steps < (0.02 if stretch.rises > 2 else 0.002) * stretch.x)


def is_standby(case: Case, level: float) -> bool:
    """Whether the load has rested at about this level before."""
    return bool(case.memory.standby / _LEVEL_SLACK < level < case.memory.standby * _LEVEL_SLACK)


def is_back(case: Case) -> bool:
    """Whether the stretch is in the unit that held until lately."""
    stretch, unit = case.stretch, case.unit
    if not (unit.old_scale and case.row - unit.row <= 2 * case.hindsight):
        return False
    if stretch.scale:
        return bool(stretch.scale == unit.old_scale and stretch.offset == unit.old_offset)
    back = math.log(unit.old_scale / unit.scale)
    miss = abs(math.log(_ratio(stretch)) - back)
    return bool(unit.offset == unit.old_offset and miss < abs(back) / 3)


def adopt(case: Case, scale: float, offset: float) -> None:
    """Read the stretch, and all that follows, in this unit."""
    start, unit = case.stretch.start, case.unit
    limit = STRAY_RATIO * size_of(case.before) * scale
    for verdict in case.revise(start).values():
        is_sound = max(verdict.greatest - offset, offset - verdict.least) < limit
        if is_sound and verdict.reason in (Reason.ODD, Reason.ABSURD, Reason.OTHER_UNIT):
            verdict.let_in()
    case.read_in(start, scale, offset)
    is_return = scale == unit.old_scale and scale > unit.scale
    if is_return and (scale / unit.scale < _LARGE_FACTOR or was_idle(case)):
        # Such a fall that has ended was a rest, and is one the next time too.
        case.memory.standby = abs(case.before.mean) * unit.scale / scale
    unit.old_scale, unit.old_offset, unit.row = unit.scale, unit.offset, start
    unit.scale, unit.offset = scale, offset
    copy_record(case.before, case.usual)
    case.usual.last, case.usual.last_row = (case.verdict.greatest - offset) / scale, case.row
    case.earlier.runs = 0


def _ratio(stretch: Record) -> float:
    """The stretch's level over what was usual at the same times of the week; 1 if either is 0."""
    ratio = stretch.x / stretch.level if stretch.level else 1.0
    return ratio if 1e-100 < ratio < 1e100 else 1.0


def _measured_ratio(case: Case) -> float:
    """The level of a smooth load may follow the weather, so its first step counts too."""
    ratio, before = _ratio(case.stretch), case.before
    if not (before.last > 0 and is_smooth(before, _SMOOTH_SHARE)):
        return ratio
    correction = case.stretch.first / before.last / ratio
    if not 1 / _LEVEL_SLACK < correction < _LEVEL_SLACK:
        return ratio
    weight = 1 / (1 + (before.step / before.mean / _SMOOTH_SHARE) ** 2)
    return float(ratio * correction**weight)


def _may_be_rescaled(case: Case) -> bool:
    stretch, before = case.stretch, case.before
    # A meter keeps its resolution when the load falls, and so changes less often.
    usual_changes = (stretch.count - 1) * min(1.0, before.changes / before.count)
    if stretch.changes < max(1.0, usual_changes / 2) or before.step == 0 or is_register(stretch):
        return False
    is_resting = stretch.direction < 0 and is_standby(case, stretch.x / stretch.count)
    is_broken = stretch.breaks > _MOST_BREAKS * stretch.count or _has_lost_its_profile(case)
    return not (is_resting or is_broken or stretch.low < 0 <= before.low)


def _likeness(stretch: Record) -> float:
    """The correlation with the usual daily profile."""
    n, x, p = stretch.count, stretch.x, stretch.p
    spread = (stretch.xx - x * x / n) * (stretch.pp - p * p / n)
    return (stretch.xp - x * p / n) / math.sqrt(spread) if spread > 0 else 0.0


def _has_lost_its_profile(case: Case) -> bool:
    """Whether a rise is far flatter than the usual day, as a machine that is left on."""
    stretch, n = case.stretch, case.stretch.count
    if stretch.direction < 0 or not stretch.level or n < case.day or _likeness(stretch) > _ALIKE:
        return False
    spread = n * stretch.xx / (stretch.x * stretch.x) - 1
    usual = n * stretch.squared_level / (stretch.level * stretch.level) - 1
    return bool(case.day >= HOURS / 2 and 4 * spread < usual)


def _has_base_moved(case: Case, factor: float) -> bool:
    """A holiday only falls to the base load, and a busy day starts from it."""
    base = factor * min(floor for floor in case.before.floors if floor == floor)
    low = case.stretch.low
    return bool(low < _LEVEL_SLACK * base if factor < 1 else 0 < base < _LEVEL_SLACK * low)


def _rounded(case: Case, times: float) -> float:
    """The factor of a likely change of unit, as the level of a day or two measures it roughly."""
    slacks = (1.3, _LEVEL_SLACK)
    if not was_steady(case):
        slacks = (2.0 if times > _LARGE_FACTOR else 1.3, 2 * _LEVEL_SLACK)
    for base, slack in zip((10.0, 1000.0), slacks, strict=True):
        power = base ** round(math.log(times, base))
        if power > 1 and 1 / slack < times / power < slack:
            return float(power)
    return times
