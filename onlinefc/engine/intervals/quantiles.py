"""Tracks the quantiles of each horizon's errors, on a scale that follows the hour and the times.

The horizons go in packs of `WIDTH` lanes. The last pack is filled up with its last horizon.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.intervals import error_scale
from onlinefc.engine.intervals.error_scale import (
    COUNT,
    DROPOUT,
    HOURS,
    SLOTS,
    TYPICAL,
    approach,
    base_scale,
    follow_level,
    get,
    learn_scale,
    put,
    room,
)
from onlinefc.engine.jit import aside, compiled, inlined
from onlinefc.engine.lanes import (
    WIDTH,
    Lanes,
    any_above,
    gather,
    if_above,
    if_number,
    lanewise,
    larger,
    magnitude,
    root,
    scatter,
    smaller,
    splat,
    store,
)

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
_STEPS = 0.0008 / np.sqrt(LEVELS * (1 - LEVELS))
_KNOTS = len(LEVELS)

_LOW_95, _LOW_80, _HIGH_80, _HIGH_95 = 1, 3, 7, 9

# The slots of the state, after those of the scale. The first three are for `health`.
BIAS, INSIDE_80, INSIDE_95, _STAYS, _STEPS_TAKEN, _QUANTILES = range(SLOTS, SLOTS + 6)
ALL_SLOTS = _QUANTILES + _KNOTS

# What is kept of a forecast until its reading comes. Its base is its scale before its hour's
# factor, or -1 if it was issued during a dropout. Below and above are its room.
MEAN, SCALE, WIDENING, _BASE, _BELOW, _ABOVE, KEPT = range(7)

_HEALTH_RATE = 1 / 168
RECOVERY = 0.7
"""A dropout that has lasted n rows goes on for k more with a chance of n / (n + RECOVERY × k)."""


def packed_lanes(count: int) -> Ints:
    """(packs, WIDTH): the position of each lane's horizon."""
    return np.arange(-(-count // WIDTH) * WIDTH).clip(max=count - 1).reshape(-1, WIDTH)


def ring_edges(leads: Ints) -> Ints:
    """Where each pack's ring of waiting forecasts begins, and where the last ends.

    `leads` is (packs, WIDTH). A ring holds the forecast of a row at that row modulo its length.
    """
    return np.concatenate([[0], np.cumsum(leads[:, -1])])


def new_state(edges: Ints) -> tuple[Floats, Floats]:
    """The state (packs, slots, WIDTH), and the rings (rows, KEPT, WIDTH)."""
    state = np.zeros((len(edges) - 1, ALL_SLOTS, WIDTH))
    state[:, _QUANTILES:] = (NORMAL * (0.95 + 0.22 * np.abs(NORMAL)))[:, None]  # with heavy tails
    error_scale.prepare(state)
    return state, np.full((edges[-1], KEPT, WIDTH), np.nan)


@compiled
def track(
    mean: Floats,
    widening: Any,
    readings: Floats,
    hours: Ints,
    start: int,
    lanes: Ints,
    leads: Ints,
    pace: float,
    state: Floats,
    waiting: Floats,
    levels: Floats,
    scores: Floats,
    out: Floats,
    ranks: Any,
) -> None:
    """Learn from each reading as it falls due, and then issue that row's quantiles.

    `hours` is the hour of day from the first reading's own row on, and `pace` the hours in a row,
    up to 1. `out` (levels, rows, horizons) gets the quantiles; `scores` are their normal scores.
    """
    rows, horizons = mean.shape
    knots, places = np.empty(_KNOTS * WIDTH), np.empty(2 * WIDTH, np.int64)
    segments, shares = _segments(scores)
    first = 0
    for pack in range(len(state)):
        own, lane, lead, length = state[pack], lanes[pack], leads[pack], leads[pack, -1]
        ring, first = waiting[first : first + length], first + length
        size, place = length * KEPT * WIDTH, start % length
        for i in range(WIDTH):
            places[i] = (start - lead[i]) % length * KEPT * WIDTH + i
        for t in range(rows):
            rank = _learn(own, ring, places, readings[t], hours[t], pace)
            scatter(ranks, t * horizons, lane, 0, rank)
            for i in range(WIDTH):
                later = places[i] + KEPT * WIDTH
                places[i] = later if later < size else later - size
                places[WIDTH + i] = hours[t + lead[i]] * WIDTH + i
            forecast = gather(mean, t * horizons, lane, 0)
            scale = _keep(
                own,
                ring,
                place * KEPT,
                forecast,
                gather(widening, t * horizons, lane, 0),
                gather(own, HOURS * WIDTH, places, WIDTH),
                lead,
                pace,
            )
            place = place + 1 if place + 1 < length else 0
            if len(levels):
                _order_knots(own, forecast, scale, knots)
                for k in range(len(levels)):
                    value = _quantile(own, knots, forecast, levels[k], segments[k], shares[k])
                    scatter(out, (k * rows + t) * horizons, lane, 0, value)


@compiled
def latest(
    state: Floats,
    waiting: Floats,
    row: int,
    lanes: Ints,
    leads: Ints,
    levels: Floats,
    scores: Floats,
    out: Floats,
) -> None:
    """In `out` (2 + levels, horizons): the last row's mean, its widening, and its quantiles."""
    knots = np.empty(_KNOTS * WIDTH)
    segments, shares = _segments(scores)
    first, horizons = 0, out.shape[1]
    for pack in range(len(state)):
        own, lane, length = state[pack], lanes[pack], leads[pack, -1]
        kept, first = (first + row % length) * KEPT, first + length
        mean = get(waiting, kept + MEAN)
        scatter(out, 0, lane, 0, mean)
        scatter(out, horizons, lane, 0, get(waiting, kept + WIDENING))
        _order_knots(own, mean, get(waiting, kept + SCALE), knots)
        for k in range(len(levels)):
            value = _quantile(own, knots, mean, levels[k], segments[k], shares[k])
            if (pack + 1) * WIDTH <= horizons:
                store(out, (2 + k) * horizons + pack * WIDTH, value)
            else:
                scatter(out, (2 + k) * horizons, lane, 0, value)


@compiled
def _segments(scores: Floats) -> tuple[Ints, Floats]:
    """For each normal score, the knot that it is measured from, and how far towards the next."""
    segments, shares = np.empty(len(scores), np.int64), np.empty(len(scores))
    for k in range(len(scores)):
        i = 0
        while i < _KNOTS - 2 and NORMAL[i + 1] < scores[k]:
            i += 1
        segments[k], shares[k] = i, (scores[k] - NORMAL[i]) / (NORMAL[i + 1] - NORMAL[i])
    return segments, shares


@inlined
def _learn(
    state: Floats, ring: Floats, places: Ints, reading: float, hour: int, pace: float
) -> Lanes:
    """From a reading, and its forecasts at these places of the ring. Gives its rank in each."""
    if reading != reading:
        return splat(np.nan)
    error = reading - gather(ring, MEAN * WIDTH, places, 0)
    scale, base = gather(ring, SCALE * WIDTH, places, 0), gather(ring, _BASE * WIDTH, places, 0)
    follow_level(state, reading, error, scale, pace)
    # What was issued during a dropout says nothing of the usual errors.
    error = if_above(base, -1.0, error, np.nan)
    put(state, COUNT, get(state, COUNT) + if_number(error, 1.0, 0.0))
    below, above = gather(ring, _BELOW * WIDTH, places, 0), gather(ring, _ABOVE * WIDTH, places, 0)
    rank = _learn_quantiles(state, reading, error, scale, if_above(error, 0.0, above, below), pace)
    size = magnitude(error) / larger(gather(ring, WIDENING * WIDTH, places, 0), 1.0)
    learn_scale(state, if_above(get(state, DROPOUT), 0.0, np.nan, size), base, hour, pace)
    return rank


@inlined
def _learn_quantiles(
    state: Floats, reading: float, error: Lanes, scale: Lanes, limit: Lanes, pace: float
) -> Lanes:
    size, share = magnitude(error), error / limit
    outer = if_above(size, 0.0, error / scale, 0.0)
    # The inverse of the squeeze in `_order_knots`.
    inner = if_above(size, 0.0, outer / root(larger(1.0 - share * share, 1e-30)), 0.0)
    rate = if_number(error, larger(1.0 / get(state, COUNT), _HEALTH_RATE * pace), np.nan)
    approach(state, BIAS, error, rate)
    approach(state, INSIDE_80, _inside(state, _LOW_80, inner, _HIGH_80), rate)
    approach(state, INSIDE_95, _inside(state, _LOW_95, outer, _HIGH_95), rate)

    # An exact forecast, as of a meter at rest, is on neither side of any quantile.
    pace_here = if_above(scale, 0.0, if_above(size, 1e-12 * abs(reading), pace, 0.0), 0.0)
    # A quantile that wanders is less sharp, so steps shorten until the coverage is far off.
    taken = get(state, _STEPS_TAKEN)
    undone = if_above(magnitude(get(state, INSIDE_80) - 0.8), 0.12, 0.02 * taken, 0.0)
    taken = taken + pace_here * (1.0 - undone)
    put(state, _STEPS_TAKEN, taken)
    step = pace_here * (1.0 + 2500.0 / (taken + 500.0))

    # The rank lies between the last knot that the error is past, and the next.
    previous = past = short = score = width = splat(np.nan)
    for i in range(_KNOTS):
        knot = get(state, _QUANTILES + i)
        excess = (inner if _LOW_80 <= i <= _HIGH_80 else outer) - knot
        share = if_above(excess, 0.0, LEVELS[i], LEVELS[i] - 1)
        put(state, _QUANTILES + i, knot + step * _STEPS[i] * share)
        if i:
            reached = previous if i > 1 else splat(1.0)
            past = if_above(reached, 0.0, previous, past)
            short = if_above(reached, 0.0, excess, short)
            score = if_above(reached, 0.0, NORMAL[i - 1], score)
            width = if_above(reached, 0.0, NORMAL[i] - NORMAL[i - 1], width)
        previous = excess
    return if_above(pace_here, 0.0, score + width * past / magnitude(past - short), np.nan)


@lanewise
def _inside(state: Floats, low: int, value: Lanes, high: int) -> Lanes:
    inside = if_above(value, get(state, _QUANTILES + high), 0.0, if_number(value, 1.0, 0.0))
    return if_above(get(state, _QUANTILES + low), value, 0.0, inside)


@inlined
def _keep(
    state: Floats,
    ring: Floats,
    first: int,
    mean: Lanes,
    widening: Lanes,
    hour_factor: Lanes,
    leads: Ints,
    pace: float,
) -> Lanes:
    """Put a forecast in the ring from the slot `first`. Gives its scale."""
    lasted = get(state, DROPOUT)
    base = base_scale(state, if_above(widening + lasted, 0.0, np.nan, mean), pace)
    scale = if_above(get(state, COUNT), 0.0, base * hour_factor * larger(widening, 1.0), np.nan)
    put(state, _STAYS, 0.0)
    if any_above(lasted, 1.0):
        _note_dropouts(state, leads)
    below, above = room(state, mean, scale)
    put(ring, first + MEAN, mean)
    put(ring, first + SCALE, scale)
    put(ring, first + WIDENING, widening)
    put(ring, first + _BASE, if_above(lasted, 1.0, -1.0, base))
    put(ring, first + _BELOW, below)
    put(ring, first + _ABOVE, above)
    return scale


@aside
def _note_dropouts(state: Floats, leads: Ints) -> None:
    for i in range(WIDTH):
        lasted = state[DROPOUT, i]
        if lasted > 1:
            state[_STAYS, i] = lasted / (lasted + RECOVERY * leads[i])


@inlined
def _order_knots(state: Floats, mean: Lanes, scale: Lanes, knots: Floats) -> None:
    """The error at each of `LEVELS`, ascending. The middle ones are squeezed into the room."""
    below, above = room(state, mean, scale)
    for i in range(_KNOTS):
        j, value = i, scale * get(state, _QUANTILES + i)
        if _LOW_80 <= i <= _HIGH_80:
            share = value / if_above(value, 0.0, above, below)
            value = if_number(share, value / root(1.0 + share * share), value)
        while j > 0 and any_above(get(knots, j - 1), value):
            before = get(knots, j - 1)
            put(knots, j, larger(before, value))
            j, value = j - 1, smaller(before, value)
        put(knots, j, value)


@inlined
def _quantile(
    state: Floats, knots: Floats, mean: Lanes, level: float, segment: int, share: float
) -> Lanes:
    offset = get(knots, segment) + share * (get(knots, segment + 1) - get(knots, segment))
    value, stays = mean + offset, get(state, _STAYS)
    if any_above(stays, 0.0):
        # A dropout either goes on, or ends in a reading like those before it.
        ended = larger(larger(get(state, TYPICAL), mean) + offset, 0.0)
        either = if_above(level, stays, ended, 0.0)
        either = larger(either, mean) if level > 0.5 else smaller(either, mean)
        value = if_above(stays, 0.0, if_number(value, either, value), value)
    return value
