"""Whether a spell is in another unit or just unusual, and by what factor."""

import math
from typing import NamedTuple

import numpy as np

from onlinefc.data.screening.case import Case
from onlinefc.data.screening.likeness import UNLIKELY, VAST_SHIFT, Likeness, Spell, student
from onlinefc.data.screening.recurrence import RECURRING_GROWTH
from onlinefc.data.screening.resolution import factor_by_resolution
from onlinefc.data.screening.units import FACTORS, LARGE_FACTOR
from onlinefc.data.screening.usual import is_noise, is_register, is_standby
from onlinefc.engine.readings.memory import OUTPUT


class Change(NamedTuple):
    factor: float
    odds: float
    """The logarithm of the odds that it is one of unit."""


class _Measure(NamedTuple):
    shift: float
    factor: float
    """One between two units, unless all of those are unlikely."""
    odds: float
    """Of those."""
    is_near: bool
    """To the likeliest of those."""
    abruptness: float
    is_gradual: bool


class Cues(NamedTuple):
    """What speaks for or against another unit. Times their weights, they add up to its log odds."""

    one: float
    size: float
    """The factor's logarithm, up to that of 1,000."""
    is_rise: float
    gain: float
    """For each value."""
    misfit: float
    roughness: float
    """How far its relative steps are from the usual: a new load is smoother or rougher."""
    abruptness: float
    """How well its first step shows the factor."""
    is_gradual: float
    """Whether no step shows it: a unit changes at once, and the weather takes hours."""
    roundness: float
    """How near the factor is to one between two units."""
    outside: float
    """The share of its values that lie outside all before."""
    keeps_resolution: float
    has_ended: float
    has_returned: float
    """Whether the level has lately changed by as much and back, as a load with two levels does."""
    is_rest: float
    """Whether it is a modest fall that is flat, as in a closure, or may be a first weekend."""
    is_dull: float
    """Whether it is a modest fall in a meter that is off at night, as panels are."""


# For a modest and a large factor in finer rows, and then for the same in daily rows.
WEIGHTS = np.array(
    [
        (-0.99, 5.4, -7.68, 6.52),  # one
        (0.83, -0.31, 1.18, -0.06),  # size
        (-0.22, -4.15, 1.91, -2.26),  # is_rise
        (0.44, 0.33, 0.49, 0.03),  # gain
        (-0.76, -0.98, -0.86, -0.65),  # misfit
        (-2.57, -2.97, -0.97, 0.0),  # roughness
        (0.23, 0.3, 0.38, -0.1),  # abruptness
        (-2.23, -9.73, 2.08, 3.35),  # is_gradual
        (1.16, 0.97, 0.81, 1.29),  # roundness
        (0.35, 2.66, 2.8, 2.2),  # outside
        (-0.97, -1.19, -0.88, 0.05),  # keeps_resolution
        (-0.83, -0.79, -1.45, -1.98),  # has_ended
        (-7.52, -5.11, -7.33, -7.63),  # has_returned
        (-2.49, 0.0, 1.22, 0.0),  # is_rest
        (-7.83, 0.0, -2.4, 0.0),  # is_dull
    ]
)
"""From benchmarks/screening_weights.py."""
_LEAST_VALUES, _LEAST_GAIN, _LEAST_ERROR, _NEAR = 5, 0.8, 0.02, 0.08
_MOST_MISFIT, _MOST_ROUGHNESS = 0.7, 0.5
_LEAST_CHANCE, _SURE_DAYS, _INPUT_ODDS = 1e-6, 3, 1.5
_GRADUAL = 0.2  # of the shift
_YOUNG_DAYS = 10  # the first may be holidays
_DULL_SHIFT, _LARGE_SHIFT = math.log(20), math.log(LARGE_FACTOR)
_GRAIN = 0.01
_AROUND = np.arange(-250, 251) * _GRAIN
_SHIFTS, _SHARES = np.log(list(FACTORS)), np.array(list(FACTORS.values()))


def change_of(case: Case, likeness: Likeness, spell: Spell, has_ended: bool) -> Change | None:
    sizes, usual = np.abs(likeness.values_of(spell)), likeness.usual_sizes
    is_few = len(sizes) < (1 if likeness.is_daily else _LEAST_VALUES)
    if is_few or len(usual) < max(2, likeness.day / 2) or is_register(case.stretch):
        return None
    if spell.gain < _LEAST_GAIN * len(sizes) or (len(sizes) > 1 and sizes.min() == sizes.max()):
        return None
    edge = len(sizes) // 5  # its ends are not sure
    exact = factor_by_resolution(usual, sizes[edge : len(sizes) - edge], spell.shift)
    if exact and exact != 1:
        return Change(exact, math.inf)
    measure = _measured(likeness, spell)
    if _is_natural(case, likeness, spell, measure):
        return None
    cues = _cues(case, likeness, spell, measure, has_ended, exact == 1)
    is_large = abs(spell.shift) >= _LARGE_SHIFT
    odds = log_odds(cues, 2 * likeness.is_daily + is_large)
    if not (_is_followed if case.role == OUTPUT else _is_converted)(likeness, spell, cues, odds):
        return None
    has_shape = cues.misfit < _MOST_MISFIT and cues.roughness < _MOST_ROUGHNESS
    # Without the building's shape, a modest factor is a change in use.
    return Change(measure.factor if has_shape or is_large else math.exp(measure.shift), odds)


