"""The Nadaraya-Watson smoother: a weighted mean of the y nearby."""

import math
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.engine.analyst.windows import window_sums
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.regression.descent import refine
from onlinefc.regression.smoothers.scatter import Scatter, ScatterFit
from onlinefc.regression.summaries import summary_of
from onlinefc.summary_text import Summary

# The reach and sd for a bandwidth of 1. As in R, the quartiles of either kernel are at ±1/4.
_SHAPES = {"normal": (4 * 0.3706506, 0.3706506), "box": (0.5, math.inf)}
_NO_WEIGHT = 1e-4  # a neighbour at the very edge still has 3e-4


def ksmooth(
    x: Any,
    y: Any,
    bandwidth: float | str | Iterable[float | str] | None = None,
    kernel: Literal["normal", "box"] = "normal",
) -> "LocalMeanFit":
    """Smooth y against x by a local weighted mean.

    Args:
        x: Numbers, or times, which count in hours.
        y: Numbers.
        bandwidth: In R's convention; for times, also a duration such as "6h". From a list, or
            if None from any, the one with the least leave-one-out error is chosen.
        kernel: The shape of the weights.

    >>> ksmooth([1, 2, 3, 4], [0, 3, 6, 3], bandwidth=2, kernel="box").fitted.tolist()
    [1.5, 3.0, 4.0, 4.5]
    """
    if kernel not in _SHAPES:
        raise unknown("kernel", kernel, _SHAPES)
    scatter = Scatter.of(x, y, least=2)
    if bandwidth is None:
        errors = _search(scatter, kernel)
    elif isinstance(bandwidth, Iterable) and not isinstance(bandwidth, str):
        widths = [scatter.length("A bandwidth", width) for width in bandwidth]
        errors = {width: _cv_error(scatter, kernel, width) for width in widths}
        if np.isnan(list(errors.values())).all():
            raise OnlinefcError(
                "At each of these bandwidths some point has no neighbour, so there is no "
                "leave-one-out error. Give larger ones, or None."
            )
    else:
        return LocalMeanFit(scatter, kernel, scatter.length("bandwidth", bandwidth), None)
    best = list(errors)[np.nanargmin(list(errors.values()))]
    return LocalMeanFit(scatter, kernel, best, errors)


class LocalMeanFit(ScatterFit):
    """The result of `ksmooth`. Where no point is within reach, a prediction is missing."""

    def __init__(
        self, scatter: Scatter, kernel: str, bandwidth: float, errors: dict[float, float] | None
    ) -> None:
        self.kernel, self.bandwidth, self._tried = kernel, bandwidth, errors
        self._weights, sums = _sums(scatter, kernel, bandwidth, scatter.distinct)
        super().__init__(scatter, sums / self._weights)
        self.df_residual = max(0.0, round(self.n - float(self._leverage.sum()), 9))

    @property
    def cv(self) -> "pd.Series[float]":
        """The mean squared leave-one-out error of each bandwidth tried."""
        errors = self._tried or {self.bandwidth: self.loo_mse}
        return pd.Series(errors, name="loo_mse").rename_axis("bandwidth")

    def summary(self) -> Summary:
        choice = f", the best of {len(self._tried)} tried" if self._tried else ""
        line = f"Kernel: {self.kernel}, bandwidth: {self.bandwidth:.5g}{choice}"
        return summary_of(self._heading("Kernel smoother"), [line, *self._closing()])

    @cached_property
    def _leverage(self) -> Floats:
        return 1 / self._weights[self._scatter.place]

    def _curve(self, x: Floats) -> tuple[Floats, Floats]:
        weights, sums = _sums(self._scatter, self.kernel, self.bandwidth, x)
        squares, _ = _sums(self._scatter, self.kernel, self.bandwidth, x, power=2)
        weights[weights < _NO_WEIGHT] = np.nan
        return sums / weights, squares / weights**2


def _sums(
    scatter: Scatter, kernel: str, bandwidth: float, targets: Floats, power: int = 1
) -> tuple[Floats, Floats]:
    reach, sd = _SHAPES[kernel]
    pooled = scatter.distinct, scatter.counts, scatter.totals
    return window_sums(*pooled, targets, reach * bandwidth, sd * bandwidth / math.sqrt(power))


def _cv_error(
    scatter: Scatter, kernel: str, bandwidth: float, lonely: Floats | float = np.nan
) -> float:
    """The leave-one-out error. `lonely` is the squared error at an x that has no neighbour."""
    weights, sums = _sums(scatter, kernel, bandwidth, scatter.distinct)
    counts, totals = scatter.counts, scatter.totals
    within = scatter.within * weights**2
    between = counts * (weights * totals / counts - sums) ** 2
    alone = weights - 1 < _NO_WEIGHT
    errors = np.where(alone, lonely, (within + between) / np.where(alone, 1, weights - 1) ** 2)
    return float(errors.sum() / len(scatter.y))


def _search(scatter: Scatter, kernel: str) -> dict[float, float]:
    """The error of bandwidths from the spacing of x to its range, and more near the best."""
    x, means = scatter.distinct, scatter.totals / scatter.counts
    gaps = np.concatenate([[np.inf], np.diff(x), [np.inf]])
    # One stray x must not force a wide window on all, so its nearest neighbour predicts it.
    nearest = np.arange(len(x)) + np.where(gaps[:-1] <= gaps[1:], -1, 1)
    lonely = (means - means[nearest]) ** 2
    errors = {}

    @cache
    def error(log_width: float) -> float:
        width = math.exp(log_width)
        errors[width] = _cv_error(scatter, kernel, width, lonely)
        return errors[width]

    least = 1.01 * np.median(gaps[1:-1]) / _SHAPES[kernel][0]
    low, high = math.log(least), math.log(max(2 * np.ptp(x), 2 * least))
    count = 40 if len(x) <= 5000 else min(40, math.ceil(1.3 * (high - low)))
    grid = np.linspace(low, high, count)
    refine(error, grid, int(np.argmin([error(log_width) for log_width in grid])), 5e-3)
    return dict(sorted(errors.items()))
