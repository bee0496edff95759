"""Ordinary and weighted least squares."""

import math
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import solve_triangular

from onlinefc.arrays import Floats, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Formula
from onlinefc.kernels import is_kernel
from onlinefc.parallel import one_blas_thread
from onlinefc.regression.autocorrelation import covariance_of_sum, lags_for
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.factorisations import triangle
from onlinefc.regression.formula_fit import FormulaFit
from onlinefc.regression.limits import blocks
from onlinefc.regression.model_matrix import ModelMatrix, inputs_of
from onlinefc.regression.result import Level, Moments, bounds, ratio
from onlinefc.regression.summaries import p_text, summary_of
from onlinefc.regression.table_fit import response_of
from onlinefc.regression.table_reader import TableLike, TableReader, formula_of
from onlinefc.regression.time_order import by_time, in_time_order
from onlinefc.regression.weights import Weights, weights_of, with_weight
from onlinefc.summary_text import Summary


@one_blas_thread()
def lm(
    formula: str,
    frame: TableLike,
    *,
    weights: Weights | None = None,
    autocorrelated: bool | int = False,
) -> "LinearFit":
    """Fit a linear model, such as `"load ~ Ta + factor(weekday) + fs(tday/24, nharmonics=2)"`.

    Args:
        weights: A column, an expression or a number for each row: the inverse of its variance.
        autocorrelated: Make the standard errors allow for neighbouring errors being alike, over
            this many rows, or with True over as many as the residuals call for.

    >>> import pandas as pd
    >>> fit = lm("y ~ x", pd.DataFrame({"x": [0, 1, 2, 3], "y": [1.0, 3.1, 4.9, 7.0]}))
    >>> fit.coefficients["estimate"].round(2).to_dict()
    {'(Intercept)': 1.03, 'x': 1.98}
    """
    if not isinstance(autocorrelated, int | np.integer) or autocorrelated < 0:
        raise OnlinefcError(
            f"autocorrelated is True, False or a count of rows, not {autocorrelated!r}.",
            option="autocorrelated",
        )
    parsed = formula_of(formula, frame)
    if not parsed.terms and not parsed.intercept:
        raise OnlinefcError(f"The formula {formula!r} has no terms.")
    for node in filter(is_kernel, (node for term in parsed.terms for node in term)):
        raise node.error("lm has no kernel terms. Use kspm, or write kernel(…, rank=16).")
    reader, rows = TableReader.fit(frame, parsed.response, inputs_of(parsed.terms))
    return LinearFit(parsed, reader, rows, weights, autocorrelated)


