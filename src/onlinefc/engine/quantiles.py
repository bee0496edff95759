"""Tracks the quantiles of each horizon's errors, on a scale that follows the hour and the times."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_STEPS = 0.0012 / np.sqrt(LEVELS * (1 - LEVELS))

# The state of a lane, where BIAS and the next two are for `health`. After the slots comes a ring:
# the scale of each waiting forecast before its hour's factor.
COUNT, _QUICK, _RECENT, _LONG, BIAS, INSIDE_80, INSIDE_95 = range(7)
_LAST, _MOVE, _FLOOR, _HEIGHT, _TYPICAL, _DROPOUT, _STAYS, _QUANTILES = range(7, 15)
_HOURS = _QUANTILES + len(LEVELS)
_HOUR_COUNTS = _HOURS + 24
_SLOTS = _HOUR_COUNTS + 24

# What is kept of each forecast until its reading comes.
MEAN, SCALE, WIDENING = range(3)

# Rates for each hour of data.
_HOUR_RATE, _QUICK_RATE, _RECENT_RATE, _LONG_RATE, _HEALTH_RATE = 0.04, 0.15, 0.005, 0.002, 1 / 168

_OUTLIER = 4.0  # in scales
_LARGEST_RATIO = 5.0
_RECOVERY = 0.7
SAMPLES = 256


def new_state(lanes: int, longest_lead: int) -> tuple[Floats, Floats, Any]:
    """The lanes' state, the forecasts that wait for a reading, and samples of scaled errors."""
    state = np.zeros((lanes, _SLOTS + longest_lead + 1))
    state[:, _QUANTILES:_HOURS] = NORMAL * (0.95 + 0.22 * np.abs(NORMAL))  # with heavy tails
    state[:, _HOURS:_HOUR_COUNTS], state[:, _FLOOR] = 1.0, np.nan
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
        place, phase = row % ring, row % sample_every
        for lane in range(len(horizons)):
            lead = horizons[lane] + delay
            then = place - lead if place >= lead else place - lead + ring
            error, scale = reading - waiting[MEAN, then, lane], waiting[SCALE, then, lane]
            if reading == reading:
                _follow_level(state, lane, reading, error, scale)
            # What was issued during a dropout says nothing of the usual errors.
            if error == error and state[lane, _SLOTS + then] >= 0:
                if (lead - phase) % sample_every == 0 and (scale > 0 or error == 0):
                    sample = (row - lead) // sample_every % SAMPLES
                    samples[sample, lane] = error / scale if scale > 0 else 0.0
                _learn_quantiles(state, lane, reading, error, scale, pace)
                if not state[lane, _DROPOUT]:
                    size = abs(error) / max(1.0, waiting[WIDENING, then, lane])
                    _learn_scale(state, lane, size, state[lane, _SLOTS + then], hours[t], pace)

            lasted = state[lane, _DROPOUT]
            usual = mean[t, lane] if widening[t, lane] == 0 and lasted == 0 else np.nan
            base = _base_scale(state, lane, usual, pace)
            scale = base * state[lane, _HOURS + hours[t + lead]] * max(1.0, widening[t, lane])
            scale = scale if state[lane, COUNT] else np.nan
            state[lane, _STAYS] = lasted / (lasted + _RECOVERY * lead) if lasted > 1 else 0.0
            state[lane, _SLOTS + place] = -1.0 if lasted > 1 else base
            waiting[MEAN, place, lane], waiting[SCALE, place, lane] = mean[t, lane], scale
            waiting[WIDENING, place, lane] = widening[t, lane]
            if phase == 0:
                samples[row // sample_every % SAMPLES, lane] = np.nan
            if len(wanted):
                _issue(state, mean[t, lane], scale, wanted, ordered, out, t, lane)


@compiled
def latest(state: Floats, mean: Floats, scale: Floats, wanted: Floats, out: Floats) -> None:
    """The quantiles of the last row tracked, in `out` (quantiles, 1, lanes)."""
    ordered = np.empty(len(LEVELS))
    for lane in range(len(state)):
        _issue(state, mean[lane], scale[lane], wanted, ordered, out, 0, lane)


@inlined
def _follow_level(state: Floats, lane: int, reading: float, error: float, scale: float) -> None:
    """A dropout is a run of zeros whose first came as a surprise."""
    if reading != 0:
        state[lane, _DROPOUT] = 0.0
        state[lane, _TYPICAL] += 0.05 * (reading - state[lane, _TYPICAL])
    elif state[lane, _DROPOUT] or (state[lane, _LAST] > 0 and error < -_OUTLIER * scale):
        state[lane, _DROPOUT] += 1
    state[lane, _LAST] = reading


@inlined
def _learn_quantiles(
    state: Floats, lane: int, reading: float, error: float, scale: float, pace: float
) -> None:
    state[lane, COUNT] += 1
    rate = max(1 / state[lane, COUNT], _HEALTH_RATE * pace)
    state[lane, BIAS] += rate * (error - state[lane, BIAS])
    for slot, low, high in ((INSIDE_80, 3, 7), (INSIDE_95, 1, 9)):
        above = state[lane, _QUANTILES + low] * scale <= error
        inside = above & (error <= state[lane, _QUANTILES + high] * scale)
        state[lane, slot] += rate * (inside - state[lane, slot])
    # An exact forecast, as of a meter at rest, is on neither side of any quantile.
    if scale > 0 and abs(error) > 1e-12 * abs(reading):
        # Long steps at first; then short ones, since a quantile that wanders is less sharp.
        step = pace * (1 + 800 / (pace * state[lane, COUNT] + 200))
        for i in range(len(LEVELS)):
            below = error <= state[lane, _QUANTILES + i] * scale
            state[lane, _QUANTILES + i] += step * _STEPS[i] * (LEVELS[i] - below)


@inlined
def _learn_scale(
    state: Floats, lane: int, size: float, base: float, hour: int, pace: float
) -> None:
    even, factor = 1 / state[lane, COUNT], state[lane, _HOURS + hour]
    quick = state[lane, _QUICK]
    state[lane, _QUICK] += max(even, _QUICK_RATE * pace) * (size / (0.9 * factor + 0.1) - quick)
    # One large error moves the slower means only so far, but a second one counts in full.
    most = _OUTLIER * max(base, quick) * max(factor, 1.0)
    size = min(size, most) if most > 0 else size
    state[lane, _RECENT] += max(even, _RECENT_RATE * pace) * (size - state[lane, _RECENT])
    state[lane, _LONG] += max(even, _LONG_RATE * pace) * (size - state[lane, _LONG])
    if base > 0:
        state[lane, _HOUR_COUNTS + hour] += 1
        # One or two errors say little about an hour, so it starts from the others.
        rate = max(1 / (state[lane, _HOUR_COUNTS + hour] + 2), _HOUR_RATE * pace)
        state[lane, _HOURS + hour] += rate * (min(size / base, _OUTLIER * (1 + factor)) - factor)


@inlined
def _base_scale(state: Floats, lane: int, mean: float, pace: float) -> float:
    """Errors are larger after large errors, and for a forecast that is high or far from now."""
    recent, ratios = state[lane, _RECENT], 2.0
    if mean == mean:
        rate = max(1 / (state[lane, COUNT] + 1), _RECENT_RATE * pace)
        floor = state[lane, _FLOOR] + rate * (mean - state[lane, _FLOOR])
        state[lane, _FLOOR] = floor = floor if floor < mean else mean
        ratios = _ratio(state, lane, _HEIGHT, mean - floor, rate)
        ratios += _ratio(state, lane, _MOVE, abs(mean - state[lane, _LAST]), rate)
    return float((2 + ratios) * recent + 2 * state[lane, _LONG] + state[lane, _QUICK]) / 7


@inlined
def _ratio(state: Floats, lane: int, slot: int, value: float, rate: float) -> float:
    """A value over its running mean."""
    usual = state[lane, slot] + rate * (value - state[lane, slot])
    state[lane, slot] = usual
    # Rounding errors in a flat forecast must not count as moves.
    blur = 0.01 * state[lane, _RECENT]
    return float(min((value + blur) / (usual + blur), _LARGEST_RATIO)) if blur > 0 else 1.0


@inlined
def _issue(
    state: Floats,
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
        while j > 0 and ordered[j - 1] > state[lane, _QUANTILES + i]:
            ordered[j] = ordered[j - 1]
            j -= 1
        ordered[j] = state[lane, _QUANTILES + i]
    for k in range(len(wanted)):
        i = 1
        while i < len(LEVELS) - 1 and NORMAL[i] < wanted[k]:
            i += 1
        share = (wanted[k] - NORMAL[i - 1]) / (NORMAL[i] - NORMAL[i - 1])
        offset = scale * (ordered[i - 1] + share * (ordered[i] - ordered[i - 1]))
        value = mean + offset
        if state[lane, _STAYS] and value == value:
            # A dropout either goes on, or ends in a reading like those before it.
            ended = (1 + math.erf(wanted[k] / np.sqrt(2))) / 2 > state[lane, _STAYS]
            value = max(max(mean, state[lane, _TYPICAL]) + offset, 0.0) if ended else 0.0
            value = max(value, mean) if wanted[k] > 0 else min(value, mean)
        out[k, t, lane] = value
