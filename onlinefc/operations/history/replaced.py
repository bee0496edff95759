"""Remembers the values that were replaced, so that a file which still has them undoes nothing.

An *export* is a delivery with newer rows. A replaced value comes back only from the *author*,
the file that replaced it; in an export, if an export replaced it; or in a few rows on their own.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data import Rows, Runs
from onlinefc.operations.messages import logger
from onlinefc.operations.store.readings import REPLACED, History, Variable
from onlinefc.timebase import DAY, to_index

# For each time: the author of its value, whether that came in an export, whether the user
# has been told of a value that was kept out, and the last few old values.
_COLUMNS = ("author", "by export", "told", "old 1", "old 2", "old 3")
_AUTHOR, _BY_EXPORT, _TOLD, _OLD = range(4)
_MOST_RESTORED = 12


class Revision:
    """One series' new rows, beside the values that are held and those that were replaced."""

    def __init__(
        self,
        history: History,
        variables: Iterable[Variable],
        new: Rows,
        held: Rows,
        author: int,
        ahead: Collection[str],
    ) -> None:
        self._history, self._new, self._author = history, new, author
        self._held = held.at(new.times).with_columns(new.names).values
        differs = ~np.isnan(new.values) & (new.values != self._held)
        # A few rows from here and there are corrections, even if one of them is the newest.
        is_dense = len(held.between(*new.times[[0, -1]]).only(new.names).times) < 4 * len(new.times)
        self._is_stale = np.zeros_like(differs)
        self._changed: list[tuple[int, Variable, Floats, bool, bool]] = []
        for variable in (v for v in variables if v.name in new.names):
            column, record = new.names.index(variable.name), variable._replace(kind=REPLACED)
            values, is_held = new.values[column], ~np.isnan(self._held[column])
            if not (differs[column] & is_held).any():
                continue
            noted = history.load(record, *new.times[[0, -1]].tolist()).select(_COLUMNS)
            past = Rows(noted.issued, _COLUMNS, noted.values).at(new.times).values
            last, added = new.times[~np.isnan(values)][-1], new.times[differs[column] & ~is_held]
            # Each version of a weather forecast or a schedule revises the last, and may end alike.
            is_version = variable.name in ahead and last >= variable.last
            is_export = is_version or (last > variable.last and is_dense)
            if differs[column].mean() < 0.5:  # its only news may be late rows
                is_export |= (added > variable.last - DAY).any()
            may_return = (past[_AUTHOR] == author) | ((past[_BY_EXPORT] == 1) & is_export)
            is_old = np.isclose(past[_OLD:], values, 1e-6, 0).any(axis=0)  # also as a float32
            self._is_stale[column] = differs[column] & is_old & ~may_return
            self._changed.append((column, record, past, is_export, is_version))
        is_only_stale = (differs == self._is_stale).all() and differs.any(axis=0).all()
        if is_only_stale and len(new.times) <= _MOST_RESTORED:
            self._is_stale[:] = False

    @property
    def fresh(self) -> Rows:
        """The new rows, without the values that would undo a correction."""
        return replace(self._new, values=np.where(self._is_stale, np.nan, self._new.values))

    def note(self, tz: str) -> bool:
        """Record what the fresh rows have replaced, and say whether that is anything."""
        times, fresh = self._new.times, self.fresh.values
        for column, record, past, is_export, is_version in self._changed:
            replaces = np.abs(fresh[column] - self._held[column]) > 0
            if is_version:
                replaces &= past[_BY_EXPORT] == 0  # noting them all would fill the store
            past[_OLD:, replaces] = np.vstack([self._held[column], past[_OLD:-1]])[:, replaces]
            past[:_OLD, replaces] = np.array([[self._author], [is_export], [False]])
            if (untold := self._is_stale[column] & (past[_TOLD] == 0)).any():
                past[_TOLD, untold] = True
                logger.warning(
                    "%d value(s) of %r, from %s to %s, were corrected earlier, and stay so. To "
                    "take a correction back, edit it, or deliver the old row in a file of its own.",
                    *(untold.sum(), record.name, *to_index(times[untold][[0, -1]], tz)),
                )
            if (noted := replaces | untold).any():
                self._history.add(record, Runs(times, times, _COLUMNS, past).where(noted))
        return bool((np.abs(fresh - self._held) > 0).any())
