"""The store's record of each series: how it was fitted, how far it has got, and its state."""

from dataclasses import dataclass
from functools import cached_property

from onlinefc.operations.plan import Plan
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import SHARED


@dataclass(frozen=True)
class Entry:
    id: int
    name: str
    zone: str
    """That of its first stamps, for when the job names none."""
    setup: str | None
    """A digest of all that its state depends on, other than the data."""
    plan_text: str | None
    fitted: int | None
    clock: int | None
    """The newest row that its forecaster has seen."""
    pending: int | None
    """The earliest time in the history that its forecaster has yet to see."""
    error: str | None

    @cached_property
    def plan(self) -> Plan | None:
        return None if self.plan_text is None else Plan.from_json(self.plan_text)


class Ledger:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def names(self) -> list[str]:
        return [name for (name,) in self._execute("SELECT name FROM series ORDER BY name")]

    def entry(self, name: str) -> Entry | None:
        row = self._execute("SELECT * FROM series WHERE name = ?", [name]).fetchone()
        return Entry(*row) if row else None

    def add(self, name: str, zone: str) -> Entry:
        self._execute("INSERT INTO series (name, zone) VALUES (?, ?)", [name, zone])
        entry = self.entry(name)
        assert entry is not None
        return entry

    def change(self, entry: Entry, **fields: str | int | None) -> None:
        """SQLite leaves the file alone if the values are as they were."""
        assignments = ", ".join(f"{column} = ?" for column in fields)
        self._execute(f"UPDATE series SET {assignments} WHERE id = ?", [*fields.values(), entry.id])

    def mark_pending(self, series: int, time: int) -> None:
        statement = "UPDATE series SET pending = min(coalesce(pending, ?1), ?1)"
        if series == SHARED:
            self._execute(statement, [time])
        else:
            self._execute(f"{statement} WHERE id = ?2", [time, series])

    def state(self, entry: Entry) -> bytes:
        row = self._execute("SELECT state FROM states WHERE series = ?", [entry.id]).fetchone()
        return row[0] if row else b""

    def set_state(self, entry: Entry, state: bytes) -> None:
        self._execute(
            "INSERT INTO states VALUES (?1, ?2) ON CONFLICT (series) DO UPDATE SET state = ?2",
            [entry.id, state],
        )
