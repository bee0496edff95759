"""Judges each day's use against a regression on the days before it that were not flagged.

A day has two measures: its mean and its base load, the mean of its lowest hours. A load that is
stuck on lifts both alike, and shows in the base load even when heating makes the mean noisy.
Limits are in mean absolute errors, or in shares of the meter's mean use.
"""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import aside, compiled

FELT, SWING, SPREAD, WARMTH, OFF, WEEKDAY, FESTIVE, MAY_SHUT, HEATING = range(9)
"""The traits of a day. SPREAD is that of the temperatures so far, and WARMTH is in it. HEATING
is the share of the mean use that each such spread colder adds."""
EXPECTED, ALERT, START, SETTLED = range(4)
"""The columns of a verdict."""
NEW_NORMAL = 21
"""The flagged days after which a change is learnt."""

_WINDOW, _FEWEST, _LONGEST_GAP = 365, 10, 7
_MEMORY, _LEAST_WEIGHT, _OTHER_TYPE, _BEFORE_A_CHANGE = 0.92, 0.006, 0.5, 0.3
_RIDGE = (1e-9, 0.02, 0.1, 0.02, 0.5, 2.0, 0.3, 0.05)
_TERMS = len(_RIDGE)
_CARRIED, _LATELY = 0.25, 0.4  # of the latest errors: how much, and their memory
_CLIPPED = 6.0
_FAR, _FAR_IF_HEATED, _BOTH = 4.5, 6.5, 2.8
_SMALLEST, _SMALLEST_OF_BOTH = 0.15, 0.21
_STILL, _STILL_SHARE, _STILL_GROWTH = 1.5, 0.6, 0.2
_HEATED, _MOSTLY_HEATED, _MILD = 0.08, 0.25, 0.4
_FLAT, _FAMILIAR, _NEARLY_OFF = 0.5, 0.15, 0.7


@compiled
def judge_days(
    use: Floats, traits: Floats, has_base: bool, knows_holidays: bool, verdicts: Floats
) -> None:
    """`use` is (days, 2), missing on days that cannot be judged. Fills `verdicts`.

    OFF is set on the days that MAY_SHUT and did.
    """
    count = len(use)
    learnt, errors = np.full((count, 2), np.nan), np.full((count, 2), np.nan)
    trust, recency = np.ones(count), _MEMORY ** np.arange(_WINDOW + 1) + _LEAST_WEIGHT
    work = np.zeros((_TERMS + 1, _TERMS + 2))
    fit, error, scale, bias, total = np.zeros((5, 2))
    sign = start = flagged = seen = last = 0
    mean, floor = 0.0, 0.0
    for day in range(count):
        if day - last > _LONGEST_GAP:
            sign = 0
        if np.isnan(use[day, 0]):
            verdicts[day, ALERT], verdicts[day, START] = sign, start
            continue
        last = day
        if use[day, 1] < 0:
            floor = -np.inf
        if traits[day, MAY_SHUT]:
            traits[day, OFF] = _looks_shut(learnt, traits, trust, recency, day, use, work, fit)
        known, widening = _regress(learnt, traits, trust, recency, day, traits[day, OFF], work, fit)
        if known < _FEWEST:
            learnt[day, 0], learnt[day, 1] = use[day, 0], use[day, 1]
            seen += 1
            mean += (abs(use[day, 0]) - mean) / min(seen, _WINDOW)
            continue
        is_judged = _scales(errors, recency, day, scale) >= _FEWEST
        for i in range(2):
            error[i] = use[day, i] - max(floor, fit[i] + _CARRIED * bias[i])
            scale[i] = scale[i] * widening + 0.003 * mean
        verdicts[day, EXPECTED] = use[day, 0] - error[0]
        is_clipped = is_judged
        if sign and not _goes_on(sign, error, scale, total, flagged, mean):
            sign = 0
        if not sign and is_judged:
            is_heated = traits[day, HEATING] > _HEATED
            sign = _begins(error, scale, verdicts[day, EXPECTED], mean, has_base, is_heated)
            if sign > 0 and is_heated and not (has_base and error[1] >= _FLAT * error[0]):
                # Heating that comes on in autumn goes back to what this weather took before.
                usual = _in_like_weather(learnt, traits, day)
                if usual - verdicts[day, EXPECTED] > _FAMILIAR * max(error[0], mean):
                    sign, is_clipped = 0, False
            elif sign < 0:
                if traits[day, HEATING] > _MOSTLY_HEATED and traits[day, WARMTH] > _MILD:
                    sign, is_clipped = 0, False  # the heating goes off for the summer
                elif traits[day, FESTIVE]:
                    sign = 0
                elif not knows_holidays and not traits[day, OFF]:
                    _regress(learnt, traits, trust, recency, day, 1.0, work, total)
                    sign = -1 if use[day, 0] < total[0] - _STILL * scale[0] else 0
            start, flagged = day, 0
            total[0] = total[1] = 0.0
        if sign:
            verdicts[day, ALERT], verdicts[day, START] = sign, start
            flagged += 1
            total[0] += error[0]
            total[1] += error[1]
            if flagged == NEW_NORMAL:
                _settle(learnt, trust, use, start, day, total)
                verdicts[day, SETTLED], sign = 1, 0
                bias[0] = bias[1] = 0.0
            continue
        for i in range(2):
            limit = _CLIPPED * scale[i] if is_clipped else np.inf
            kept = min(max(error[i], -limit), limit)
            learnt[day, i], errors[day, i] = use[day, i] - error[i] + kept, kept / widening
            bias[i] = _LATELY * bias[i] + (1 - _LATELY) * (learnt[day, i] - fit[i])
        seen += 1
        mean += (abs(use[day, 0]) - mean) / min(seen, _WINDOW)


