"""Judges each day's use against a drifting regression on the earlier days that were not flagged.

A day has two measures: its mean and its base load, that of its lowest hour. A load that is stuck
on lifts both alike, and shows in the base load even when heating makes the mean noisy.
Limits are in mean absolute errors, or in shares of the meter's size: about a year's mean use.
A pair of limits is for a meter without heating, and for one with it.
"""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.analyst.drifting import dot, error_variance, learn, pass_a_day
from onlinefc.engine.jit import aside, compiled

FELT, WARMTH, HEATING, OFF, FESTIVE, YEAR_END, WEEKEND = range(7)
"""The traits of a day. WARMTH is in standard deviations of the temperatures so far, and HEATING
is the share of the mean use that each of them adds in the cold."""
EXPECTED, ALERT, START, SETTLED = range(4)
"""The columns of a verdict."""
NEW_NORMAL = 21
"""The flagged days after which a change is learnt."""
UNSEEN = 14
"""The first days, of which nothing is expected."""

_UNSCORED, _UNJUDGED, _LONGEST_GAP, _MOST_SEASONS, _YEAR = 7, 20, 7, 240, 365  # days
_HEATED, _MOSTLY_HEATED, _MILD = 0.15, 0.25, 0.5
_UNHEATED_DRIFT, _TALLEST = 0.43, 4.0
_MEMORY, _LONG_RUN, _LEAST_ERROR, _CLIPPED = 0.86, 0.12, 0.005, 6.0
_WINTER_EXCESS, _OF_EXPECTED = 0.63, 0.3
_FAR, _FALL, _SMALLEST, _NEARLY_OFF = (5.0, 8.0), (4.5, 6.5), 0.15, 0.7
_STUCK, _STUCK_BY_DAY, _SMALLEST_STUCK, _LEAST_OF_EACH, _BASE_WEIGHT = (
    (3.1, 4.1),
    0.7,
    0.22,
    0.13,
    0.55,
)
_STILL, _STILL_SHARE, _STILL_GROWTH = 1.6, 0.6, 0.06
_STILL_STUCK, _STILL_STUCK_SHARE = 0.9, 0.4
_FLAT, _FAMILIAR, _NEW_SEASON, _EDGE, _NEAR = 0.5, 0.125, 0.6, 0.3, 1.2
_LIKE_A_HOLIDAY, _LONGEST_HOLIDAY = 0.3, 2


