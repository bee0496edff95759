"""Tracks the quantiles of each horizon's errors, on a scale that follows the hour and the times."""

from statistics import NormalDist
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_STEPS = 0.005 / np.sqrt(LEVELS * (1 - LEVELS))

# The state of a lane. The last three are for `health`.
COUNT, _RECENT, _LONG, BIAS, INSIDE_80, INSIDE_95 = range(6)
_QUANTILES = 6
_HOURS = _QUANTILES + len(LEVELS)
_HOUR_COUNTS = _HOURS + 24
_SLOTS = _HOUR_COUNTS + 24

# What is kept of each forecast until its reading comes.
MEAN, SCALE, WIDENING = range(3)

# Rates for each hour of data.
_HOUR_RATE, _RECENT_RATE, _LONG_RATE, _HEALTH_RATE = 0.05, 0.01, 0.002, 1 / 168

SAMPLES = 256


def new_state(lanes: int, longest_lead: int) -> tuple[Floats, Floats, Any]:
    """The lanes' state, the forecasts that wait for a reading, and samples of scaled errors."""
    state = np.zeros((lanes, _SLOTS))
    state[:, _QUANTILES:_HOURS] = NORMAL * np.sqrt(np.pi / 2)
    waiting = np.full((3, longest_lead + 1, lanes), np.nan)
    return state, waiting, np.full((SAMPLES, lanes), np.nan, dtype=np.float32)


@compiled
def track(
    mean: Floats,
    widening: Any,
    readings: Floats,
    hours: Ints,
    start: int,
    horizons: Ints,
    delay: int,
    pace: float,
    sample_every: int,
    state: Floats,
    waiting: Floats,
    samples: Any,
    wanted: Floats,
    out: Floats,
) -> None:
    """Learn from each reading as it falls due, and then issue that row's quantiles.

    `hours` is the hour of day from row `start - delay` on, and `pace` the hours in a row, up
    to 1. `out` (quantiles, rows, lanes) gets the quantiles whose normal scores are `wanted`.
    """
    ring = waiting.shape[1]
    ordered = np.empty(len(LEVELS))
    for t in range(len(mean)):
        row, reading = start + t, readings[t]
        place = row % ring
        for lane in range(len(horizons)):
            own = state[lane]
            lead = horizons[lane] + delay
            then = place - lead if place >= lead else place - lead + ring
            error = reading - waiting[MEAN, then, lane]
            if error == error:
                scale = waiting[SCALE, then, lane]
                if (row - lead) % sample_every == 0 and (scale > 0 or error == 0):
                    sample = (row - lead) // sample_every % SAMPLES
                    samples[sample, lane] = error / scale if scale > 0 else 0.0
                own[COUNT] += 1
                even = 1 / own[COUNT]
                rate = max(even, _HEALTH_RATE * pace)
                own[BIAS] += rate * (error - own[BIAS])
                for slot, low, high in ((INSIDE_80, 3, 7), (INSIDE_95, 1, 9)):
                    inside = (
                        own[_QUANTILES + low] * scale <= error <= own[_QUANTILES + high] * scale
                    )
                    own[slot] += rate * (inside - own[slot])
                # An exact forecast, as of a meter at rest, is on neither side of any quantile.
                if scale > 0 and abs(error) > 1e-12 * abs(reading):
                    for i in range(len(LEVELS)):
                        below = error <= own[_QUANTILES + i] * scale
                        own[_QUANTILES + i] += pace * _STEPS[i] * (LEVELS[i] - below)
                size = abs(error) / max(1.0, waiting[WIDENING, then, lane])
                own[_RECENT] += max(even, _RECENT_RATE * pace) * (size - own[_RECENT])
                own[_LONG] += max(even, _LONG_RATE * pace) * (size - own[_LONG])
                hour = hours[t]
                own[_HOUR_COUNTS + hour] += 1
                rate = max(1 / own[_HOUR_COUNTS + hour], _HOUR_RATE * pace)
                own[_HOURS + hour] += rate * (size - own[_HOURS + hour])

            hour = hours[t + lead]
            scale = own[_RECENT] if own[COUNT] else np.nan
            if own[_HOUR_COUNTS + hour] and own[_LONG] > 0:
                # One or two errors say little about an hour, so it starts from the others.
                trust = own[_HOUR_COUNTS + hour] / (own[_HOUR_COUNTS + hour] + 1)
                scale *= trust * own[_HOURS + hour] / own[_LONG] + (1 - trust)
            scale *= max(1.0, widening[t, lane])
            waiting[MEAN, place, lane], waiting[SCALE, place, lane] = mean[t, lane], scale
            waiting[WIDENING, place, lane] = widening[t, lane]
            if row % sample_every == 0:
                samples[row // sample_every % SAMPLES, lane] = np.nan
            if len(wanted):
                _issue(own, mean[t, lane], scale, wanted, ordered, out, t, lane)


@compiled
def latest(state: Floats, mean: Floats, scale: Floats, wanted: Floats, out: Floats) -> None:
    """The quantiles of the last row tracked, in `out` (quantiles, 1, lanes)."""
    ordered = np.empty(len(LEVELS))
    for lane in range(len(state)):
        _issue(state[lane], mean[lane], scale[lane], wanted, ordered, out, 0, lane)


@compiled
def _issue(
    own: Floats,
    mean: float,
    scale: float,
    wanted: Floats,
    ordered: Floats,
    out: Floats,
    t: int,
    lane: int,
) -> None:
    for i in range(len(LEVELS)):
        j = i
        while j > 0 and ordered[j - 1] > own[_QUANTILES + i]:
            ordered[j] = ordered[j - 1]
            j -= 1
        ordered[j] = own[_QUANTILES + i]
    for k in range(len(wanted)):
        i = 1
        while i < len(LEVELS) - 1 and NORMAL[i] < wanted[k]:
            i += 1
        share = (wanted[k] - NORMAL[i - 1]) / (NORMAL[i] - NORMAL[i - 1])
        out[k, t, lane] = mean + scale * (ordered[i - 1] + share * (ordered[i] - ordered[i - 1]))
