"""Sums of forecast errors, with no table of residuals in between."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled
from onlinefc.engine.lanes import WIDTH, if_number, load, store


@compiled
def _add_squares(mean: Floats, readings: Floats, horizons: Ints, sums: Floats) -> None:
    lanes = len(horizons)
    consecutive = True
    for lane in range(lanes):
        consecutive &= horizons[lane] == horizons[0] + lane
    whole = lanes - lanes % WIDTH if consecutive else 0
    for row in range(len(mean)):
        for lane in range(0, whole, WIDTH):
            errors = load(readings, row + horizons[0] + lane) - load(mean, row * lanes + lane)
            store(sums, lane, load(sums, lane) + if_number(errors, 1.0, 0.0))
            store(
                sums,
                lanes + lane,
                load(sums, lanes + lane) + if_number(errors, errors * errors, 0.0),
            )
        for lane in range(whole, lanes):
            error = readings[np.uint64(row + horizons[lane])] - mean[row, lane]
            sums[0, lane] += 1.0 if error == error else 0.0
            sums[1, lane] += error * error if error == error else 0.0


def squared_errors(mean: Floats, readings: Floats, horizons: Ints) -> tuple[Floats, Floats]:
    """For each lane of (issue rows, lanes), the count of errors and the sum of their squares.

    `readings` is by target row, and NaN where it is not to be scored.
    """
    padded = np.full(max(len(readings), len(mean) + int(horizons.max())), np.nan)
    padded[: len(readings)] = readings
    sums = np.zeros((2, len(horizons)))
    _add_squares(np.ascontiguousarray(mean), padded, horizons, sums)
    return sums[0], sums[1]


# The sums of `add_scores`. Each count is of the rows in the sums that follow it.
ERRORS, ABSOLUTE, SIGNED, LEVEL, OWN_SQUARES, NAIVE_SQUARES = range(6)
DISTRIBUTIONS, INSIDE_INNER, INSIDE_OUTER, PINBALL, SCORE_SUMS = range(6, 11)


@compiled
def add_scores(
    mean: Floats, quantiles: Floats, levels: Floats, readings: Floats, naive: Floats, sums: Floats
) -> None:
    """Add to `sums` (SCORE_SUMS, lanes). The other tables are (issue rows, lanes), or one a level.

    The first and last level bound the outer interval. The others bound the inner one, and the
    pinball loss is summed over them. `naive` holds the errors of the naive forecast.
    """
    last = len(levels) - 1
    losses = np.empty(mean.shape[1])
    for row in range(len(mean)):
        actual = readings[row]
        losses[:] = 0.0
        for k in range(1, last):
            level, quantile = levels[k], quantiles[k, row]
            for lane in range(len(actual)):
                error = actual[lane] - quantile[lane]
                losses[lane] += error * (level if error > 0 else level - 1)
        for lane in range(len(actual)):
            reading, other = actual[lane], naive[row, lane]
            error = reading - mean[row, lane]
            if error == error:
                sums[ERRORS, lane] += 1.0
                sums[ABSOLUTE, lane] += abs(error)
                sums[SIGNED, lane] += error
                sums[LEVEL, lane] += reading
                if other == other:
                    sums[OWN_SQUARES, lane] += error * error
                    sums[NAIVE_SQUARES, lane] += other * other
            if losses[lane] == losses[lane]:
                sums[DISTRIBUTIONS, lane] += 1.0
                sums[PINBALL, lane] += losses[lane]
                for place, k in ((INSIDE_INNER, 1), (INSIDE_OUTER, 0)):
                    low, high = quantiles[k, row, lane], quantiles[last - k, row, lane]
                    sums[place, lane] += (low <= reading) & (reading <= high)
