"""Tracks the quantiles of each horizon's errors, on a scale that follows the hour and the times."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.intervals import error_scale
from onlinefc.engine.intervals.error_scale import (
    DROPOUT,
    HOURS,
    SLOTS,
    TYPICAL,
    base_scale,
    follow_level,
    learn_scale,
    room,
)
from onlinefc.engine.jit import compiled, inlined

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_STEPS = 0.0008 / np.sqrt(LEVELS * (1 - LEVELS))

_LOW_95, _LOW_80, _HIGH_80, _HIGH_95 = 1, 3, 7, 9

# The state of a lane, after that of its scale. The first three are for `health`. Last comes a ring
# with three numbers for each waiting forecast: its scale before its hour's factor, and its room.
COUNT = error_scale.COUNT
BIAS, INSIDE_80, INSIDE_95, _STAYS, _STEPS_TAKEN, _QUANTILES = range(SLOTS, SLOTS + 6)
_RING = _QUANTILES + len(LEVELS)

# What is kept of each forecast until its reading comes.
MEAN, SCALE, WIDENING = range(3)

_HEALTH_RATE = 1 / 168
RECOVERY = 0.7
"""A dropout that has lasted n rows goes on for k more with a chance of n / (n + RECOVERY × k)."""


def new_state(lanes: int, longest_lead: int) -> tuple[Floats, Floats]:
    """The lanes' state, and the forecasts that wait for a reading."""
    state = np.zeros((lanes, _RING + 3 * (longest_lead + 1)))
    state[:, _QUANTILES:_RING] = NORMAL * (0.95 + 0.22 * np.abs(NORMAL))  # with heavy tails
    error_scale.prepare(state)
    waiting = np.full((3, longest_lead + 1, lanes), np.nan)
    return state, waiting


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
    state: Floats,
    waiting: Floats,
    wanted: Floats,
    out: Floats,
    ranks: Any,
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
            lead = horizons[lane] + delay
            then = place - lead if place >= lead else place - lead + ring
            error, scale = reading - waiting[MEAN, then, lane], waiting[SCALE, then, lane]
            kept = _RING + 3 * then
            ranks[t, lane] = np.nan
            if reading == reading:
                follow_level(state, lane, reading, error, scale, pace)
            # What was issued during a dropout says nothing of the usual errors.
            if error == error and state[lane, kept] >= 0:
                if scale > 0:
                    ranks[t, lane] = _normal_score(state, lane, error / scale)
                _learn_quantiles(state, lane, reading, error, scale, kept, pace)
                if not state[lane, DROPOUT]:
                    size = abs(error) / max(1.0, waiting[WIDENING, then, lane])
                    learn_scale(state, lane, size, state[lane, kept], hours[t], pace)

            lasted = state[lane, DROPOUT]
            usual = mean[t, lane] if widening[t, lane] == 0 and lasted == 0 else np.nan
            base = base_scale(state, lane, usual, pace)
            scale = base * state[lane, HOURS + hours[t + lead]] * max(1.0, widening[t, lane])
            scale = scale if state[lane, COUNT] else np.nan
            state[lane, _STAYS] = lasted / (lasted + RECOVERY * lead) if lasted > 1 else 0.0
            state[lane, _RING + 3 * place] = -1.0 if lasted > 1 else base
            below, above = room(state, lane, mean[t, lane], scale)
            state[lane, _RING + 3 * place + 1], state[lane, _RING + 3 * place + 2] = below, above
            waiting[MEAN, place, lane], waiting[SCALE, place, lane] = mean[t, lane], scale
            waiting[WIDENING, place, lane] = widening[t, lane]
            if len(wanted):
                _issue(state, mean[t, lane], scale, wanted, ordered, out, t, lane)


@compiled
def latest(state: Floats, mean: Floats, scale: Floats, wanted: Floats, out: Floats) -> None:
    """The quantiles of the last row tracked, in `out` (quantiles, 1, lanes)."""
    ordered = np.empty(len(LEVELS))
    for lane in range(len(state)):
        _issue(state, mean[lane], scale[lane], wanted, ordered, out, 0, lane)


@inlined
def _normal_score(state: Floats, lane: int, scaled: float) -> float:
    i = _QUANTILES + 1
    while i < _RING - 1 and state[lane, i] < scaled:
        i += 1
    share = (scaled - state[lane, i - 1]) / (state[lane, i] - state[lane, i - 1])
    i -= _QUANTILES
    return float(NORMAL[i - 1] + share * (NORMAL[i] - NORMAL[i - 1]))


@inlined
def _learn_quantiles(
    state: Floats, lane: int, reading: float, error: float, scale: float, kept: int, pace: float
) -> None:
    state[lane, COUNT] += 1
    outer = inner = error / scale if error else 0.0
    if error:
        # The inverse of the squeeze in `_issue`.
        share = error / state[lane, kept + (1 if error < 0 else 2)]
        inner = outer / np.sqrt(max(1 - share * share, 0.0))
    rate, first = max(1 / state[lane, COUNT], _HEALTH_RATE * pace), _QUANTILES
    state[lane, BIAS] += rate * (error - state[lane, BIAS])
    inside = (state[lane, first + _LOW_80] <= inner) & (inner <= state[lane, first + _HIGH_80])
    state[lane, INSIDE_80] += rate * (inside - state[lane, INSIDE_80])
    inside = (state[lane, first + _LOW_95] <= outer) & (outer <= state[lane, first + _HIGH_95])
    state[lane, INSIDE_95] += rate * (inside - state[lane, INSIDE_95])
    # An exact forecast, as of a meter at rest, is on neither side of any quantile.
    if scale > 0 and abs(error) > 1e-12 * abs(reading):
        # A quantile that wanders is less sharp, so steps shorten until the coverage is far off.
        far_off = abs(state[lane, INSIDE_80] - 0.8) > 0.12
        state[lane, _STEPS_TAKEN] += pace * (1 - 0.02 * far_off * state[lane, _STEPS_TAKEN])
        step = pace * (1 + 2500 / (state[lane, _STEPS_TAKEN] + 500))
        for i in range(len(LEVELS)):
            below = (inner if _LOW_80 <= i <= _HIGH_80 else outer) <= state[lane, first + i]
            state[lane, first + i] += step * _STEPS[i] * (LEVELS[i] - below)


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
    below, above = room(state, lane, mean, scale)
    for i in range(len(LEVELS)):
        j, value = i, scale * state[lane, _QUANTILES + i]
        if _LOW_80 <= i <= _HIGH_80 and value:
            value /= np.sqrt(1 + (value / (below if value < 0 else above)) ** 2)
        while j > 0 and ordered[j - 1] > value:
            ordered[j] = ordered[j - 1]
            j -= 1
        ordered[j] = value
    for k in range(len(wanted)):
        i = 1
        while i < len(LEVELS) - 1 and NORMAL[i] < wanted[k]:
            i += 1
        share = (wanted[k] - NORMAL[i - 1]) / (NORMAL[i] - NORMAL[i - 1])
        offset = ordered[i - 1] + share * (ordered[i] - ordered[i - 1])
        value = mean + offset
        if state[lane, _STAYS] and value == value:
            # A dropout either goes on, or ends in a reading like those before it.
            ended = (1 + math.erf(wanted[k] / np.sqrt(2))) / 2 > state[lane, _STAYS]
            value = max(max(mean, state[lane, TYPICAL]) + offset, 0.0) if ended else 0.0
            value = max(value, mean) if wanted[k] > 0 else min(value, mean)
        out[k, t, lane] = value
