"""Cubic B-splines on R's choice of knots, as rows of four."""

import numpy as np
from scipy.interpolate import BSpline

from onlinefc.arrays import Floats, Ints

_CLOSEST = 1e-6


class Basis:
    """Cubic B-splines that go on as straight lines past their ends."""

    def __init__(self, x: Floats, all_knots: bool) -> None:
        """`x` is distinct and ascending, from 0 to 1."""
        # As in R, x that differ by next to nothing make one knot.
        tolerance = _CLOSEST * np.subtract(*np.quantile(x, [0.75, 0.25]))
        x = x[np.unique(np.rint(x / tolerance), return_index=True)[1]]
        x = np.append(x[:-1], 1.0)
        if not all_knots:
            x = x[np.linspace(1, len(x), _knot_count(len(x))).astype(int) - 1]
        self.knots = x
        self.size = len(x) + 2
        self._padded = np.concatenate([[0.0] * 3, x, [1.0] * 3])

    def rows(self, x: Floats) -> tuple[Ints, Floats]:
        """For ascending x: the first spline that is not zero, and the values of four from it."""
        if not len(x):
            return np.empty(0, dtype=np.int64), np.empty((0, 4))
        matrix = BSpline.design_matrix(np.clip(x, 0, 1), self._padded, 3)
        rows = matrix.data.reshape(-1, 4)
        rows[x < 0, :2] += np.outer(x[x < 0], [-3, 3]) / self.knots[1]
        rows[x > 1, 2:] += np.outer(x[x > 1] - 1, [-3, 3]) / (1 - self.knots[-2])
        return matrix.indices[::4].astype(np.int64), rows

    def roughness(self) -> tuple[Ints, Floats, Floats]:
        """Rows and their weights, whose sum of squares is the integral of f''²."""
        t, count = self._padded, len(self.knots)
        slope = 3 / (t[4:-1] - t[1:-4])
        bend = 2 / (t[4 : 4 + count] - t[2 : 2 + count])
        at_knots = bend[:, None] * np.column_stack([slope[:-1], -slope[:-1] - slope[1:], slope[1:]])
        left, right = (
            np.pad(at_knots[:-1], [(0, 0), (0, 1)]),
            np.pad(at_knots[1:], [(0, 0), (1, 0)]),
        )
        rows = np.stack([left + right, right - left], axis=1).reshape(-1, 4)
        weights = np.outer(np.diff(self.knots), [1 / 4, 1 / 12]).ravel()
        return np.repeat(np.arange(count - 1), 2), rows, weights

    def derivative(self, coefficients: Floats, x: Floats, order: int) -> Floats:
        """The curve's first or second derivative, at ascending x."""
        values = BSpline(self._padded, coefficients[: self.size], 3)(np.clip(x, 0, 1), nu=order)
        return np.asarray(values if order == 1 else np.where((x < 0) | (x > 1), 0, values))


def _knot_count(n: int) -> int:
    if n < 50:
        return n
    if n >= 3200:
        return int(200 + (n - 3200) ** 0.2)
    return int(2 ** np.interp(n, [50, 200, 800, 3200], np.log2([50, 100, 140, 200])))
