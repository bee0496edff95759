"""The calendar of a block of rows, shared by all series whose blocks cover the same times."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data import Layout, Table

_MOST_SHARED_ROWS = 1024


class Timetable:
    """Gives the calendar variables of a block, whose steps ask for them again and again.

    Attributes:
        shared: What series have worked out for these times.
    """

    def __init__(
        self, layout: Layout, own_days: Table | None, start: int, rows: int, manner: str
    ) -> None:
        self._layout, self._own_days, self._start = layout, own_days, start
        grid = layout.grid
        self.shared: dict[Hashable, Any] = {}
        if own_days is None and rows <= _MOST_SHARED_ROWS:
            self.shared = _shared_by(grid.origin + start * grid.step, rows, manner)

    @staticmethod
    def manner(layout: Layout, horizons: Ints, delay: int) -> str:
        """All that a block's calendar depends on, other than its times."""
        grid, days = layout.grid, (layout.country, layout.closed, layout.days_back)
        return repr((grid.step, grid.tz, grid.local_days, days, horizons.tolist(), delay))

    def __call__(self, name: str, start: int, stop: int) -> Floats:
        if name == "elapsed":  # it counts from each series' own first row
            return self._values(name, start, stop)
        key = (name, start - self._start, stop - start)
        if key not in self.shared:
            self.shared[key] = self._values(name, start, stop)
        values: Floats = self.shared[key].copy()
        return values

    def _values(self, name: str, start: int, stop: int) -> Floats:
        grid, key = self._layout.grid, (start - self._start, stop - start)
        if key not in self.shared:
            self.shared[key] = grid.wall(np.arange(start, stop))

        def elapsed() -> Ints:
            return grid.times(np.arange(start, stop)) - grid.times(np.zeros(1, np.int64))

        table = self._own_days and self._own_days.between(start, stop)
        own = dict(zip(table.names, table.values, strict=True)) if table else {}
        return self._layout.calendar.values(name, self.shared[key], elapsed, own)


@lru_cache(maxsize=128)  # a job's checkpoints are spread over the rows of a day or two
def _shared_by(time: int, rows: int, manner: str) -> dict[Hashable, Any]:
    return {}
