"""Whether a spell is in another unit or just unusual, and by what factor."""

import math
from typing import NamedTuple

import numpy as np

from onlinefc.data.screening.case import Case
from onlinefc.data.screening.likeness import UNLIKELY, Likeness, Spell, student
from onlinefc.data.screening.units import FACTORS, LARGE_FACTOR
from onlinefc.data.screening.usual import is_noise, is_register, is_standby, size_of


class _Measure(NamedTuple):
    shift: float
    factor: float
    """One between two units, unless all of those are unlikely."""
    odds: float
    """Of those."""
    is_near: bool
    """To the likeliest of those."""
    abruptness: float


class Cues(NamedTuple):
    """What speaks for or against another unit. Times `WEIGHTS`, they add up to its log odds."""

    one: float
    size: float
    """The square of the factor's logarithm, up to that of 1,000."""
    gain: float
    """For each value."""
    misfit: float
    roughness: float
    """How far its relative steps are from the usual: a new load is smoother or rougher."""
    abruptness: float
    """How well its first step shows the factor: the weather takes hours."""
    roundness: float
    """How near the factor is to one between two units."""
    outside: float
    """The share of its values that lie outside all before."""
    is_daily: float
    has_ended: float
    peak: float
    """The logarithm of its largest value over the largest before."""


WEIGHTS = Cues(
    one=-1.58,
    size=0.16,
    gain=0.73,
    misfit=-0.59,
    roughness=-2.38,
    abruptness=0.42,
    roundness=0.78,
    outside=1.28,
    is_daily=-4.65,
    has_ended=-1.38,
    peak=1.12,
)
"""From benchmarks/screening_weights.py."""
_LEAST_VALUES, _LEAST_GAIN, _LEAST_ERROR, _NEAR = 5, 1.7, 0.02, 0.08
_MOST_MISFIT, _MOST_ROUGHNESS, _COMMON = 0.7, 0.5, 0.3
_GRADUAL = 0.15  # of the shift
_YOUNG_DAYS = 10  # the first may be holidays
_DULL_SHIFT, _LARGE_SHIFT, VAST_SHIFT = math.log(20), math.log(LARGE_FACTOR), math.log(200)
_GRAIN = 0.01
_AROUND = np.arange(-250, 251) * _GRAIN
_SHIFTS, _SHARES = np.log(list(FACTORS)), np.array(list(FACTORS.values()))


def factor_of(case: Case, likeness: Likeness, spell: Spell, has_ended: bool) -> float | None:
    if _is_natural(case, likeness, spell, has_ended):
        return None
    measure = _measured(likeness, spell)
    # Noise has no pattern to be known by, so nothing but the factor tells a unit from a load.
    may_be_standby = (spell.shift > 0 or _is_young(case)) and likeness.is_tight
    if (
        may_be_standby
        and is_noise(case.watch.before)
        and (case.watch.has_recurred or not measure.is_near)
    ):
        return None
    cues = _cues(case, likeness, spell, measure, has_ended)
    if not is_likely(cues):
        return None
    has_shape = cues.misfit < _MOST_MISFIT and cues.roughness < _MOST_ROUGHNESS
    if abs(spell.shift) < _LARGE_SHIFT:  # without the building's shape, it is a change in use
        return measure.factor if has_shape else math.exp(measure.shift)
    if spell.shift < 0 or measure.odds >= _COMMON or (has_shape and not likeness.is_daily):
        return measure.factor
    # Garbage may be of any size, so such a rise needs a common factor.
    is_shapeless = cues.misfit > 3 * _MOST_MISFIT or cues.roughness > 2 * _MOST_ROUGHNESS
    return None if is_shapeless or FACTORS.get(measure.factor, 0) < _COMMON else measure.factor


def is_likely(cues: Cues) -> bool:
    return bool(np.dot(WEIGHTS, cues) > 0)


def _is_young(case: Case) -> bool:
    return bool(case.watch.start - case.watch.before.first_row < _YOUNG_DAYS * case.day)


