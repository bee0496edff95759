"""The loops behind kernel features."""

import math

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled

_MOST_DECAY = 230.0
_LOG_2 = math.log(2)
# Two parts of log 2. The first is short, so that its multiples are exact.
_LOG_2_HEAD, _LOG_2_TAIL = 0.693145751953125, 1.4286068203094173e-06
_SERIES = tuple(1 / math.factorial(power) for power in range(14))


@compiled
def exponential_decay(u: Floats, rate: float, out: Floats) -> None:
    """exp(-rate * u), where neither is negative.

    NumPy's own is slower on processors without AVX-512, where it takes one number at a time.
    """
    c = _SERIES
    for i in range(len(u)):
        x = rate * u[i]
        bounded = x if x < _MOST_DECAY else _MOST_DECAY
        halvings = np.int32(bounded * (1 / _LOG_2) + 0.5)
        r = (halvings * _LOG_2_HEAD - bounded) + halvings * _LOG_2_TAIL
        s = r * r
        even = c[2] + s * (c[4] + s * (c[6] + s * (c[8] + s * (c[10] + s * c[12]))))
        odd = c[3] + s * (c[5] + s * (c[7] + s * (c[9] + s * (c[11] + s * c[13]))))
        halved = np.int64((1023 - halvings) << 52).view(np.float64)  # 2 ** -halvings, by its bits
        value = (1.0 + (r + s * (even + r * odd))) * halved
        out[i] = value if x == x else x


@compiled
def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between each point of `a` and each of `b`, which are (variables, points)."""
    out = np.zeros((a.shape[1], b.shape[1]))
    for i in range(a.shape[1]):
        row = out[i]
        for variable in range(len(a)):
            own, others = a[variable, i], b[variable]
            for k in range(row.size):
                row[k] += (own - others[k]) * (own - others[k])
    return out


@compiled
def lower_product(lower: Floats, x: Floats, out: Floats, start: int) -> None:
    """Write lower @ x into the columns of `out` from `start`, with NaN for what overflows.

    Unlike BLAS, it rounds each column alike in a block of any size.
    """
    row = np.empty(x.shape[1])
    for i in range(len(lower)):
        weight, own = lower[i, i], x[i]
        for k in range(row.size):
            row[k] = weight * own[k]
        for j in range(i):
            weight, earlier = lower[i, j], x[j]
            for k in range(row.size):
                row[k] += weight * earlier[k]
        target = out[i, start : start + row.size]
        for k in range(row.size):
            target[k] = row[k] if abs(row[k]) < np.inf else np.nan