@aside
def _regress(
    learnt: Floats,
    traits: Floats,
    trust: Floats,
    recency: Floats,
    day: int,
    off: float,
    work: Floats,
    fit: Floats,
) -> tuple[int, float]:
    """Weighted ridge regression around this day, whose intercepts go in `fit`.

    Gives the days that it used, and how much the estimate widens an error.
    """
    work[:] = 0.0
    x, known, spread = work[_TERMS], 0, traits[day, SPREAD]
    for past in range(max(0, day - _WINDOW), day):
        if np.isnan(learnt[past, 0]):
            continue
        known += 1
        other = traits[past, OFF] - off
        x[0] = 1.0
        x[1] = (traits[past, FELT] - traits[day, FELT]) / spread
        x[2] = (traits[past, SWING] - traits[day, SWING]) / spread
        x[3], x[4] = other, other * x[1]
        x[5] = other == 0 and traits[past, WEEKDAY] != traits[day, WEEKDAY]
        x[6] = traits[past, FESTIVE] - traits[day, FESTIVE]
        x[7] = np.sqrt(x[1] ** 2 + 1) - 1  # the bend where heating starts
        x[_TERMS], x[_TERMS + 1] = learnt[past, 0], learnt[past, 1]
        weight = recency[day - past] * trust[past] * (_OTHER_TYPE if other else 1.0)
        for a in range(_TERMS):
            for b in range(_TERMS + 2):
                work[a, b] += weight * x[a] * x[b]
    for a in range(_TERMS):
        work[a, a] += _RIDGE[a]
    for a in range(_TERMS - 1, 0, -1):
        for b in range(a):
            factor = work[b, a] / work[a, a]
            for c in range(_TERMS + 2):
                work[b, c] -= factor * work[a, c]
    fit[0], fit[1] = work[0, _TERMS] / work[0, 0], work[0, _TERMS + 1] / work[0, 0]
    return known, np.sqrt(1 + 1 / work[0, 0])


@aside
def _looks_shut(
    learnt: Floats,
    traits: Floats,
    trust: Floats,
    recency: Floats,
    day: int,
    use: Floats,
    work: Floats,
    fit: Floats,
) -> bool:
    """Whether the day is more like a day off. Its rise above the base load ignores a fault."""
    distance = 0.0
    for off in (0.0, 1.0):
        _regress(learnt, traits, trust, recency, day, off, work, fit)
        error = use[day, 0] - fit[0]
        if use[day, 1] != use[day, 0]:
            error -= use[day, 1] - fit[1]
        distance = abs(error) - distance
    return distance < 0


@aside
def _scales(errors: Floats, recency: Floats, day: int, scale: Floats) -> int:
    """The mean absolute errors of late, and how many days they rest on."""
    scale[:] = 0.0
    count, weights = 0, 1e-9
    for past in range(max(0, day - _WINDOW), day):
        if not np.isnan(errors[past, 0]):
            count += 1
            weights += recency[day - past]
            for i in range(2):
                scale[i] += recency[day - past] * abs(errors[past, i])
    for i in range(2):
        scale[i] /= weights
    return count


@aside
def _begins(
    error: Floats, scale: Floats, expected: float, mean: float, has_base: bool, is_heated: bool
) -> int:
    smallest, far = _SMALLEST * mean, _FAR_IF_HEATED if is_heated else _FAR
    if error[0] > max(far * scale[0], smallest):
        return 1
    if min(error[0], error[1]) > _SMALLEST_OF_BOTH * mean:
        both = 0.4 * error[0] / scale[0] + 0.6 * error[1] / scale[1]
        if both > (_BOTH if has_base else _BOTH + 1):
            return 1
    if -error[0] > _NEARLY_OFF * max(expected, mean):
        far = _FAR / 2
    return -1 if -error[0] > max(far * scale[0], smallest) else 0


@aside
def _goes_on(
    sign: int, error: Floats, scale: Floats, total: Floats, flagged: int, mean: float
) -> bool:
    """Whether either measure still shows most of its mean excess. A fall needs the mean."""
    doubt = _STILL * np.sqrt(1 + _STILL_GROWTH * flagged)
    for i in range(2 if sign > 0 else 1):
        usual = max(sign * total[i] / flagged, (_SMALLEST_OF_BOTH if i else _SMALLEST) * mean)
        if sign * error[i] > max(doubt * scale[i], _STILL_SHARE * usual):
            return True
    return False


@aside
def _in_like_weather(learnt: Floats, traits: Floats, day: int) -> float:
    """The mean use on the past year's days of this type and about this temperature."""
    total, weights = 0.0, 1e-9
    for past in range(max(0, day - _WINDOW), day):
        if not np.isnan(learnt[past, 0]) and traits[past, OFF] == traits[day, OFF]:
            weight = np.exp(
                -4 * ((traits[past, FELT] - traits[day, FELT]) / traits[day, SPREAD]) ** 2
            )
            total += weight * learnt[past, 0]
            weights += weight
    return total / weights


@aside
def _settle(
    learnt: Floats, trust: Floats, use: Floats, start: int, day: int, total: Floats
) -> None:
    """Learn the flagged days, and move the earlier ones to their level."""
    for past in range(max(0, day - _WINDOW), day + 1):
        for i in range(2):
            learnt[past, i] = (
                learnt[past, i] + total[i] / NEW_NORMAL if past < start else use[past, i]
            )
        if past < start:
            trust[past] *= _BEFORE_A_CHANGE
