"""The table `variables`: what each series has values of, and over what time."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from onlinefc.errors import OnlinefcError
from onlinefc.operations.store.database import Database, storable


class Variable(NamedTuple):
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


_COLUMNS = ", ".join([*Variable._fields, "span"])


class Variables:
    """A transaction's buffer of the table."""

    makes_every_change: ClassVar = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self._of: dict[int, dict[tuple[str, str], Variable]] = {}
        self._unwritten: dict[int, Variable] = {}
        self._last_id: int | None = None
        self.spans: dict[int, int] = {}
        """By variable, the seconds that each chunk of its values covers."""

    def read(self, series: Sequence[int]) -> None:
        unread = [number for number in series if number not in self._of]
        self._of |= {number: {} for number in unread}
        query = f"SELECT {_COLUMNS} FROM variables WHERE series IN ({{keys}}) ORDER BY id"
        for row in self._database.select_among(query, unread):
            self._of[row[1]][row[2:4]] = Variable._make(row[:-1])
            self.spans[row[0]] = row[-1]

    def of(self, series: int) -> list[Variable]:
        """In the order in which they came."""
        return list(self.by_key(series).values())

    def of_all(self) -> list[Variable]:
        self.read(
            [row[0] for row in self._database.execute("SELECT DISTINCT series FROM variables")]
        )
        found = [variable for own in self._of.values() for variable in own.values()]
        return sorted(found, key=lambda variable: variable.id or 0)

    def find(self, variable: Variable) -> Variable | None:
        """The stored one of the same series, name and kind."""
        return self.by_key(variable.series).get((variable.name, variable.kind))

    def put(self, variable: Variable, first: int, last: int, span: int) -> tuple[int, int]:
        """Store it as having values over these times too. Gives its id and its span."""
        old = self.find(variable)
        if old is None:
            if storable(variable.name) != variable.name:
                raise OnlinefcError(f"The column {variable.name!r} holds a NUL, or is not UTF-8.")
            number = self._new_id()
            self.spans[number] = span
        else:
            assert old.id is not None
            number, first, last = old.id, min(first, old.first), max(last, old.last)
        new = Variable(number, *variable[1:4], first, last, *variable[6:])
        if new != old:
            self._of[new.series][new.name, new.kind] = self._unwritten[number] = new
        return number, self.spans[number]

    def extend(self, stored: Variable, last: int) -> None:
        assert stored.id is not None
        new = Variable._make((*stored[:5], last, *stored[6:]))
        self._of[stored.series][stored.name, stored.kind] = new
        self._unwritten[stored.id] = new

    def delete(self, variable: Variable) -> None:
        self.flush()
        del self._of[variable.series][variable.name, variable.kind]
        self._database.execute("DELETE FROM variables WHERE id = ?", [variable.id])

    def drop_before(self, time: int) -> None:
        self.flush()
        self._of = {}
        self._database.execute("DELETE FROM variables WHERE last < ?", [time])
        self._database.execute("UPDATE variables SET first = ? WHERE first < ?", [time, time])

    def flush(self) -> None:
        rows = [(*v, self.spans[number]) for number, v in self._unwritten.items()]
        self._unwritten = {}
        self._database.put("variables", "id", _COLUMNS.removeprefix("id, "), rows, fixed=3)

    def by_key(self, series: int) -> dict[tuple[str, str], Variable]:
        """By name and kind. Do not change it."""
        if series not in self._of:
            self.read([series])
        return self._of[series]

    def _new_id(self) -> int:
        if self._last_id is None:
            self._last_id = self._database.execute("SELECT max(id) FROM variables")[0][0] or 0
        self._last_id += 1
        return self._last_id
