"""The store's record of each series: how it was fitted, how far it has got, and its state."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Forecaster
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.store.database import Database, checksum, storable
from onlinefc.operations.store.readings import SHARED

_ENTRIES = (
    "SELECT id, name, zone, fitted, clock, pending, short_pending, last_issued, error, "
    "version, is_group, setup, plan, checksum FROM series LEFT JOIN fits ON fits.series = series.id"
)


class Entry(NamedTuple):
    id: int
    name: str
    zone: str
    """That of its first stamps, for when the job names none."""
    fitted: int | None = None
    clock: int | None = None
    """The newest row that it has been brought up to. Its saved state may be older."""
    pending: int | None = None
    """The earliest time in the history that its saved state has yet to see."""
    short_pending: int | None = None
    """The same for its short state, which is saved more often."""
    issued: int | None = None
    """The time of its newest forecast."""
    error: str | None = None
    version: int = 0
    """Counts the changes to it and to its history."""
    is_group: int = 0
    setup: str | None = None
    """A digest of all that its state depends on, other than the data."""
    plan_text: str | None = None

    @property
    def plan(self) -> Plan | None:
        return None if self.plan_text is None else _plan(self.plan_text)


class StoredState(NamedTuple):
    contents: bytes
    """A state file, or nothing if there is none."""
    journal_from: int | None = None
    """If its model keeps a journal, the first row that going on from it may run."""


NO_STATE = StoredState(b"")


class Ledger:
    """Use it inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self) -> list[str]:
        """Of the series that have readings."""
        self._database.buffer(_Entries).flush()
        rows = self._database.execute("SELECT name FROM series WHERE is_group = 0")
        return sorted(name for (name,) in rows)

    def groups(self) -> dict[str, Entry]:
        self._database.buffer(_Entries).flush()
        rows = self._database.execute(_ENTRIES + " WHERE is_group = 1")
        return {row[1]: Entry(*row[:-3]) for row in rows}

    def are_fitted(self) -> dict[str, bool]:
        """By series, in the store's own order: a batch of neighbours writes the fewest pages."""
        query = "SELECT name, fitted FROM series WHERE is_group = 0 ORDER BY id"
        return {name: fitted is not None for name, fitted in self._database.execute(query)}

    def entries(self, names: Sequence[str] | None = None) -> list[Entry]:
        """Those of these names that exist, or all but the groups. They are read together."""
        names = self.names() if names is None else names
        known = self._database.buffer(_Entries).read(names)
        return [entry for name in names if (entry := known[name])]

    def entry(self, name: str) -> Entry | None:
        entries = self._database.buffer(_Entries)
        return entries.known.get(name) or entries.read([name])[name]

    def add(self, name: str, zone: str, is_group: bool = False) -> Entry:
        return self._database.buffer(_Entries).add(name, zone, is_group)

    def mark_pending(self, series: int, time: int) -> None:
        """Entries show it from the next transaction on."""
        changes = self._database.buffer(_Entries).changes
        changes[series] = min(time, changes.get(series, time))

    def lock(self, entries: Sequence[Entry]) -> set[int]:
        """The ids of those that are still as they were read. Nobody else can now change them."""
        query = "SELECT id, version FROM series WHERE id IN ({keys}) ORDER BY id {for_update}"
        versions = dict(self._database.select_among(query, [entry.id for entry in entries]))
        return {entry.id for entry in entries if versions.get(entry.id) == entry.version}

    def set_progress(self, entries: Iterable[Entry]) -> None:
        self._database.execute_many(
            "UPDATE series SET fitted = ?, clock = ?, pending = ?, short_pending = ?, "
            "last_issued = ?, error = ?, version = version + 1 WHERE id = ?",
            [
                (e.fitted, e.clock, e.pending, e.short_pending, e.issued, _text(e.error), e.id)
                for e in entries
            ],
        )

    def set_fits(self, fits: Iterable[tuple[int, str, str]]) -> None:
        """From each series' id, setup and plan."""
        rows = [(series, setup, plan, checksum(setup + plan)) for series, setup, plan in fits]
        self._database.put("fits", "series", "setup, plan, checksum", rows)

    def states(self, series: Sequence[int]) -> dict[int, StoredState | Forecaster]:
        """By id, which is negated for a short state. In memory, they are whole and alive."""
        if self._database.address is None:
            live = self._database.live
            return {number: live[number] for number in series if number in live}
        query = "SELECT series, state, journal_from FROM states WHERE series IN ({keys})"
        return {row[0]: StoredState(*row[1:]) for row in self._database.select_among(query, series)}

    def set_states(self, states: Mapping[int, StoredState | Forecaster]) -> None:
        if self._database.address is None:
            self._database.live |= {
                series: s if isinstance(s, Forecaster) else Forecaster.from_bytes(s.contents)
                for series, s in states.items()
            }
        else:
            rows = [(series, *s) for series, s in states.items() if isinstance(s, StoredState)]
            self._database.put("states", "series", "state, journal_from", rows)

    def is_any_fitted(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM series WHERE fitted IS NOT NULL LIMIT 1"))


class _Entries:
    """A transaction's buffer of the table `series`."""

    makes_every_change: ClassVar = False

    def __init__(self, database: Database) -> None:
        self._database = database
        self.known: dict[str, Entry | None] = {}
        self._added: list[Entry] = []
        self._last_id: int | None = None
        self.changes: dict[int, int] = {}
        """By series, the earliest time in its history that has changed."""

    def read(self, names: Sequence[str]) -> Mapping[str, Entry | None]:
        if unread := [name for name in names if name not in self.known]:
            self.known |= dict.fromkeys(unread)
            query = _ENTRIES + " WHERE name IN ({keys}) AND is_group = 0"
            valid = [name for name in unread if storable(name) == name]
            for row in self._database.select_among(query, valid):
                # A fit that is damaged is as good as none, and is made again from the history.
                is_whole = row[-1] is not None and row[-1] == _checksum_of_fit(*row[-3:-1])
                self.known[row[1]] = Entry(*row[: -1 if is_whole else -3])
        return self.known

    def add(self, name: str, zone: str, is_group: bool) -> Entry:
        if storable(name) != name:
            raise OnlinefcError(f"The name {name!r} holds a NUL, or is not UTF-8. Rename it.")
        if self._last_id is None:
            self._last_id = self._database.execute("SELECT max(id) FROM series")[0][0] or SHARED
        self._last_id += 1
        entry = Entry(self._last_id, name, zone, is_group=int(is_group))
        if not is_group:
            self.known[name] = entry
        self._added.append(entry)
        return entry

    def flush(self) -> None:
        if self._added:
            rows = [(e.id, e.name, e.zone, e.version, e.is_group) for e in self._added]
            columns = ("id", "name", "zone", "version", "is_group")
            self._database.connection.insert("series", columns, rows)
        changes, self._added, self.changes = self.changes, [], {}
        marking = (
            "UPDATE series SET version = version + 1, "
            "pending = CASE WHEN pending < ? THEN pending ELSE ? END, "
            "short_pending = CASE WHEN short_pending < ? THEN short_pending ELSE ? END WHERE "
        )
        shared = changes.pop(SHARED, None)
        if shared is not None:
            self._database.execute(marking + "is_group = 0", [shared] * 4)
        self._database.execute_many(
            marking + "id = ?",
            [
                (time, time, time, time, series)
                for series, time in changes.items()
                if shared is None or time < shared
            ],
        )


def _text(error: str | None) -> str | None:
    return error and storable(error)


# Most series of a fleet have the same plan.
_plan = lru_cache(maxsize=1024)(Plan.from_json)


@lru_cache(maxsize=1024)
def _checksum_of_fit(setup: str, plan: str) -> int:
    return checksum(f"{setup}{plan}")
