"""Least squares whose rows each touch four neighbouring unknowns, as cubic splines do.

A band is (unknowns, 4): its row i holds the entries in the columns i to i + 3.
"""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled


@compiled
def triangulate(
    starts: Ints, rows: Floats, weights: Floats, y: Floats, unknowns: int
) -> tuple[Floats, Floats, float]:
    """The weighted rows as Uᵀ diag(d) U, by rotations that need no square root.

    `starts` are their first columns, ascending. Gives the band of the unit triangle U with d in
    place of its diagonal, the right side, and the weighted sum of squares that is left.
    """
    band, right, rest = np.zeros((unknowns, 4)), np.zeros(unknowns), 0.0
    for i in range(len(starts)):
        a, b, c, d = rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]
        weight, value = weights[i], y[i]
        for j in range(starts[i], min(starts[i] + 4, unknowns)):
            lead = a
            a, b, c, d = b, c, d, 0.0
            gained = weight * lead * lead
            if gained > 1e-200:
                total = band[j, 0] + gained
                keep, take = band[j, 0] / total, weight * lead / total
                u, v, w, z = band[j, 1], band[j, 2], band[j, 3], right[j]
                band[j, 0], band[j, 1] = total, keep * u + take * a
                band[j, 2], band[j, 3] = keep * v + take * b, keep * w + take * c
                right[j] = keep * z + take * value
                a, b, c, value = a - lead * u, b - lead * v, c - lead * w, value - lead * z
                weight *= keep
        rest += weight * value * value
    return band, right, rest


@compiled
def back_substitute(band: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The solution, and the band of the inverse of Uᵀ diag(d) U. Both have three rows to spare."""
    solution, inverse = np.zeros(len(band) + 3), np.zeros((len(band) + 3, 4))
    for i in range(len(band) - 1, -1, -1):
        u, v, w = band[i, 1], band[i, 2], band[i, 3]
        solution[i] = right[i] - u * solution[i + 1] - v * solution[i + 2] - w * solution[i + 3]
        a = -(u * inverse[i + 1, 0] + v * inverse[i + 1, 1] + w * inverse[i + 1, 2])
        b = -(u * inverse[i + 1, 1] + v * inverse[i + 2, 0] + w * inverse[i + 2, 1])
        c = -(u * inverse[i + 1, 2] + v * inverse[i + 2, 1] + w * inverse[i + 3, 0])
        inverse[i, 0] = 1 / band[i, 0] - (u * a + v * b + w * c)
        inverse[i, 1], inverse[i, 2], inverse[i, 3] = a, b, c
    return solution, inverse


@compiled
def apply_rows(
    starts: Ints, rows: Floats, solution: Floats, inverse: Floats
) -> tuple[Floats, Floats]:
    """Each row times the solution, and its quadratic form in the inverse."""
    values, forms = np.empty(len(starts)), np.empty(len(starts))
    for i in range(len(starts)):
        value = form = 0.0
        for a in range(4):
            j = starts[i] + a
            value += rows[i, a] * solution[j]
            inner = rows[i, a] * inverse[j, 0]
            for b in range(a + 1, 4):
                inner += 2 * rows[i, b] * inverse[j, b - a]
            form += rows[i, a] * inner
        values[i], forms[i] = value, form
    return values, forms
