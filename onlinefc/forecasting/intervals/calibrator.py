"""What turns a model's forecasts into distributions. Each model names its own kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Floats, Ints, State
from onlinefc.forecasting.intervals.rank_history import RankHistory
from onlinefc.forecasting.intervals.sign import floors
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.timebase import Grid

_CHANCE_OF_A_STOP = 0.45  # under a half, so that the median stays the building's
_FIRST_UNIT, _IS_ON = np.ones(1), np.zeros(1, bool)


class Followed(NamedTuple):
    """What a calibrator makes of a block of rows."""

    quantiles: Floats
    """(levels, rows, horizons), as issued at each row."""
    ranks: NDArray[np.float32]
    """(rows, horizons): where the reading that falls due at a row stands in the distribution that
    was issued for it, as a normal score. So 0 is the median, and 1.28 the 0.9 quantile. NaN where
    the reading or the forecast is missing, or says nothing of the usual errors."""
    state: State
    """A new dict, after the block. "floor", "may_be_off", "ranks" and "unit" are taken."""


class Latest(NamedTuple):
    """The forecast of one issue row, by horizon."""

    mean: Floats
    degraded: Bools
    quantiles: Floats
    """(levels, horizons)."""


class Calibrator(ABC):
    """Learns from each reading how far off the forecasts are, and gives their quantiles.

    A subclass writes `follow`, `issued_at` and `recent`. This class holds the quantiles to the
    model's limits, and keeps the history of ranks that scenarios are made from.

    Attributes:
        delay: How many rows after its own a reading falls due.
    """

    def __init__(
        self,
        grid: Grid,
        horizons: Ints,
        delay: int,
        output_range: tuple[float, float] | None,
        keep_sign: bool,
    ) -> None:
        self.grid, self.horizons, self.delay = grid, horizons, delay
        self.history = RankHistory(grid, horizons + delay)
        self._limits, self._keep_sign = output_range, keep_sign

    @abstractmethod
    def follow(
        self, issued: Issued, readings: Floats, start: int, state: State, levels: Floats
    ) -> Followed:
        """Row by row from the row `start`: learn from the reading that falls due, then issue.

        The state is empty at first, and must not be changed in place.
        """

    @abstractmethod
    def issued_at(self, state: State, row: int, levels: Floats) -> Latest:
        """The forecast of `row`, the last that was followed, in arrays of the caller's own.

        There may be hundreds of levels, and the quantiles must not fall as they rise.
        """

    @abstractmethod
    def recent(self, state: State) -> dict[str, Floats]:
        """By horizon: `bias`, `coverage_80` and `coverage_95` over about the last week."""

    def track(
        self,
        issued: Issued,
        readings: Floats,
        start: int,
        state: State,
        levels: Sequence[float] = (),
    ) -> tuple[Floats, State]:
        """The quantiles (levels, rows, horizons) of a block, and the state after it."""
        quantiles, ranks, after = self.follow(
            issued, readings, start, state, np.array(levels, float)
        )
        after["ranks"] = self.history.extended(state.get("ranks"), ranks, start)
        floor = floors(readings, state.get("floor")) if self._keep_sign else None
        if floor is not None:
            after["floor"] = floor[-1].copy()
        after["unit"] = _FIRST_UNIT if issued.unit == 1 else np.full(1, issued.unit)
        may_be_off = issued.may_be_off
        after["may_be_off"] = _IS_ON if may_be_off is None else may_be_off[-1:].copy()
        if may_be_off is not None:
            quantiles = _with_a_stop(quantiles, levels, may_be_off[:, None])
        return self._limited(quantiles, floor, issued.unit), after

    def latest(self, state: State, row: int, levels: Sequence[float] | Floats) -> Latest:
        """The forecast of `row`, the last that was tracked."""
        mean, degraded, quantiles = self.issued_at(state, row, np.asarray(levels, float))
        unit = state["unit"].item()
        if state["may_be_off"].item():
            quantiles = _with_a_stop(quantiles, levels, state["may_be_off"])
        quantiles = self._limited(quantiles, state.get("floor"), unit)
        return Latest(mean if unit == 1 else unit * mean, degraded, quantiles)

    def _limited(self, quantiles: Floats, floor: Floats | None, unit: float) -> Floats:
        if unit != 1:
            quantiles *= unit
        if floor is not None:
            np.maximum(quantiles, floor, out=quantiles)
        if self._limits is not None:
            quantiles.clip(*self._limits, out=quantiles)
        return quantiles


def _with_a_stop(quantiles: Floats, levels: Sequence[float] | Floats, may_be_off: Bools) -> Floats:
    """Zeros that are taken for a fault may yet be a shutdown, so the lower quantiles reach zero."""
    is_low = (np.asarray(levels) < _CHANCE_OF_A_STOP).reshape(-1, *[1] * may_be_off.ndim)
    return np.where(is_low & may_be_off, np.minimum(quantiles, 0.0), quantiles)
