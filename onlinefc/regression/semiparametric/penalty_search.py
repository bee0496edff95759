"""Chooses penalties and free kernel parameters by leave-one-out error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError
from onlinefc.kernels import KernelSum, Parameter
from onlinefc.regression.descent import descend, refine, valleys
from onlinefc.regression.points import with_periods
from onlinefc.regression.semiparametric.complement import Complement

# A penalty's range, as shares of the size of its Gram matrix. Below it lies rounding error.
_LEAST, _MOST = 1e-11, 1e6
PENALTIES_TRIED = 80
_SCAN = 10 ** np.arange(-2.5, 1.6, 0.5)
_REACH = math.log(1e5)
_DEGREES = (1.0, 2.0, 3.0, 4.0)
_DESCENTS = 3
_PROMISING = 1.25


class Estimate(NamedTuple):
    """Penalties and kernels, with their leave-one-out error."""

    error: float
    kernels: KernelSum
    penalties: Floats


@dataclass(frozen=True, eq=False)
class PenaltySearch:
    """Minimises the leave-one-out error of one formula on one table."""

    complement: Complement
    y: Floats
    points: Sequence[Floats]
    kernels: KernelSum
    given: Floats
    """Each term's penalty, or NaN to estimate it."""

    def best(self) -> Estimate:
        unset, count = self.kernels.unset, len(self.given)
        if not unset and not np.isnan(self.given).any():
            return Estimate(math.nan, self.kernels, self.given)
        if not unset and count == 1:
            return self._start(self.kernels)
        with np.errstate(over="ignore", invalid="ignore"):
            found = [self._descend(start) for start in self._starts()]
        if not found:
            raise OnlinefcError("No kernel parameters give a fit. Raise the penalty.")
        return min(found, key=lambda estimate: estimate.error)

    @property
    def distinct(self) -> list[Floats]:
        """One point of each pool."""
        return [own[:, self.complement.pool.distinct] for own in self.points]

    @cached_property
    def _measures(self) -> dict[int, Floats]:
        return self.kernels.measures(self.distinct, self.distinct)

    @property
    def _margin(self) -> float:
        """How far to stay above the largest pole in the error of an indefinite kernel.

        Free parameters could be bent to exploit the chance dips near it, so they stay further.
        """
        return 20 if self.kernels.unset else 1.05

    @cached_property
    def _free(self) -> list[Parameter]:
        return [parameter for parameter in self.kernels.unset if parameter.name != "d"]

    def _starts(self) -> Iterator[Estimate]:
        guess = with_periods(self.kernels, self.points, self.y).guessed(self.points)
        degrees = [parameter for parameter in self.kernels.unset if parameter.name == "d"]
        widths = [parameter for parameter in self._free if parameter.name != "period"]
        for degree in _DEGREES if degrees else [0.0]:
            scan = [
                self._start(
                    guess.with_values(
                        {p: guess[p] * factor ** (0.5 if p.name == "ell" else 1) for p in widths}
                        | dict.fromkeys(degrees, degree)
                    )
                )
                for factor in (_SCAN if widths else [1.0])
            ]
            lowest = [scan[i] for i in valleys(np.array([start.error for start in scan]))]
            yield from (s for s in lowest[:_DESCENTS] if s.error < _PROMISING * lowest[0].error)
            if lowest and np.isnan(self.given).sum() > 1:
                yield from self._separate_starts(lowest[0].kernels)

    def _start(self, kernels: KernelSum) -> Estimate:
        """The best fit in which every term has the same weight for its size."""
        values = kernels.at(self._measures)
        if np.isnan(self.given).any():
            sizes = np.array([self._size(values.term(term)) for term in range(len(self.given))])
            error, penalty = self._profile(values.total(1 / sizes))
            if np.isnan(self.given).all():
                return Estimate(error, kernels, penalty * sizes)
            penalties = np.where(np.isnan(self.given), penalty * sizes, self.given)
        else:
            penalties = self.given
        return Estimate(self._loss(kernels, penalties)[0], kernels, penalties)

    def _separate_starts(self, kernels: KernelSum) -> Iterator[Estimate]:
        """Each term with the penalty that suits it alone; then with the interactions held back."""
        values = kernels.at(self._measures)
        alone = self.given.copy()
        for term in np.flatnonzero(np.isnan(self.given)).tolist():
            gram = values.term(term)
            alone[term] = min(self._profile(gram)[1], self._size(gram))
        yield Estimate(math.nan, kernels, alone)
        held = np.array([len(term) > 1 for term in kernels.terms]) & np.isnan(self.given)
        if held.any():
            yield Estimate(math.nan, kernels, alone * np.where(held, 100, 1))

    def _profile(self, gram: Floats) -> tuple[float, float]:
        """The least error with one Gram matrix, and its penalty. Each penalty costs O(n²)."""
        size = self._size(gram)
        if not math.isfinite(size):
            raise OnlinefcError("A kernel's values are too large. Standardise its variables.")
        roots, basis = self.complement.spectrum(gram, self.kernels.is_definite)
        along, squares = self.y @ basis, basis**2
        residuals, slack = np.zeros((2, len(self.y), 1))
        # What lies outside the basis is never fitted.
        if len(roots) < len(self.y) - self.complement.width:
            residuals[:, 0] = self.complement.residuals(self.y) - basis @ along
            slack[:, 0] = np.maximum(1 - self.complement.leverage - squares.sum(axis=1), 0)

        def errors(log_penalties: Floats) -> Floats:
            kept = 1 / (1 + roots[:, None] / np.exp(log_penalties))
            left_out = (residuals + basis @ (kept * along[:, None])) / (slack + squares @ kept)
            return np.asarray(np.mean(left_out**2, axis=0))

        least = max(_LEAST * size, -self._margin * roots.min(initial=0))
        grid = np.linspace(math.log(least), math.log(_MOST * size), PENALTIES_TRIED)
        scan = errors(grid)
        if scan[-1] <= np.nanmin(scan) * (1 + 1e-9):  # the term does not help, so it is left out
            return float(scan[-1]), math.exp(grid[-1])
        place = int(np.nanargmin(scan))
        best = refine(lambda log: float(errors(np.array([log]))[0]), grid, place, 1e-7)
        return float(errors(np.array([best]))[0]), math.exp(best)

    def _descend(self, start: Estimate) -> Estimate:
        terms = np.flatnonzero(np.isnan(self.given))
        values = start.kernels.at(self._measures)
        sizes = np.array([self._size(values.term(term)) for term in terms.tolist()])
        # With a small penalty, the rounding error of a term that has no effect would fit a little.
        least = [
            _MOST if self.complement.misses(values.term(i)) else _LEAST for i in terms.tolist()
        ]
        logs = np.log([start.kernels[parameter] for parameter in self._free])
        del values

        def unpack(place: Floats) -> tuple[KernelSum, Floats]:
            penalties = self.given.copy()
            penalties[terms] = np.exp(place[: len(terms)])
            changed = dict(zip(self._free, np.exp(place[len(terms) :]), strict=True))
            return start.kernels.with_values(changed), penalties

        def loss(place: Floats) -> tuple[float, Floats]:
            error, by_penalty, by_parameter = self._loss(*unpack(place))
            return math.log(error), np.concatenate([by_penalty[terms], by_parameter]) / error

        log_error, place = descend(
            loss,
            np.concatenate([np.log(start.penalties[terms]), logs]),
            np.concatenate([np.log(sizes * least), logs - _REACH]),
            np.concatenate([np.log(_MOST * sizes), logs + _REACH]),
            tolerance=1e-7,
        )
        return Estimate(math.exp(log_error), *unpack(place))

    def _loss(self, kernels: KernelSum, penalties: Floats) -> tuple[float, Floats, Floats]:
        """The error, and its slopes in the logarithms of the penalties and free parameters."""
        values = kernels.at(self._measures)
        floor = 0 if self.kernels.is_definite else 0.999 * (1 - 1 / self._margin)
        p = self.complement.inverse(values.total(1 / penalties), floor)
        if p is None:
            return math.inf, np.zeros(len(penalties)), np.zeros(len(self._free))
        pool = self.complement.pool
        slack = pool.slack(p)
        left_out = pool.residuals(p, self.y) / slack
        pull, residuals = p @ pool.reduce(left_out / slack), p @ pool.reduce(self.y)
        outer = pool.sandwich(p, left_out**2 / slack)
        outer -= np.outer(pull, residuals)
        outer = pool.sums(pool.sums(outer).T).T
        outer *= 2 / len(self.y)
        by_penalty = [
            -np.vdot(outer, values.term(i)) / penalty for i, penalty in enumerate(penalties)
        ]
        by_parameter = values.gradient(outer, self._free, 1 / penalties)
        return float(np.mean(left_out**2)), np.array(by_penalty), by_parameter

    def _size(self, gram: Floats) -> float:
        return float(len(self.y) * np.abs(gram).max()) or 1.0
