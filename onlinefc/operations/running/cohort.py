"""Series that differ only in their values share one trip from the history to the grid."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data import Layout, Records, Runs, Table
from onlinefc.operations.store.chunks import Cells
from onlinefc.operations.store.readings import NUMBERS, RUNS, History, Variable

_MOST_SITES = 64


class _Moves(NamedTuple):
    """Where one variable's raw values went. Both count through an array as if it were flat."""

    is_runs: bool
    sources: Ints
    targets: Ints


@dataclass(frozen=True, eq=False)
class Cohort:
    """The records of one series, from which those of others with the same outline are made."""

    records: Records
    origin: int
    """Of its grid."""
    moves: tuple[_Moves, ...]
    _runs: dict[bytes, Runs] = field(default_factory=dict)
    """By their values. Series with the same weather get one object, and share what follows."""

    @classmethod
    def of(
        cls, own: Sequence[Variable], raw: Sequence[Cells], records: Records, layout: Layout
    ) -> "Cohort | None":
        """None unless each of the series' own values in the records is a raw value, only moved."""
        if not layout.is_plain or any(v.kind not in (NUMBERS, RUNS) for v in own):
            return None
        table, runs, moves = records.table, records.runs, []
        times = layout.grid.times(np.arange(table.first, table.stop) - (layout.stamped == "start"))
        for variable, cells in zip(own, raw, strict=True):
            made = runs if variable.kind == RUNS else Runs(times, times, table.names, table.values)
            if (found := _traced(cells, made)) is None:
                return None
            moves.append(_Moves(variable.kind == RUNS, *found))
        return cls(records, layout.grid.origin, tuple(moves))

    def records_of(self, raw: Sequence[Cells], layout: Layout) -> Records:
        """Of a series with the same outline, whose rows may be counted from another time."""
        table, runs, grid = self.records.table, self.records.runs, layout.grid
        values, points = table.values.copy(), None
        for cells, (is_runs, sources, targets) in zip(raw, self.moves, strict=True):
            if is_runs:
                points = runs.values.copy() if points is None else points
                points.put(targets, cells.table.take(sources))
            else:
                values.put(targets, cells.table.take(sources))
        if points is not None:
            if len(self._runs) >= _MOST_SITES:
                self._runs.clear()
            own = Runs(runs.issued, runs.valid, runs.names, points)
            runs = self._runs.setdefault(points.tobytes(), own)
        first = table.first + (self.origin - grid.origin) // grid.step
        return Records(Table(first, table.names, values), runs, None, self.records.labels)


def raw_cells(history: History, own: Sequence[Variable], starts: tuple[int, int]) -> list[Cells]:
    """`starts` are the earliest stamp and the earliest run that a series' records depend on."""
    return [history.cells(variable, starts[variable.kind == RUNS]) for variable in own]


def outline_of(raw: Sequence[Cells]) -> Hashable:
    """All but the values: the columns, the stamps and the gaps."""
    return tuple([(names, x[:, :2].tobytes(), np.isnan(x).tobytes()) for names, x in raw])


def _traced(raw: Cells, made: Runs) -> tuple[Ints, Ints] | None:
    places = {tuple(stamps): i for i, stamps in enumerate(raw.table[:, :2].tolist())}
    keys = zip(made.issued.tolist(), made.valid.tolist(), strict=True)
    origins = np.array([places.get(key, -1) for key in keys], np.int64)
    sources, targets = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for number, name in enumerate(raw.names, 2):
        if name in made.names:
            column = made.names.index(name)
            filled = np.flatnonzero(~np.isnan(made.values[column]))
            moved = np.append(raw.table[:, number], np.nan)[origins[filled]]
            if not np.array_equal(moved, made.values[column, filled]):
                return None
            sources.append(origins[filled] * raw.table.shape[1] + number)
            targets.append(column * len(made.issued) + filled)
    return np.concatenate(sources), np.concatenate(targets)
