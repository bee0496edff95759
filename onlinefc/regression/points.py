"""The rows of a table as the points that kernels take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Node, title
from onlinefc.features import placed
from onlinefc.kernels import Gram, Kernel, KernelSum
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.limits import blocks, check_memory

Grams: TypeAlias = Mapping[str, Floats | pd.DataFrame | Callable[[pd.DataFrame, pd.DataFrame], Any]]

_BINS = 16_384


def variables_of(kernels: KernelSum) -> list[Node]:
    return [variable for i in kernels.in_use for variable in kernels.kernels[i].variables]


@dataclass(frozen=True, eq=False)
class Points:
    """Standardises each kernel's variables as those of the fitted rows were."""

    kernels: Sequence[Kernel]
    fitted: CompleteRows
    grams: Grams
    centres: Sequence[Floats]
    spreads: Sequence[Floats]

    @classmethod
    def fit(cls, kernels: KernelSum, rows: CompleteRows, grams: Grams | None) -> Self:
        if not isinstance(grams, Mapping | None):
            raise OnlinefcError("grams names each matrix, as in {'K': matrix} for gram(K).")
        centres, spreads = [], []
        for kernel in kernels.kernels:
            if isinstance(kernel, Gram) and kernel.name not in (grams or {}):
                error = unknown("Gram matrix", kernel.name, grams or {})
                raise placed(OnlinefcError(f"{error} Give it in grams."), kernel.call)
            for node in kernel.variables:
                if rows.columns[node].is_text and not kernel.takes_text:
                    raise node.error(f"{title(node)} is text. Put it in equality(…).")
                if not np.ptp(rows[node], axis=1).all():
                    raise node.error(f"{title(node)} is constant in these rows. Remove it.")
            raw = _raw(kernel, rows)
            if "period" in kernel.parameters and len(raw) > 1:
                raise kernel.call.error("periodic takes one column.")
            centres.append(raw.mean(axis=1) if kernel.scale else np.zeros(len(raw)))
            spreads.append(raw.std(axis=1, ddof=1) if kernel.scale else np.ones(len(raw)))
        return cls(kernels.kernels, rows, grams or {}, centres, spreads)

    def of(self, rows: CompleteRows) -> list[Floats]:
        return [
            self._gram(kernel.name, rows)
            if isinstance(kernel, Gram)
            else (_raw(kernel, rows) - centre[:, None]) / spread[:, None]
            for kernel, centre, spread in zip(self.kernels, self.centres, self.spreads, strict=True)
        ]

    def _gram(self, name: str, rows: CompleteRows) -> Floats:
        given, fitted = self.grams[name], self.fitted
        check_memory(3 * len(rows) * len(fitted), f"The Gram matrix {name!r}", "Use fewer rows.")
        if callable(given):
            old, new = fitted.table[fitted.complete], rows.table[rows.complete]
            cross = _checked(name, given(old, new), len(old), len(new))
            parts = [new.iloc[block] for block in blocks(len(new), len(new))]
            own = [np.diag(_checked(name, given(p, p), len(p), len(p))) for p in parts]
            points = np.vstack([cross, np.concatenate([np.empty(0), *own])])
        elif rows is fitted:
            matrix = _checked(name, given, len(rows.table), len(rows.table))
            cross = matrix[np.ix_(rows.complete, rows.complete)]
            points = np.vstack([cross, np.diag(cross)])
        else:
            raise OnlinefcError(
                f"The Gram matrix {name!r} has no values for new rows. Give it as a function "
                "that takes two tables and returns the matrix between their rows."
            )
        if not np.isfinite(points).all():
            raise OnlinefcError(
                f"The Gram matrix {name!r} has missing values in rows that are used."
            )
        if rows is fitted and np.abs(cross - cross.T).max() > 1e-8 * np.abs(cross).max():
            raise OnlinefcError(f"The Gram matrix {name!r} must be symmetric.")
        return points


def with_periods(kernels: KernelSum, points: Sequence[Floats], y: Floats) -> KernelSum:
    """The kernels, with each missing period set to the strongest cycle of y in its variable."""
    periods = {}
    for parameter in (p for p in kernels.unset if p.name == "period"):
        x = points[parameter.kernel][0]
        step = max(np.diff(np.unique(x)).min(), np.ptp(x) / _BINS)
        place = np.rint((x - x.min()) / step).astype(int)
        sums = np.bincount(place, y - np.polynomial.Polynomial.fit(x, y, 1)(x))
        power = np.abs(np.fft.rfft(sums, 16 * len(sums)))
        power[:32] = 0  # fewer than two cycles
        power[8 * len(np.unique(x)) :] = 0  # fewer than two points in each
        periods[parameter] = step * 16 * len(sums) / max(1, int(power.argmax()))
    return kernels.with_values(periods)


def _raw(kernel: Kernel, rows: CompleteRows) -> Floats:
    return np.vstack([np.empty((0, len(rows))), *(rows[node] for node in kernel.variables)])


def _checked(name: str, matrix: Any, rows: int, columns: int) -> Floats:
    if np.shape(matrix) != (rows, columns):
        raise OnlinefcError(
            f"The Gram matrix {name!r} must be {rows} by {columns}, not {np.shape(matrix)}."
        )
    return np.asarray(matrix, dtype=float)
