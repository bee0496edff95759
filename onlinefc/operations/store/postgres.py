"""A store in one schema of a PostgreSQL database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from onlinefc.operations.secrets import Secret
from onlinefc.operations.store.connection import (
    APPLICATION_ID,
    Access,
    Connection,
    Row,
    StoreError,
    quoted,
)

_TURN_LOCK, _WRITE_LOCK = APPLICATION_ID, APPLICATION_ID + 1
_DEFAULTS = {"connect_timeout": 10, "application_name": "onlinefc"}


class PostgresConnection(Connection):
    words: ClassVar = {
        "bytes": "BYTEA",
        "clustered": "",
        "for_update": "FOR UPDATE",
        "replace_view": "CREATE OR REPLACE VIEW {0}",
    }

    def __init__(self, url: Secret, wait: float) -> None:
        self.name, self._url, self._wait = str(url), url, wait
        self._has_turn = False
        self._connect()

    def execute(self, statement: str, values: Row = ()) -> list[Any]:
        with self._explained():
            cursor = self._connection.execute(statement.replace("?", "%s"), values, binary=True)
            return cursor.fetchall() if cursor.description else []

    def execute_many(self, statement: str, rows: Iterable[Row]) -> None:
        with self._explained():
            self._connection.cursor().executemany(statement.replace("?", "%s"), rows)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        statement = f"COPY {table} ({quoted(columns)}) FROM STDIN"
        with self._explained(), self._connection.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def columns_of(self, table: str) -> list[str]:
        query = (
            "SELECT attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid "
            "WHERE relname = ? AND relnamespace::integer = ? AND attnum > 0 AND NOT attisdropped "
            "ORDER BY attnum"
        )
        return [name for (name,) in self.execute(query, [table, self._namespace])]

    def begin(self, access: Access) -> None:
        if access == "read":
            self._start("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        else:
            self._start("BEGIN ISOLATION LEVEL READ COMMITTED")
            shared = "_shared" if access == "write series" else ""
            self.execute(self._locking(f"pg_advisory_xact_lock{shared}", _WRITE_LOCK))

    def roll_back(self) -> None:
        with suppress(psycopg.OperationalError):
            self._connection.rollback()

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._start(self._locking("pg_advisory_lock", _TURN_LOCK))
        self._has_turn = True
        try:
            yield
        finally:
            self._has_turn = False
            with suppress(StoreError):  # a lost connection has released it
                self.execute(self._locking("pg_advisory_unlock", _TURN_LOCK))

    def schema(self) -> int | None:
        if not self.columns_of("onlinefc"):
            return None
        return int(self.execute("SELECT max(version) FROM onlinefc")[0][0])

    def set_schema(self, number: int) -> None:
        self.execute("CREATE TABLE IF NOT EXISTS onlinefc (version INTEGER NOT NULL)")
        self.execute("INSERT INTO onlinefc (version) VALUES (?)", [number])
        # Compressing a state takes far longer than writing it, and gains little.
        self.execute("ALTER TABLE states ALTER COLUMN state SET STORAGE EXTERNAL")

    def prepare_to_write(self) -> None:
        pass

    def settle(self) -> None:
        pass

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        try:
            options = _DEFAULTS | conninfo_to_dict(self._url.reveal())
        except (psycopg.Error, UnicodeError):
            options = {}
        # Where a password has not been escaped, its end is read as a host or a database.
        if not options or any("@" in str(options.get(key)) for key in ("host", "port", "dbname")):
            raise StoreError(
                f"The store {self.name} is not of the form postgresql://user:password@host/name. "
                "Write the password as ${NAME}, and put it in that variable of the environment."
            )
        with self._explained():
            given: dict[str, Any] = options | {"client_encoding": "utf8"}
            self._connection = psycopg.connect(autocommit=True, **given)
        self.execute(f"SET lock_timeout = {max(1, round(1000 * self._wait))}")
        # Every query goes by a key, which the statistics of a table that grows fast may hide.
        self.execute("SET enable_seqscan = off")
        self.execute("SET jit = off")
        found = self.execute("SELECT oid::integer FROM pg_namespace WHERE nspname = current_schema")
        if not found:
            self.close()
            raise StoreError(
                f"The store {self.name} has no schema that its user may use. Create the one "
                "that search_path names."
            )
        self._namespace: int = found[0][0]

    def _start(self, statement: str) -> None:
        """The first statement of some work. A `Fleet` may have outlived a restart of the server."""
        try:
            self.execute(statement)
        except StoreError:
            if self._has_turn or not self._connection.broken:
                raise
            self._connect()
            self.execute(statement)

    def _locking(self, function: str, lock: int) -> str:
        return f"SELECT {function}({lock}, {self._namespace})"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.LockNotAvailable:
            raise self.busy() from None
        except psycopg.errors.DiskFull:
            raise StoreError(
                f"The store {self.name} cannot grow: the disk is full. Nothing is lost; "
                "free some space."
            ) from None
        except psycopg.Error as error:
            cause = " ".join(self._url.scrub(error.diag.message_primary or error).split())
            raise StoreError(f"The store {self.name} cannot be used: {cause}") from None
