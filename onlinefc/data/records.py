"""The raw values that a fit or a forecaster reads from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table


@dataclass(frozen=True, eq=False)
class Records:
    table: Table
    runs: Runs = field(default_factory=Runs.none)
    source: Rows | None = None
    """The rows before resampling, so that an interval can be completed later."""
    labels: Mapping[float, str] = field(default_factory=dict)

    def newest(self, layout: Layout) -> tuple[int, dict[str, int]]:
        """The last row at which a measurement or a forecast falls due, and each variable's last."""
        # Text, such as a meter's name, tends to be filled in on the rows of the future too.
        timeless = (*layout.read_ahead, *layout.text)
        finished = self._last_finished(layout, timeless)
        lasts = [
            (name, row, None if name in timeless else min(row, finished))
            for name, row in self.table.last_rows().items()
        ]
        for name, values in zip(self.runs.names, self.runs.values, strict=True):
            if len(issued := self.runs.issued[~np.isnan(values)]):
                row = int(np.ceil(layout.grid.positions(issued[-1:])[0]))
                lasts.append((name, row, row))
        clock, seen = 0, dict[str, int]()
        for column, row, usable in lasts:
            variable = variable_of(column)
            seen[variable] = max(row, seen.get(variable, row))
            if usable is not None:
                clock = max(clock, usable + layout.due(column))
        return clock, seen

    def _last_finished(self, layout: Layout, timeless: tuple[str, ...]) -> int:
        """A resampled row may hold only the first hours of its day, and must wait for the rest."""
        if self.source is None:
            return self.table.stop
        measured = self.source.values[[name not in timeless for name in self.source.names]]
        times = self.source.times[(~np.isnan(measured)).sum(axis=0) > 0]
        return int(np.floor(layout.grid.positions(times[-1:]).max(initial=0)))

    def since(self, row: int, layout: Layout) -> "Records":
        """Only what is needed to run from this row on."""
        if row <= 0:
            return self
        first = max(0, row - max(layout.delay.values(), default=0))
        before = layout.grid.times(np.array([first - 1]))[0]
        return Records(
            self.table.between(first, max(first, self.table.stop)),
            self.runs.where(self.runs.issued > before) if first else self.runs,
            self.source and self.source.where(self.source.times > before),
        )

    def select(self, variables: Collection[str]) -> "Records":
        """Only these variables."""

        def kept(names: tuple[str, ...]) -> list[str]:
            return [name for name in names if name in variables or variable_of(name) in variables]

        return replace(
            self,
            table=self.table.select(kept(self.table.names)),
            runs=self.runs.select(kept(self.runs.names)),
            source=self.source and self.source.with_columns(kept(self.source.names)),
        )
