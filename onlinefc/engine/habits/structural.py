"""A Kalman filter that follows a building's level, habits and response to the weather.

Three things make it more than linear. An outlier gets a Huber weight. Two surprises in a row, in
one direction, loosen the level. And each day may turn out to be of the other type, as on an
unannounced holiday: that state is zero with a high prior probability, and Gaussian otherwise.
"""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.habits.structural_states import (
    FADING,
    GAINED,
    IS_OFF,
    JUMP,
    KEPT,
    LEVEL,
    SEASON,
    SHAPE_WEIGHTS,
    SHAPES,
    SLOT,
    SWAP,
    WEEKDAY,
    WEEKDAYS,
    YESTERDAY,
    Rates,
    fill_regressors,
    filter_drivers,
)
from onlinefc.engine.jit import aside, compiled, inlined

# The single numbers in the state.
_WEIGHT, _SCALE, _SURPRISE, _SQUARE, _MIDDLE, _AMPLITUDE, _DRIFT, _SPREAD = range(8)
_CHANCE, _PRIOR_CHANCE, _SWAPPED, _UNIT, NUMBERS = range(8, 13)

_HUBER = 3.6
_BREAK, _LARGEST_BREAK = 4.0, 50.0
_SWAP_MEAN, _SWAP_VARIANCE, _SWAP_MOST = 0.7, 0.033, 0.9
_CHANCES_OFF = (0.015, 0.4, 0.8)  # on a usual workday, at the year's end, and on its two feasts
_CHANCE_WORKING, _CHANCE_AGAIN = 0.002, 0.3
_CAUTION = 3.9  # errors have heavier tails than the filter assumes, so evidence is discounted
_SQUARING_BIAS = 0.6


@compiled
def run(
    readings: Floats,
    now: Floats,
    ahead: Floats,
    calendar: Ints,
    days: Ints,
    leads: Ints,
    waves: Floats,
    priors: Floats,
    fade: Floats,
    rates: Rates,
    noise: float,
    squared: bool,
    along_path: bool,
    state: tuple[Floats, Floats, Floats, Floats, Floats, Floats],
    out: Floats,
) -> None:
    """Learn from each reading and forecast from it, updating `state` in place.

    `calendar` and `days`, which numbers the dates, start at the first reading. `leads` starts
    with 0, and `fade` is what each fading state keeps over each lead.
    """
    mean, packed, numbers, habits, usual, filters = state
    states, lanes = len(mean), len(leads)
    covariance, z = np.empty((states, states)), np.empty((states, lanes))
    gain, total = np.empty(states), np.empty(lanes)
    _copy(packed, covariance, False)
    for t in range(len(readings)):
        filter_drivers(now, ahead, t, leads, calendar[SLOT], rates, along_path, usual, filters)
        reading, off = readings[t], calendar[IS_OFF, t]
        if numbers[_WEIGHT] == 0:
            if reading != reading:
                out[t] = np.nan
                continue
            mean[LEVEL] = numbers[_MIDDLE] = habits[SHAPES : SHAPES + 2] = reading
            _begin_day(mean, covariance, gain, numbers, off, calendar[SEASON, t])
        amplitude = np.sqrt(numbers[_AMPLITUDE])
        fill_regressors(
            z, t, leads, calendar, waves, habits, numbers[_MIDDLE], amplitude, usual, filters
        )
        if reading == reading:
            reading = _observe(
                mean, covariance, gain, numbers, z, reading, noise, priors, rates.scale
            )
            _learn_habits(
                habits, numbers, reading, calendar[SLOT, t], off, calendar[WEEKDAY, t], rates
            )
        _weigh_swap(mean[SWAP], covariance[SWAP, SWAP], numbers)

        swapped = numbers[_SWAPPED]
        shift = (swapped - mean[SWAP]) / covariance[SWAP, SWAP]
        for lane in range(lanes):
            row = t + leads[lane]
            chance = _chance_off(calendar[SEASON, row], numbers[_CHANCE] * (1 - off))
            later = chance * _SWAP_MEAN * (1 - calendar[IS_OFF, row])
            total[lane] = z[SWAP, lane] * (swapped if days[row] == days[t] else later)
        for i in range(states):
            value = mean[i] + shift * covariance[SWAP, i]
            if i < FADING:
                for lane in range(lanes):
                    total[lane] += value * fade[i, lane] * z[i, lane]
            elif i != SWAP:
                for lane in range(lanes):
                    total[lane] += value * z[i, lane]
        for lane in range(1, lanes):
            value = total[lane]
            bias = _SQUARING_BIAS * numbers[_SQUARE]
            out[t, lane - 1] = value * abs(value) + bias if squared else value

        _advance(mean, covariance, priors)
        if days[t + 1] != days[t]:
            _begin_day(
                mean, covariance, gain, numbers, calendar[IS_OFF, t + 1], calendar[SEASON, t + 1]
            )
    _copy(packed, covariance, True)


