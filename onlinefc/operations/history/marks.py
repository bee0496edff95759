"""Which stored values came marked as actual.

A column such as `status` says so, but the meter's files and the weather's may both write to it.
Wherever it no longer tells a value's own mark, that is recorded beside the value's variable.
"""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Bools
from onlinefc.data import Rows, Runs
from onlinefc.data.files import is_actual
from onlinefc.operations.store.readings import MARKED, NUMBERS, History, Variable

_COLUMNS = ("actual",)


class Marks:
    """Those of the values that one series holds for the times of some new rows."""

    def __init__(self, history: History, series: int, new: Rows, held: Rows) -> None:
        self._history, self._series, self._new = history, series, new
        held = replace(held.at(new.times), labels=new.labels)
        marks = np.tile(is_actual(held), (len(held.names), 1))
        for record in self._records(held):
            column = held.names.index(record.name)
            marks[column] = self._noted(record, marks[column])
        self._held = held
        self.actual = replace(held, values=np.where(marks, held.values, np.nan))
        """The held values, blank unless they are actual."""

    def note(self, taken: Rows) -> None:
        """Record the marks that do not show, now that these of the new cells are stored."""
        times, merged = taken.times, self._held.followed_by(taken).sorted()
        is_new_actual, seems_actual = is_actual(self._new), is_actual(merged)
        for record in self._records(merged):
            name = [record.name]
            marks = np.where(taken.filled(name), is_new_actual, self.actual.filled(name))
            differs = merged.filled(name) & (marks != self._noted(record, seems_actual))
            if differs.any():
                values = Runs(times, times, _COLUMNS, marks[None].astype(float))
                self._history.add(record, values.where(differs))

    def _records(self, rows: Rows) -> list[Variable]:
        own = self._history.variables(self._series)
        return [v._replace(kind=MARKED) for v in own if v.kind == NUMBERS and v.name in rows.names]

    def _noted(self, record: Variable, otherwise: Bools) -> Bools:
        times = self._new.times
        found = self._history.load(record, *times[[0, -1]].tolist()).select(_COLUMNS)
        (noted,) = Rows(found.issued, _COLUMNS, found.values).at(times).values
        return np.where(np.isnan(noted), otherwise, noted == 1)
