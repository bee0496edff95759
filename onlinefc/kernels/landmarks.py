"""A few points that stand for many, and the Nyström features that they give."""

from functools import lru_cache

import numpy as np

from onlinefc.arrays import Floats, Ints

_ROUNDS = 10
_NEGLIGIBLE = 1e-7


def choose_landmarks(points: Floats, count: int, fixed: int, seed: int) -> Ints:
    """The positions of the points nearest the k-means centres. The first `fixed` are centres.

    Each is far from those before it, so the first few are a fair choice too.
    """
    # Rounded, so that the units that a column came in cannot break a tie.
    rows = np.round(points.T, 6)
    return _chosen(rows.tobytes(), len(points), count, fixed, seed).copy()


@lru_cache(maxsize=4)  # each trial of a kernel's parameter asks about the same points
def _chosen(content: bytes, width: int, count: int, fixed: int, seed: int) -> Ints:
    rows = np.frombuffer(content).reshape(-1, width)
    random = np.random.default_rng(seed)
    chosen = list(range(fixed)) or [int(random.integers(len(rows)))]
    nearest = _distances(rows, rows[chosen]).min(axis=1)
    while len(chosen) < count and nearest.any():
        chosen.append(int(np.searchsorted(np.cumsum(nearest), random.random() * nearest.sum())))
        np.minimum(nearest, _distances(rows, rows[chosen[-1:]])[:, 0], out=nearest)
    centres = rows[chosen]
    for _ in range(_ROUNDS):
        owner = _distances(rows, centres).argmin(axis=1)
        sizes = np.bincount(owner, minlength=len(centres))[:, None]
        sums = np.column_stack([np.bincount(owner, column, len(centres)) for column in rows.T])
        centres[fixed:] = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)[fixed:]
    positions = _distances(rows, centres).argmin(axis=0)
    apart = _distances(rows[positions], rows[positions])
    order = list(range(fixed)) or [int(apart.sum(axis=1).argmin())]
    while len(order) < count:  # with too few distinct points, one repeats
        order.append(int(apart[order].min(axis=0).argmax()))
    return np.asarray(positions[order])


def orthonormaliser(gram: Floats) -> Floats:
    """The lower triangle W for which W K Wᵀ = I, with a zero row where a landmark adds nothing.

    Unlike eigenvectors, it has no arbitrary signs that could differ between machines.
    """
    weights = np.zeros_like(gram)
    signs = np.zeros(len(gram))
    least = _NEGLIGIBLE * np.abs(gram).max()
    for i in range(len(gram)):
        shares = weights[:i] @ gram[i]
        rest = gram[i, i] - signs[:i] @ shares**2
        if abs(rest) > least:
            weights[i] = -(signs[:i] * shares) @ weights[:i]
            weights[i, i] = 1
            weights[i] /= np.sqrt(abs(rest))
            signs[i] = np.sign(rest)
    return weights


def _distances(rows: Floats, centres: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(rows, centres, "sqeuclidean"), dtype=float)
