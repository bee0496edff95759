"""The ranks of past readings in their forecasts, at issue times that every series shares."""

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Ints
from onlinefc.engine.intervals import ranks as engine
from onlinefc.timebase.durations import HOUR
from onlinefc.timebase.grid import Grid

SAMPLES = 256
# Eleven hours apart, the samples go round the clock and the week.
_SAMPLE_SECONDS = 11 * HOUR


class RankHistory:
    """A ring of samples. Each has the ranks of one issue time's readings, by horizon.

    Sample times are counted from 1970, so a place in the ring is the same time in every series.
    """

    def __init__(self, grid: Grid, leads: Ints) -> None:
        self._leads, self._first = leads, grid.origin // grid.step
        self._every = max(1, _SAMPLE_SECONDS // grid.step)

    def extended(
        self, ring: NDArray[np.int8] | None, ranks: NDArray[np.float32], start: int
    ) -> NDArray[np.int8]:
        """A copy of the ring with the ranks (rows, horizons) that fell due from the row `start`."""
        shape = (SAMPLES, len(self._leads))
        ring = np.full(shape, engine.MISSING, np.int8) if ring is None else ring.copy()
        assert ring.shape == shape and ranks.shape[1] == shape[1]  # the engine checks no index
        engine.record(ranks, self._first + start, self._leads, self._every, ring)
        return ring
