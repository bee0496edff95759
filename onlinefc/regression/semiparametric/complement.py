"""Works in the space of what the linear part leaves unexplained."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh, lapack, qr

from onlinefc.arrays import Floats
from onlinefc.kernels import KernelSum
from onlinefc.regression.factorisations import square_root
from onlinefc.regression.semiparametric.pooling import pooling

_SMALL = 300
_ROUNDING = 1e-12


class Complement:
    """An orthonormal basis Q of the complement of X within U, kept as a few reflections.

    Gram matrices here are between the distinct points of `pool`.
    """

    def __init__(self, x: Floats, kernels: KernelSum, points: Sequence[Floats]) -> None:
        """`x` is (columns, rows)."""
        self.basis: Floats = np.linalg.qr(x.T)[0]
        self.leverage: Floats = np.square(self.basis).sum(axis=1)
        self.pool = pooling(kernels, points, self.basis)
        self.width, self.size = len(x), self.pool.size - len(x)
        if self.width:
            self._reflections, self._factors = lapack.dgeqrf(self.pool.reduce(self.basis))[:2]

    def residuals(self, y: Floats) -> Floats:
        return y - self.basis @ (y @ self.basis)

    def misses(self, gram: Floats) -> bool:
        """Whether the linear part already holds all of a term, so that QᵀKQ is rounding error."""
        return bool(np.abs(self.inward(gram)).max(initial=0) <= _ROUNDING * np.abs(gram).max())

    def spectrum(self, gram: Floats, definite: bool) -> tuple[Floats, Floats]:
        """The eigenvalues of QᵀKQ, and Q times its eigenvectors. Those of 0 may be left out."""
        inner = self.inward(gram)
        if definite and self.size > _SMALL:
            # A smooth kernel has a low rank, which is far cheaper to find than its eigenvalues.
            root = square_root(
                inner, tolerance=1e-14 * len(self.basis) / len(gram) * gram.diagonal().max()
            )
            if 0 < root.shape[1] < 0.6 * self.size:
                q, r = qr(root, mode="economic", overwrite_a=True, check_finite=False)
                roots, vectors = eigh(r @ r.T, driver="evd", check_finite=False)
                return roots, self.pool.expand(self._outward(q @ vectors))
        roots, vectors = eigh(inner, driver="evd", overwrite_a=True, check_finite=False)
        return roots, self.pool.expand(self._outward(vectors))

    def inward(self, values: Floats) -> Floats:
        """Qᵀv of a vector, or QᵀKQ of a symmetric matrix."""
        if values.ndim == 1:
            column = self.pool.reduce(values)[:, None].copy()
            return self._reflect("L", "T", column)[self.width :, 0]
        matrix = np.array(self.pool.gram(values).T, order="F")
        both = self._reflect("R", "N", self._reflect("L", "T", matrix))
        return np.array(both[self.width :, self.width :], order="F")

    def _outward(self, matrix: Floats, both_sides: bool = False) -> Floats:
        """QM, or QMQᵀ."""
        skipped = self.width * both_sides
        padded = np.zeros((self.pool.size, skipped + matrix.shape[1]), order="F")
        padded[self.width :, skipped:] = matrix
        padded = self._reflect("L", "N", padded)
        return self._reflect("R", "T", padded) if both_sides else padded

    def inverse(self, matrix: Floats, floor: float = 0) -> Floats | None:
        """P = Q (I + QᵀKQ)⁻¹ Qᵀ, unless an eigenvalue of what is inverted is below `floor`."""
        if not self.size:  # the linear part already holds every pool
            return np.zeros((self.width, self.width))
        inner = self.inward(matrix)
        diagonal = np.diag_indices_from(inner)
        inner[diagonal] += 1
        if floor:
            shifted = inner.copy()
            shifted[diagonal] -= floor
            if lapack.dpotrf(shifted, lower=1, overwrite_a=1)[1]:
                return None
        factor, failed = lapack.dpotrf(inner, lower=1, overwrite_a=1)
        if failed or not np.isfinite(factor[diagonal]).all():
            return None
        lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
        lower[diagonal] /= 2
        lower += lower.T
        return self._outward(lower, both_sides=True).T

    def _reflect(self, side: str, transpose: str, matrix: Floats) -> Floats:
        if not self.width:
            return matrix
        arguments = (side, transpose, self._reflections, self._factors, matrix)
        return np.asarray(lapack.dormqr(*arguments, lwork=64 * self.pool.size, overwrite_c=1)[0])