class LinearFit(FormulaFit):
    """The result of `lm`."""

    lags: int | None = None
    """How many rows of autocorrelation the standard errors allow for, if they do."""

    def __init__(
        self,
        formula: Formula,
        reader: TableReader,
        rows: CompleteRows,
        weights: Weights | None = None,
        autocorrelated: bool | int = False,
    ) -> None:
        # The square roots of the weights. With them, the rest is ordinary least squares.
        self._roots = np.ones(len(rows))
        self._weighted_by = weights if isinstance(weights, str) else None
        if weights is not None:
            rows, given = with_weight(rows, weights_of(weights, rows.table, reader.calendar))
            self._roots = np.sqrt(given)
        design = ModelMatrix.fit(formula.terms, formula.intercept, rows)
        self._x = design.matrix(rows)
        if weights is not None:
            self._x *= self._roots
        r = triangle(self._x, response_of(formula.response, rows) * self._roots, design.names)
        self._r, self._effects = r[:-1, :-1], r[:-1, -1]
        beta = solve_triangular(self._r, self._effects, check_finite=False)
        super().__init__(formula, reader, rows, design, beta, beta @ self._x / self._roots)
        self.df_residual = self.n - len(beta)
        if autocorrelated is True:
            self.lags = lags_for(self._weighted_errors[self._order])
        elif autocorrelated is not False:
            self.lags = min(int(autocorrelated), self.n - 1)

    @property
    def f(self) -> float:
        """The F statistic of all the terms together."""
        terms = slice(self._design.intercept, None)
        explained = self._effects[terms]
        if self.lags is None:
            return ratio(float(explained @ explained), len(explained) * self.sigma**2)
        scaled = np.linalg.lstsq(self._effects_covariance[terms, terms], explained)[0]
        return ratio(float(explained @ scaled), len(explained) * self.sigma**2)

    @property
    def f_p(self) -> float:
        return float(special.fdtrc(self.df - self._design.intercept, self.df_residual, self.f))

    @property
    def cv_rmse(self) -> float:
        """The RMSE on n − p degrees of freedom, as a share of the mean reading."""
        return ratio(self.sigma / math.sqrt(np.mean(self._roots**2)), abs(self._mean))

    @property
    def nmbe(self) -> float:
        """The sum of reading less fit, over n − p times the mean reading."""
        return ratio(float(self._errors.sum()), self.df_residual * abs(float(self._y.mean())))

    @property
    def log_likelihood(self) -> float:
        return super().log_likelihood + float(np.log(self._roots).sum())

    def predict_total(
        self, new: TableLike | None = None, level: Level = None
    ) -> "pd.Series[float]":
        """`mean`, `sd`, and `lo-95`, `hi-95` for `level=95`, of the sum of the rows' readings.

        The interval always allows for autocorrelation, but not for a building that drifts.
        """
        rows = self._read(new)
        if new is not None and not rows.complete.all():
            raise OnlinefcError(
                f"{np.count_nonzero(~rows.complete):,} of the {len(rows.table):,} rows lack an "
                "input, so they have no total. Fill them in, or leave them out."
            )
        errors = self._weighted_errors[self._order]
        lags = lags_for(errors) if self.lags is None else self.lags
        sums = self._design.matrix(rows).sum(axis=1)
        loadings = self._inverse.T @ sums
        of_fit = loadings @ self._newey_west(lags) @ loadings
        # A total of fewer rows than the lags feels only the lags within it.
        within = max(0, min(lags, len(rows) - 1))
        of_one_row = covariance_of_sum(errors[None], within).item() / self.df_residual
        variance = of_fit + of_one_row * self._noise_shares(rows, new).sum()
        mean, sd = np.array([self._beta @ sums]), np.sqrt([variance])
        columns = {"mean": mean, "sd": sd} | bounds(mean, sd, level, self.df_residual)
        return pd.Series({name: value.item() for name, value in columns.items()}, name="total")

    def summary(self) -> Summary:
        count = self.df - self._design.intercept
        lines = [f"CV(RMSE): {self.cv_rmse:.1%}, NMBE: {self.nmbe:z.1%}"]
        if count > 0:
            lines += [
                f"F: {self.f:.5g} on {count} and {self.df_residual:,} DF, p: {p_text(self.f_p)}"
            ]
        if self.lags is not None:
            lines += [f"Standard errors allow for autocorrelation over {self.lags:,} rows."]
        kind = "Linear model" if (self._roots == 1).all() else "Weighted linear model"
        return summary_of(*self._opening(kind), self._closing(*lines))

    @property
    def _if_alike(self) -> str:
        return super()._if_alike if self.lags is None else ""

    @property
    def _mean(self) -> float:
        return float(np.average(self._y, weights=self._roots**2))

    @property
    def _tss(self) -> float:
        centre = self._mean if self._design.intercept else 0
        return float(np.sum((self._roots * (self._y - centre)) ** 2))

    @cached_property
    def _weighted_errors(self) -> Floats:
        return self._errors * self._roots

    @cached_property
    def _order(self) -> Ints:
        """The fitted rows' positions, in order of time if they have times."""
        times = by_time(self._rows.table).index[self._rows.complete]
        return np.asarray(in_time_order(pd.Series(np.arange(self.n), times)), dtype=np.int64)

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(solve_triangular(self._r, np.eye(len(self._r)), check_finite=False))

    @one_blas_thread()
    def _newey_west(self, lags: int) -> Floats:
        """The covariance of the effects, which are the coefficients times R."""
        scores = self._inverse.T @ (self._x * self._weighted_errors)[:, self._order]
        return covariance_of_sum(scores, lags) * self.n / self.df_residual

    @cached_property
    def _effects_covariance(self) -> Floats:
        """The covariance of the effects, over σ²."""
        if self.lags is None or not self.sigma:
            return np.eye(len(self._r))
        return self._newey_west(self.lags) / self.sigma**2

    @property
    def _unscaled_covariance(self) -> Floats:
        return self._inverse @ self._effects_covariance @ self._inverse.T

    @cached_property
    def _leverage(self) -> Floats:
        return self._spread(self._x, None)

    def _moments(self, new: TableLike | None) -> Moments:
        rows = self._read(new)
        mean, spread = self._mean_and_spread(rows)
        noise = self.sigma**2 * self._noise_shares(rows, new)
        return self._placed(rows, mean, self.sigma**2 * spread, noise)

    def _noise_shares(self, rows: CompleteRows, new: TableLike | None) -> Floats:
        """Each row's noise variance over σ². A new row with no weight is a typical one."""
        fitted = self._roots**-2
        if new is None:
            return fitted
        shares = np.full(len(rows), np.nan)
        if self._weighted_by is not None:
            with suppress(OnlinefcError):  # new rows need have no weights
                weights = weights_of(self._weighted_by, rows.table, self._reader.calendar)
                shares = 1 / weights[rows.complete]
        return np.where(np.isnan(shares), fitted.mean(), shares)

    def _mean_and_spread(self, rows: CompleteRows) -> tuple[Floats, Floats]:
        if rows is self._rows and self.lags is None:
            return self._fitted, self._leverage / self._roots**2
        x = self._design.matrix(rows)
        covariance = None if self.lags is None else self._effects_covariance
        return self._beta @ x, self._spread(x, covariance)

    @one_blas_thread()
    def _spread(self, x: Floats, covariance: Floats | None) -> Floats:
        """The variance of each row's estimate, given the effects' covariance if it is not I."""
        spread = np.empty(x.shape[1])
        for block in blocks(len(spread), len(x)):
            loadings = self._inverse.T @ x[:, block]
            other = loadings if covariance is None else covariance @ loadings
            spread[block] = np.einsum("ij,ij->j", loadings, other)
        return spread
