"""All that a fit or a forecaster reads from: a table on the grid, and weather runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from onlinefc.data.journal import Journal
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table

_FEW_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Records:
    """The values of one series. A `Layout` says what their rows and columns mean."""

    table: Table
    runs: Runs = field(default_factory=Runs.none)
    source: Rows | None = None
    """The raw rows, where the table does not say all that they do, to make its rows anew."""
    labels: Mapping[float, str] = field(default_factory=dict)
    finished: int | None = None
    """The last row that is due, if later ones may hold only the first hours of their day."""
    journal: Journal | None = None
    """What a store has kept of earlier work on these values, for the model that did it."""

    def newest(self, layout: Layout, least: int = 0) -> tuple[int, dict[str, int]]:
        """The last row at which a measurement or a forecast falls due, and each variable's last."""
        clock, seen = least, dict[str, int]()
        lasts, names = self.table.last_rows(), self.table.names
        if len(lasts) == len(names) > _FEW_COLUMNS and len(set(lasts.values())) == 1:
            lasts = dict.fromkeys(_without_other_horizons(names), lasts[names[0]])
        for column, row in lasts.items():
            variable = variable_of(column)
            seen[variable] = max(row, seen.get(variable, row))
            # Text, such as a meter's name, tends to be filled in on the rows of the future too.
            if column not in layout.read_ahead and column not in layout.text:
                due = row + layout.due(column)
                clock = max(clock, due if self.finished is None else min(due, self.finished))
        for variable, issued in self.runs.last_issued.items():
            row = layout.grid.ceil_row(issued)
            seen[variable] = max(row, seen.get(variable, row))
            clock = max(clock, row + layout.due(variable))
        return clock, seen

    def raw_rows(self, layout: Layout) -> Rows:
        """The rows that the table was made from."""
        if self.source is not None:
            return self.source
        numbers = np.arange(self.table.first, self.table.stop) - (layout.stamped == "start")
        return Rows(layout.grid.times(numbers), self.table.names, self.table.values)

    def since(self, row: int, layout: Layout) -> "Records":
        """Only what is needed to run from this row on."""
        if row <= 0:
            return self
        first = max(0, row - max(layout.delay.values(), default=0))
        before, source = layout.grid.time(first - 1), self.source
        if source is not None:
            start = before - 2 * layout.longest_step
            # A counter, or a log of changes, goes on from its last value, however old that is.
            for name, time in source.between(-(2**40), start).last_times().items():
                if name in layout.counters or layout.feed(name).hold:
                    start = min(start, max(time, before - layout.lookback(name)))
            source = source.where(source.times >= start)
        return Records(
            self.table.between(first, max(first, self.table.stop)),
            self.runs.after(before) if first else self.runs,
            source,
            journal=self.journal,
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


@lru_cache(maxsize=64)
def _without_other_horizons(columns: tuple[str, ...]) -> tuple[str, ...]:
    """With one column for each forecast variable."""
    return tuple(
        {(variable_of(name), variable_of(name) == name): name for name in columns}.values()
    )
