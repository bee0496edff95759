"""B-splines, plain and periodic."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.engine.inputs.splines import spline_basis
from onlinefc.transforms.base import Transform, register, require
from onlinefc.transforms.columns import MAX_COLUMNS, Columns, check_width, pair_names
from onlinefc.transforms.context import Context

MAX_DEGREE = 10


@register("bspline")
@dataclass(frozen=True)
class BSpline(Transform):
    """A smooth curve in x, which goes on as a straight line past its boundary."""

    df: int | None = None
    knots: tuple[float, ...] | None = None
    degree: int = 3
    intercept: bool = False
    boundary_knots: tuple[float, ...] | None = None

    stateful = False
    example = "bspline(x, df=5)"

    def __post_init__(self) -> None:
        require(1 <= self.degree <= MAX_DEGREE, f"degree must be from 1 to {MAX_DEGREE}.")
        require(self.df is None or self.knots is None, "Give df or knots, not both.")
        check_width(len(self.knots or ()))
        if self.df is not None:
            least = max(1, self._df_without_knots)
            require(
                least <= self.df <= MAX_COLUMNS,
                f"df must be from {least} to {MAX_COLUMNS} here, not {self.df}.",
            )
        if (ends := self.boundary_knots) is not None:
            require(len(ends) == 2 and ends[0] < ends[1], "Boundary.knots is [lowest, highest].")
            require(
                all(ends[0] <= knot <= ends[1] for knot in self.knots or ()),
                "The knots must lie within Boundary.knots.",
            )

    @property
    def _df_without_knots(self) -> int:
        return self.degree + self.intercept

    @property
    def is_frozen(self) -> bool:
        return self.knots is not None and self.boundary_knots is not None

    def freeze(self, x: Columns, context: Context) -> Self:
        seen = np.sort(x.values, axis=None)  # far quicker than the partitions of np.quantile
        seen = seen[: seen.searchsorted(np.nan)]
        require(seen.size > 0, "There are no values to place the spline's knots by.")
        if self.boundary_knots is None:
            low = min([float(seen[0]), *(self.knots or ())])
            high = max([float(seen[-1]), *(self.knots or ())])
            high = high if high > low else low + max(1.0, abs(low))
        else:
            low, high = self.boundary_knots
        knots = self.knots
        if knots is None:
            count = 0 if self.df is None else self.df - self._df_without_knots
            inside = seen[seen.searchsorted(low) : seen.searchsorted(high, "right")]
            inside = inside if inside.size else np.array([low, high])
            places = np.arange(1, count + 1) / (count + 1) * (inside.size - 1)
            below = places.astype(int)
            rise = inside[np.minimum(below + 1, inside.size - 1)] - inside[below]
            knots = tuple((inside[below] + (places - below) * rise).tolist())
        return replace(self, df=None, knots=knots, boundary_knots=(low, high))

    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        assert self.knots is not None and self.boundary_knots is not None
        low, high = self.boundary_knots
        knots = np.array([low, *sorted(self.knots), high])
        count = len(self.knots) + self._df_without_knots
        names = pair_names(x.names, [f"bs{j}" for j in range(1, count + 1)])
        bases = [self._basis(column.flatten(), knots)[-count:] for column in x.values]
        values = bases[0] if len(bases) == 1 else np.concatenate(bases)
        return Columns(values.reshape(len(names), *x.values.shape[1:]), x.kind, names), state

    def _basis(self, x: Floats, knots: Floats) -> Floats:
        ends = np.ones(self.degree)
        return self._on_knots(x, np.concatenate([knots[0] * ends, knots, knots[-1] * ends]))

    def _on_knots(self, x: Floats, knots: Floats) -> Floats:
        basis = np.empty((len(knots) - self.degree - 1, x.size))
        spline_basis(x, knots, self.degree, basis)
        return basis


@register("pbspline")
@dataclass(frozen=True)
class PeriodicBSpline(BSpline):
    """A smooth curve in x that repeats from one boundary knot to the other."""

    example = "pbspline(x, df=4, Boundary.knots=[0, 24])"

    def __post_init__(self) -> None:
        super().__post_init__()
        count = (self.df or 0) - self.intercept if self.knots is None else len(self.knots)
        require(
            count >= max(1, self.degree - 1),
            f"A periodic spline of degree {self.degree} needs a larger df, or more knots.",
        )

    @property
    def _df_without_knots(self) -> int:
        return int(self.intercept)

    def _basis(self, x: Floats, knots: Floats) -> Floats:
        degree, period = self.degree, knots[-1] - knots[0]
        extended = [knots[-1 - degree : -1] - period, knots, knots[1 : degree + 1] + period]
        basis = self._on_knots(knots[0] + (x - knots[0]) % period, np.concatenate(extended))
        return np.concatenate([basis[degree:-degree], basis[:degree] + basis[-degree:]])
