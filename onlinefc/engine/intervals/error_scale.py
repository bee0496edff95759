"""How large the error of a forecast is likely to be, for one lane of the quantile tracker."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import inlined

# The first slots of a lane's state.
COUNT, DROPOUT, TYPICAL, _QUICK, _RECENT, _LONG = range(6)
_LAST, _MOVE, _FLOOR, _HEIGHT, _LOWEST, _HIGHEST, HOURS = range(6, 13)
_HOUR_COUNTS = HOURS + 24
SLOTS = _HOUR_COUNTS + 24

# Rates for each hour of data.
_HOUR_RATE, _QUICK_RATE, _RECENT_RATE, _LONG_RATE, _RANGE_RATE = 0.04, 0.15, 0.005, 0.002, 0.0005

_OUTLIER = 4.0  # in scales
_LARGEST_RATIO = 5.0


def prepare(state: Floats) -> None:
    """Set up a zeroed state (lanes, slots)."""
    state[:, HOURS:_HOUR_COUNTS] = 1.0
    state[:, [_FLOOR, _LOWEST, _HIGHEST]] = np.nan


@inlined
def follow_level(
    state: Floats, lane: int, reading: float, error: float, scale: float, pace: float
) -> None:
    """Note the range of the readings, and any dropout: a run of zeros that began as a surprise."""
    if reading != 0:
        state[lane, DROPOUT] = 0.0
        state[lane, TYPICAL] += 0.05 * (reading - state[lane, TYPICAL])
    elif state[lane, DROPOUT] or (state[lane, _LAST] > 0 and error < -_OUTLIER * scale):
        state[lane, DROPOUT] += 1
    state[lane, _LAST] = reading
    if not state[lane, DROPOUT]:
        low = state[lane, _LOWEST] + _RANGE_RATE * pace * (reading - state[lane, _LOWEST])
        high = state[lane, _HIGHEST] + _RANGE_RATE * pace * (reading - state[lane, _HIGHEST])
        state[lane, _LOWEST] = low if low < reading else reading
        state[lane, _HIGHEST] = high if high > reading else reading


@inlined
def room(state: Floats, lane: int, mean: float, scale: float) -> tuple[float, float]:
    """How far down and up the middle quantiles may go.

    A meter seldom reads below its base load or above its capacity.
    """
    below, above = mean - state[lane, _LOWEST], state[lane, _HIGHEST] - mean
    return max(below, 0.0) + 0.7 * scale, max(above, 0.0) + scale


@inlined
def learn_scale(state: Floats, lane: int, size: float, base: float, hour: int, pace: float) -> None:
    even, factor = 1 / state[lane, COUNT], state[lane, HOURS + hour]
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
        state[lane, HOURS + hour] += rate * (min(size / base, _OUTLIER * (1 + factor)) - factor)


@inlined
def base_scale(state: Floats, lane: int, mean: float, pace: float) -> float:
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
