"""The units that a variable may change to, and the adoption of one."""

import math

import numpy as np

from onlinefc.data.screening.case import Case, Reason
from onlinefc.data.screening.usual import is_smooth
from onlinefc.engine.readings.memory import HOURS, OUTPUT, Record
from onlinefc.engine.readings.screening import LEAST_JUMP, RARE_ZEROS, has_jumped, is_far

_FAHRENHEIT, _TENTHS = (1.8, 32.0), (10.0, 0.0)  # from °C
# The scale and offset of a new unit, and the limits within which a value in the old one would be.
_CONVERSIONS = (
    (*_FAHRENHEIT, -60.0, 55.0),
    (1 / 1.8, -32 / 1.8, -60.0, 130.0),
    (1.0, 273.15, -60.0, 55.0),  # °C to K
    (1.0, -273.15, 210.0, 330.0),
    (*_TENTHS, -60.0, 55.0),
)
# How common each factor between two units is: prefixes, shifted decimal points, joules for watt
# hours, and power for the energy of an hour's parts or of a day.
_RISES = {1e3: 1.0, 1e6: 0.3, 10.0: 0.3, 100.0: 0.3, 4.0: 0.15, 3.6: 0.1, 60.0: 0.05}
_RISES |= {6.0: 0.02, 12.0: 0.02, 24.0: 0.02, 1e3 / 3.6: 0.003, 3600.0: 0.01, 1e4: 0.005}
FACTORS = _RISES | {1 / factor: odds for factor, odds in _RISES.items()}
LARGE_FACTOR = 50.0
"""Beyond this, a change is hardly one in use."""
_TRIAL_HOURS, _LEAST_STEPS = 12, 12
_FAHRENHEIT_STEPS, _TENTHS_STEPS = 3.0, 5.5  # times the usual; in between, the first one decides
_ROUGH_DEGREES, _ROUGH_SHARE = 2.5, 0.2


def conversion(case: Case, x: float) -> tuple[float, float] | None:
    """For a temperature that has jumped: the scale and offset of a unit in which it has not."""
    usual, unit, raw = case.usual, case.unit, case.verdict.greatest
    if case.role == OUTPUT or not has_jumped(usual, unit, case.day, x):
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
    for scale, offset, lowest, highest in _CONVERSIONS if _may_be_temperature(case) else ():
        distance = abs((raw - offset) / scale - last)
        # Whatever switches on looks like a change of scale, so ask more of one with no offset.
        # Near 4 °C, tenths look like °F, which is likelier, the more so the older the last value.
        step = usual.largest_step * unit.scale
        is_fresh = case.day > 1 and case.row - usual.last_row <= case.rows_in(1, 1)
        slack = step / 2 if is_fresh else step
        is_close = offset != 0 or (distance < min(step, abs(last) / 4) and miss > slack)
        if distance < miss and is_close and lowest <= low and high <= highest:
            found, miss = (unit.scale * scale, offset + unit.offset * scale), distance
    return found


def by_steps(case: Case) -> tuple[float, float]:
    """The unit of a converted stretch. Near 4 °C, only its steps tell °F from tenths."""
    stretch, unit = case.stretch, case.unit
    found = stretch.scale, stretch.offset
    fahrenheit, tenths = (
        (unit.scale * scale, offset + unit.offset * scale)
        for scale, offset in (_FAHRENHEIT, _TENTHS)
    )
    if found not in (fahrenheit, tenths) or stretch.count < _LEAST_STEPS:
        return found
    step = stretch.steps / (stretch.count - 1) * stretch.scale / unit.scale
    if step > _TENTHS_STEPS * case.before.step:
        return tenths
    return fahrenheit if step < _FAHRENHEIT_STEPS * case.before.step else found


def _may_be_temperature(case: Case) -> bool:
    """Sunshine, rain and counts jump too. They are never negative, and are rough or often zero."""
    usual = case.usual
    is_rough = usual.step * case.unit.scale > _ROUGH_DEGREES and not is_smooth(usual, _ROUGH_SHARE)
    return bool(usual.low < 0 or not (is_rough or (usual.low == 0 and usual.zeros > RARE_ZEROS)))


def is_plainly_a_unit(factor: float) -> bool:
    """Whether it is one between two units, and too large for a change in use."""
    is_large = max(factor, 1 / factor) >= LARGE_FACTOR
    return is_large and any(math.isclose(factor, known) for known in FACTORS)


def _had_begun(case: Case, scale: float) -> bool:
    """Whether the open stretch goes the way of this change of unit."""
    return bool((scale - case.unit.scale) * case.stretch.direction > 0)


def adopt(case: Case, start: float, before: Record, scale: float, offset: float) -> None:
    """Read the rows from `start` on in this unit. `before` is what was usual until then."""
    unit, stretch = case.unit, case.stretch
    if stretch.is_learnt and stretch.start < start and _had_begun(case, scale):
        # It was found late. Its first rows would stand out in the old unit for good.
        before = case.before
        for row, verdict in case.revise(stretch.start).items():
            if row < start and verdict.reason == Reason.ODD:
                verdict.set_aside(Reason.ABSURD)
    for verdict in case.revise(start).values():
        if verdict.may_be_rescaled:
            if is_far(before, (verdict.greatest - offset) / scale):
                verdict.set_aside(Reason.ABSURD)
            else:
                verdict.let_in()
    case.read_in(start, scale, offset)
    recent, places = np.asarray(case.watch.recent), case.places_since(start)
    recent[places] = (recent[places] * unit.scale + unit.offset - offset) / scale
    is_return = (scale, offset) == (unit.old_scale, unit.old_offset)
    # A return settles it, lest a load with two levels flap, unless it is undone within hours.
    trial = case.rows_in(_TRIAL_HOURS, 1)
    is_settled = is_return and start - unit.row > trial
    unit.settled_row = case.row + (trial + 1 if is_settled else 2 * case.hindsight)
    case.unlearn(before)
    if is_return and unit.scale < scale < LARGE_FACTOR * unit.scale:
        # Such a fall that has ended was a rest, and is one the next time too.
        case.usual.standby = abs(before.mean) * unit.scale / scale
    unit.old_scale, unit.old_offset, unit.row = unit.scale, unit.offset, start
    unit.scale, unit.offset = scale, offset
    case.usual.last = recent[places[-1]]
    if case.day > 1:  # two daily rows may yet be a run of a load that recurs
        case.earlier.runs = 0
    case.close_stretch()
    case.close_watch()
