"""Every value that a job has read, as it came, a week of one variable to a row of the store.

The files can therefore be replaced or removed, and a new model still has a history to learn from.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from onlinefc.data.runs import Runs
from onlinefc.operations.store.database import Database
from onlinefc.timebase.durations import DAY

SHARED = 0
"""In place of a series' id, for what belongs to all of them."""
WEEK = 7 * DAY
EARLIEST, NEVER = -(2**40), 2**40
NUMBERS, TEXT, RUNS = "numbers", "text", "runs"


@dataclass(frozen=True)
class Variable:
    id: int | None
    series: int
    name: str
    kind: str
    first: int
    last: int
    source: str
    """The entry of the job file that last supplied it."""
    zone: str | None
    """The zone that its stamps were placed in, if they had no offset."""
    stamped: str | None
    """If its file says: "start", "end", or "interval" for the end of one that it gave whole."""


class History:
    """Values are held as `Runs`: a reading is valid for the time at which it is issued."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def variables(self, series: int | None = None) -> list[Variable]:
        """Those of one series, or of all."""
        where, values = ("", []) if series is None else ("WHERE series = ?", [series])
        rows = self._database.execute(f"SELECT * FROM variables {where} ORDER BY id", values)
        return [Variable(*row) for row in rows]

    def load(self, variable: Variable, start: int = EARLIEST, end: int = NEVER) -> Runs:
        """The whole weeks that reach from `start` to `end`."""
        weeks = self._database.execute(
            "SELECT columns, cells FROM history WHERE variable = ? AND week BETWEEN ? AND ? "
            "ORDER BY week",
            [variable.id, start // WEEK, end // WEEK],
        ).fetchall()
        loaded = Runs.none()
        for columns, alike in groupby(weeks, key=lambda week: week[0]):
            names = tuple(json.loads(columns))
            cells = np.frombuffer(b"".join(cells for _, cells in alike), "<f8")
            table = cells.reshape(-1, 2 + len(names)).T
            part = Runs(table[0].astype(np.int64), table[1].astype(np.int64), names, table[2:])
            loaded = loaded.merged(part) if loaded.names else part
        return loaded

    def add(self, variable: Variable, new: Runs) -> int | None:
        """Merge sorted values in. Gives the earliest time that changed, if any did."""
        first, last = int(new.issued[0]), int(new.issued[-1])
        old = Runs.none() if variable.id is None else self.load(variable, first, last)
        merged, changed = new, new.issued
        if old.names:
            merged = old.merged(new)
            if first <= old.issued[-1]:
                before = replace(merged, values=np.full(merged.values.shape, np.nan)).merged(old)
                differs = ~np.isnan(merged.values) & (merged.values != before.values)
                changed = merged.issued[differs.any(axis=0)]
        span = replace(variable, first=min(first, variable.first), last=max(last, variable.last))
        number = self._database.execute(
            "REPLACE INTO variables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", list(vars(span).values())
        ).lastrowid
        if not len(changed):
            return None
        cells = np.vstack([merged.issued, merged.valid, merged.values], dtype="<f8").T
        weeks, columns = np.unique(changed // WEEK), json.dumps(merged.names)
        edges = np.searchsorted(merged.issued, [weeks * WEEK, (weeks + 1) * WEEK]).tolist()
        self._database.executemany(
            "REPLACE INTO history VALUES (?, ?, ?, ?)",
            (
                (number, week, columns, cells[low:high].tobytes())
                for week, low, high in zip(weeks.tolist(), *edges, strict=True)
            ),
        )
        return int(changed[0])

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
        others = {(v.name, v.kind): v for v in self.variables(variable.series)}
        self.forget(variable)
        renamed = others.get((name, variable.kind)) or replace(variable, id=None, name=name)
        self.add(renamed, replace(values, names=names))

    def forget(self, variable: Variable) -> None:
        self._database.execute("DELETE FROM history WHERE variable = ?", [variable.id])
        self._database.execute("DELETE FROM variables WHERE id = ?", [variable.id])

    @property
    def floor(self) -> int:
        """Nothing before this time is kept."""
        return int(self._database.note("floor") or EARLIEST)

    def drop_before(self, time: int) -> None:
        floor = time // WEEK * WEEK
        if floor > self.floor:
            execute = self._database.execute
            execute("DELETE FROM history WHERE week < ?", [floor // WEEK])
            execute("DELETE FROM variables WHERE last < ?", [floor])
            execute("UPDATE variables SET first = ?1 WHERE first < ?1", [floor])
            self._database.set_note("floor", floor)

    def labels(self) -> dict[float, str]:
        return dict(self._database.execute("SELECT code, label FROM labels"))

    def add_labels(self, labels: Mapping[float, str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?)", labels.items())
