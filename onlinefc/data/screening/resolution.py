"""What the resolution of some readings says of their unit.

Most meters count in steps. A change in use leaves the step as it is, and a conversion scales it.
"""

import math

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data.screening.units import FACTORS

_MOST_STEPS, _MOST_VALUES, _LEAST_OLD_VALUES = 1e7, 32, 8
_LEAST_ODDS, _MOST_GAP = 100, 1.4
_SIGNIFICANT_STEPS = 1e4  # with five significant digits, the step follows the power of ten


def resolution_of(sizes: Floats) -> float:
    """The greatest common divisor of the newest; NaN if it is too fine to find."""
    first, *others = sizes[-_MOST_VALUES:].tolist()
    step, least = first, max([first, *others]) / _MOST_STEPS
    for size in others:
        while abs(size) > least:
            step, size = abs(size), math.remainder(step, size)
        step = first / max(1, round(first / step))  # lest rounding errors grow
    return step if step > 10 * least else math.nan


def factor_by_resolution(old: Floats, new: Floats, shift: float) -> float | None:
    """The factor near exp(`shift`) that scales the step, 1 if the step is as it was, or None."""
    if len(set(old.tolist())) < _LEAST_OLD_VALUES:
        return None
    step, count = resolution_of(old), len(set(new.tolist()))
    ratio = resolution_of(new) / step
    odds = {}
    for factor, share in FACTORS.items():
        is_near = abs(math.log(factor) - shift) < _MOST_GAP and _is_whole(ratio / factor)
        is_chance = _is_whole(ratio) and count * math.log(factor) < math.log(_LEAST_ODDS)
        if is_near and not is_chance:
            odds[factor] = share * (factor / ratio) ** count  # a few values may share a divisor
    if max(odds.values(), default=0) > 1e-3:
        best = max(odds, key=odds.__getitem__)
        is_format = _is_whole(abs(math.log10(best))) and old.max() > _SIGNIFICANT_STEPS * step
        return None if is_format else best
    return 1.0 if _is_whole(ratio) else None


def _is_whole(x: float) -> bool:
    return bool(x > 0.5 and abs(x - np.rint(x)) < 1e-6 * min(x, 100))
