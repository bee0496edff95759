"""The loops behind kernel features."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled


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
