"""The two searches that the models share."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from onlinefc.arrays import Floats, Ints

Loss = Callable[[Floats], tuple[float, Floats]]
"""A value and its gradient. The value is infinite where there is no fit."""


def descend(
    loss: Loss, start: Floats, low: Floats, high: Floats, tolerance: float
) -> tuple[float, Floats]:
    """The local minimum within bounds and its place, found to a gradient of `tolerance`."""
    start = np.clip(start, low, high)
    first, slope = loss(start)
    if not math.isfinite(first) or np.abs(slope).max(initial=0) <= tolerance:
        return first, start
    # Within bounds, L-BFGS takes the whole gradient as its first step.
    scale = float(np.linalg.norm(slope))

    def scaled(place: Floats) -> tuple[float, Floats]:
        value, gradient = (first, slope) if np.array_equal(place, start) else loss(place)
        if not math.isfinite(value):
            return 1.0, np.zeros(len(place))
        return (value - first) / scale, gradient / scale

    found = minimize(
        scaled,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=list(zip(low, high, strict=True)),
        options={
            "gtol": tolerance / scale,
            "ftol": 1e-12,
            "maxcor": 30,
            "maxfun": 500,
            "maxls": 12,
        },
    )
    return first + scale * float(found.fun), found.x


def valleys(values: Floats) -> Ints:
    """The positions of the local minima of a sequence, the lowest first."""
    padded = np.concatenate([[np.inf], np.where(np.isnan(values), np.inf, values), [np.inf]])
    found = np.flatnonzero((padded[1:-1] < padded[:-2]) & (padded[1:-1] <= padded[2:]))
    return found[np.argsort(values[found], kind="stable")]


def refine(loss: Callable[[float], float], grid: Floats, position: int, tolerance: float) -> float:
    """The minimum between the neighbours of one place on a grid."""
    ends = grid[max(position - 1, 0)], grid[min(position + 1, len(grid) - 1)]
    found = minimize_scalar(loss, bounds=ends, method="bounded", options={"xatol": tolerance})
    return float(found.x if found.fun < loss(grid[position]) else grid[position])
