"""Pools the rows that no kernel tells apart, so that the matrices are of distinct points only.

A fit can differ from zero only along the means of these pools and along the linear columns. With
U an orthonormal basis of those directions, the matrix that turns readings into residuals is
I - UUᵀ + U P Uᵀ, where P is the same matrix for the small problem.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import qr

from onlinefc.arrays import Floats, Ints
from onlinefc.kernels import Gram, KernelSum
from onlinefc.regression.limits import check_memory

REMEDY = (
    "Use fewer, round the kernels' variables so that rows share points, "
    "or use lm with kernel(…, rank=)."
)

_FEWEST_ROWS = 300
_MOST_DISTINCT = 0.7
_ROUNDING = 1e-9


class Unpooled:
    """No pooling: the basis U is the identity."""

    def __init__(self, rows: int) -> None:
        self.size = rows
        self.distinct: Ints | slice = slice(None)
        """One row of each pool."""

    def reduce(self, values: Floats) -> Floats:
        """Uᵀ times the columns."""
        return values

    def expand(self, values: Floats) -> Floats:
        """U times the columns."""
        return values

    def sums(self, values: Floats) -> Floats:
        """The sums of U times the columns, over each pool."""
        return values

    def gram(self, matrix: Floats) -> Floats:
        """UᵀKU, from K between the distinct points."""
        return matrix

    def residuals(self, p: Floats, y: Floats) -> Floats:
        return p @ y

    def slack(self, p: Floats) -> Floats:
        """1 less each row's leverage."""
        return p.diagonal().copy()

    def spread(self, p: Floats) -> Floats:
        """The variance of each fitted value, over σ²."""
        return np.asarray(1 - 2 * p.diagonal() + np.einsum("ij,ij->i", p, p))

    def sandwich(self, p: Floats, weights: Floats) -> Floats:
        """P Uᵀ diag(weights) U P, which may spoil P."""
        p *= np.sqrt(weights)
        return p @ p.T


class Pooled(Unpooled):
    """U is a column for each pool, then a basis of how the linear columns vary within pools."""

    def __init__(self, pools: Ints, basis: Floats) -> None:
        _, self.distinct, counts = np.unique(pools, return_index=True, return_counts=True)
        self._pools, self._count, self._roots = pools, len(counts), np.sqrt(counts)
        self._shares = 1 / self._roots[pools]
        self._marks = sparse.csr_array((self._shares, (pools, np.arange(len(pools)))))
        within, sizes, _ = np.linalg.svd(self._centred(basis), full_matrices=False)
        self._within = self._centred(within[:, sizes > _ROUNDING])
        self._outside = np.maximum(1 - 1 / counts[pools] - np.square(self._within).sum(axis=1), 0)
        self.size = self._count + self._within.shape[1]

    def reduce(self, values: Floats) -> Floats:
        return np.concatenate([self._marks @ values, self._within.T @ values])

    def expand(self, values: Floats) -> Floats:
        rows = self._marks.T @ values[: self._count]
        rows += self._within @ values[self._count :]
        return np.asarray(rows)

    def sums(self, values: Floats) -> Floats:
        return np.asarray((values[: self._count].T * self._roots).T)

    def gram(self, matrix: Floats) -> Floats:
        return np.pad(matrix * np.outer(self._roots, self._roots), (0, self.size - self._count))

    def residuals(self, p: Floats, y: Floats) -> Floats:
        centred = self._centred(y)
        return centred - self._within @ (centred @ self._within) + self.expand(p @ self.reduce(y))

    def slack(self, p: Floats) -> Floats:
        return np.asarray(self._outside + self._diagonal(p))

    def spread(self, p: Floats) -> Floats:
        hat = np.eye(self.size) - p
        return self._diagonal(hat @ hat.T)

    def sandwich(self, p: Floats, weights: Floats) -> Floats:
        means = np.bincount(self._pools, weights) / self._roots**2
        scaled = p[:, : self._count] * np.sqrt(means)
        edge = self.reduce(weights[:, None] * self._within)
        edge[self._count :] /= 2
        half = (p @ edge) @ p[self._count :]
        return np.asarray(scaled @ scaled.T + half + half.T)

    def _centred(self, values: Floats) -> Floats:
        return np.asarray(values - self._marks.T @ (self._marks @ values))

    def _diagonal(self, matrix: Floats) -> Floats:
        """The diagonal of U M Uᵀ."""
        edge = matrix[:, self._count :].copy()
        edge[: self._count] *= 2
        own = matrix.diagonal()[self._pools] * self._shares**2
        return np.asarray(own + (self.expand(edge) * self._within).sum(axis=1))


class PooledByTerm(Pooled):
    """A basis for terms that have few points each and many together, as temperature and hour do.

    Each row's points are a weighted sum of those of a few rows, which stand for all the others.
    """

    def __init__(self, pools: Ints, by_term: Sequence[Ints], basis: Floats) -> None:
        by_term = sorted(by_term, key=np.max, reverse=True)
        width = sum(int(own.max()) + 1 for own in by_term)
        check_memory(6 * len(pools) * width, f"This kspm on {len(pools):,} rows", REMEDY)
        marks = [own[:, None] == np.arange(own.max() + 1) for own in by_term]
        super().__init__(by_term[0], np.hstack([basis, *marks[1:]]))
        rows, every = np.unique(pools, return_index=True)[1], np.hstack(marks, dtype=float)
        r, order = qr(every[rows].T, mode="r", pivoting=True)
        self.distinct = rows[order[: np.count_nonzero(np.abs(r.diagonal()) > _ROUNDING)]]
        self._sums = np.linalg.lstsq(every[self.distinct].T, self.reduce(every).T)[0]

    def sums(self, values: Floats) -> Floats:
        return np.asarray(self._sums @ values)

    def gram(self, matrix: Floats) -> Floats:
        return np.asarray(self._sums.T @ matrix @ self._sums)


def pooling(kernels: KernelSum, points: Sequence[Floats], basis: Floats) -> Unpooled:
    """The cheapest basis for these points. `basis` is orthonormal, and spans the linear columns."""
    rows, width = basis.shape
    if rows < _FEWEST_ROWS or any(isinstance(kernel, Gram) for kernel in kernels.kernels):
        return Unpooled(rows)

    def pools_of(variables: Iterable[Floats | Ints]) -> Ints:
        pools = np.zeros(rows, dtype=np.int64)
        for variable in variables:
            pools = pd.factorize(pools * rows + pd.factorize(variable)[0])[0]
        return pools

    folded = [kernel.fold(own) for kernel, own in zip(kernels.kernels, points, strict=True)]
    by_term = [pools_of(x for i in term for x in folded[i]) for term in kernels.terms]
    pools = pools_of(by_term)
    if 2 * sum(own.max() + 1 for own in by_term) < pools.max():
        return PooledByTerm(pools, by_term, basis)
    return Pooled(pools, basis) if pools.max() + width < _MOST_DISTINCT * rows else Unpooled(rows)
