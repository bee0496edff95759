"""What tuning minimises: a loss for each horizon, over the scored forecasts, and their weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from onlinefc import metrics
from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.engine.scoring import squared_errors
from onlinefc.errors import OnlinefcError

Loss: TypeAlias = str | Callable[[Floats, Floats], float]


@dataclass(frozen=True, eq=False)
class Criterion:
    """A loss, the forecasts that it is taken over, and each horizon's weight."""

    loss: Loss
    horizons: Ints
    targets: Floats
    """The readings by row, and NaN where they are not scored."""
    issued: Bools | None
    """(rows, horizons): the forecasts that count, if not all do."""
    weights: Floats
    tuned: Ints
    """The positions of the horizons that the search looks at."""

    @property
    def weighted(self) -> Ints:
        """The positions of the horizons that count in the score."""
        return np.flatnonzero(self.weights)

    @property
    def subset(self) -> list[int]:
        """The horizons that the search looks at, unless those are all that count."""
        return self.horizons[self.tuned].tolist() if len(self.tuned) < len(self.weighted) else []

    def narrowed(self, lanes: Ints) -> "Criterion":
        issued = None if self.issued is None else self.issued[:, lanes]
        every = np.arange(len(lanes))
        return Criterion(
            self.loss, self.horizons[lanes], self.targets, issued, self.weights[lanes], every
        )

    def scorable(self) -> Bools:
        """(rows, horizons): the forecasts that count and have a reading."""
        present = np.append(~np.isnan(self.targets), np.zeros(self.horizons[-1], dtype=bool))
        windows = np.lib.stride_tricks.sliding_window_view(present, self.horizons[-1] + 1)
        found = windows[:, self.horizons]
        return found if self.issued is None else found & self.issued

    def __call__(self, blocks: Iterable[Floats], lanes: Ints) -> tuple[Floats, Ints]:
        """Each lane's weighted loss and count of errors, from successive blocks of forecasts."""
        horizons, first = self.horizons[lanes], 0
        counts, squares = np.zeros((2, len(lanes)))
        whole = None if self.loss == "rmse" else np.empty((len(lanes), len(self.targets)))
        for mean in blocks:
            stop = first + len(mean)
            if self.issued is not None:
                mean = np.where(self.issued[first:stop, lanes], mean, np.nan)
            targets = self.targets[first : stop + horizons.max()]
            count, square = squared_errors(mean, targets, horizons)
            counts, squares = counts + count, squares + square
            if whole is not None:
                whole[:, first:stop] = mean.T
            first = stop
        losses = np.sqrt(metrics.ratio(squares, counts))
        if whole is not None:
            for lane in np.flatnonzero(counts):
                readings = self.targets[horizons[lane] :]
                losses[lane] = self._other_loss(readings, whole[lane, : len(readings)])
        weighted = np.where(np.isfinite(losses), losses * self.weights[lanes], np.inf)
        return weighted, counts.astype(np.int64)

    def _other_loss(self, readings: Floats, forecasts: Floats) -> float:
        errors = readings - forecasts
        present = ~np.isnan(errors)
        if isinstance(self.loss, str):
            return float(np.abs(errors[present]).mean())
        value: Any = self.loss(readings[present], forecasts[present])
        if np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "fiu":
            raise OnlinefcError(
                f"loss(readings, forecasts) must return one number, not {type(value).__name__}."
            )
        return float(value)
