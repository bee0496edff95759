"""What is usual for a variable, and how far from it a value is."""

from onlinefc.engine.jit import inlined
from onlinefc.engine.readings.memory import HOURS, OUTPUT, QUARTERS, Record, rows_in

_LEAST_CHANGES = 4
_LEAST_RANGES = 5.0
_EARLY_RANGES = 1000.0
_EARLY_GROWTH = 500.0
_ODD_RATIO = 2.5
TINY_SHARE = 0.01
_RARE_ZEROS = 0.02
_NOISY_STEP = 1.15  # white noise steps by 1.41 times its spread, and a building by about half
# How much of the past is given up: each day, but each week for the levels.
_MEAN_RATE, _ENVELOPE_RATE, _LEVEL_RATE = 0.15, 0.03, 0.4


@inlined
def learn(usual: Record, at: Record, least: float, x: float) -> None:
    """Take in a row whose cells run from `least` to `x`."""
    usual.count += 1
    rate = max(1 / usual.count, _MEAN_RATE / max(at.day, 2.0))
    if usual.count > 1:
        step = abs(x - usual.last)
        if step > 0:
            usual.changes += 1
        usual.step += rate * (step - usual.step)
        usual.largest_step = max(step, usual.largest_step * (1 - 0.1 * rate))
    usual.mean += rate * (x - usual.mean)
    usual.spread += rate * (abs(x - usual.mean) - usual.spread)
    usual.zeros += rate * ((1.0 if x == 0 else 0.0) - usual.zeros)
    usual.low, usual.high = min(usual.low, least), max(usual.high, x)
    usual.last, usual.last_row = x, at.row
    if x != 0 and usual.first_row != usual.first_row:
        usual.first_row = at.row

    size, hour, share = abs(x), at.hour, min(1.0, HOURS / at.day)
    usual.means[hour] = _toward(usual.means[hour], size, _MEAN_RATE * share)
    usual.ceilings[hour] = max(size, _toward(usual.ceilings[hour], size, _ENVELOPE_RATE * share))
    usual.floors[hour] = min(size, _toward(usual.floors[hour], size, _ENVELOPE_RATE * share))
    rate = _LEVEL_RATE * min(1.0, QUARTERS / (7 * at.day))
    usual.levels[at.quarter] = _toward(usual.levels[at.quarter], size, rate)


@inlined
def _toward(old: float, value: float, rate: float) -> float:
    return old + rate * (value - old) if old == old else value


@inlined
def size_of(usual: Record) -> float:
    """The largest magnitude so far."""
    return float(max(usual.high, -usual.low, 0.0))


@inlined
def is_outside(usual: Record, x: float, ranges: float) -> bool:
    return bool(max(usual.low - x, x - usual.high) > ranges * (usual.high - usual.low))


@inlined
def is_far(usual: Record, x: float) -> bool:
    """Whether a value is too far from the usual to be used before something speaks for it."""
    if usual.count == 0 or usual.low <= x <= usual.high:
        return False
    if usual.changes < _LEAST_CHANGES:
        return abs(x) > _EARLY_GROWTH * size_of(usual)
    return is_outside(usual, x, max(_LEAST_RANGES, _EARLY_RANGES / usual.changes))


@inlined
def oddness(usual: Record, at: Record, x: float) -> int:
    """1 or -1 for a value that is strangely large or small for its hour, and else 0."""
    size = abs(x)
    if 0 < size < TINY_SHARE * usual.means[at.hour]:
        return -1
    if is_young(usual, at):
        return 0
    if x > usual.high and is_outside(usual, x, 1.0):
        return 1
    if is_steady(usual, at):
        if size > _ODD_RATIO * usual.ceilings[at.hour]:
            return 1
        if 0 < _ODD_RATIO * size < usual.floors[at.hour]:
            return -1
    return 0


@inlined
def is_young(usual: Record, at: Record) -> bool:
    """Whether it has yet to show a week of values other than zero."""
    return not at.row - usual.first_row >= rows_in(at, 7 * HOURS, 7)


@inlined
def is_steady(usual: Record, at: Record) -> bool:
    """Whether it is a load that is always on. Weather and solar power swing tenfold by nature."""
    return bool(at.role == OUTPUT and usual.zeros < _RARE_ZEROS and usual.low >= 0)


@inlined
def is_idle(usual: Record, at: Record) -> bool:
    """Whether all that it has shown may be a standby: noise with no pattern, or too little."""
    is_noise = at.day >= HOURS / 2 and usual.step >= _NOISY_STEP * usual.spread
    return bool(is_young(usual, at) or is_noise or usual.changes < _LEAST_CHANGES)
