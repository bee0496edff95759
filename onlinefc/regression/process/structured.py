"""Solves with C = B + Z K Zᵀ in linear time."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import LinAlgError, block_diag, cholesky, solve_triangular

from onlinefc.arrays import Bools, Floats
from onlinefc.engine.analyst import state_space
from onlinefc.kernels import KernelSum, Parameter
from onlinefc.regression.factorisations import square_root
from onlinefc.regression.limits import blocks
from onlinefc.regression.process.chains import Chain
from onlinefc.regression.process.solver import SIGMA, Solution
from onlinefc.regression.process.structure import Structure

_NUDGE = 1e-4


class _Sweep:
    """B factorised along ascending times."""

    def __init__(
        self, chain: Chain, noise: float, observed: Bools, kernels: Sequence[int] = ()
    ) -> None:
        self.chain, self.observed = chain, observed
        self.chosen = np.isin(chain.owners, kernels).astype(float)
        self.gains, self.pivots = state_space.factorise(
            chain.moves, chain.h, chain.g, noise, observed, self.chosen
        )
        if not (self.pivots[observed] > 0).all():
            raise LinAlgError
        self._factors = chain.moves, chain.h, self.gains, self.pivots, observed

    def solve(self, columns: Floats) -> Floats:
        columns = np.ascontiguousarray(columns)
        state_space.solve(*self._factors, self.chosen, columns)
        return columns

    def invert(self) -> tuple[Floats, Floats]:
        return state_space.invert(*self._factors)


class StructuredSolution(Solution):
    def __init__(self, structure: Structure, y: Floats, kernels: KernelSum, noise: float) -> None:
        self._structure, self._kernels, self._noise = structure, kernels, noise
        self._y = y[structure.order]
        self._sweep = _Sweep(self._chain(structure.times), noise, np.ones(len(y), dtype=bool))
        self._values = [kernels.only([t.term]).at(t.measures) for t in structure.tables]
        root = block_diag(
            np.empty((0, 0)), *(square_root(values.total()) for values in self._values)
        )
        solved = self._sweep.solve(structure.beside_marks(self._y))
        self._solved = solved[:, 1:]
        self._inner = structure.pool(solved)[:, 1:]
        # By Woodbury's identity, C⁻¹ = B⁻¹ - V Vᵀ, where V = B⁻¹ Z H.
        factor = cholesky(np.eye(root.shape[1]) + root.T @ self._inner @ root, check_finite=False)
        self._h = solve_triangular(factor, root.T, trans="T", check_finite=False).T
        self._levels = self._h @ (self._h.T @ structure.pool(solved[:, 0]))
        self._sorted_weights = solved @ np.append(1, -self._levels)
        weights = np.empty(len(y))
        weights[structure.order] = self._sorted_weights
        self._settle(
            y, weights, np.log(self._sweep.pivots).sum() + 2 * np.log(factor.diagonal()).sum()
        )

    def gradient(self, free: Sequence[Parameter]) -> tuple[Floats, float]:
        chain = self._sweep.chain
        columns = np.column_stack([self._sorted_weights, self._solved @ self._h])
        diagonal, readers = self._sweep.invert()
        trace = float(np.vdot(columns, columns) - diagonal.sum())
        sums = state_space.pair_sums(chain.moves, chain.lengths, chain.g, columns)
        sums -= state_space.inverse_sums(
            chain.moves, chain.lengths, chain.h, chain.g, self._sweep.gains, readers
        )
        slopes = chain.gradient(free, sums, trace)
        pooled = self._structure.pool(columns)
        for table, values in zip(self._structure.tables, self._values, strict=True):
            outer = pooled[table.span] @ pooled[table.span].T - self._inner[table.span, table.span]
            slopes += values.gradient(outer / 2, free)
        return slopes, trace / 2

    def information(self, free: Sequence[Parameter], sigma: float) -> Floats:
        """The average information matrix of the parameters' logarithms: ½ aᵀ Cᵢ C⁻¹ Cⱼ a.

        Here a is the weights, and Cᵢ the slope of C in one parameter.
        """
        kernels, changes = self._kernels, np.empty((len(self._y), len(free)))
        for place, parameter in enumerate(free):
            if parameter == SIGMA:
                changes[:, place] = 2 * sigma**2 * self._sorted_weights
                continue
            nudged = kernels.with_values({parameter: kernels[parameter] * math.exp(_NUDGE)})
            before, after = (self._pull(k, parameter.kernel) for k in (kernels, nudged))
            changes[:, place] = (after - before) / _NUDGE
        changes = changes[np.argsort(self._structure.order)]
        return np.asarray(changes.T @ self.solve(changes) / 2)

    def _pull(self, kernels: KernelSum, position: int) -> Floats:
        """The covariance of the terms that hold one kernel, times the weights."""
        structure, weights = self._structure, self._sorted_weights
        if position in structure.units:
            own = {position: kernels.kernels[position]}
            chain = Chain.of(own, structure.units, structure.times, self._noise)
            return state_space.multiply(chain.moves, chain.h, chain.g, weights)
        pooled = structure.pool(weights)
        levels = np.zeros(len(pooled))
        for table in structure.tables:
            if position in kernels.terms[table.term]:
                values = kernels.only([table.term]).at(table.measures)
                levels[table.span] = values.total() @ pooled[table.span]
        return np.asarray(structure.marks.T @ levels)

    def solve(self, columns: Floats) -> Floats:
        solved = self._sweep.solve(columns[self._structure.order])
        solved -= self._solved @ (self._h @ (self._h.T @ self._structure.pool(solved)))
        return solved[np.argsort(self._structure.order)]

    def explain(self, terms: Sequence[int], points: Sequence[Floats]) -> tuple[Floats, Floats]:
        structure, count = self._structure, points[0].shape[1]
        mean, explained = np.empty((2, count))
        size = max(len(structure.times), 10_000)
        for start in range(0, count, size):
            part = slice(start, start + size)
            mean[part], explained[part] = self._explain(terms, [own[:, part] for own in points])
        return mean, explained

    def _explain(self, terms: Sequence[int], points: Sequence[Floats]) -> tuple[Floats, Floats]:
        structure = self._structure
        mean, explained, crossed = self._explain_in_time(terms, points)
        pooled_weights = structure.pool(self._sorted_weights)
        for block in blocks(len(mean), len(self._inner)):
            cross = np.zeros_like(crossed[block])
            for table in (table for table in structure.tables if table.term in terms):
                own = [p[:, block] for p in points]
                cross[:, table.span] = (
                    self._kernels.only([table.term]).between(own, table.points).total()
                )
            mean[block] += cross @ pooled_weights
            whole = crossed[block] + cross @ self._inner
            explained[block] += np.sum(cross * (whole + crossed[block]), axis=1)
            explained[block] -= np.square(whole @ self._h).sum(axis=1)
        return mean, explained

    def _explain_in_time(
        self, terms: Sequence[int], points: Sequence[Floats]
    ) -> tuple[Floats, Floats, Floats]:
        """kᵀC⁻¹y, kᵀB⁻¹k and kᵀB⁻¹Z, for the part k of the covariance that is in B."""
        structure, n = self._structure, len(self.weights)
        times = np.concatenate([structure.times, points[next(iter(structure.units), 0)][0]])
        order = np.argsort(times, kind="stable")
        kernels = [self._kernels.terms[term][0] for term in terms]
        sweep = _Sweep(self._chain(times[order]), self._noise, order < n, kernels)
        columns = np.zeros((len(times), 1 + len(self._inner)))
        columns[order < n] = structure.beside_marks(self._y - structure.marks.T @ self._levels)
        new = np.argsort(order)[n:]
        solved = -sweep.solve(columns)[new]
        return solved[:, 0].copy(), sweep.invert()[0][new], solved[:, 1:]

    def _chain(self, times: Floats) -> Chain:
        units = self._structure.units
        return Chain.of({i: self._kernels.kernels[i] for i in units}, units, times, self._noise)
