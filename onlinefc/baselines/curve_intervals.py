"""Intervals for the parameters of a change-point model, from its profile sum of squares."""

import numpy as np
from scipy.special import stdtrit

from onlinefc.arrays import Floats, Ints
from onlinefc.baselines.change_points import SHAPES, Curve, Periods, grids, profile
from onlinefc.regression import covariance_of_sum, lag_one, lags_for

_GRID = 161
_STRONGEST = 0.98


def bounds(periods: Periods, places: Ints, curve: Curve, level: float) -> Floats:
    """(5, 2): the least and greatest of each number of the curve, from `heating_point` on.

    They bound every curve that fits nearly as well. How nearly allows for errors that are
    autocorrelated, or larger in some weather. `places` has each period's place in time.
    """
    count, freedom = len(periods), len(periods) - SHAPES[curve.shape]
    inflation, effective = _inflation(periods, places, curve)
    quantile = stdtrit(max(2.0, freedom * effective / count), 0.5 + level / 200)
    allowed = quantile**2 * curve.sse / freedom * inflation
    estimate = np.array(curve[1:6])
    axes = [
        np.union1d(axis, _around(point, axis))
        for axis, point in zip(grids(periods, curve.shape, _GRID), estimate[:2], strict=True)
    ]
    fits = profile(periods, curve.shape, *axes)
    room = allowed[:, None] - (fits.sse - curve.sse)
    reach = np.sqrt(room.clip(0) * np.vstack([np.zeros_like(fits.points), fits.variances]))
    centres = np.where(room >= 0, np.vstack([fits.points, fits.coefficients]), estimate[:, None])
    low, high = (centres - reach).min(axis=1), (centres + reach).max(axis=1)
    return np.column_stack([np.minimum(low, estimate), np.maximum(high, estimate)])


def _around(point: float, axis: Floats) -> Floats:
    """Finer steps near the estimate, where the interval of a close fit ends."""
    offsets = np.ptp(axis) * np.geomspace(1e-4, 0.05, 60)
    return np.asarray((point + np.r_[-offsets, 0, offsets]).clip(axis[0], axis[-1]))


def _inflation(periods: Periods, places: Ints, curve: Curve) -> tuple[Floats, float]:
    """Each estimate's variance over that for independent, like errors; and the effective count."""
    count = len(periods)
    if not periods.are_days or curve.sse <= 0:
        return np.ones(5), count
    errors = np.full(places[-1] - places[0] + 1, np.nan)
    errors[places - places[0]] = periods.use - curve.at(periods.temperature)
    degrees = curve.degrees(periods.temperature)
    bends = (degrees > 0) * np.array([[curve.heating_slope], [-curve.cooling_slope]])
    if curve.shape == "4P":
        bends = np.array([bends.sum(axis=0), np.zeros(count)])
    gradient = np.vstack([bends, np.ones(count), degrees])
    sizes = np.linalg.norm(gradient, axis=1, keepdims=True)
    influence = np.zeros((5, len(errors)))
    influence[:, places - places[0]] = np.linalg.pinv((gradient / np.where(sizes, sizes, 1)).T)
    plain = (influence**2).sum(axis=1)
    rho = min(max(lag_one(errors), 0), _STRONGEST)
    # Each misses something: the first, errors of unlike sizes; the second, a long memory.
    spectrum = np.abs(np.fft.rfft(influence, 2 * len(errors))) ** 2
    products = np.fft.irfft(spectrum)[:, 1 : len(errors)]
    first_order = plain + 2 * products @ rho ** np.arange(1, len(errors))
    terms = influence * np.nan_to_num(errors)
    newey_west = np.diag(covariance_of_sum(terms, lags_for(errors))) * count / curve.sse
    inflation = np.maximum(first_order, newey_west) / np.where(plain > 1e-12, plain, np.inf)
    if curve.shape == "4P":
        inflation[1] = inflation[0]
    return inflation.clip(1), count * (1 - rho) / (1 + rho)
