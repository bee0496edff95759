"""The loop behind B-splines."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled

_BLOCK = 256  # points whose splines stay in the processor's first cache


@compiled
def spline_basis(x: Floats, knots: Floats, degree: int, out: Floats) -> None:
    """Fill the rows of `out` with B-splines, which go on straight past the boundary.

    De Boor's recurrence runs over every spline, zero or not, so that the points can be vectors.
    """
    count = out.shape[0]
    low, high = knots[degree], knots[count]
    last = count - 1
    while knots[last] >= high:
        last -= 1
    basis = np.empty((count + degree, _BLOCK))
    inside, beyond = np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, x.size, _BLOCK):
        points = x[start : start + _BLOCK]
        size = points.size
        for i in range(size):
            inside[i] = low if points[i] < low else high if points[i] > high else points[i]
            beyond[i] = degree * (points[i] - inside[i])
        for j in range(count + degree):
            left = knots[j] if j <= last else np.inf
            right = knots[j + 1] if j < last else np.inf
            row = basis[j]
            for i in range(size):
                row[i] = 1.0 if (left <= inside[i]) & (inside[i] < right) else 0.0
        for order in range(1, degree + 1):
            # The last step of the recurrence also gives the slope.
            onward = 1.0 if order == degree else 0.0
            for j in range(degree - order, count):
                left, right = knots[j], knots[j + order + 1]
                up = 1 / (knots[j + order] - left) if knots[j + order] > left else 0.0
                down = 1 / (right - knots[j + 1]) if right > knots[j + 1] else 0.0
                row, following = basis[j], basis[j + 1]
                for i in range(size):
                    at = inside[i] + onward * beyond[i]
                    row[i] = (at - left) * up * row[i] + (right - at) * down * following[i]
        for j in range(count):
            row, target = basis[j], out[j, start : start + size]
            for i in range(size):
                target[i] = row[i]
