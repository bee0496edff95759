"""Factorisations that find what adds nothing: an aliased column, or a direction of no variance."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import LinAlgError, lapack, solve_triangular

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, listing

_ALIASED = 1e-10
_CELLS_IN_CACHE = 30_000


def triangle(x: Floats, y: Floats, names: Sequence[str]) -> Floats:
    """R of the matrix [X y], where x is (columns, rows). Its last column is Qᵀy, then ±√RSS."""
    width = len(x) + 1
    size = max(8 * width, _CELLS_IN_CACHE // width)
    r = np.zeros((width, width))
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        stacked = np.empty((width + len(y[rows]), width), order="F")
        stacked[:width], stacked[width:, :-1], stacked[width:, -1] = r, x[:, rows].T, y[rows]
        r = np.triu(lapack.dgeqrf(stacked, lwork=64 * width, overwrite_a=1)[0][:width])
    if not np.isfinite(r).all():
        raise OnlinefcError("The values are too large to fit. Rescale the columns.")
    sizes = np.abs(r).max(axis=0)
    for column in np.flatnonzero(np.abs(np.diag(r))[:-1] <= _ALIASED * sizes[:-1]).tolist():
        if not np.ptp(x[column]):
            raise OnlinefcError(
                f"The column {names[column]!r} is constant. Remove or shrink its term."
            )
        shares = solve_triangular(r[:column, :column], r[:column, column]) * sizes[:column]
        others = [names[i] for i in np.flatnonzero(np.abs(shares) > 1e-7 * sizes[column]).tolist()]
        raise OnlinefcError(
            f"The column {names[column]!r} is aliased: it is a combination of "
            f"{listing(others)}, so its effect cannot be told from theirs. Remove a term."
        )
    return r


def square_root(gram: Floats, tolerance: float = -1) -> Floats:
    """R with R Rᵀ = K, and only as many columns as K has rank, by default to rounding."""
    if not np.isfinite(gram).all():
        raise LinAlgError
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=tolerance, lower=1)
    return np.asarray(np.tril(factor[:, :rank])[np.argsort(pivots)])
