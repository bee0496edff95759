"""Opens a store: finds its kind, and creates or migrates its tables."""

import os
from contextlib import closing
from pathlib import Path

from onlinefc.errors import OnlinefcError
from onlinefc.operations.secrets import Secret, expand
from onlinefc.operations.store.connection import Connection, StoreError
from onlinefc.operations.store.database import WAIT_SECONDS, Address, Database
from onlinefc.operations.store.migration import migrate_from_1
from onlinefc.operations.store.schema import SCHEMA, TABLES, create_tables
from onlinefc.operations.store.sqlite import SqliteConnection

# States and forecasts are most of a store, and a new fit needs neither.
_NEEDED_TO_FIT = ("notes", "files", "series", "fits", "variables", "history", "labels")


class NoStore(StoreError):
    """Nothing has been stored at an address."""


def address_of(store: str | os.PathLike[str], folder: Path = Path()) -> Address:
    """What a user's text names. A relative path starts from `folder`."""
    text = os.fspath(store)
    if "://" in Secret(text).reveal():
        return Secret(text)
    if "\0" in text:
        raise OnlinefcError(f"The store's path cannot hold a NUL, as {text!r} does.")
    return folder / os.path.expanduser(expand(text))  # noqa: PTH111 (Path's may raise)


def open_database(address: Address | None, wait: float = WAIT_SECONDS) -> Database:
    """To write to. It is created or migrated if need be."""
    database = Database(_connect(address, wait), address, wait)
    try:
        if _schema(database.connection) != SCHEMA:
            with database.turn(is_patient=False):
                _upgrade(database)
                database.connection.prepare_to_write()
        else:
            database.connection.prepare_to_write()
    except BaseException:
        database.close()
        raise
    return database


def read_database(address: Address, wait: float = WAIT_SECONDS) -> Database:
    """As it is. One of an older schema stays so, and a copy of it is migrated."""
    if isinstance(address, Path) and not address.is_file():
        raise _no_store(address)
    connection = _connect(address, wait)
    try:
        schema = _schema(connection)
        if schema is None:
            raise _no_store(address)
        if schema < SCHEMA and isinstance(connection, SqliteConnection):
            with closing(connection) as original:
                connection = original.temporary_copy()
    except BaseException:
        connection.close()
        raise
    database = Database(connection, address, wait)
    if schema < SCHEMA:
        _upgrade(database)
    return database


def scratch_database(address: Address | None) -> Database:
    """One to fit in and throw away, which starts with the store's history if there is one."""
    copy = open_database(None)
    try:
        store = read_database(address) if address else None
    except NoStore:
        store = None
    if store is not None:
        with closing(store), store.transaction(write=False), copy.transaction():
            for table in _NEEDED_TO_FIT:
                columns = copy.connection.columns_of(table)
                rows = store.execute(f"SELECT {', '.join(columns)} FROM {table}")
                copy.connection.insert(table, columns, rows)
    return copy


def has_store(address: Address) -> bool:
    try:
        read_database(address).close()
    except NoStore:
        return False
    return True


def _connect(address: Address | None, wait: float) -> Connection:
    if not isinstance(address, Secret):
        return SqliteConnection(address, wait)
    if not address.reveal().startswith(("postgresql://", "postgres://")):
        raise StoreError(
            f"A store is a file's path, or a URL that starts with postgresql://, not {address}."
        )
    try:
        from onlinefc.operations.store.postgres import PostgresConnection
    except ImportError:
        raise StoreError(
            "A store in PostgreSQL needs psycopg, which comes with the extra 'postgres': "
            "pip install 'psycopg[binary]'"
        ) from None
    return PostgresConnection(address, wait)


def _schema(connection: Connection) -> int | None:
    schema = connection.schema()
    if schema is not None and schema > SCHEMA:
        raise StoreError(
            f"The store {connection.name} has schema {schema}, from a newer onlinefc; this one "
            f"reads up to schema {SCHEMA}. Upgrade onlinefc."
        )
    return schema


def _upgrade(database: Database) -> None:
    """One transaction, so a kill leaves the store as it was."""
    connection = database.connection
    with database.transaction():
        schema = _schema(connection)
        if schema is None:
            if taken := [table for table in TABLES if connection.columns_of(table)]:
                raise StoreError(
                    f"{connection.name} is not a store of onlinefc, and has a table {taken[0]!r}. "
                    "Name another database, or a schema with ?options=-csearch_path%3DNAME."
                )
            create_tables(connection)
        elif schema < SCHEMA:
            migrate_from_1(database)


def _no_store(address: Address) -> NoStore:
    return NoStore(f"There is no store at {address}. Check the path, or run the job first.")
