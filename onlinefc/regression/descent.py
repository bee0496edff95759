"""The searches that the models share."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear, minimize, minimize_scalar

from onlinefc.arrays import Floats, Ints

Loss = Callable[[Floats], tuple[float, Floats]]
"""A value and its gradient. The value is infinite where there is no fit."""
CurvedLoss = Callable[[Floats], tuple[float, Floats, Callable[[], Floats]]]
"""The same, and a function for a positive semidefinite estimate of the Hessian."""

_MOST_STEPS = 200
_FIRST_RADIUS, _WIDEST_RADIUS = 0.5, 2.0
_LEAST_GAIN = 1e-6
_NEAR = 10.0  # a gain below which the loss is taken to be nearly quadratic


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


def newton(loss: CurvedLoss, start: Floats, low: Floats, high: Floats) -> tuple[float, Floats]:
    """As `descend` for a negative log likelihood, by Newton's method in a trust region."""
    place, radius = np.clip(start, low, high), _FIRST_RADIUS
    value, slope, curvature = loss(place)
    if not math.isfinite(value) or not len(place):
        return value, place
    hessian = curvature()
    for _ in range(_MOST_STEPS):
        step = _best_step(slope, hessian, np.clip([low - place, high - place], -radius, radius))
        promised = -(slope @ step + step @ hessian @ step / 2)
        if promised < _LEAST_GAIN:
            break
        tried, new_slope, curvature = loss(place + step)
        gain, length = value - tried, np.abs(step).max()
        if not gain > promised / 4:
            radius = length / 3
        elif gain > 0.7 * promised and length > 0.9 * radius:
            radius = min(2 * radius, _WIDEST_RADIUS)
        if gain > 0:
            hessian, turn = curvature(), new_slope - slope
            place, value, slope = place + step, tried, new_slope
            # The BFGS update corrects the estimate along the step, as on a ridge.
            if gain < _NEAR and turn @ step > 0 and (pushed := hessian @ step) @ step > 0:
                hessian += np.outer(turn, turn) / (turn @ step)
                hessian -= np.outer(pushed, pushed) / (pushed @ step)
    return value, place


def _best_step(slope: Floats, hessian: Floats, bounds: Floats) -> Floats:
    """The minimum of a quadratic within a box, as a problem of least squares."""
    sizes, axes = np.linalg.eigh(hessian)
    roots = np.sqrt(sizes.clip(0) + 1e-6)
    low, high = bounds[0], np.maximum(bounds[1], bounds[0] + 1e-12)
    found = lsq_linear((axes * roots).T, -(slope @ axes) / roots, (low, high), method="bvls")
    return np.asarray(found.x)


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
