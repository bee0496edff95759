"""The cubic smoothing spline."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from onlinefc.arrays import Floats
from onlinefc.engine.analyst.bands import apply_rows, back_substitute, triangulate
from onlinefc.errors import OnlinefcError
from onlinefc.parallel import one_blas_thread
from onlinefc.regression.descent import refine, valleys
from onlinefc.regression.limits import positive
from onlinefc.regression.smoothers.knots import Basis
from onlinefc.regression.smoothers.scatter import Scatter, ScatterFit
from onlinefc.regression.summaries import summary_of
from onlinefc.summary_text import Summary

_NEAR_INTERPOLATION = 0.9


@one_blas_thread()
def smooth_spline(x: Any, y: Any, df: float | None = None, all_knots: bool = False) -> "SplineFit":
    """Smooth y against x by the cubic spline that minimises RSS + λ∫f''².

    Args:
        x: Numbers, or times, which count in hours. Ties are allowed.
        y: Numbers.
        df: The effective degrees of freedom; 2 is a straight line. If None, generalised
            cross-validation chooses.
        all_knots: A knot at every distinct x, in place of R's choice of at most about 200.
    """
    return SplineFit(
        Scatter.of(x, y, least=4), None if df is None else positive("df", df), all_knots
    )


class _Problem:
    """The data reduced to one row for each spline, so that a penalty costs little to try."""

    def __init__(self, scatter: Scatter, x: Floats, basis: Basis) -> None:
        self.n, self.size = len(scatter.y), basis.size
        means = scatter.totals / scatter.counts
        band, self.right, rest = triangulate(*basis.rows(x), scatter.counts, means, basis.size)
        self.rest = rest + float(scatter.within.sum())
        self.weights, self.starts = band[:, 0].copy(), np.arange(basis.size)
        self.rows = np.column_stack([np.ones(basis.size), band[:, 1:]])
        starts, rows, weights = basis.roughness()
        order = np.argsort(np.concatenate([self.starts, starts]), kind="stable")
        self._all = (
            np.concatenate([self.starts, starts])[order],
            np.vstack([self.rows, rows])[order],
        )
        self._data = np.concatenate([self.weights, 0 * weights])[order]
        self._roughness = np.concatenate([0 * self.weights, weights])[order]
        self._right = np.concatenate([self.right, 0 * weights])[order]
        # The curve bends over about (λ/n)^(1/4): from well within a knot's gap to past the range.
        self.low = math.log(self.n * (0.02 * np.quantile(np.diff(basis.knots), 0.25)) ** 4)
        self.high = math.log(self.n * 1e4)
        self.measure = cache(self._measure)

    def solve(self, log_penalty: float) -> tuple[Floats, Floats]:
        weights = self._data + math.exp(log_penalty) * self._roughness
        return back_substitute(*triangulate(*self._all, weights, self._right, self.size)[:2])

    def _measure(self, log_penalty: float) -> tuple[float, float]:
        """The degrees of freedom and the GCV score."""
        values, forms = apply_rows(self.starts, self.rows, *self.solve(log_penalty))
        df = float(self.weights @ forms)
        rss = self.rest + float(self.weights @ (self.right - values) ** 2)
        return df, rss / self.n / max(1 - df / self.n, 1e-12) ** 2


class SplineFit(ScatterFit):
    """The result of `smooth_spline`. Its intervals are Bayesian, so they allow for bias."""

    penalty: float
    """λ, for x mapped to [0, 1] as in R."""
    gcv: float

    def __init__(self, scatter: Scatter, df: float | None, all_knots: bool) -> None:
        self._low, self._range = scatter.distinct[0], float(np.ptp(scatter.distinct))
        x = self._unit(scatter.distinct)
        self._basis = Basis(x, all_knots)
        problem = _Problem(scatter, x, self._basis)
        self._tried: dict[float, float] = {}
        log_penalty = self._by_gcv(problem) if df is None else self._by_df(problem, df)
        self._solution = problem.solve(log_penalty)
        curve, self._forms = self._curve(scatter.distinct)
        super().__init__(scatter, curve)
        reached, self.gcv = problem.measure(log_penalty)
        self._tried[reached] = self.gcv
        self.penalty, self.df_residual = math.exp(log_penalty), self.n - reached

    @property
    def knots(self) -> Floats:
        return np.asarray(self._low + self._range * self._basis.knots)

    @property
    def cv(self) -> "pd.Series[float]":
        """The GCV score at each of the degrees of freedom tried."""
        return pd.Series(self._tried, name="gcv").rename_axis("df").sort_index()

    def derivatives(self, new: Any = None, order: int = 1) -> pd.DataFrame:
        """The slope of the curve, or with `order=2` its curvature, in a column named after x."""
        if order not in (1, 2):
            raise OnlinefcError(f"order is 1 or 2, not {order!r}.")
        index, x = self._targets(new)
        distinct, place = np.unique(x, return_inverse=True)
        slopes = self._basis.derivative(self._solution[0], self._unit(distinct), order)
        return pd.DataFrame({self._scatter.given.name: slopes[place] / self._range**order}, index)

    def summary(self) -> Summary:
        line = f"Knots: {len(self.knots):,}, penalty: {self.penalty:.5g}, GCV: {self.gcv:.5g}"
        return summary_of(self._heading("Smoothing spline"), [line, *self._closing()])

    @cached_property
    def _leverage(self) -> Floats:
        return self._forms[self._scatter.place]

    def _unit(self, x: Floats) -> Floats:
        return np.asarray((x - self._low) / self._range)

    def _curve(self, x: Floats) -> tuple[Floats, Floats]:
        return apply_rows(*self._basis.rows(self._unit(x)), *self._solution)

    def _by_gcv(self, problem: _Problem) -> float:
        grid = np.linspace(problem.low, problem.high, 60 if problem.size < 5000 else 30)
        df, scores = np.array([problem.measure(log_penalty) for log_penalty in grid]).T
        self._tried = dict(zip(df.tolist(), scores.tolist(), strict=True))
        # Near interpolation the score rests on a few residuals, and may dip by chance.
        doubt = np.where(df > _NEAR_INTERPOLATION * problem.n, 100, 1)
        place = min(valleys(scores).tolist(), key=lambda i: scores[i] * doubt[i])
        return refine(lambda log_penalty: problem.measure(log_penalty)[1], grid, place, 1e-5)

    def _by_df(self, problem: _Problem, df: float) -> float:
        low, high = problem.low - 10, problem.high + 10
        most, least = problem.measure(low)[0], problem.measure(high)[0]
        if not 2 <= df <= most + 0.01:
            raise OnlinefcError(
                f"df must be from 2 to {most:.0f} here, not {df:g}. "
                "With all_knots=True, it can reach the number of distinct x."
            )
        if not least < df < most:
            return high if df <= least else low
        return float(
            brentq(lambda log: math.log(problem.measure(log)[0] / df), low, high, xtol=1e-9)
        )
