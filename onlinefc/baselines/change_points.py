"""Least squares for a base load with a heating slope, a cooling slope or both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints

SHAPES = {"3PH": 3, "3PC": 3, "4P": 4, "5P": 5}
"""The parameters of each, with its change points counted."""

_DAYS_BEYOND = 10  # a change point leaves so many days on its far side
_GRID, _ZOOMS = 81, 5
_CELLS_AT_ONCE = 2**15
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Periods:
    """Days or bills: the mean use in each, and the temperatures of its days, end to end."""

    use: Floats
    temperature: Floats
    length: Ints

    @classmethod
    def of_days(cls, use: Floats, temperature: Floats) -> "Periods":
        return cls(use, temperature, np.ones(len(use), dtype=np.int64))

    def __len__(self) -> int:
        return len(self.use)

    @property
    def are_days(self) -> bool:
        return len(self.temperature) == len(self.use)

    @property
    def weights(self) -> Floats:
        return np.asarray(self.length / self.length.mean())

    def means(self, daily: Floats) -> Floats:
        """Of values by day, along the last axis."""
        if self.are_days:
            return daily
        starts = np.cumsum(self.length) - self.length
        return np.asarray(np.add.reduceat(daily, starts, axis=-1) / self.length)

    def search_ranges(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Where the heating and the cooling change point may lie."""
        ordered = np.sort(self.temperature)
        beyond = min(_DAYS_BEYOND, max(2, len(ordered) // 3))
        low, high = float(ordered[beyond - 1]), float(ordered[-beyond])
        if self.are_days:
            return (low, high), (low, high)
        # A slope that rests on a few days of one bill would fit that bill's noise.
        means = np.sort(self.means(self.temperature)).clip(low, high)
        return (float(means[1]), high), (low, float(means[-2]))


class Curve(NamedTuple):
    """A fitted shape. A side that the shape lacks has no slope, and an infinite change point."""

    shape: str
    heating_point: float
    cooling_point: float
    base: float
    heating_slope: float
    cooling_slope: float
    sse: float

    def degrees(self, temperature: Floats) -> Floats:
        """(2, days): how far below the one change point, and above the other."""
        return np.stack([self.heating_point - temperature, temperature - self.cooling_point]).clip(
            0
        )

    def at(self, temperature: Floats) -> Floats:
        heating, cooling = self.degrees(temperature)
        return np.asarray(self.base + self.heating_slope * heating + self.cooling_slope * cooling)

    @property
    def is_physical(self) -> bool:
        """Whether use rises away from the base load. 4P may also just bend upward."""
        if self.shape == "4P":
            return self.heating_slope + self.cooling_slope >= 0
        return min(self.heating_slope, self.cooling_slope) >= 0


class ProfileFits(NamedTuple):
    """The best fit at each of many pairs of change points."""

    points: Floats
    """(2, pairs)"""
    coefficients: Floats
    """(3, pairs): the base and the two slopes."""
    variances: Floats
    """Of the coefficients, for errors of variance 1."""
    sse: Floats

    def best(self, shape: str) -> Curve:
        place = self.sse.argmin()
        numbers = [*self.points[:, place], *self.coefficients[:, place], self.sse[place]]
        return Curve(shape, *map(float, numbers))


def best_curves(parts: list[Periods], shapes: tuple[str, ...] = tuple(SHAPES)) -> list[Curve]:
    """A curve for each part, in the shape of the lowest BIC. Physical shapes come first."""

    def rank(curves: list[Curve]) -> tuple[int, float]:
        bic = 0.0
        for periods, curve in zip(parts, curves, strict=True):
            # Below this, a better fit is rounding.
            floor = 1e-12 * float(periods.use @ periods.use) + np.finfo(float).tiny
            bic += len(periods) * np.log(max(curve.sse, floor))
            bic += SHAPES[curve.shape] * np.log(len(periods))
        return sum(not curve.is_physical for curve in curves), bic

    return min(([fit_curve(periods, shape) for periods in parts] for shape in shapes), key=rank)


def fit_curve(periods: Periods, shape: str) -> Curve:
    """The least squares fit, with slopes of either sign."""
    heating, cooling = _exact(periods, shape) if periods.are_days else _zoomed(periods, shape)
    curve = profile(periods, shape, np.array([heating]), np.array([cooling])).best(shape)
    errors = periods.use - periods.means(curve.at(periods.temperature))
    curve = curve._replace(sse=float(periods.weights @ errors**2))
    if shape == "5P":
        # Where its two points meet, the search for one point finds the fit.
        return min(curve, fit_curve(periods, "4P")._replace(shape=shape), key=lambda c: c.sse)
    return curve


def profile(periods: Periods, shape: str, heating: Floats, cooling: Floats) -> ProfileFits:
    """The fits at these change points: for 5P at every pair of them, for 4P at `heating` alone."""
    none = np.array([np.inf])
    heating = -none if shape == "3PC" else heating
    cooling = {"3PH": none, "4P": heating}.get(shape, cooling)
    weights, count = periods.weights, len(periods)
    mean = weights @ periods.use / count
    y = periods.use - mean
    h = periods.means((heating[:, None] - periods.temperature).clip(0))
    c = periods.means((periods.temperature - cooling[:, None]).clip(0))
    h_mean, c_mean = h @ weights / count, c @ weights / count
    h, c = h - h_mean[:, None], c - c_mean[:, None]
    if shape == "4P":
        i = j = np.arange(len(heating))
    else:
        i, j = np.nonzero(heating[:, None] <= cooling)
    hh, cc, hc = (h**2 @ weights)[i], (c**2 @ weights)[j], (h * weights @ c.T)[i, j]
    hy, cy, h_mean, c_mean = (h @ (weights * y))[i], (c @ (weights * y))[j], h_mean[i], c_mean[j]
    # A side with no degree days gets no slope.
    hh, cc = np.where(hh > 0, hh, 1), np.where(cc > 0, cc, 1)
    determinant = np.maximum(hh * cc - hc**2, 1e-12 * hh * cc)
    slopes = np.array([cc * hy - hc * cy, hh * cy - hc * hy]) / determinant
    base = mean - slopes[0] * h_mean - slopes[1] * c_mean
    reach = (cc * h_mean**2 - 2 * hc * h_mean * c_mean + hh * c_mean**2) / determinant
    return ProfileFits(
        np.array([heating[i], cooling[j]]),
        np.array([base, *slopes]),
        np.array([1 / count + reach, cc / determinant, hh / determinant]),
        weights @ y**2 - slopes[0] * hy - slopes[1] * cy,
    )


def grids(periods: Periods, shape: str, size: int) -> tuple[Floats, Floats]:
    """Even steps through the search range of each change point."""
    heating, cooling = periods.search_ranges()
    if shape == "4P":
        heating = cooling = (heating[0], max(heating[0], cooling[1]))
    return np.linspace(*heating, size), np.linspace(*cooling, size)


def _zoomed(periods: Periods, shape: str) -> tuple[float, float]:
    """A bill has days on both sides of a change point, so each grid's best cell is searched."""
    axes = grids(periods, shape, 4 * _GRID)
    for _ in range(_ZOOMS):
        curve = profile(periods, shape, *axes).best(shape)
        points = curve.heating_point, curve.cooling_point
        heating, cooling = (
            np.unique(
                (point + 4 * np.ptp(axis) / len(axis) * np.linspace(-1, 1, _GRID)).clip(
                    axis[0], axis[-1]
                )
            )
            for point, axis in zip(points, axes, strict=True)
        )
        axes = heating, cooling
    return points


class _Side(NamedTuple):
    """The candidates for one slope: a hinge at a day's temperature, or a free line up to a gap.

    With P the projection on a candidate's own columns, `ones` is 1'P1, `cross` 1'Py and
    `explained` y'Py. The two sides share no day, so these settle the fit of any pair.
    """

    low: Floats
    high: Floats
    """The change point must lie from `low` to here. For a hinge the two are equal."""
    ones: Floats
    cross: Floats
    explained: Floats
    intercept: Floats
    slope: Floats

    @classmethod
    def absent(cls, point: float) -> "_Side":
        return cls(np.array([point]), np.array([point]), *np.zeros((5, 1)))

    def mirrored(self) -> "_Side":
        return self._replace(low=-self.high, high=-self.low, slope=-self.slope)

    def at(self, places: Ints) -> "_Side":
        return _Side(*(field[places] for field in self))

    def point(self, base: Floats) -> Floats:
        """Where it meets the base load. Missing if that is outside its gap."""
        point = np.where(self.low == self.high, self.low, (base - self.intercept) / self.slope)
        return np.where((self.low <= point) & (point <= self.high), point, np.nan)


def _cold_side(x: Floats, y: Floats, knots: Floats) -> _Side:
    """First a hinge at each knot, then a line for each gap between two."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    sums = np.cumsum([np.ones(len(x)), x, x * x, y, x * y], axis=1)
    n, sx, sxx, sy, sxy = sums[:, np.searchsorted(x, knots, side="right") - 1]
    h, hh, hy = n * knots - sx, n * knots**2 - 2 * knots * sx + sxx, knots * sy - sxy
    hh = np.where(hh > _TINY, hh, np.inf)
    zeros = np.zeros(len(knots))
    hinges = (knots, knots, h * h / hh, h * hy / hh, hy * hy / hh, zeros, zeros)
    spread, along = sxx - sx * sx / n, sxy - sx * sy / n
    slope = along / np.where(spread > _TINY, spread, np.nan)
    lines = (knots, np.roll(knots, -1), n, sy, sy * sy / n + slope * along, (sy - slope * sx) / n)
    pairs = zip(hinges, (*lines, slope), strict=True)
    return _Side(*(np.concatenate([hinge, line[:-1]]) for hinge, line in pairs))


@np.errstate(divide="ignore", invalid="ignore")
def _exact(periods: Periods, shape: str) -> tuple[float, float]:
    """The best change points, by trying every day's temperature and every gap (Hudson 1966)."""
    centre, scale = periods.temperature.mean(), periods.temperature.std() or 1.0
    x, y = (periods.temperature - centre) / scale, periods.use - periods.use.mean()
    low, high = (np.array(periods.search_ranges()[0]) - centre) / scale
    knots = np.unique(x[(low <= x) & (x <= high)])
    cold = _Side.absent(-np.inf) if shape == "3PC" else _cold_side(x, y, knots)
    warm = _Side.absent(np.inf) if shape == "3PH" else _cold_side(-x, y, -knots[::-1]).mirrored()
    points = _meeting(cold, warm, len(x)) if shape == "4P" else _best_pair(cold, warm, len(x))
    return float(centre + scale * points[0]), float(centre + scale * points[1])


def _explained(cold: _Side, warm: _Side, count: int) -> tuple[Floats, Floats]:
    """The sum of squares that two sides and a base load explain, and that base load."""
    rest, weight = -cold.cross - warm.cross, count - cold.ones - warm.ones
    base = rest / np.where(weight > _TINY * count, weight, np.nan)
    return cold.explained + warm.explained + rest * base, base


def _best_pair(cold: _Side, warm: _Side, count: int) -> tuple[float, float]:
    best, points = -np.inf, (float(cold.low[0]), float(warm.high.max()))
    rows = max(1, _CELLS_AT_ONCE // len(warm.low))
    for start in range(0, len(cold.low), rows):
        some = cold.at(np.arange(start, min(start + rows, len(cold.low)))[:, None])
        explained, base = _explained(some, warm, count)
        i, j = np.nonzero((explained > best) & (some.high <= warm.low))
        heating, cooling = cold.at(start + i).point(base[i, j]), warm.at(j).point(base[i, j])
        valid = np.where(heating <= cooling, explained[i, j], -np.inf)
        if valid.max(initial=best) > best:
            place = valid.argmax()
            best, points = valid[place], (heating[place], cooling[place])
    return points


def _meeting(cold: _Side, warm: _Side, count: int) -> tuple[float, float]:
    """One change point for both sides: two hinges at it, or two lines that cross in their gap."""
    hinges = (len(cold.low) + 1) // 2
    warm = warm.at(np.r_[np.arange(hinges)[::-1], np.arange(hinges, len(cold.low))[::-1]])
    is_hinge = cold.low == cold.high
    crossing = (warm.intercept - cold.intercept) / (cold.slope - warm.slope)
    points = np.where(is_hinge, cold.low, crossing)
    explained = np.where(
        is_hinge, _explained(cold, warm, count)[0], cold.explained + warm.explained
    )
    valid = (cold.low <= points) & (points <= cold.high) & ~np.isnan(explained)
    point = float(points[np.where(valid, explained, -np.inf).argmax()])
    return point, point
