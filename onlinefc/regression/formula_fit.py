"""What `lm` and `kspm` share: a formula, a table of coefficients, and information criteria."""

import math
from abc import abstractmethod

import numpy as np
import pandas as pd
from scipy import special

from onlinefc.arrays import Floats
from onlinefc.expressions import Formula
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.model_matrix import ModelMatrix
from onlinefc.regression.result import Level, LinearSmoother, Moments, bounds, ratio
from onlinefc.regression.summaries import table_text
from onlinefc.regression.table_fit import TableFit
from onlinefc.regression.table_reader import TableLike, TableReader


class FormulaFit(TableFit, LinearSmoother):
    """A fit whose linear part is given by a formula."""

    formula: str

    def __init__(
        self,
        formula: Formula,
        reader: TableReader,
        rows: CompleteRows,
        design: ModelMatrix,
        beta: Floats,
        fitted: Floats,
    ) -> None:
        super().__init__(formula.response, reader, rows, fitted)
        self.formula = str(formula)
        self._design, self._beta = design, beta

    @property
    @abstractmethod
    def _unscaled_covariance(self) -> Floats:
        """The covariance of the coefficients, over σ²."""

    @abstractmethod
    def _mean_and_spread(self, rows: CompleteRows) -> tuple[Floats, Floats]:
        """The estimate, and its variance over σ²."""

    @property
    def coefficients(self) -> pd.DataFrame:
        """`estimate`, `se`, `t` and `p` of each linear coefficient."""
        se = self.sigma * np.sqrt(np.diag(self._unscaled_covariance))
        with np.errstate(divide="ignore", invalid="ignore"):
            t = self._beta / se
        p = 2 * special.stdtr(self.df_residual, -np.abs(t))
        return pd.DataFrame(
            np.column_stack([self._beta, se, t, p]),
            self._design.names,
            ["estimate", "se", "t", "p"],
        )

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the linear coefficients."""
        names = self._design.names
        return pd.DataFrame(self.sigma**2 * self._unscaled_covariance, names, names)

    def confint(self, level: Level = 95) -> pd.DataFrame:
        """Confidence intervals of the linear coefficients."""
        se = self.coefficients["se"]
        return pd.DataFrame(bounds(self._beta, se.to_numpy(), level, self.df_residual), se.index)

    @property
    def adj_r2(self) -> float:
        return 1 - self.sigma**2 * (self.n - self._design.intercept) / self._tss

    @property
    def log_likelihood(self) -> float:
        if not self.rss:
            return math.inf
        return -self.n / 2 * (math.log(2 * math.pi * self.rss / self.n) + 1)

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * (self.df + 1)

    @property
    def aicc(self) -> float:
        return self.aic + ratio(2 * self.df * (self.df + 1), self.df_residual - 1)

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + math.log(self.n) * (self.df + 1)

    @property
    def extract_aic(self) -> float:
        """The figure of R's `extractAIC`, which differs from `aic` by a constant."""
        return self.aic - self.n * (math.log(2 * math.pi) + 1) - 2

    @property
    def _tss(self) -> float:
        return super()._tss if self._design.intercept else float(self._y @ self._y)

    def _moments(self, new: TableLike | None) -> Moments:
        rows = self._read(new)
        mean, spread = self._mean_and_spread(rows)
        return self._placed(rows, mean, self.sigma**2 * spread, self.sigma**2)

    def _opening(self, kind: str) -> list[str | list[str]]:
        quartiles = np.quantile(self._weighted_errors, [[0, 0.25, 0.5, 0.75, 1]])
        spread = pd.DataFrame(quartiles, [""], ["Min", "1Q", "Median", "3Q", "Max"])
        return [
            [f"{kind}: {self.formula}", self._rows_line()],
            table_text("Residuals", spread),
            table_text("Coefficients", self.coefficients),
        ]

    def _closing(self, *lines: str) -> list[str]:
        alike = self.durbin_watson < 2 - 6 / math.sqrt(self.n)  # three standard errors
        kind = "R-squared" if self._design.intercept else "Uncentred R-squared (no intercept)"
        return [
            f"Residual standard error: {self.sigma:.5g} on {round(self.df_residual, 2):,} DF",
            f"{kind}: {self.r2:.4f}, adjusted: {self.adj_r2:.4f}",
            *lines,
            f"AIC: {self.aic:.2f}, BIC: {self.bic:.2f}, leave-one-out MSE: {self.loo_mse:.5g}",
            f"Durbin-Watson: {self.durbin_watson:.3f}" + (self._if_alike if alike else ""),
        ]

    @property
    def _if_alike(self) -> str:
        return " (neighbouring residuals are alike, so tests and intervals are too sure)"
