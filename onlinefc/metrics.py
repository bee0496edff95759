"""Measures of forecast error, value by value. Missing in gives missing out."""

import numpy as np

from onlinefc.arrays import Floats


class ColumnMean:
    """The mean of each column over blocks of rows, without what is missing."""

    def __init__(self) -> None:
        self._total: Floats | float = 0.0
        self._count: Floats | float = 0.0

    def add(self, values: Floats) -> None:
        present = ~np.isnan(values)
        self._total = self._total + np.where(present, values, 0).sum(axis=0)
        self._count = self._count + present.sum(axis=0)

    @property
    def value(self) -> Floats:
        return ratio(np.asarray(self._total), np.asarray(self._count))


def ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom != 0, bottom, np.nan))


def covered(readings: Floats, low: Floats, high: Floats) -> Floats:
    """1 where the reading is within its interval, and 0 where it is not."""
    return np.where(np.isnan(readings + low), np.nan, (low <= readings) & (readings <= high))


def pinball(readings: Floats, quantile: Floats, level: float) -> Floats:
    """The quantile loss."""
    errors = readings - quantile
    return np.maximum(level * errors, (level - 1) * errors)
