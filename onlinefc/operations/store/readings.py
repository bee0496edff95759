"""Every value that a job has read, as it came.

The files can therefore be replaced or removed, and a new model still has a history to learn from.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onlinefc.data import Runs
from onlinefc.errors import OnlinefcError
from onlinefc.operations.store.chunks import (
    WEEK,
    Chunk,
    Chunks,
    Stretch,
    appended,
    as_chunk,
    decoded,
    encoded,
    span_for,
)
from onlinefc.operations.store.database import Database, storable
from onlinefc.operations.store.variables import Variable, Variables
from onlinefc.timebase import MINUTE, to_index

__all__ = ["WEEK", "History", "Variable"]

SHARED = 0
"""In place of a series' id, for what belongs to all of them."""
EARLIEST, NEVER = -(2**40), 2**40
NUMBERS, TEXT, RUNS = "numbers", "text", "runs"

Part: TypeAlias = tuple[Variable, int, int]
"""A variable, and where its rows start and stop among those of many."""


class DamagedHistory(OnlinefcError):
    """Some stored values of one variable do not match their checksum."""


class History:
    """Use it inside a transaction.

    Values are held as `Runs`: a reading is valid for the time at which it is issued.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def variables(self, series: int | None = None) -> list[Variable]:
        """Those of one series, or of all."""
        return self._variables.of_all() if series is None else self._variables.of(series)

    def prefetch(self, starts: Mapping[int, int]) -> None:
        """Read together the variables of these series, and the values of each from a time on."""
        variables = self._variables
        variables.read(list(starts))
        self._chunks.prefetch(
            [
                self._stretch(variable, min(start, variable.last), NEVER)
                for series, start in starts.items()
                for variable in variables.of(series)
            ]
        )

    def load(self, variable: Variable, start: int = EARLIEST, end: int = NEVER) -> Runs:
        """The values from a minute before `start` to a minute after `end`, and maybe more."""
        return decoded(self._read(variable, start - MINUTE, end + MINUTE).values())

    def add(self, variable: Variable, new: Runs) -> int | None:
        """Merge sorted values in. Gives the earliest time that changed, if any did."""
        first, last = int(new.issued[0]), int(new.issued[-1])
        stored = self._variables.find(variable)
        old = self._read(stored, first, last) if stored else {}
        number, span = self._variables.put(variable, first, last, 0 if stored else span_for(new))
        if stored is None or first > stored.last:
            chunks = [(at, appended(old.get(at), chunk)) for at, chunk in encoded(new, span)]
        else:
            held = decoded(old.values())
            merged = held.merged(new) if held.names else new
            differs = ~np.isnan(merged.values)
            if held.names:
                before = replace(merged, values=np.full(merged.values.shape, np.nan)).merged(held)
                differs &= merged.values != before.values
            changed = merged.issued[differs.any(axis=0)]
            if not len(changed):
                return None
            first, touched = int(changed[0]), np.isin(merged.issued // span, changed // span)
            chunks = list(encoded(merged.where(touched), span))
        self._chunks.put(number, chunks)
        return first

    def extend(self, values: Runs, parts: Iterable[Part]) -> list[Part]:
        """As `add` for many stored variables, each with its own range of rows of `values`.

        A variable's new values are all later than its last. Gives the parts that are left to
        `add`: those that reach over two chunks, or into one that is damaged.
        """
        variables, chunks = self._variables, self._chunks
        whole, times = as_chunk(values), values.issued.tolist()
        size, left = len(whole.cells) // len(times), []
        for variable, low, high in parts:
            assert variable.id is not None
            span = variables.spans[variable.id]
            at = times[low] // span * span
            old = chunks.get(Stretch(variable.id, at, at)).get(at) if variable.last >= at else None
            if times[high - 1] >= at + span or (old and old.is_damaged):
                left.append((variable, low, high))
                continue
            new = Chunk(whole.columns, whole.cells[low * size : high * size])
            chunks.put(variable.id, [(at, appended(old, new))])
            variables.extend(variable, times[high - 1])
        return left

    def remove(self, variable: Variable, start: int, end: int) -> None:
        """Drop the values issued from `start` to `end`, both included."""
        values = self.load(variable)
        kept = values.where((values.issued < start) | (values.issued > end))
        self.forget(variable)
        if len(kept.issued):
            self.add(variable._replace(id=None), kept)

    @property
    def mixed(self) -> list[str]:
        """The names that more than one entry of the job file has supplied."""
        return self._database.note("mixed") or []

    def mark_mixed(self, name: str) -> None:
        self._database.set_note("mixed", sorted({*self.mixed, name}))

    def rename(self, variable: Variable, name: str) -> None:
        """Where a variable has that name already, these values join its own."""
        values = self.load(variable)
        names = tuple(name + column.removeprefix(variable.name) for column in values.names)
        self.forget(variable)
        renamed = variable._replace(id=None, name=name)
        self.add(self._variables.find(renamed) or renamed, replace(values, names=names))

    def forget(self, variable: Variable) -> None:
        if stored := self._variables.find(variable):
            self._chunks.delete(self._stretch(stored, EARLIEST, NEVER))
            self._variables.delete(stored)

    @property
    def floor(self) -> int:
        """Nothing before this time is kept."""
        return int(self._database.note("floor") or EARLIEST)

    def drop_before(self, time: int) -> None:
        floor = time // WEEK * WEEK
        if floor > self.floor:
            self._chunks.delete_before(floor)
            self._variables.drop_before(floor)
            self._database.set_note("floor", floor)

    def labels(self) -> dict[float, str]:
        return dict(self._database.execute("SELECT code, label FROM labels"))

    def add_labels(self, labels: Mapping[float, str]) -> None:
        self._database.execute_many(
            "INSERT INTO labels (code, label) VALUES (?, ?) ON CONFLICT DO NOTHING",
            [(code, storable(label)) for code, label in labels.items()],
        )

    @property
    def _variables(self) -> Variables:
        return self._database.buffer(Variables)

    @property
    def _chunks(self) -> Chunks:
        return self._database.buffer(Chunks)

    def _stretch(self, variable: Variable, start: int, end: int) -> Stretch:
        assert variable.id is not None
        span = self._variables.spans[variable.id]
        low, high = max(start, variable.first), min(end, variable.last)
        return Stretch(variable.id, low // span * span, high // span * span)

    def _read(self, variable: Variable, start: int, end: int) -> dict[int, Chunk]:
        stored = self._variables.find(variable)
        chunks = self._chunks.get(self._stretch(stored, start, end)) if stored else {}
        for at, chunk in chunks.items():
            if chunk.is_damaged:
                raise DamagedHistory(
                    f"The store is damaged: the values of {variable.name!r} from "
                    f"{to_index(np.array([at]), 'UTC')[0]} have a wrong checksum. Restore a "
                    "backup, or give them up with: DELETE FROM history WHERE variable = "
                    f"{variable.id} AND start = {at}"
                )
        return chunks
