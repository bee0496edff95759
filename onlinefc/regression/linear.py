"""Ordinary least squares."""

from functools import cached_property

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError
from onlinefc.expressions.formula import Formula
from onlinefc.kernels import is_kernel
from onlinefc.regression.design import Design, inputs_of
from onlinefc.regression.factorisations import triangle
from onlinefc.regression.formula_fit import FormulaFit
from onlinefc.regression.limits import blocks
from onlinefc.regression.reader import Reader, Table, formula_of
from onlinefc.regression.result import ratio
from onlinefc.regression.rows import Rows
from onlinefc.regression.summaries import Summary, p_text, summary_of
from onlinefc.regression.table_fit import response_of
from onlinefc.regression.threads import one_thread


@one_thread()
def lm(formula: str, frame: Table) -> "LinearFit":
    """Fit a linear model, such as `"load ~ Ta + factor(weekday) + fs(tday/24, nharmonics=2)"`.

    >>> import pandas as pd
    >>> fit = lm("y ~ x", pd.DataFrame({"x": [0, 1, 2, 3], "y": [1.0, 3.1, 4.9, 7.0]}))
    >>> fit.coefficients["estimate"].round(2).to_dict()
    {'(Intercept)': 1.03, 'x': 1.98}
    """
    parsed = formula_of(formula, frame)
    if not parsed.terms and not parsed.intercept:
        raise OnlinefcError(f"The formula {formula!r} has no terms.")
    for node in filter(is_kernel, (node for term in parsed.terms for node in term)):
        raise node.error("lm has no kernel terms. Use kspm, or write kernel(…, rank=16).")
    return LinearFit(parsed, *Reader.fit(frame, parsed.response, inputs_of(parsed.terms)))


class LinearFit(FormulaFit):
    """The result of `lm`."""

    def __init__(self, formula: Formula, reader: Reader, rows: Rows) -> None:
        design = Design.fit(formula.terms, formula.intercept, rows)
        self._x = design.matrix(rows)
        r = triangle(self._x, response_of(formula.response, rows), design.names)
        self._r, self._effects = r[:-1, :-1], r[:-1, -1]
        beta = solve_triangular(self._r, self._effects, check_finite=False)
        super().__init__(formula, reader, rows, design, beta, beta @ self._x)
        self.df_residual = self.n - len(beta)

    @property
    def f(self) -> float:
        """The F statistic of all the terms together."""
        explained = self._effects[self._design.intercept :]
        return ratio(float(explained @ explained), len(explained) * self.sigma**2)

    @property
    def f_p(self) -> float:
        return float(special.fdtrc(self.df - self._design.intercept, self.df_residual, self.f))

    def summary(self) -> Summary:
        count = self.df - self._design.intercept
        overall = f"F: {self.f:.5g} on {count} and {self.df_residual:,} DF, p: {p_text(self.f_p)}"
        return summary_of(*self._opening("Linear model"), self._closing(*[overall] * (count > 0)))

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(solve_triangular(self._r, np.eye(len(self._r)), check_finite=False))

    @property
    def _unscaled_covariance(self) -> Floats:
        return self._inverse @ self._inverse.T

    @cached_property
    def _leverage(self) -> Floats:
        return self._spread(self._x)

    def _mean_and_spread(self, rows: Rows) -> tuple[Floats, Floats]:
        if rows is self._rows:
            return self._fitted, self._leverage
        x = self._design.matrix(rows)
        return self._beta @ x, self._spread(x)

    @one_thread()
    def _spread(self, x: Floats) -> Floats:
        spread = np.empty(x.shape[1])
        for block in blocks(len(spread), len(x)):
            spread[block] = np.square(self._inverse.T @ x[:, block]).sum(axis=0)
        return spread