@compiled
def judge_days(
    use: Floats,
    traits: Floats,
    design: Floats,
    spreads: Floats,
    curve: int,
    has_base: bool,
    knows_holidays: bool,
    verdicts: Floats,
) -> None:
    """Fills `verdicts`.

    Args:
        use: (days, 2), missing on days that cannot be judged.
        design: (days, 2, 2, terms): for a workday and for a day off, the part of each term that is
            fixed, and the part that the curve's height scales.
        spreads: (2, terms): each coefficient's prior standard deviation, and its drift in a day.
        curve: How many terms, from the first, make the curve of use against the temperature.
    """
    covariance, coefficients = np.diag(spreads[0] ** 2), np.zeros((2, spreads.shape[1]))
    x, gain, drift = np.zeros((3, spreads.shape[1]))
    fit, error, scale, lately, long_run = np.zeros((5, 2))
    learnt, excess = np.full(len(use), np.nan), np.zeros(4)
    # `excess` has an alert's means: of the two errors, the flat excess and the expected use.
    sign = start = flagged = seen = last = shut = 0
    day = replayed = -1
    mean, floor, is_stuck = 0.0, 0.0, False
    while day + 1 < len(use):
        day += 1
        today, verdict = traits[day], verdicts[day]
        sensitive = min(abs(today[HEATING]) / _HEATED, 1.0)
        heated = sensitive if today[HEATING] > 0 else 0.0
        for term in range(len(x)):
            drift[term] = spreads[1, term] ** 2
            if 0 < term < curve:
                drift[term] *= _between((_UNHEATED_DRIFT, 1.0), sensitive)
        pass_a_day(coefficients, covariance, drift)
        if day - last > _LONGEST_GAP:
            sign = 0
        if np.isnan(use[day, 0]):
            if day > replayed:
                verdict[ALERT], verdict[START] = sign, start
            continue
        last = day
        if use[day, 1] < 0:
            floor = -np.inf

        height, is_off = 1.0, today[OFF] > 0
        if mean > 0 and floor == 0:
            height = min(max(dot(coefficients[0], design[day, 0, 0, :curve]) / mean, 0), _TALLEST)
        # At the year's end a building may be open or shut, and many boilers ignore holidays.
        is_either = today[FESTIVE] > 0 and (heated == 1 if is_off else today[YEAR_END] > 0)
        if (is_either and not today[WEEKEND]) or not (is_off or knows_holidays):
            at_work = _miss(coefficients, design[day, 0], height, use[day], has_base, x)
            at_rest = _miss(coefficients, design[day, 1], height, use[day], has_base, x)
            looks_shut = at_rest < at_work * (1 if is_either else _LIKE_A_HOLIDAY)
            may_be_holiday = seen >= UNSEEN and shut < _LONGEST_HOLIDAY and sign >= 0
            is_off = looks_shut and (is_either or may_be_holiday)
            shut = shut + 1 if looks_shut else 0
        _fill(x, design[day, int(is_off)], height)
        variance = error_variance(covariance, x, gain)
        for i in range(2):
            fit[i] = dot(coefficients[i], x)
            error[i] = use[day, i] - max(fit[i], floor)
            usual = _between((lately[i], long_run[i]), _LONG_RUN)
            scale[i] = usual * np.sqrt(variance) + _LEAST_ERROR * mean

        is_clipped = day > replayed and seen >= _UNJUDGED
        if day > replayed and seen >= UNSEEN:
            verdict[EXPECTED] = use[day, 0] - error[0]
        if is_clipped:
            # A heated building's first months overstate its year, if they are the winter.
            size = mean * (1 - _WINTER_EXCESS * heated * max(0, 1 - seen / _MOST_SEASONS))
            size = max(size, _OF_EXPECTED * fit[0])
            base = use[day, 1] - floor
            if sign and is_stuck and not _is_still_stuck(error, scale, excess, flagged, base):
                is_stuck = False
                sign = 0 if excess[1] > _FLAT * excess[0] else sign
            if sign and not is_stuck:
                goes_on = _goes_on(sign, error[0], scale[0], fit[0], excess, size)
                sign = sign if goes_on else 0
            if not sign:
                is_stuck = _is_stuck(error, scale, base, size, heated, has_base)
                sign = 1 if is_stuck else _begins(error[0], scale[0], fit[0], mean, size, heated)
                if sign and _is_the_season(sign, learnt, traits, day, error, fit[0], mean, seen):
                    sign, is_clipped = 0, False
                    covariance[0, 0] += variance
                    variance = error_variance(covariance, x, gain)
                elif sign < 0 and today[FESTIVE]:
                    sign = 0
                start, flagged = day, 0
                excess[:] = 0.0
        if sign:
            verdict[ALERT], verdict[START] = sign, start
            flagged += 1
            for i, part in enumerate((error[0], error[1], _flat_excess(error, scale)[0], fit[0])):
                excess[i] += (part - excess[i]) / flagged
            if flagged == NEW_NORMAL:
                # Go through the flagged days again, and learn them with the level set free.
                verdict[SETTLED], sign, replayed, day = 1, 0, day, start - 1
                covariance *= 2
                covariance[0, 0] += 1e3 * variance
            continue

        seen += 1
        scored = seen - _UNSCORED
        learnt[day] = use[day, 0]
        mean += (abs(use[day, 0]) - mean) / min(seen, _YEAR)
        for i in range(2):
            limit = _CLIPPED * scale[i] if is_clipped else np.inf
            if scored > 0:
                miss = min(abs(error[i]), limit) / np.sqrt(variance)
                lately[i] += (miss - lately[i]) * (1 - _MEMORY) / (1 - _MEMORY**scored)
                long_run[i] += (miss - long_run[i]) / min(scored, _YEAR)
            error[i] = min(max(use[day, i] - fit[i], -limit), limit)
        learn(coefficients, covariance, gain, variance, error)


@aside
def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


@aside
def _fill(x: Floats, parts: Floats, height: float) -> None:
    for term in range(len(x)):
        x[term] = parts[0, term] + height * parts[1, term]


