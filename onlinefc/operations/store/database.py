"""The SQLite file of a job: its schema, its transactions, and its failures in plain words."""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from onlinefc.errors import OnlinefcError

SCHEMA = 1
APPLICATION_ID = int.from_bytes(b"oFcS")
WAIT_SECONDS = 60.0

_TABLES = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (
    source TEXT NOT NULL, path BLOB NOT NULL, size INTEGER NOT NULL, mark TEXT NOT NULL,
    digest TEXT NOT NULL, retry TEXT NOT NULL, warned TEXT NOT NULL, PRIMARY KEY (source, path));
CREATE TABLE series (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, zone TEXT NOT NULL, setup TEXT, plan TEXT,
    fitted INTEGER, clock INTEGER, pending INTEGER, error TEXT);
CREATE TABLE states (series INTEGER PRIMARY KEY, state BLOB NOT NULL);
CREATE TABLE variables (
    id INTEGER PRIMARY KEY, series INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, source TEXT NOT NULL, zone TEXT, stamped TEXT,
    UNIQUE (series, name, kind));
CREATE TABLE history (
    variable INTEGER NOT NULL, week INTEGER NOT NULL, columns TEXT NOT NULL, cells BLOB NOT NULL,
    PRIMARY KEY (variable, week));
CREATE TABLE labels (code REAL PRIMARY KEY, label TEXT NOT NULL);
CREATE TABLE forecasts (
    series INTEGER NOT NULL, issued INTEGER NOT NULL, revision INTEGER NOT NULL,
    horizon INTEGER NOT NULL, target INTEGER NOT NULL, mean REAL, degraded INTEGER NOT NULL,
    PRIMARY KEY (series, issued, revision, horizon)) WITHOUT ROWID
"""

_DAMAGED = "is damaged, or is not a store of onlinefc. Restore a backup, or name another file."
_CANNOT_WRITE = "cannot be written ({error}). Check the free space and the permissions."
_FAILURES = {
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder exists and is writable.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Nothing is lost; free some space.",
    sqlite3.SQLITE_IOERR: _CANNOT_WRITE,
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
}


class StoreError(OnlinefcError):
    """The store cannot be used. It is as its last transaction left it."""


class StoreBusy(StoreError):
    """Another run holds the store."""

    is_temporary = True


class Database:
    """A store, which is created if need be. With no path, it is gone once it is closed."""

    def __init__(self, path: Path | None, wait: float = WAIT_SECONDS, create: bool = True) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=wait, isolation_level=None, check_same_thread=False
            )
            # A Fleet is seldom closed by hand.
            self.close = weakref.finalize(self, self._connection.close)
            self.execute = self._connection.execute
            self.executemany = self._connection.executemany
            try:
                # EXTRA also syncs the journal's removal, which is what commits.
                for pragma in ("synchronous=EXTRA", "secure_delete=OFF", "cache_size=-65536"):
                    self.execute(f"PRAGMA {pragma}")
                if create and self._is_empty():
                    self._create()
                self._check()
            except BaseException:
                self.close()
                raise

    @classmethod
    def copy_of(cls, path: Path | None) -> "Database":
        """One to work in and throw away, which starts as the store does if there is one."""
        copy = cls(None)
        if path is not None and path.is_file():
            with closing(cls(path, create=False)) as store, store.transaction(write=False):
                # States and forecasts are most of a store, and a new fit needs neither.
                for table in ("notes", "files", "variables", "history", "labels", "series"):
                    rows = store.execute(f"SELECT * FROM {table}")
                    marks = ", ".join("?" * len(rows.description))
                    copy.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        return copy

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing. Writers take turns, so what one reads inside still holds at its end."""
        with self._explained():
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                yield

    def note(self, key: str) -> Any:
        row = self.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def set_note(self, key: str, value: Any) -> None:
        if self.note(key) != value:
            self.execute("REPLACE INTO notes VALUES (?, ?)", [key, json.dumps(value)])

    def _is_empty(self) -> bool:
        return not self.execute("SELECT 1 FROM sqlite_master").fetchall()

    def _create(self) -> None:
        self.execute("PRAGMA page_size=16384")
        with self.transaction():
            if self._is_empty():
                for statement in _TABLES.split(";"):
                    self.execute(statement)
                self.execute(f"PRAGMA application_id={APPLICATION_ID}")
                self.execute(f"PRAGMA user_version={SCHEMA}")

    def _check(self) -> None:
        if self.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise StoreError(f"{self.path} is not a store of onlinefc. Name another file.")
        (version,) = self.execute("PRAGMA user_version").fetchone()
        if version != SCHEMA:
            raise StoreError(
                f"The store {self.path} has schema {version}, from a newer onlinefc; this one "
                f"reads schema {SCHEMA}. Upgrade onlinefc."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise StoreBusy(
                    f"The store {self.path} is in use by another run. Nothing is lost: "
                    "the next run catches up."
                ) from None
            if code not in _FAILURES:
                raise
            raise StoreError(
                f"The store {self.path} {_FAILURES[code].format(error=error)}"
            ) from None
