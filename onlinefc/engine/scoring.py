"""Sums of forecast errors, with no table of residuals in between."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled


@compiled
def _add_squares(mean: Floats, readings: Floats, horizons: Ints, sums: Floats) -> None:
    counts, squares = sums[0], sums[1]
    consecutive = True
    for lane in range(len(horizons)):
        consecutive &= horizons[lane] == horizons[0] + lane
    targets = np.empty(len(horizons))
    for row in range(len(mean)):
        if consecutive:
            for lane in range(len(horizons)):
                targets[lane] = readings[np.uint64(row + horizons[0] + lane)]
        else:
            for lane in range(len(horizons)):
                targets[lane] = readings[np.uint64(row + horizons[lane])]
        for lane in range(len(horizons)):
            error = targets[lane] - mean[row, lane]
            counts[lane] += 1.0 if error == error else 0.0
            squares[lane] += error * error if error == error else 0.0


def squared_errors(mean: Floats, readings: Floats, horizons: Ints) -> tuple[Floats, Floats]:
    """For each lane of (issue rows, lanes), the count of errors and the sum of their squares.

    `readings` is by target row, and NaN where it is not to be scored.
    """
    padded = np.full(max(len(readings), len(mean) + int(horizons.max())), np.nan)
    padded[: len(readings)] = readings
    sums = np.zeros((2, len(horizons)))
    _add_squares(mean, padded, horizons, sums)
    return sums[0], sums[1]