def log_odds(cues: Cues, kind: int) -> float:
    return float(np.dot(cues, WEIGHTS[:, kind]))


def _is_followed(likeness: Likeness, spell: Spell, cues: Cues, odds: float) -> bool:
    """Daily readings have no shape to spoil, so they follow any large new rise that lasts."""
    is_over = cues.has_ended or cues.has_returned
    has_lasted = len(likeness.values_of(spell)) >= _SURE_DAYS and not is_over
    is_credible = _LARGE_SHIFT <= spell.shift < math.log(RECURRING_GROWTH) and cues.outside == 1
    return odds > 0 or (likeness.is_daily and has_lasted and is_credible)


def _is_converted(likeness: Likeness, spell: Spell, cues: Cues, odds: float) -> bool:
    """To convert an input's real change would hide it from the model, so that takes more."""
    if likeness.is_daily and likeness.has_many_zeros:
        return False  # rain has no usual size
    if abs(spell.shift) > VAST_SHIFT:
        return odds > 0
    return odds > _INPUT_ODDS and (spell.shift > 0 or cues.outside > 0.5)


def _is_young(case: Case) -> bool:
    return bool(case.watch.start - case.watch.before.first_row < _YOUNG_DAYS * case.day)


def _is_natural(case: Case, likeness: Likeness, spell: Spell, measure: _Measure) -> bool:
    """Whether it is chance, a standby, or a load that starts from one or is left on."""
    before, values = case.watch.before, likeness.values_of(spell)
    # Noise has no pattern to be known by, so nothing but the factor tells a unit from a load.
    was_standby = (spell.shift > 0 or _is_young(case)) and likeness.is_tight and is_noise(before)
    if was_standby and (case.watch.has_recurred or not measure.is_near):
        return True
    if spell.shift < 0:
        # What passes through zero, as a temperature does, is at times tiny by chance.
        may_cross = case.role != OUTPUT or before.low < 0
        if may_cross and (2 * math.exp(spell.shift)) ** len(values) > _LEAST_CHANCE:
            return True
        return all(is_standby(before, x) for x in (np.abs(values).min(), np.abs(values).max()))
    is_left_on = likeness.is_flat(spell) and likeness.misfit(spell) > _MOST_MISFIT
    return bool(is_left_on or values.max() < 0 <= before.low)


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
    return _Measure(shift, factor, float(odds.sum()), is_near, abruptness, jump / shift < _GRADUAL)


def _cues(
    case: Case, likeness: Likeness, spell: Spell, measure: _Measure, has_ended: bool, is_kept: bool
) -> Cues:
    before, unit, values = case.watch.before, case.unit, likeness.values_of(spell)
    outside = float(np.mean((values < before.low) | (values > before.high)))
    is_modest, is_young = abs(spell.shift) < _LARGE_SHIFT, _is_young(case)
    is_back = unit.settled_row <= case.row < unit.row + case.hindsight
    is_weekend = is_young and (has_ended or likeness.is_daily)
    return Cues(
        one=1,
        size=min(abs(spell.shift), 7),
        is_rise=spell.shift > 0,
        gain=spell.gain / len(values),
        misfit=min(max(likeness.misfit(spell), 0), 3),
        roughness=min(abs(likeness.roughness(spell)), 3) if len(values) >= _LEAST_VALUES else 0,
        abruptness=measure.abruptness,
        is_gradual=measure.is_gradual and before.low >= 0,  # a net load's steps say little
        roundness=math.log(UNLIKELY + min(measure.odds, 2)),
        outside=0 if is_young and is_modest else outside,  # the range is not known yet
        keeps_resolution=is_kept,
        has_ended=has_ended,
        has_returned=is_back
        and abs(abs(spell.shift) - abs(math.log(unit.old_scale / unit.scale))) < 1,
        is_rest=is_modest and spell.shift < 0 and (is_weekend or likeness.is_flat(spell)),
        is_dull=-_DULL_SHIFT < spell.shift < 0 and likeness.has_many_zeros,
    )
