"""A linear part and any number of kernel terms, each with a penalty of its own."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, listing
from onlinefc.expressions import Formula, label
from onlinefc.kernels import KernelSum, written
from onlinefc.parallel import one_blas_thread
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.factorisations import triangle
from onlinefc.regression.formula_fit import FormulaFit
from onlinefc.regression.limits import blocks, check_matrices, check_memory, positive, warn_if_slow
from onlinefc.regression.model_matrix import ModelMatrix
from onlinefc.regression.points import Grams, Points, variables_of
from onlinefc.regression.semiparametric.complement import Complement
from onlinefc.regression.semiparametric.penalty_search import PENALTIES_TRIED, PenaltySearch
from onlinefc.regression.semiparametric.pooling import REMEDY
from onlinefc.regression.semiparametric.score import global_test, term_test
from onlinefc.regression.semiparametric.terms import all_inputs, split
from onlinefc.regression.summaries import p_text, summary_of, table_text
from onlinefc.regression.table_fit import response_of
from onlinefc.regression.table_reader import TableLike, TableReader, formula_of
from onlinefc.summary_text import Summary

Penalty = float | Iterable[float | None] | None

_SPARE_ROWS = 3


def kspm(
    formula: str, frame: TableLike, penalty: Penalty = None, *, grams: Grams | None = None
) -> "KernelFit":
    """Fit a kernel semi-parametric model, such as `"load ~ I + gaussian(Ta, tday)"`.

    Args:
        formula: Linear terms as in `lm`, kernels, and interactions of kernels. A kernel
            parameter that is left out is chosen by leave-one-out error.
        frame: The table.
        penalty: λ for all kernel terms, or one for each. None is chosen in the same way.
        grams: For each `gram(K)`, a matrix over the rows of the table, or a function that takes
            two tables and returns the matrix between their rows.
    """
    parsed = formula_of(formula, frame)
    reader, rows = TableReader.fit(frame, parsed.response, all_inputs(parsed))
    return KernelFit(parsed, reader, rows, penalty, grams)


class KernelFit(FormulaFit):
    """The result of `kspm`."""

    terms: list[str]
    """The kernel terms, in the order of `penalty`."""

    def __init__(
        self,
        formula: Formula,
        reader: TableReader,
        rows: CompleteRows,
        penalty: Penalty,
        grams: Grams | None,
    ) -> None:
        linear, curved, kernels = split(formula)
        self.terms = list(map(label, curved))
        design = ModelMatrix.fit(linear, formula.intercept, rows)
        x, y = design.matrix(rows), response_of(formula.response, rows)
        if len(y) < len(x) + _SPARE_ROWS:
            raise OnlinefcError(
                f"There are too few rows: {len(y)} complete, and this needs {len(x) + _SPARE_ROWS}."
            )
        r = triangle(x, y, design.names)
        if abs(r[-1, -1]) <= 1e-12 * np.abs(r[:, -1]).max():
            raise OnlinefcError("The linear part fits exactly, so use lm.")
        self._reading = Points.fit(kernels, rows, grams)
        points = self._reading.of(rows)
        complement = Complement(x, kernels, points)
        pool = self._pool = complement.pool
        _check_size(len(y), pool.size, kernels)
        if curved and (alone := complement.leverage > 1 - 1e-9).any():
            raise OnlinefcError(
                f"The row {rows.index[int(alone.argmax())]} alone decides a coefficient, as with a "
                "level seen once, so it has no leave-one-out error. Drop the row or the term."
            )
        search = PenaltySearch(complement, y, points, kernels, _penalties(penalty, self.terms))
        self._points = search.distinct
        with one_blas_thread(pool.size):
            # The search is a copy, so that the matrices that it keeps are freed.
            _, self._kernels, self._penalties = replace(search).best()
            count = len(y[pool.distinct])
            total = self._cross(self._points) if curved else np.zeros((count, count))
            p = complement.inverse(total)
        if p is None:
            raise OnlinefcError("This penalty is too small for these kernels. Raise it.")
        self._search = replace(search, kernels=self._kernels)
        self._p, self._diagonal, self._errors = p, pool.slack(p), pool.residuals(p, y)
        self._weights = pool.sums(p @ pool.reduce(y))
        basis = pool.reduce(complement.basis).T
        self._b = np.linalg.solve(complement.basis.T @ x.T, basis - (basis @ pool.gram(total)) @ p)
        super().__init__(formula, reader, rows, design, self._b @ pool.reduce(y), y - self._errors)
        self.df_residual = float(self._diagonal.sum())

    @property
    def penalty(self) -> list[float]:
        """λ of each kernel term."""
        return [float(value) for value in self._penalties]

    @property
    def parameters(self) -> dict[str, float]:
        """The kernels' parameters, written or estimated. A second `rho` is `rho_2`."""
        names = self._kernels.names(self._kernels.in_use)
        return {name: self._kernels[p] for name, p in names.items() if p in self._kernels}

    @property
    def kernels(self) -> list[str]:
        """The kernel terms with their parameters written in, to paste into `kernel(…)`."""
        calls = [written(kernel.call, [kernel]) for kernel in self._kernels.kernels]
        return [label(tuple(calls[i] for i in term)) for term in self._kernels.terms]

    @property
    def kernel_variables(self) -> pd.DataFrame:
        """The values of the kernels' variables, in their own units."""
        rows = self._rows
        found = {
            name: column
            for node in variables_of(self._kernels)
            for name, column in zip(rows.names(node), rows[node], strict=True)
        }
        return pd.DataFrame(found, self._index)

    @property
    def alpha(self) -> pd.DataFrame:
        """Each row's weight in each kernel term."""
        return pd.DataFrame(self._errors[:, None] / self._penalties, self._index, self.terms)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """For each kernel term, the score test of no effect beyond the other terms."""
        with one_blas_thread(self._pool.size):
            found = [term_test(self._search, term) for term in range(len(self.terms))]
        table = pd.DataFrame(found, self.terms, ["q", "p"])
        table.insert(0, "penalty", self._penalties)
        table.insert(1, "tau", self.sigma**2 / self._penalties)
        return table

    @cached_property
    def global_test(self) -> "pd.Series[float]":
        """`q` and `p` of the score test that no kernel term has an effect."""
        if not self.terms:
            raise OnlinefcError("This model has no kernel term to test.")
        with one_blas_thread(self._pool.size):
            return pd.Series(global_test(self._search), ["q", "p"])

    def derivatives(self, new: TableLike | None = None) -> pd.DataFrame:
        """The slope of the kernel part in each of its variables, per raw unit, at each row."""
        rows = self._read(new)
        points = self._reading.of(rows)
        slopes: dict[str, Floats] = {}
        for block in blocks(len(rows), self._pool.size):
            values = self._kernels.between([own[:, block] for own in points], self._points)
            for i, kernel in enumerate(self._kernels.kernels):
                outer = values.chained(i, self._weights, 1 / self._penalties)
                names = [name for node in kernel.variables for name in rows.names(node)]
                for j, name in enumerate(names):
                    at = points[i][j, block, None], self._points[i][j]
                    slope = kernel.slope(*at, values.measures[i], values.values[i])
                    if slope is not None:
                        column = slopes.setdefault(name, np.zeros(len(rows)))
                        column[block] += (slope * outer).sum(axis=1) / self._reading.spreads[i][j]
        if not slopes:
            raise OnlinefcError(
                "There is no derivative. It needs a complete row, and a kernel other than "
                "equality or gram."
            )
        return self._frame(rows, np.column_stack(list(slopes.values())), list(slopes))

    def summary(self) -> Summary:
        together = []
        if len(self.terms) > 1:
            together = [f"All kernel terms together, p: {p_text(self.global_test['p'])}"]
        return self._text(self.tests, together)

    def __repr__(self) -> str:
        """The summary less its tests, which may take as long as the fit."""
        note = ["summary() adds the tests of these terms."] if self.terms else []
        return self._text(pd.DataFrame({"penalty": self._penalties}, self.terms), note)

    def _text(self, terms: pd.DataFrame, notes: list[str]) -> Summary:
        values = ", ".join(f"{name} = {value:.5g}" for name, value in self.parameters.items())
        warning = "Rows left out are predicted far worse than σ says, so intervals are too narrow."
        return summary_of(
            *self._opening("Kernel semi-parametric model"),
            table_text("Kernel terms", terms),
            list(filter(None, [values, *notes, warning * (self.loo_mse > 2 * self.sigma**2)])),
            self._closing(),
        )

    @property
    def extract_aic(self) -> float:
        """The figure of R's KSPM, which differs from `aic` by a constant."""
        return super().extract_aic + self.n * math.log(self.n)

    @property
    def _slack(self) -> Floats:
        return np.where(self._diagonal > 1e-20, self._diagonal, np.nan)

    @property
    def _leverage(self) -> Floats:
        return 1 - self._diagonal

    @property
    def _unscaled_covariance(self) -> Floats:
        return self._b @ self._b.T

    def _cross(self, points: Sequence[Floats]) -> Floats:
        """ΣK/λ between these points and the fitted ones."""
        return self._kernels.between(points, self._points).total(1 / self._penalties)

    def _mean_and_spread(self, rows: CompleteRows) -> tuple[Floats, Floats]:
        if rows is self._rows:
            return self._fitted, self._pool.spread(self._p)
        x, points = self._design.matrix(rows), self._reading.of(rows)
        mean, spread = self._beta @ x, np.empty(len(rows))
        pooled = self._pool.sums(self._p)
        for block in blocks(len(rows), self._pool.size):
            weights = x[:, block].T @ self._b
            if self.terms:
                cross = self._cross([own[:, block] for own in points])
                mean[block] += cross @ self._weights
                weights += cross @ pooled
            spread[block] = np.square(weights).sum(axis=1)
        return mean, spread


def _check_size(rows: int, distinct: int, kernels: KernelSum) -> None:
    is_searched = bool(kernels.unset) or len(kernels.terms) > 1
    matrices = 6 + 2 * len(kernels.kernels) + 2 * is_searched
    check_matrices(distinct, matrices, "This kspm", REMEDY)
    check_memory(3 * rows * (distinct + PENALTIES_TRIED), f"This kspm on {rows:,} rows", REMEDY)
    if is_searched:
        warn_if_slow(distinct, REMEDY)


def _penalties(penalty: Penalty, terms: list[str]) -> Floats:
    given = list(penalty) if isinstance(penalty, Iterable) else [penalty] * len(terms)
    if len(given) != len(terms):
        raise OnlinefcError(f"Give one penalty, or one for each kernel term: {listing(terms)}.")
    return np.array([np.nan if value is None else positive("A penalty", value) for value in given])
