"""Score tests that a kernel term has no effect."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import brentq

from onlinefc.arrays import Floats
from onlinefc.regression.factorisations import square_root
from onlinefc.regression.semiparametric.penalty_search import PenaltySearch

_STEP = 0.04
_PATH = np.arange(0, 36, _STEP)


def global_test(search: PenaltySearch) -> tuple[float, float]:
    """The statistic and p for all the terms together."""
    return _score_test(search, _gram(search, range(len(search.given))), None)


def term_test(search: PenaltySearch, term: int) -> tuple[float, float]:
    """The statistic and p for one term. The others keep their parameters, with new penalties."""
    rest = None
    if others := [i for i in range(len(search.given)) if i != term]:
        null = search.kernels.only(others)
        refit = replace(search, kernels=null, given=np.full(len(others), np.nan)).best()
        rest = _gram(search, others, 1 / refit.penalties)
    return _score_test(search, _gram(search, [term]), rest)


def _gram(search: PenaltySearch, terms: Iterable[int], weights: Floats | None = None) -> Floats:
    return search.kernels.only(terms).between(search.distinct, search.distinct).total(weights)


def _score_test(search: PenaltySearch, gram: Floats, rest: Floats | None) -> tuple[float, float]:
    """The test of one Gram matrix. `rest` is ΣK/λ of the terms that stay, if any."""
    complement, definite = search.complement, search.kernels.is_definite
    if complement.misses(gram):
        return 0.0, 1.0
    inner, along = complement.inward(gram), complement.inward(search.y)
    # Pooling leaves out directions in which no kernel has any variance.
    spare = np.zeros(len(search.y) - complement.pool.size)
    rss = float(np.square(complement.residuals(search.y)).sum())
    if rest is None:
        q = float(along @ inner @ along / rss)
        return q, upper_tail(np.append(_eigenvalues(inner, None, definite), spare) - q, 0)
    null = complement.inward(rest) + np.eye(len(inner))
    whitener = np.asarray(lapack.dtrtri(cholesky(null, lower=True), lower=1)[0])
    residuals = whitener.T @ (whitener @ along)
    outside = rss - along @ along if len(spare) else 0
    variance = (residuals @ residuals + outside) / (np.square(whitener).sum() + len(spare))
    q = float(residuals @ inner @ residuals / (2 * variance**2))
    return q, upper_tail(_eigenvalues(inner, whitener, definite) / (2 * variance), q)


def _eigenvalues(gram: Floats, whitener: Floats | None, definite: bool) -> Floats:
    """The eigenvalues of W K Wᵀ."""
    if not definite:
        return np.linalg.eigvalsh(
            gram if whitener is None else whitener @ gram @ whitener.T
        ).astype(float)
    root = square_root(gram)
    root = root if whitener is None else whitener @ root
    return np.append(np.linalg.eigvalsh(root.T @ root), np.zeros(len(gram) - root.shape[1]))


def upper_tail(weights: Floats, x: float) -> float:
    """The chance that a weighted sum of χ²(1) exceeds x, which is accurate however small.

    >>> round(upper_tail(np.ones(2), 2 * math.log(20)), 12)
    0.05
    """
    if x < weights.sum():
        return 1 - _small_tail(-weights, -x)
    return _small_tail(weights, x)


def _small_tail(weights: Floats, x: float) -> float:
    """Inverts the Laplace transform along a path through its saddle point."""
    size = np.abs(weights).max()
    if not size or (weights.max() <= 0 <= x):
        return float(x < 0)
    weights, x = weights[np.abs(weights) > 1e-16 * size] / size, x / size

    def slope(log_c: float) -> float:
        c = math.exp(log_c)
        return float(np.sum(weights / (1 - 2 * weights * c)) - x - 1 / c)

    top = math.log((1 - 1e-12) / (2 * max(weights.max(), 1e-30)))
    if slope(top) <= 0:
        return 0.0
    c = math.exp(brentq(slope, -40, top))
    tilted = 2 * weights / (1 - 2 * weights * c)
    width = 1 / math.sqrt(tilted @ tilted / 2 + 1 / c**2)
    # The path leans the way in which exp(-zx) dies out, so the integrand does not oscillate long.
    lean = 0.3 * np.sign(x)
    offset = width * (1j * np.sinh(_PATH) + lean * (np.cosh(_PATH) - 1))
    pace = width * (np.cosh(_PATH) - 1j * lean * np.sinh(_PATH))
    peak = -c * x - np.log1p(-2 * weights * c).sum() / 2
    total = -width / c / 2
    for part in np.array_split(np.arange(len(_PATH)), 18):
        z = offset[part]
        logs = -z * x - np.log(1 - z[:, None] * tilted).sum(axis=1) / 2
        terms = np.exp(logs) / (c + z) * pace[part]
        total += terms.real.sum()
        if abs(terms[-1]) < 1e-17 * abs(total):
            break
    return float(np.clip(math.exp(peak) * total * _STEP / math.pi, 0, 1))
