"""What every fitted model offers, and what those that are linear in y add."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from onlinefc.arrays import Bools, Floats
from onlinefc.errors import OnlinefcError
from onlinefc.levels import checked_levels
from onlinefc.regression.time_order import in_time_order
from onlinefc.summary_text import Summary

Level: TypeAlias = float | Iterable[float] | None
Interval: TypeAlias = Literal["prediction", "confidence"]

_EXACTLY_FITTED = 1e-10


@dataclass(frozen=True, eq=False)
class Moments:
    """The estimate and its variance, on the rows that are complete."""

    index: "pd.Index[Any]"
    complete: Bools
    mean: Floats
    variance: Floats
    noise: Floats | float
    """What a reading adds to the variance."""

    def table(self, level: Level, interval: Interval, df: float) -> pd.DataFrame:
        if interval not in ("prediction", "confidence"):
            raise OnlinefcError(f"interval is 'prediction' or 'confidence', not {interval!r}.")
        mean, sd = np.full((2, len(self.index)), np.nan)
        mean[self.complete] = self.mean
        sd[self.complete] = np.sqrt(
            np.maximum(self.variance, 0) + (self.noise if interval == "prediction" else 0)
        )
        return pd.DataFrame({"mean": mean, "sd": sd} | bounds(mean, sd, level, df), self.index)


def bounds(mean: Floats, sd: Floats, level: Level, df: float) -> dict[str, Floats]:
    """The columns `lo-95`, `hi-95` and so on, by Student's t."""
    columns: dict[str, Floats] = {}
    for percent in checked_levels(level):
        share = 0.5 + percent / 200
        half = sd * (special.ndtri(share) if math.isinf(df) else special.stdtrit(df, share))
        columns |= {f"lo-{percent:g}": mean - half, f"hi-{percent:g}": mean + half}
    return columns


class Result(ABC):
    """A fitted model. Its series hold the complete rows, under the table's own index."""

    response: str
    n: int
    """How many rows were fitted."""
    dropped: int
    """How many rows were left out for a missing value."""
    sigma: float
    """The standard deviation of the noise."""
    df_residual: float = math.inf

    def __init__(
        self, response: str, index: "pd.Index[Any]", y: Floats, fitted: Floats, dropped: int
    ) -> None:
        self.response, self.n, self.dropped = response, len(y), dropped
        self._index, self._y, self._fitted = index, y, fitted

    @abstractmethod
    def summary(self) -> Summary:
        """The fit as text."""

    @abstractmethod
    def _moments(self, new: Any) -> Moments: ...

    def __repr__(self) -> str:
        return self.summary()

    def predict(
        self, new: Any = None, level: Level = None, interval: Interval = "prediction"
    ) -> pd.DataFrame:
        """`mean`, `sd`, and `lo-95`, `hi-95` for `level=95`, for new rows or the fitted ones.

        A "prediction" interval is for a reading, and a "confidence" interval for its mean.
        A row with a missing input is missing here too.
        """
        return self._moments(new).table(level, interval, self.df_residual)

    @property
    def observed(self) -> "pd.Series[float]":
        return self._series(self._y, self.response)

    @property
    def fitted(self) -> "pd.Series[float]":
        return self._series(self._fitted, "fitted")

    @property
    def residuals(self) -> "pd.Series[float]":
        return self._series(self._errors, "residual")

    @property
    def rss(self) -> float:
        return float(self._weighted_errors @ self._weighted_errors)

    @property
    def r2(self) -> float:
        return 1 - ratio(self.rss, self._tss)

    @property
    def durbin_watson(self) -> float:
        """Near 2 if neighbouring rows have unrelated residuals, and lower if they are alike."""
        errors = in_time_order(self._series(self._weighted_errors, "residual"))
        return ratio(float(np.sum(np.diff(errors) ** 2)), self.rss)

    @cached_property
    def _errors(self) -> Floats:
        return self._y - self._fitted

    @property
    def _weighted_errors(self) -> Floats:
        """The errors, scaled so that all have the same variance."""
        return self._errors

    @property
    def _tss(self) -> float:
        return float(np.var(self._y)) * self.n

    def _series(self, values: Floats, name: str) -> "pd.Series[float]":
        return pd.Series(values, self._index, name=name, copy=True)

    def _rows_line(self) -> str:
        dropped = f" ({self.dropped:,} dropped for missing values)" if self.dropped else ""
        return f"Rows: {self.n:,}{dropped}"


class LinearSmoother(Result):
    """A model whose fitted values are a matrix times y."""

    @property
    @abstractmethod
    def _leverage(self) -> Floats:
        """The diagonal of the hat matrix."""

    @cached_property
    def sigma(self) -> float:  # type: ignore[override]
        return math.sqrt(ratio(self.rss, self.df_residual))

    @property
    def df(self) -> float:
        """The effective number of coefficients."""
        return self.n - self.df_residual

    @property
    def leverage(self) -> "pd.Series[float]":
        return self._series(self._leverage, "leverage")

    @property
    def standardized_residuals(self) -> "pd.Series[float]":
        return self._series(self._standardized, "standardized_residual")

    @property
    def cooks_distance(self) -> "pd.Series[float]":
        distance = self._standardized**2 * self._leverage / (self.df * self._slack)
        return self._series(distance, "cooks_distance")

    @property
    def loo_mse(self) -> float:
        """The mean squared error of predicting each row from all the others."""
        return float(np.mean((self._weighted_errors / self._slack) ** 2))

    @property
    def _slack(self) -> Floats:
        slack = 1 - self._leverage
        return np.where(slack > _EXACTLY_FITTED, slack, np.nan)

    @property
    def _standardized(self) -> Floats:
        return self._weighted_errors / ((self.sigma or math.nan) * np.sqrt(self._slack))


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan
