"""How large the error of a forecast is likely to be, for a pack of lanes at once.

A pack's state is flat: a slot after another, each with a number for every lane. A lane that has
nothing to learn is given NaN, which leaves its state as it is.
"""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import inlined
from onlinefc.engine.lanes import (
    WIDTH,
    Lanes,
    if_above,
    if_number,
    lanewise,
    larger,
    load,
    magnitude,
    smaller,
    store,
)

# The first slots of the state.
COUNT, DROPOUT, TYPICAL, _QUICK, _RECENT, _LONG = range(6)
_LAST, _MOVE, _FLOOR, _HEIGHT, _LOWEST, _HIGHEST, HOURS = range(6, 13)
_HOUR_COUNTS = HOURS + 24
SLOTS = _HOUR_COUNTS + 24

# Rates for each hour of data.
_HOUR_RATE, _QUICK_RATE, _RECENT_RATE, _LONG_RATE, _RANGE_RATE = 0.04, 0.15, 0.005, 0.002, 0.0005

_OUTLIER = 4.0  # in scales
_LARGEST_RATIO = 5.0


def prepare(state: Floats) -> None:
    """Set up a zeroed state (packs, slots, lanes)."""
    state[:, HOURS:_HOUR_COUNTS] = 1.0
    state[:, [_FLOOR, _LOWEST, _HIGHEST]] = np.nan


@lanewise
def get(state: Floats, slot: int) -> Lanes:
    return load(state, slot * WIDTH)


@lanewise
def put(state: Floats, slot: int, value: Lanes) -> None:
    store(state, slot * WIDTH, value)


@lanewise
def put_numbers(state: Floats, slot: int, value: Lanes) -> None:
    """Only in the lanes where the value is not NaN."""
    put(state, slot, if_number(value, value, get(state, slot)))


@lanewise
def approach(state: Floats, slot: int, value: Lanes, rate: Lanes) -> None:
    """One step of a running mean."""
    old = get(state, slot)
    put_numbers(state, slot, old + rate * (value - old))


@inlined
def follow_level(state: Floats, reading: float, error: Lanes, scale: Lanes, pace: float) -> None:
    """Note the range of the readings, and any dropout: a run of zeros that began as a surprise."""
    if reading != 0:
        put(state, DROPOUT, 0.0)
        approach(state, TYPICAL, reading, 0.05)
    else:
        begins = if_above(get(state, _LAST), 0.0, if_above(-_OUTLIER * scale, error, 1.0, 0.0), 0.0)
        lasted = get(state, DROPOUT)
        put(state, DROPOUT, if_above(lasted, 0.0, lasted + 1.0, begins))
    put(state, _LAST, reading)
    lowest, highest, lasted = get(state, _LOWEST), get(state, _HIGHEST), get(state, DROPOUT)
    low = smaller(lowest + _RANGE_RATE * pace * (reading - lowest), reading)
    high = larger(highest + _RANGE_RATE * pace * (reading - highest), reading)
    put(state, _LOWEST, if_above(lasted, 0.0, lowest, low))
    put(state, _HIGHEST, if_above(lasted, 0.0, highest, high))


@lanewise
def room(state: Floats, mean: Lanes, scale: Lanes) -> tuple[Lanes, Lanes]:
    """How far down and up the middle quantiles may go.

    A meter seldom reads below its base load or above its capacity.
    """
    below, above = mean - get(state, _LOWEST), get(state, _HIGHEST) - mean
    return larger(0.0, below) + 0.7 * scale, larger(0.0, above) + scale


@lanewise
def learn_scale(state: Floats, size: Lanes, base: Lanes, hour: int, pace: float) -> None:
    """From the size of an error, and the scale that it was issued with before its hour's factor."""
    even, factor, quick = 1.0 / get(state, COUNT), get(state, HOURS + hour), get(state, _QUICK)
    approach(state, _QUICK, size / (0.9 * factor + 0.1), larger(even, _QUICK_RATE * pace))
    # One large error moves the slower means only so far, but a second one counts in full.
    most = _OUTLIER * larger(base, quick) * larger(factor, 1.0)
    size = if_above(most, 0.0, smaller(most, size), size)
    approach(state, _RECENT, size, larger(even, _RECENT_RATE * pace))
    approach(state, _LONG, size, larger(even, _LONG_RATE * pace))
    ratio = smaller(_OUTLIER * (1.0 + factor), if_above(base, 0.0, size / base, np.nan))
    count = get(state, _HOUR_COUNTS + hour) + if_number(ratio, 1.0, 0.0)
    put(state, _HOUR_COUNTS + hour, count)
    # One or two errors say little about an hour, so it starts from the others.
    approach(state, HOURS + hour, ratio, larger(1.0 / (count + 2.0), _HOUR_RATE * pace))


@lanewise
def base_scale(state: Floats, mean: Lanes, pace: float) -> Lanes:
    """Errors are larger after large errors, and for a forecast that is high or far from now."""
    rate = larger(1.0 / (get(state, COUNT) + 1.0), _RECENT_RATE * pace)
    floor = get(state, _FLOOR)
    floor = smaller(floor + rate * (mean - floor), mean)
    put_numbers(state, _FLOOR, floor)
    ratios = _ratio(state, _HEIGHT, mean - floor, rate)
    ratios = ratios + _ratio(state, _MOVE, magnitude(mean - get(state, _LAST)), rate)
    slow = (2.0 + ratios) * get(state, _RECENT) + 2.0 * get(state, _LONG)
    return (slow + get(state, _QUICK)) * (1 / 7)


def _ratio(state: Floats, slot: int, value: Lanes, rate: Lanes) -> Lanes:
    """A value over its running mean, or 1 if it is missing."""
    approach(state, slot, value, rate)
    # Rounding errors in a flat forecast must not count as moves.
    blur = 0.01 * get(state, _RECENT)
    ratio = smaller((value + blur) / (get(state, slot) + blur), _LARGEST_RATIO)
    return if_number(value, if_above(blur, 0.0, ratio, 1.0), 1.0)
