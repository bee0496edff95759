"""A store in an SQLite file, or in memory."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from onlinefc.operations.store.connection import (
    APPLICATION_ID,
    Access,
    Connection,
    Row,
    StoreError,
    marks,
    quoted,
)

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
_PRAGMAS = (
    "page_size=16384",
    "synchronous=EXTRA",
    "secure_delete=OFF",
    f"cache_size=-{2**15}",
    f"journal_size_limit={2**26}",
    # A user's own views must go on naming a table that a migration replaces.
    "legacy_alter_table=ON",
)


class SqliteConnection(Connection):
    words: ClassVar = {
        "bytes": "BLOB",
        "clustered": "WITHOUT ROWID",
        "for_update": "",
        "replace_view": "DROP VIEW IF EXISTS {0}; CREATE VIEW {0}",
    }

    def __init__(self, path: Path | None, wait: float) -> None:
        self.name, self._wait = str(path or "memory"), wait
        self._path = path and path.resolve()
        with self._explained():
            self._connection = self._connect()
            try:
                for pragma in _PRAGMAS:
                    self.execute(f"PRAGMA {pragma}")
            except BaseException:
                self._connection.close()
                raise

    def execute(self, statement: str, values: Row = ()) -> list[Any]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    def execute_many(self, statement: str, rows: Iterable[Row]) -> None:
        with self._explained():
            self._connection.executemany(statement, rows)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        statement = f"INSERT INTO {table} ({quoted(columns)}) VALUES ({marks(len(columns))})"
        self.execute_many(statement, rows)

    def columns_of(self, table: str) -> list[str]:
        return [name for (name,) in self.execute("SELECT name FROM pragma_table_info(?)", [table])]

    def begin(self, access: Access) -> None:
        self.execute("BEGIN" if access == "read" else "BEGIN IMMEDIATE")

    def roll_back(self) -> None:
        with self._explained():
            self._connection.rollback()

    @contextmanager
    def turn(self) -> Iterator[None]:
        if self._path is None:
            yield
            return
        # An empty database is a lock that works on every system, between threads too.
        with self._explained():
            lock = sqlite3.connect(self._beside("lock"), self._wait, isolation_level=None)
        with closing(lock):
            with self._explained():
                lock.execute("PRAGMA journal_mode=OFF")
                lock.execute("BEGIN IMMEDIATE")
            yield

    def schema(self) -> int | None:
        ((tables, application, number),) = self.execute(
            "SELECT (SELECT count(*) FROM sqlite_master), application_id, user_version "
            "FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self.name} is not a store of onlinefc. Name another file.")
        return int(number) if tables else None

    def set_schema(self, number: int) -> None:
        self.execute(f"PRAGMA application_id={APPLICATION_ID}")
        self.execute(f"PRAGMA user_version={number}")

    def prepare_to_write(self) -> None:
        # With a write-ahead log, no reader holds up a writer.
        self.execute("PRAGMA journal_mode=WAL")

    def temporary_copy(self) -> "SqliteConnection":
        """A copy in a temporary file, which is removed when it is closed."""
        copy = SqliteConnection(None, self._wait)
        copy.close()
        copy.name = self.name
        copy._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        with self._explained():
            self._connection.backup(copy._connection)
        return copy

    def settle(self) -> None:
        """Moves the log into the file. What a reader or a full disk holds up is moved later."""
        with suppress(sqlite3.Error):
            self._connection.execute("PRAGMA busy_timeout=0")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.execute(f"PRAGMA busy_timeout={round(1000 * self._wait)}")

    def close(self) -> None:
        """Leaves the log in place: a user who may not create it needs it to read."""
        with closing(self._connection), suppress(sqlite3.Error):
            if self._path is not None and self._beside("wal").exists():
                # The last connection to close removes the log, unless it is read-only.
                with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as last:
                    last.execute("PRAGMA user_version")
                    self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        address = "file::memory:"
        if self._path is not None:
            address = self._path.as_uri()
            has_log = self._beside("wal").exists() or self._beside("journal").exists()
            if not has_log and self._path.exists() and not os.access(self._path.parent, os.W_OK):
                address += "?immutable=1"  # such as a backup: its log cannot be created
        return sqlite3.connect(
            address, self._wait, isolation_level=None, check_same_thread=False, uri=True
        )

    def _beside(self, ending: str) -> Path:
        return Path(f"{self._path}-{ending}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if not code and isinstance(error, sqlite3.OperationalError):
                code = sqlite3.SQLITE_CORRUPT  # Python found text that is not UTF-8
            if code == sqlite3.SQLITE_BUSY:
                raise self.busy() from None
            if code not in _FAILURES:
                raise
            raise StoreError(
                f"The store {self.name} {_FAILURES[code].format(error=error)}"
            ) from None
