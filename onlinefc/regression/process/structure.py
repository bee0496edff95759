"""Finds how to write a covariance as C = B + Z K Zᵀ, which can be solved in linear time.

B holds the noise and the kernels of time that have a state-space form. K is between the few
distinct points of the other terms, such as the hours of the week, and Z marks each row's points.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from onlinefc.arrays import Floats, Ints
from onlinefc.kernels import KernelSum
from onlinefc.regression.limits import check_memory
from onlinefc.regression.process.chains import CHAINS

Sparse: TypeAlias = "sparse.csr_array[np.float64]"

_MOST_DISTINCT = 3000
# A curve in one variable with more distinct values than this may be interpolated from a grid.
_MANY_VALUES = 672  # the quarter hours of a week
_GRID = 200
_STENCIL = np.arange(-2, 4)


@dataclass(frozen=True, eq=False)
class Tabled:
    """A term that is evaluated at a few points only."""

    term: int
    points: Sequence[Floats]
    measures: dict[int, Floats]
    span: slice
    """Its columns of Z."""
    is_interpolated: bool


@dataclass(frozen=True, eq=False)
class Structure:
    order: Ints
    """The rows by time. All else here is in this order."""
    times: Floats
    units: dict[int, float]
    """For each kernel of time, how much its variable grows in one unit of `times`."""
    tables: Sequence[Tabled]
    marks: Sparse
    """Zᵀ"""

    def pool(self, columns: Floats) -> Floats:
        """Zᵀ times the columns: their sums at each distinct point."""
        return np.asarray(self.marks @ columns)

    def beside_marks(self, y: Floats) -> Floats:
        """[y Z]"""
        columns, marks = np.zeros((len(y), 1 + self.marks.shape[0])), self.marks.tocoo()
        columns[:, 0], columns[marks.col, 1 + marks.row] = y, marks.data
        return columns

    def interpolation_error(self, kernels: KernelSum) -> float:
        """The variance of what interpolation misses, half way between points of its grid."""
        total = 0.0
        for table in (table for table in self.tables if table.is_interpolated):
            (position,) = kernels.terms[table.term]
            kernel, near = kernels.kernels[position], table.points[position][:, : len(_STENCIL)]
            points = np.append(near, near.mean())[None]
            contrast = np.append(_lagrange(np.array([0.5]))[0], -1)
            total += abs(contrast @ kernel(kernel.pairs(points, points)) @ contrast)
        return float(total)


def find_structure(
    kernels: KernelSum, points: Sequence[Floats], interpolate: bool
) -> Structure | None:
    """The structure of the kernels' covariance, or None if there is none that saves time."""
    if not kernels.is_definite:
        return None
    n = points[0].shape[1]
    units = _kernels_of_time(kernels, points)
    times = points[next(iter(units))][0] if units else np.zeros(n)
    order = np.argsort(times, kind="stable")
    tables, marks, width = [], [sparse.csr_array((0, n))], 0
    for term, members in enumerate(kernels.terms):
        if members[0] in units:
            continue
        folded = np.vstack([kernels.kernels[i].fold(points[i]) for i in members])[:, order]
        _, rows, place = np.unique(folded, axis=1, return_index=True, return_inverse=True)
        kernel = kernels.kernels[members[0]]
        is_curve = len(folded) == 1 and not kernel.takes_text and "period" not in kernel.unset
        if is_interpolated := interpolate and is_curve and len(rows) > _MANY_VALUES:
            grid, weights = _interpolation(folded[0])
            own = [grid[None]] * len(points)
        else:
            own = [p[:, order[rows]] for p in points]
            weights = sparse.csr_array((np.ones(n), (place.ravel(), np.arange(n))))
        span = slice(width, width := width + weights.shape[0])
        if width > min(_MOST_DISTINCT, 0.4 * n):
            return None
        tables.append(
            Tabled(term, own, kernels.only([term]).measures(own, own), span, is_interpolated)
        )
        marks.append(weights)
    check_memory(
        5 * n * (width + 20 * len(units)), f"This Gaussian process on {n:,} rows", "Use fewer rows."
    )
    return Structure(order, times[order], units, tables, sparse.vstack(marks, format="csr"))


def _kernels_of_time(kernels: KernelSum, points: Sequence[Floats]) -> dict[int, float]:
    """The kernels with a state-space form, in the variable with the most and evenest values."""
    uses = Counter(i for term in kernels.terms for i in term)
    single = [
        i
        for i, *others in kernels.terms
        if not others and uses[i] == len(points[i]) == 1 and isinstance(kernels.kernels[i], CHAINS)
    ]
    if not single:
        return {}

    def richness(i: int) -> tuple[int, int]:
        values = np.unique(points[i])
        return len(values), -len(np.unique(np.diff(values).astype(np.float32)))

    clock = max(single, key=richness)
    alike = [i for i in single if kernels.kernels[i].variables == kernels.kernels[clock].variables]
    return {i: float(np.ptp(points[i]) / np.ptp(points[clock])) for i in [clock, *alike]}


def _interpolation(x: Floats) -> tuple[Floats, Sparse]:
    """An even grid, and the weights with which its nearest points give a curve at each x."""
    step = np.ptp(x) / _GRID
    cell, share = np.divmod((x - x.min()) / step, 1)
    grid = x.min() + step * np.arange(_STENCIL[0], _GRID + _STENCIL[-1] + 1)
    rows = cell.astype(int)[:, None] + _STENCIL - _STENCIL[0]
    places = rows.ravel(), np.repeat(np.arange(len(x)), len(_STENCIL))
    return grid, sparse.csr_array((_lagrange(share).ravel(), places), shape=(len(grid), len(x)))


def _lagrange(share: Floats) -> Floats:
    return np.asarray(np.vander(share, len(_STENCIL)) @ np.linalg.inv(np.vander(_STENCIL)))
