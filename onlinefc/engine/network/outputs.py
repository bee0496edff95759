"""Turns what the layers give into forecasts in the meter's unit."""

import numpy as np

from onlinefc.arrays import Floats, Ints, Singles
from onlinefc.engine.jit import aside, compiled, inlined
from onlinefc.engine.network.layers import LEVELS

_LEVELS, _HIGH_95 = len(LEVELS), LEVELS.index(0.975)
_NEAR_ZERO = 0.02  # in scales

# An anchor's discounted sums: of hours; of the network's errors, their sizes, and the sizes of its
# means with and without their lean; and, in scales, of its squared changes and of their products
# with the mixture's errors.
_HOURS, _ERROR, _SIZE, _LEVEL, _OWN_LEVEL, _CHANGES, _AGREEMENT, _SUMS = range(8)
# What waits for a reading.
_MEAN, _OWN_MEAN, _MIXTURE, _CHANGE, _SCALE, _WAITING = range(6)

_MEMORY_HOURS, _REPAYING_HOURS = 8000.0, 500.0
_TOLERATED_BIAS = 0.012  # of the level. To chase less would only add noise.
_MOST_REPAID = 0.2  # of the mean absolute error
_BUSIEST = 2.0  # times the usual mean. A forecast above that is of an event under way.
_TRUST_HOURS, _FIRST_TRUST, _ENOUGH_TRUST = 2000.0, 10.0, 0.7


def new_state(anchors: int, longest_lead: int) -> tuple[Floats, Floats]:
    """The anchors' sums, and their forecasts that wait for a reading."""
    return np.zeros((anchors, _SUMS)), np.full((longest_lead + 1, anchors, _WAITING), np.nan)


@compiled
def finish(
    changes: Singles,
    scales: Singles,
    floors: Floats,
    readings: Floats,
    start: int,
    leads: Ints,
    anchors: Ints,
    nearest: Ints,
    hours: float,
    sums: Floats,
    waiting: Floats,
    mean: Floats,
    spread: Singles,
) -> None:
    """`mean` (rows, lanes) comes as the mixture. `spread` gets the quantiles less the mean.

    Where the network's changes have not paid, the forecast goes back toward the mixture. The mean
    leans against the sum of its past errors, so no bias lasts. And the network cannot hit zero
    exactly, as panels do at night, so what is near zero becomes zero.
    """
    pace = min(hours, 6.0)
    for t in range(len(readings)):
        place, scale = (start + t) % len(waiting), np.float64(scales[t])
        for own in range(len(anchors)):
            then = waiting[place - leads[anchors[own]], own]
            _learn(readings[t], then, pace, sums[own])
        for lane in range(len(leads)):
            own, mixed, change = nearest[lane], mean[t, lane], changes[t, lane]
            centre, total = max(mixed + scale * change[0], floors[t]), sums[own]
            trust = (total[_AGREEMENT] + _FIRST_TRUST) / (total[_CHANGES] + _FIRST_TRUST)
            back = (1 - min(max(trust / _ENOUGH_TRUST, 0.0), 1.0)) * (mixed - centre)
            own_change = centre - mixed
            own_mean = centre + back
            centre = own_mean + _lean(own_mean, pace, total)
            if max(abs(centre), mixed + scale * change[1 + _HIGH_95]) < _NEAR_ZERO * scale:
                centre = 0.0
            mean[t, lane] = centre
            if anchors[own] == lane:
                kept = waiting[place, own]
                kept[_MEAN], kept[_OWN_MEAN], kept[_MIXTURE] = centre, own_mean, mixed
                kept[_CHANGE], kept[_SCALE] = own_change, scale
            for j in range(_LEVELS):
                value = max(mixed + back + scale * change[1 + j], floors[t])
                spread[t, lane, j] = -centre if abs(value) < _NEAR_ZERO * scale else value - centre


@inlined
def _lean(mean: float, pace: float, sums: Floats) -> float:
    """What a mean repays of the sum of past errors."""
    excess = max(abs(sums[_ERROR]) - _TOLERATED_BIAS * sums[_LEVEL], 0.0)
    owed, lean = excess * sums[_HOURS] / _REPAYING_HOURS, 0.0
    if owed > 0:
        share = min(owed, _MOST_REPAID * sums[_SIZE]) / max(sums[_LEVEL], sums[_SIZE])
        lean = np.copysign(share * mean, sums[_ERROR])
    # Errors outweigh the means where use comes in rare events, which the experts take for outliers.
    if sums[_SIZE] > sums[_LEVEL] and sums[_OWN_LEVEL] > 0:
        missed = sums[_LEVEL] + sums[_ERROR] - sums[_OWN_LEVEL] + np.copysign(owed, sums[_ERROR])
        weight = min(abs(mean) / sums[_OWN_LEVEL], _BUSIEST * pace / sums[_HOURS])
        lean += min(max(missed, 0.0), sums[_SIZE] - sums[_LEVEL]) * weight
    return float(lean)


@aside
def _learn(reading: float, issued: Floats, pace: float, sums: Floats) -> None:
    error, scale = reading - issued[_MEAN], issued[_SCALE]
    if error != error or scale <= 0:
        return
    kept = 1 - pace / _MEMORY_HOURS
    sums[_HOURS] = kept * sums[_HOURS] + pace
    sums[_ERROR] = kept * sums[_ERROR] + error
    sums[_SIZE] = kept * sums[_SIZE] + abs(error)
    sums[_LEVEL] = kept * sums[_LEVEL] + abs(issued[_MEAN])
    sums[_OWN_LEVEL] = kept * sums[_OWN_LEVEL] + abs(issued[_OWN_MEAN])
    change = issued[_CHANGE] / scale
    # A few large changes must not decide it. A row of any length counts as an hour at most.
    kept, weight = 1 - pace / _TRUST_HOURS, min(pace, 1.0) / (1 + change * change)
    agreement = change * min(max((reading - issued[_MIXTURE]) / scale, -30.0), 30.0)
    sums[_CHANGES] = kept * sums[_CHANGES] + weight * change * change
    sums[_AGREEMENT] = kept * sums[_AGREEMENT] + weight * agreement
