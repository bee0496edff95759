"""The loop behind kernel features."""

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled


@compiled
def lower_product(lower: Floats, x: Floats) -> None:
    """Replace x by lower @ x. Unlike BLAS, it rounds each column alike in a block of any size."""
    for i in range(len(lower) - 1, -1, -1):
        row = x[i]
        weight = lower[i, i]
        for column in range(row.size):
            row[column] *= weight
        for j in range(i):
            weight, earlier = lower[i, j], x[j]
            for column in range(row.size):
                row[column] += weight * earlier[column]