def _is_natural(case: Case, likeness: Likeness, spell: Spell, has_ended: bool) -> bool:
    """Whether it is too little to go by, or known: a rest, a closure, a load, a register."""
    sizes, usual = np.abs(likeness.values_of(spell)), likeness.usual_sizes
    if len(sizes) < (1 if likeness.is_daily else _LEAST_VALUES) or len(usual) < max(
        2, likeness.day / 2
    ):
        return True
    if spell.gain < _LEAST_GAIN * len(sizes) or (len(sizes) > 1 and sizes.min() == sizes.max()):
        return True
    is_modest, unit = abs(spell.shift) < _LARGE_SHIFT, case.unit
    has_just_returned = unit.old_scale and unit.settled_row <= case.row < unit.row + case.hindsight
    if has_just_returned and abs(spell.shift) < VAST_SHIFT:  # it is a load with two levels
        return True
    if -_DULL_SHIFT < spell.shift < 0 and likeness.is_off_at_night:  # panels under cloud or snow
        return True
    # A unit changes from one row to the next. A net load's steps say little, as it passes zero.
    jump, error = likeness.first_step(spell)
    is_gradual = jump / spell.shift < _GRADUAL and error < _GRADUAL * abs(spell.shift)
    if is_gradual and not has_ended and case.watch.before.low >= 0:
        return True
    if spell.shift < 0:
        if is_modest and _is_young(case) and (has_ended or likeness.is_daily):  # a first weekend
            return True
        is_rest = all(is_standby(case.watch.before, x) for x in (sizes.min(), sizes.max()))
        is_closed = is_modest and likeness.is_flat(spell)
        return is_rest or is_closed or (has_ended and sizes.min() >= usual.min())
    if has_ended and is_modest and sizes.max() <= usual.max():
        return True
    is_left_on = likeness.is_flat(spell) and likeness.misfit(spell) > _MOST_MISFIT
    is_negative = likeness.values_of(spell).max() < 0 <= case.watch.before.low
    return is_left_on or is_negative or is_register(case.stretch)


def _measured(likeness: Likeness, spell: Spell) -> _Measure:
    """By the level, which may follow the weather, and by the first step, which may be chance."""
    error, shifts = _LEAST_ERROR + likeness.level_error(spell), spell.shift + _AROUND
    density, abruptness = student(shifts - spell.shift, error), 0.0
    jump, jump_error = likeness.first_step(spell)
    if not math.isnan(jump):
        jump_error += _LEAST_ERROR
        density *= student(shifts - jump, jump_error) + 2 * UNLIKELY
        gradual = float(student(np.array(jump), jump_error)) + 2 * UNLIKELY
        abruptness = math.log(density.sum() * _GRAIN / gradual)
    density /= density.sum() * _GRAIN
    odds = _SHARES * np.interp(_SHIFTS, shifts, density, left=0, right=0)
    shift, best = float(shifts[density.argmax()]), int(odds.argmax())
    least = UNLIKELY / 5 if abs(shift) > _LARGE_SHIFT else UNLIKELY
    factor = list(FACTORS)[best] if odds[best] > least else math.exp(shift)
    is_near = abs(shift - _SHIFTS[best]) < max(_NEAR, 3 * error)
    return _Measure(shift, factor, float(odds.sum()), is_near, abruptness)


def _cues(case: Case, likeness: Likeness, spell: Spell, measure: _Measure, has_ended: bool) -> Cues:
    before, values = case.watch.before, likeness.values_of(spell)
    outside = float(np.mean((values < before.low) | (values > before.high)))
    peak = math.log(max(np.abs(values).max() / size_of(before), 1))
    if _is_young(case) and 0 < spell.shift < _LARGE_SHIFT:  # the range is not known yet
        outside = peak = 0
    return Cues(
        one=1,
        size=min(abs(spell.shift), 7) ** 2,
        gain=spell.gain / len(values),
        misfit=min(max(likeness.misfit(spell), 0), 3),
        roughness=min(abs(likeness.roughness(spell)), 3) if len(values) >= _LEAST_VALUES else 0,
        abruptness=max(measure.abruptness, -2),
        roundness=math.log(UNLIKELY + min(measure.odds, 2)),
        outside=outside,
        is_daily=likeness.is_daily,
        has_ended=has_ended,
        peak=min(peak, 2),
    )