@aside
def _miss(
    coefficients: Floats, parts: Floats, height: float, use: Floats, has_base: bool, x: Floats
) -> float:
    """The error in the day's rise above its base load, which a stuck load leaves alone."""
    _fill(x, parts, height)
    error = use[0] - dot(coefficients[0], x)
    if has_base:
        error -= use[1] - dot(coefficients[1], x)
    return float(abs(error))


@aside
def _flat_excess(error: Floats, scale: Floats) -> tuple[float, float]:
    """The constant load that explains both errors best, and its size in its own errors."""
    of_mean, of_base = 1 / scale[0] ** 2, _BASE_WEIGHT / scale[1] ** 2
    load = (of_mean * error[0] + of_base * error[1]) / (of_mean + of_base)
    return load, load * np.sqrt(of_mean + of_base)


@aside
def _is_stuck(
    error: Floats, scale: Floats, base: float, size: float, heated: float, has_base: bool
) -> bool:
    load, clarity = _flat_excess(error, scale)
    if not has_base:
        clarity *= _STUCK_BY_DAY
    is_large = min(load, base) > _SMALLEST_STUCK * size
    is_in_both = min(error[0], error[1]) > _LEAST_OF_EACH * size
    return bool(is_large and is_in_both and clarity > _between(_STUCK, heated))


@aside
def _is_still_stuck(error: Floats, scale: Floats, excess: Floats, days: int, base: float) -> bool:
    load, clarity = _flat_excess(error, scale)
    is_clear = clarity > _STILL_STUCK * (1 + _STILL_GROWTH * days) and error[0] > -scale[0]
    is_large = load > _STILL_STUCK_SHARE * excess[2] and base > _STILL_SHARE * excess[2]
    return bool(is_clear and is_large)


@aside
def _begins(
    error: float, scale: float, expected: float, mean: float, size: float, heated: float
) -> int:
    if abs(error) <= _SMALLEST * size:
        return 0
    if error > 0:
        return int(error > _between(_FAR, heated) * scale)
    is_nearly_off = -error > _NEARLY_OFF * max(expected, mean)
    return -int(-error > (_FALL[0] / 2 if is_nearly_off else _between(_FALL, heated)) * scale)


@aside
def _goes_on(
    sign: int, error: float, scale: float, expected: float, excess: Floats, size: float
) -> bool:
    """Whether the day's mean still shows most of the alert's excess. A quiet day may show less."""
    least = _STILL_SHARE * max(sign * excess[0], _SMALLEST * size)
    if 0 < expected < excess[3]:
        least *= max(expected / excess[3], 0.5)
    return bool(sign * error > max(least, _STILL * scale))


@aside
def _is_the_season(
    sign: int,
    learnt: Floats,
    traits: Floats,
    day: int,
    error: Floats,
    expected: float,
    mean: float,
    seen: int,
) -> bool:
    """Whether the heating has gone off for the summer, or come on, or met weather that is new."""
    felt, heating = traits[day, FELT], traits[day, HEATING]
    if sign < 0:
        return bool(heating > _MOSTLY_HEATED and traits[day, WARMTH] > _MILD)
    total, weights, least, coldest = 0.0, 1e-9, np.inf, np.inf
    for past in range(max(0, day - _YEAR), day):
        if not np.isnan(learnt[past]):
            warmer = (traits[past, FELT] - felt) * np.sign(heating)  # the other way for cooling
            coldest = min(coldest, warmer)
            if traits[past, OFF] == traits[day, OFF]:
                weight = np.exp(-4 * warmer**2)
                total += weight * learnt[past]
                weights += weight
                least = min(least, learnt[past])
    if seen < _MOST_SEASONS and abs(heating) > _HEATED:
        is_first_cold = coldest > -_EDGE and error[0] > _NEW_SEASON * mean
        # The curve flattens somewhere, which only the first warm days can show.
        is_first_warm = expected * _NEAR < least < np.inf and expected + error[0] < _NEAR * least
        if is_first_cold or is_first_warm:
            return True
    # Heating that comes on in autumn goes back to what this weather took before.
    is_familiar = total / weights - expected > _FAMILIAR * max(error[0], mean)
    is_flat = error[1] >= _FLAT * error[0] and error[1] != error[0]  # equal for daily readings
    return bool(is_familiar and heating > _HEATED / 2 and not is_flat)
