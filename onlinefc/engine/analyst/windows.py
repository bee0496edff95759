"""Sums over a sliding window, flat or weighted by a normal curve, in linear time."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled, inlined

# Within one sd of a centre, this many terms of exp(uv) give each weight to about 1e-13.
_TERMS = 24
_FEWEST_TO_EXPAND = 6


@inlined
def _expand(v: float, powers: Floats) -> None:
    """exp(-v²/2) times each power of v."""
    square = v * v
    fourth = square * square
    a = np.exp(-square / 2)
    b, c = a * v, a * square
    d = c * v
    for k in range(0, _TERMS, 4):
        powers[k], powers[k + 1], powers[k + 2], powers[k + 3] = a, b, c, d
        a, b, c, d = a * fourth, b * fourth, c * fourth, d * fourth


@compiled
def window_sums(
    x: Floats, counts: Floats, totals: Floats, targets: Floats, reach: float, sd: float
) -> tuple[Floats, Floats]:
    """The weighted sums of `counts` and `totals` over the x within `reach` of each target.

    Both x and the targets ascend. An infinite `sd` gives every weight 1. Targets are taken in
    groups, within which the window's sums are a series whose terms slide along with it.
    """
    weights, sums = np.zeros(len(targets)), np.zeros(len(targets))
    terms = _TERMS if np.isfinite(sd) else 1
    factorials = np.cumprod(1 / np.maximum(np.arange(_TERMS), 1))
    powers, by_count, by_total = np.ones(_TERMS), np.empty(terms), np.empty(terms)
    first = low = 0
    while first < len(targets):
        last = first + 1
        while last < len(targets) and targets[last] - targets[first] <= 2 * min(sd, reach):
            last += 1
        while low < len(x) and x[low] < targets[first] - reach:
            low += 1
        high, centre = low, (targets[first] + targets[last - 1]) / 2
        by_count[:], by_total[:] = 0.0, 0.0
        for i in range(first, last):
            if last - first < _FEWEST_TO_EXPAND:
                for j in range(low, len(x)):
                    if x[j] > targets[i] + reach:
                        break
                    if x[j] >= targets[i] - reach:
                        weight = np.exp(-(((x[j] - targets[i]) / sd) ** 2) / 2)
                        weights[i] += weight * counts[j]
                        sums[i] += weight * totals[j]
                continue
            while True:
                if high < len(x) and x[high] <= targets[i] + reach:
                    j, sign, high = high, 1.0, high + 1
                elif low < high and x[low] < targets[i] - reach:
                    j, sign, low = low, -1.0, low + 1
                else:
                    break
                if terms > 1:
                    _expand((x[j] - centre) / sd, powers)
                count, total = sign * counts[j], sign * totals[j]
                for k in range(terms):
                    by_count[k] += count * powers[k]
                    by_total[k] += total * powers[k]
            if terms > 1:
                _expand((targets[i] - centre) / sd, powers)
            weight = total = 0.0
            for k in range(terms if low < high else 0):
                weight += factorials[k] * powers[k] * by_count[k]
                total += factorials[k] * powers[k] * by_total[k]
            weights[i], sums[i] = weight, total
        first = last
    return weights, sums
