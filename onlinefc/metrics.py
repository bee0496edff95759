"""Measures of forecast error, value by value. Missing in gives missing out."""

import numpy as np

from onlinefc.arrays import Floats


def ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom != 0, bottom, np.nan))


def covered(readings: Floats, low: Floats, high: Floats) -> Floats:
    """1 where the reading is within its interval, and 0 where it is not."""
    return np.where(np.isnan(readings + low), np.nan, (low <= readings) & (readings <= high))


def pinball(readings: Floats, quantile: Floats, level: float) -> Floats:
    """The quantile loss."""
    errors = readings - quantile
    return np.maximum(level * errors, (level - 1) * errors)
