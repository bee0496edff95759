"""Series that differ only in their values share one trip from the history to the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data import Layout, Records, Runs, Table
from onlinefc.operations.store.readings import NUMBERS, RUNS, History, Variable


class _Cells(NamedTuple):
    """Where one variable's raw values went."""

    start: int
    outline: tuple[object, ...]
    sources: Ints
    targets: Ints
    """Both count through an array as if it were flat."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The records of one series, from which those of others with the same stamps are made."""

    records: Records
    cells: tuple[_Cells, ...]

    @classmethod
    def of(
        cls,
        history: History,
        own: Sequence[Variable],
        records: Records,
        layout: Layout,
        starts: tuple[int, int],
    ) -> "Cohort | None":
        """None unless each of the series' own values in the records is a raw value, only moved.

        `starts` are the earliest raw stamp and the earliest run that they depend on.
        """
        if not layout.is_plain or any(v.kind not in (NUMBERS, RUNS) for v in own):
            return None
        table, runs, cells = records.table, records.runs, []
        times = layout.grid.times(np.arange(table.first, table.stop) - (layout.stamped == "start"))
        for variable in own:
            start = starts[variable.kind == RUNS]
            raw = history.load(variable, start)
            made = runs if variable.kind == RUNS else Runs(times, times, table.names, table.values)
            if (found := _traced(start, raw, made)) is None:
                return None
            cells.append(found)
        return cls(records, tuple(cells))

    def records_of(self, history: History, own: Sequence[Variable]) -> Records | None:
        """Of a series with like variables. None if it has other stamps, or other gaps."""
        table, runs = self.records.table, self.records.runs
        table = Table(table.first, table.names, table.values.copy())
        for variable, (start, outline, sources, targets) in zip(own, self.cells, strict=True):
            raw = history.load(variable, start)
            if _outline(raw) != outline:
                return None
            if variable.kind == RUNS and runs is self.records.runs:
                runs = Runs(runs.issued, runs.valid, runs.names, runs.values.copy())
            (runs if variable.kind == RUNS else table).values.put(targets, raw.values.take(sources))
        return Records(table, runs, labels=self.records.labels)


def _outline(raw: Runs) -> tuple[object, ...]:
    return raw.names, raw.issued.tobytes(), raw.valid.tobytes(), np.isnan(raw.values).tobytes()


def _traced(start: int, raw: Runs, made: Runs) -> _Cells | None:
    places = {
        key: i for i, key in enumerate(zip(raw.issued.tolist(), raw.valid.tolist(), strict=True))
    }
    keys = zip(made.issued.tolist(), made.valid.tolist(), strict=True)
    origins = np.array([places.get(key, -1) for key in keys], np.int64)
    sources, targets = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for number, name in enumerate(raw.names):
        if name in made.names:
            column = made.names.index(name)
            filled = np.flatnonzero(~np.isnan(made.values[column]))
            moved = np.append(raw.values[number], np.nan)[origins[filled]]
            if not np.array_equal(moved, made.values[column, filled]):
                return None
            sources.append(number * len(raw.issued) + origins[filled])
            targets.append(column * len(made.issued) + filled)
    return _Cells(start, _outline(raw), np.concatenate(sources), np.concatenate(targets))
