"""Pairs of x and y, and what both smoothers make of them."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data import read_column
from onlinefc.errors import OnlinefcError
from onlinefc.regression.limits import positive
from onlinefc.regression.result import LinearSmoother, Moments
from onlinefc.timebase import HOUR, parse_stamps, seconds


@dataclass(frozen=True, eq=False)
class Scatter:
    """The complete pairs, and the same pooled by distinct x. Times count in hours."""

    given: "pd.Series[Any]"
    """x as it came."""
    y: Floats
    response: str
    dropped: int
    origin: pd.Timestamp | None
    distinct: Floats
    place: Ints
    """The position of each pair's x among the distinct ones."""
    counts: Floats
    totals: Floats
    """The sum at each distinct x of y less its mean."""

    @classmethod
    def of(cls, x: Any, y: Any, least: int) -> Self:
        first, second = _series(x, "x"), _series(y, "y")
        if len(first) != len(second):
            raise OnlinefcError(f"x has {len(first):,} values, but y has {len(second):,}.")
        if isinstance(x, pd.Series) and isinstance(y, pd.Series) and not x.index.equals(y.index):
            raise OnlinefcError("x and y have different indexes. Align them, or give arrays.")
        if isinstance(y, pd.Series):
            first.index = y.index
        origin = first.min() if first.dtype.kind == "M" else None
        along, values = _numbers(first, origin), _numbers(second, None)
        complete = np.isfinite(along) & np.isfinite(values)
        values = values[complete]
        distinct, place = np.unique(along[complete], return_inverse=True)
        if len(distinct) < least:
            cause = (
                "x is constant" if len(distinct) == 1 < len(values) else "There are too few rows"
            )
            raise OnlinefcError(
                f"{cause}: this needs {least} distinct x with a y, and has {len(distinct)}."
            )
        counts = np.bincount(place).astype(float)
        totals = np.bincount(place, values - values.mean()).astype(float)
        dropped = len(complete) - len(values)
        return cls(
            first[complete],
            values,
            str(second.name),
            dropped,
            origin,
            distinct,
            place,
            counts,
            totals,
        )

    def length(self, name: str, value: object) -> float:
        """A distance along x."""
        if self.origin is not None and isinstance(value, str | timedelta):
            value = seconds(value) / HOUR
        return positive(name, value)

    @cached_property
    def within(self) -> Floats:
        """The sum of squares of y about its mean, at each distinct x."""
        means = self.totals / self.counts + self.y.mean()
        return np.bincount(self.place, (self.y - means[self.place]) ** 2).astype(float)


class ScatterFit(LinearSmoother):
    """A curve through a scatter. `predict` takes values of x."""

    def __init__(self, scatter: Scatter, curve: Floats) -> None:
        fitted = curve[scatter.place] + scatter.y.mean()
        super().__init__(scatter.response, scatter.given.index, scatter.y, fitted, scatter.dropped)
        self._scatter = scatter

    @abstractmethod
    def _curve(self, x: Floats) -> tuple[Floats, Floats]:
        """At ascending x: the estimate less the mean of y, and its variance over σ²."""

    @property
    def x(self) -> "pd.Series[Any]":
        return self._scatter.given.copy()

    def _targets(self, new: Any) -> tuple["pd.Index[Any]", Floats]:
        """The index of a result, and its x."""
        scatter = self._scatter
        if new is None:
            return self._index, scatter.distinct[scatter.place]
        if isinstance(new, pd.DataFrame) and scatter.given.name in new:
            new = new[scatter.given.name]
        given = _series(new, str(scatter.given.name))
        if scatter.origin is not None and given.dtype.kind == "O":
            given = pd.Series(parse_stamps(given), given.index, name=given.name)
        index = given.index if isinstance(new, pd.Series) else pd.Index(given)
        return index, _numbers(given, scatter.origin)

    def _moments(self, new: Any) -> Moments:
        index, x = self._targets(new)
        complete = np.isfinite(x)
        distinct, place = np.unique(x[complete], return_inverse=True)
        curve, spread = self._curve(distinct)
        noise = self.sigma**2
        return Moments(index, complete, curve[place] + self._y.mean(), noise * spread[place], noise)

    def _heading(self, kind: str) -> list[str]:
        return [f"{kind}: {self.response} against {self._scatter.given.name}", self._rows_line()]

    def _closing(self) -> list[str]:
        return [
            f"Effective degrees of freedom: {self.df:.5g}",
            f"Residual standard error: {self.sigma:.5g}, R-squared: {self.r2:.4f}",
            f"Leave-one-out MSE: {self.loo_mse:.5g}",
        ]


def _series(values: Any, name: str) -> "pd.Series[Any]":
    if np.ndim(values) > 1:
        raise OnlinefcError(f"{name} must be one column, not of shape {np.shape(values)}.")
    series = pd.Series(values, copy=True)
    return series if series.name is not None else series.rename(name)


def _numbers(series: "pd.Series[Any]", origin: pd.Timestamp | None) -> Floats:
    if origin is not None:
        if series.dtype.kind != "M" or (series.dt.tz is None) != (origin.tz is None):
            raise OnlinefcError(f"{series.name} must be times like those fitted, such as {origin}.")
        series = (series - origin).dt.total_seconds() / HOUR
    values, labels = read_column(series)
    if labels is not None:
        raise OnlinefcError(f"{series.name} must be numbers, not {series.dtype}.")
    return values