@aside
def _observe(
    mean: Floats,
    covariance: Floats,
    gain: Floats,
    numbers: Floats,
    z: Floats,
    reading: float,
    noise: float,
    priors: Floats,
    rate: float,
) -> float:
    """Update on a reading. Gives it back without its outlying part, or that of a swapped day."""
    gain[:] = 0.0
    error, variance = reading, noise
    for i in range(len(mean)):
        weight = z[i, 0]
        if weight != 0:
            error -= weight * mean[i]
            for j in range(len(mean)):
                gain[j] += weight * covariance[i, j]
    for i in range(len(mean)):
        variance += gain[i] * z[i, 0]
    # A surprise is judged with the swap held at its best guess.
    slope = gain[SWAP] / covariance[SWAP, SWAP]
    plain_error = error - slope * (numbers[_SWAPPED] - mean[SWAP])
    plain_variance = max(variance - slope * gain[SWAP], noise)
    surprise = plain_error / np.sqrt(plain_variance)
    numbers[_WEIGHT] = numbers[_WEIGHT] * (1 - rate) + 1
    numbers[_SCALE] += (abs(surprise) - numbers[_SCALE]) / numbers[_WEIGHT]
    surprise = surprise / numbers[_SCALE] if numbers[_SCALE] > 0 else 0.0
    jump = min(max(surprise * numbers[_SURPRISE] - _BREAK, 0.0), _LARGEST_BREAK)
    numbers[_SURPRISE] = surprise
    trust = _HUBER / max(abs(surprise), _HUBER)
    numbers[_SQUARE] += ((trust * plain_error) ** 2 - numbers[_SQUARE]) / numbers[_WEIGHT]

    root = 1 / np.sqrt(variance + plain_variance * (1 / trust - 1))
    for i in range(len(mean)):
        gain[i] *= root
        mean[i] += gain[i] * (root * error)
    _take_away(covariance, gain)
    for i in range(LEVEL + 1):
        covariance[i, i] += jump * priors[JUMP, i]
    return float(
        reading - (1 - trust) * plain_error - numbers[_CHANCE] * numbers[_SWAPPED] * z[SWAP, 0]
    )


