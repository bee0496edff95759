"""A Kalman filter for a regression whose coefficients drift, with several outputs of one design.

Variances are in units of the noise's, so the outputs share them. The last coefficient is the part
of an error that lingers, and decays.
"""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import aside

_LINGERS = 0.55


@aside
def pass_a_day(coefficients: Floats, covariance: Floats, drift: Floats) -> None:
    """`coefficients` are (outputs, terms), and `drift` is the variance that each term gains."""
    for output in range(len(coefficients)):
        coefficients[output, -1] *= _LINGERS
    for term in range(len(drift)):
        covariance[term, -1] *= _LINGERS
        covariance[-1, term] *= _LINGERS
    for term in range(len(drift)):
        covariance[term, term] += drift[term]


@aside
def error_variance(covariance: Floats, x: Floats, gain: Floats) -> float:
    """That of a prediction at `x`, whose last term is the size of the noise. Fills `gain`."""
    for term in range(len(x)):
        gain[term] = dot(covariance[term], x)
    variance = dot(gain, x) + x[-1] ** 2
    for term in range(len(x)):
        gain[term] /= variance
    return float(variance)


@aside
def learn(
    coefficients: Floats, covariance: Floats, gain: Floats, variance: float, errors: Floats
) -> None:
    for a in range(len(gain)):
        for output in range(len(errors)):
            coefficients[output, a] += gain[a] * errors[output]
        for b in range(len(gain)):
            covariance[a, b] -= gain[a] * gain[b] * variance


@aside
def dot(a: Floats, b: Floats) -> float:
    """Over the length of `b`."""
    total = np.float64(0)
    for place in range(len(b)):
        total += a[place] * b[place]
    return float(total)
