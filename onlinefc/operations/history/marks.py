"""Which stored values came marked as actual.

A column such as `status` says so, but the meter's files and the weather's may both write to it.
Wherever it no longer tells a value's own mark, that is recorded beside the value's variable.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from onlinefc.data import Rows, Runs
from onlinefc.data.files import is_actual
from onlinefc.operations.store.readings import MARKED, NUMBERS, History, Variable

_COLUMNS = ("actual",)


class Marks:
    """Those of the values that are held for the times of some new rows."""

    def __init__(
        self, history: History, variables: Iterable[Variable], new: Rows, held: Rows
    ) -> None:
        self._history, self._new = history, new
        self._held = replace(held.at(new.times), labels=new.labels)
        self._is_actual = is_actual(self._held) & ~np.isnan(self._held.values)
        self._records = []
        for variable in (v for v in variables if v.kind == NUMBERS and v.name in held.names):
            column, record = held.names.index(variable.name), variable._replace(kind=MARKED)
            found = history.load(record, *new.times[[0, -1]].tolist()).select(_COLUMNS)
            (noted,) = Rows(found.issued, _COLUMNS, found.values).at(new.times).values
            self._is_actual[column] = np.where(np.isnan(noted), self._is_actual[column], noted)
            self._records.append((column, record, noted))

    @property
    def actual(self) -> Rows:
        """The held values, blank unless they are actual."""
        return replace(self._held, values=np.where(self._is_actual, self._held.values, np.nan))

    def note(self, taken: Rows) -> None:
        """Record the marks that no longer show, once these of the new cells are stored."""
        times, is_new_actual = taken.times, is_actual(self._new)
        merged = self._held.followed_by(taken).sorted()
        for column, record, noted in self._records:
            marks = np.where(taken.filled([record.name]), is_new_actual, self._is_actual[column])
            shown = np.where(np.isnan(noted), is_actual(merged), noted)
            if (differs := merged.filled([record.name]) & (marks != shown)).any():
                values = Runs(times, times, _COLUMNS, marks[None].astype(float))
                self._history.add(record, values.where(differs))