@inlined
def _learn_habits(
    habits: Floats, numbers: Floats, reading: float, slot: int, off: int, day: int, rates: Rates
) -> None:
    departure, even = reading - habits[SHAPES + off, slot], 1 / numbers[_WEIGHT]
    weight = habits[SHAPE_WEIGHTS + off, slot] * (1 - rates.shape) + 1
    habits[SHAPE_WEIGHTS + off, slot] = weight
    shape = habits[SHAPES + off, slot] + departure / weight
    habits[SHAPES + off, slot] = shape
    if habits[SHAPE_WEIGHTS + 1 - off, slot] == 0:
        habits[SHAPES + 1 - off, slot] = shape
    numbers[_MIDDLE] += even * (shape - numbers[_MIDDLE])
    numbers[_AMPLITUDE] += even * ((shape - numbers[_MIDDLE]) ** 2 - numbers[_AMPLITUDE])
    numbers[_DRIFT] += rates.drift * (departure - numbers[_DRIFT])
    numbers[_SPREAD] += even * (abs(departure) - numbers[_SPREAD])
    detail = (departure - numbers[_DRIFT]) / numbers[_SPREAD] if numbers[_SPREAD] > 0 else 0.0
    habits[YESTERDAY, slot] = detail = min(max(detail, -4.0), 4.0)
    habits[WEEKDAYS + day, slot] += 1.5 * rates.shape * (detail - habits[WEEKDAYS + day, slot])


@inlined
def _weigh_swap(mean: float, variance: float, numbers: Floats) -> None:
    """The chance that today is of the other type, and how far so on average."""
    prior, unit = numbers[_PRIOR_CHANCE], numbers[_UNIT]
    size, variance = min(max(mean, 0.0), _SWAP_MOST), variance * unit**2
    evidence = (mean**2 - (mean - size) ** 2) / variance - _SWAP_MEAN**2 / _SWAP_VARIANCE
    odds = np.log(prior / (1 - prior)) + np.log(variance / _SWAP_VARIANCE) / 2
    numbers[_CHANCE] = 1 / (1 + np.exp(-min(max(odds + evidence / (2 * _CAUTION), -40.0), 40.0)))
    numbers[_SWAPPED] = numbers[_CHANCE] * size


@aside
def _begin_day(
    mean: Floats, covariance: Floats, gain: Floats, numbers: Floats, off: int, season: int
) -> None:
    """Settle yesterday's swap at its best guess, and open today's."""
    variance = covariance[SWAP, SWAP]
    shift = (numbers[_SWAPPED] - mean[SWAP]) / variance
    root = np.sqrt((1 - numbers[_CHANCE]) / variance)
    for i in range(len(mean)):
        mean[i] += shift * covariance[SWAP, i]
        gain[i] = root * covariance[SWAP, i]
    _take_away(covariance, gain)
    unit = max(1.25 * numbers[_SCALE], 1e-3 * np.sqrt(numbers[_AMPLITUDE]))
    numbers[_UNIT] = unit if unit > 0 else 1.0
    covariance[SWAP, :] = covariance[:, SWAP] = 0.0
    mean[SWAP], covariance[SWAP, SWAP] = _SWAP_MEAN, _SWAP_VARIANCE / numbers[_UNIT] ** 2
    chance = _CHANCE_WORKING if off else _chance_off(season, numbers[_CHANCE])
    numbers[_PRIOR_CHANCE], numbers[_SWAPPED] = chance, chance * _SWAP_MEAN


@inlined
def _chance_off(season: int, day_before: float) -> float:
    return max(_CHANCES_OFF[season], _CHANCES_OFF[0] + _CHANCE_AGAIN * day_before)


@inlined
def _take_away(covariance: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        weight = vector[i]
        for j in range(len(vector)):
            covariance[i, j] -= weight * vector[j]


@inlined
def _advance(mean: Floats, covariance: Floats, priors: Floats) -> None:
    for i in range(FADING):
        mean[i] *= priors[KEPT, i]
        for j in range(i, len(mean)):
            covariance[i, j] *= priors[KEPT, i] * priors[KEPT, j]
            covariance[j, i] = covariance[i, j]
    for i in range(len(mean)):
        covariance[i, i] += priors[GAINED, i]


@aside
def _copy(packed: Floats, covariance: Floats, packing: bool) -> None:
    """Between the covariance and its lower triangle, which is all that a state file needs."""
    place = 0
    for i in range(len(covariance)):
        for j in range(i + 1):
            if packing:
                packed[place] = covariance[i, j]
            else:
                covariance[i, j] = covariance[j, i] = packed[place]
            place += 1
