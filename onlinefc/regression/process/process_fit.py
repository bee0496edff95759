"""A response as the sum of named Gaussian processes and noise."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError

from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Node, unparse
from onlinefc.kernels import Gram, written
from onlinefc.parallel import one_blas_thread
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.factorisations import square_root
from onlinefc.regression.limits import blocks, check_matrices
from onlinefc.regression.points import Grams, Points, variables_of
from onlinefc.regression.process.solver import SIGMA
from onlinefc.regression.process.specification import Specification
from onlinefc.regression.result import Interval, Level, Moments
from onlinefc.regression.summaries import summary_of, table_text
from onlinefc.regression.table_fit import TableFit, response_of
from onlinefc.regression.table_reader import TableLike, TableReader, as_frame, expression_of
from onlinefc.summary_text import Summary

_FEWEST_ROWS = 3


def gp(
    output: str,
    frame: TableLike,
    components: Mapping[str, str],
    priors: Mapping[str, Any] | None = None,
    start: Mapping[str, float] | None = None,
    sigma: float | None = None,
    mean: float | Literal["constant"] = "constant",
    *,
    grams: Grams | None = None,
) -> "ProcessFit":
    """Fit an additive Gaussian process, at the mode of the posterior of its parameters.

    Args:
        output: A column, or an expression.
        frame: The table.
        components: A name for each kernel, or sum or product of kernels, such as
            `{"week": "matern52(tweek)"}`. A parameter that is left out is estimated.
        priors: Distributions from scipy.stats by parameter, such as `week__eta` or `sigma`, in
            the units of the data. With none, the fit is by maximum likelihood.
        start: Where the search starts, by parameter. By default a value that suits the data
            and the prior.
        sigma: The sd of the noise, if it is known.
        mean: "constant" takes the mean of the output; a number is used as it is.
        grams: As in `kspm`.
    """
    if not (math.isfinite(mean) if isinstance(mean, Real) else str(mean) == "constant"):
        raise OnlinefcError(f"mean is 'constant' or a number, not {mean!r}.")
    specification = Specification.of(components, priors or {}, start or {}, sigma)
    response = expression_of(output, as_frame(frame))
    reader, rows = TableReader.fit(frame, response, variables_of(specification.kernels))
    if len(rows) < _FEWEST_ROWS:
        raise OnlinefcError(
            f"There are too few rows: {len(rows)} complete, and this needs {_FEWEST_ROWS}."
        )
    return ProcessFit(specification, response, reader, rows, mean, grams)


class ProcessFit(TableFit):
    """The result of `gp`."""

    mean: float
    """The constant that the components add to."""
    log_likelihood: float
    log_posterior: float

    def __init__(
        self,
        specification: Specification,
        response: Node,
        reader: TableReader,
        rows: CompleteRows,
        mean: float | str,
        grams: Grams | None,
    ) -> None:
        y = response_of(response, rows)
        self.mean = float(y.mean() if isinstance(mean, str) else mean)
        self._specification = specification
        self._reading = Points.fit(specification.kernels, rows, grams)
        self._points = self._reading.of(rows)
        self._posterior, self._kernels, self.sigma = specification.estimate(
            self._points, y - self.mean
        )
        try:
            with one_blas_thread():
                self._solution = self._posterior.solve(self._kernels, self.sigma)
        except LinAlgError:
            raise OnlinefcError(
                "These components give no valid covariance. Raise sigma, lower eta, or replace a "
                "kernel that is not positive definite, such as sigmoid."
            ) from None
        fitted = y - (self.sigma**2 + self._posterior.jitter) * self._solution.weights
        super().__init__(response, reader, rows, fitted)
        self.log_likelihood = self._solution.log_likelihood
        self.log_posterior = (
            self.log_likelihood + self._posterior.log_prior(self._kernels, self.sigma)[0]
        )

    @property
    def parameters(self) -> dict[str, float]:
        """Every parameter, written or estimated, such as `week__ell`; and last `sigma`."""
        return {
            name: self.sigma if parameter == SIGMA else self._kernels[parameter]
            for name, parameter in self._specification.names.items()
            if parameter == SIGMA or parameter in self._kernels
        }

    @property
    def components(self) -> dict[str, str]:
        """Each component with its parameters written in, to paste into `gp` or `kernel(…)`."""
        kernels, found = self._kernels, {}
        for name, terms in self._specification.terms.items():
            own = [kernels.kernels[i] for i in kernels.only(terms).in_use]
            found[name] = unparse(written(self._specification.trees[name], own))
        return found

    @property
    def variables(self) -> dict[str, list[str]]:
        """What each component is a function of."""
        found = {}
        for component, terms in self._specification.terms.items():
            nodes = variables_of(self._kernels.only(terms))
            found[component] = list(
                dict.fromkeys(n for node in nodes for n in self._rows.names(node))
            )
        return found

    def predict(
        self,
        new: TableLike | None = None,
        level: Level = None,
        interval: Interval = "prediction",
        components: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """`mean`, `sd`, and `lo-95`, `hi-95` for `level=95`, for new rows or the fitted ones.

        The estimate is the constant `mean` plus the `components` named, by default all. A
        "confidence" interval is for that sum. A "prediction" interval is for a reading, so it
        adds σ² and the prior variance of the components left out.
        """
        return self._moments(new, components).table(level, interval, math.inf)

    @one_blas_thread()
    def sample(
        self,
        new: TableLike | None = None,
        size: int = 1,
        *,
        components: Iterable[str] | None = None,
        noise: bool = False,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Joint draws from the posterior, a column for each. With `noise`, draws of readings."""
        if not isinstance(size, int | np.integer) or size < 1:
            raise OnlinefcError(f"size is how many draws to make, not {size!r}.")
        rows = self._read(new)
        check_matrices(len(rows), 6 + 2 * len(self._points), "Sampling", "Sample a shorter period.")
        kernels = self._kernels.only(self._terms(components))
        if new is not None and any(isinstance(kernel, Gram) for kernel in kernels.kernels):
            raise OnlinefcError("With a Gram matrix, only the fitted rows can be sampled.")
        points = self._reading.of(rows)
        cross = np.empty((len(rows), self.n))
        for block in blocks(len(rows), self.n):
            cross[block] = kernels.between([own[:, block] for own in points], self._points).total()
        covariance = kernels.between(points, points).total() - cross @ self._solution.solve(cross.T)
        covariance[np.diag_indices(len(rows))] += noise * self.sigma**2
        root = square_root(covariance)
        draws = root @ np.random.default_rng(seed).standard_normal((root.shape[1], size))
        return self._frame(rows, draws + (self.mean + cross @ self._solution.weights)[:, None])

    def summary(self) -> Summary:
        specification = self._specification
        table = pd.DataFrame({"value": self.parameters})
        table["from"] = [
            "fixed"
            if p not in specification.free and p not in specification.kernels.unset
            else "posterior"
            if p in specification.priors
            else "likelihood"
            for p in map(specification.names.__getitem__, table.index)
        ]
        return summary_of(
            [f"Gaussian process: {self.response}", self._rows_line()],
            [
                "Components:",
                *(f"{name}: {unparse(tree)}" for name, tree in specification.trees.items()),
            ],
            table_text("Parameters", table),
            [
                f"Constant mean: {self.mean:.5g}",
                f"Log likelihood: {self.log_likelihood:.2f}",
                *([f"Log posterior: {self.log_posterior:.2f}"] if specification.priors else []),
            ],
        )

    def _terms(self, components: Iterable[str] | None) -> list[int]:
        known = self._specification.terms
        components = [components] if isinstance(components, str) else components
        names = list(known if components is None else components)
        if not names:
            raise OnlinefcError("Name at least one component, or leave components out for all.")
        for name in set(names).difference(known):
            raise unknown("component", name, known)
        return sorted({term for name in names for term in known[name]})

    @one_blas_thread()
    def _moments(self, new: TableLike | None, components: Iterable[str] | None = None) -> Moments:
        terms = self._terms(components)
        rows = self._read(new)
        points = self._points if new is None else self._reading.of(rows)
        mean, explained = self._solution.explain(terms, points)
        chosen = np.isin(np.arange(len(self._kernels.terms)), terms).astype(float)
        prior = self._kernels.diagonal(points)
        noise = self.sigma**2 + prior.total(1 - chosen)
        return self._placed(rows, self.mean + mean, prior.total(chosen) - explained, noise)
