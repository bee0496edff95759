"""Every value that a job has read, as it came.

The files can therefore be replaced or removed, and a new model still has a history to learn from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data import Runs
from onlinefc.errors import OnlinefcError
from onlinefc.operations.store.chunks import (
    WEEK,
    Cells,
    Chunk,
    Chunks,
    Stretch,
    appended,
    as_chunk,
    decoded,
    encoded,
    joined_cells,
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
REPLACED = "replaced"
"""The kind of the record, beside a variable, of the values that it once had."""
MARKED = "marked"
"""The kind of the record, beside a variable, of whether its values came as actual ones."""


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
        found = self._variables.of_all() if series is None else self._variables.of(series)
        return [variable for variable in found if variable.kind not in (REPLACED, MARKED)]

    def variables_by_key(self, series: int) -> dict[tuple[str, str], Variable]:
        """By name and kind."""
        return {(variable.name, variable.kind): variable for variable in self.variables(series)}

    def read_variables(self, series: Sequence[int]) -> None:
        """Of many series together, for the questions that follow."""
        self._variables.read(series)

    def prefetch(self, starts: Mapping[int, int], margin: int = 0) -> None:
        """Read together the values of each of these series from a time on.

        Readings are read from a `margin` of seconds earlier, as they bear on later rows.
        """
        variables = self._variables
        variables.read(list(starts))
        self._chunks.prefetch(
            [
                _stretch(v, variables, min(v.last, start - (0 if v.kind == RUNS else margin)))
                for series, start in starts.items()
                for v in self.variables(series)
            ]
        )

    def load(self, variable: Variable, start: int = EARLIEST, end: int = NEVER) -> Runs:
        """The values from `start` to `end`, and maybe more. A reading may be a minute off."""
        slack = 0 if variable.kind == RUNS else MINUTE
        return decoded(self._read(variable, start - slack, end + slack).values())

    def cells(self, variable: Variable, start: int) -> Cells:
        """The values from `start` on, as they are stored."""
        names, table = joined_cells(self._read(variable, start, NEVER).values())
        return Cells(names, table[table[:, 0].searchsorted(start) :])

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
        for at, chunk in chunks:
            self._chunks.put(number, at, chunk)
        return first

    def extend(
        self, values: Runs, stored: Sequence[Variable], lows: Ints, highs: Ints
    ) -> list[int]:
        """As `add` for many stored variables, each with its rows of `values` from low up to high.

        A variable's new values are all later than its last. Gives the places of those that are left
        to `add`: they reach over two chunks, or into one that is damaged.
        """
        variables, chunks = self._variables, self._chunks
        columns, cells, _ = as_chunk(values)
        size, ids = len(cells) // len(values.issued), [variable.id or 0 for variable in stored]
        spans, lasts = (
            np.array([variables.spans[number] for number in ids]),
            values.issued[highs - 1],
        )
        starts = values.issued[lows] // spans * spans
        is_growing = np.array([variable.last for variable in stored]) >= starts
        old = chunks.at(np.array(ids)[is_growing].tolist(), starts[is_growing].tolist())
        facts = [
            x.tolist() for x in (starts, lasts, lasts < starts + spans, lows * size, highs * size)
        ]
        left = []
        for place, (number, at, last, fits, low, high) in enumerate(zip(ids, *facts, strict=True)):
            before = old.get(number)
            if not fits or (before and before.is_damaged):
                left.append(place)
                continue
            chunks.put(number, at, appended(before, Chunk(columns, cells[low:high])))
            variables.extend(stored[place], last)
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
        for kind in (variable.kind, REPLACED, MARKED):
            if stored := self._variables.find(variable._replace(kind=kind)):
                self._chunks.delete(_stretch(stored, self._variables, EARLIEST))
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

    def _read(self, variable: Variable, start: int, end: int) -> dict[int, Chunk]:
        variables = self._variables
        stored = variables.find(variable)
        chunks = self._chunks.get(_stretch(stored, variables, start, end)) if stored else {}
        for at, chunk in chunks.items():
            if chunk.is_damaged:
                raise DamagedHistory(
                    f"The store is damaged: the values of {variable.name!r} from "
                    f"{to_index(np.array([at]), 'UTC')[0]} have a wrong checksum. Restore a "
                    "backup, or give them up with: DELETE FROM history WHERE variable = "
                    f"{variable.id} AND start = {at}"
                )
        return chunks


def _stretch(variable: Variable, variables: Variables, start: int, end: int = NEVER) -> Stretch:
    number, _, _, _, first, last = variable[:6]
    assert number is not None
    span = variables.spans[number]
    low, high = start if start > first else first, end if end < last else last
    return Stretch(number, low - low % span, high - high % span)
