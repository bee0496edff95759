"""Turns a store of schema 1, which only SQLite held, into one of schema 2."""

from onlinefc.operations.store.chunks import Chunk, decoded
from onlinefc.operations.store.connection import StoreError, quoted
from onlinefc.operations.store.database import Database, checksum
from onlinefc.operations.store.readings import History, Variable
from onlinefc.operations.store.schema import (
    FORECAST_COLUMNS,
    add_quantile_columns,
    create_tables,
    quantile_columns_of,
)
from onlinefc.operations.store.series import Ledger

_REPLACED = ("notes", "series", "variables", "history", "forecasts")


def migrate_from_1(database: Database) -> None:
    """Use it inside a transaction. The states, which are most of a store, stay where they are."""
    connection, execute = database.connection, database.execute
    quantiles = quantile_columns_of(connection)
    for table in _REPLACED:
        execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(connection, [*_REPLACED, "fits", "issues", "journal"])
    execute("ALTER TABLE states ADD COLUMN journal_from BIGINT")
    add_quantile_columns(connection, quantiles)
    _move_notes(database)
    _move_series(database)
    try:
        _move_history(database)
    except (TypeError, ValueError) as error:
        if isinstance(error, StoreError):
            raise
        raise StoreError(
            f"The store {connection.name} is damaged: its history cannot be read. Restore a backup."
        ) from None
    columns = quoted([*FORECAST_COLUMNS, *quantiles])
    execute(f"INSERT INTO forecasts ({columns}) SELECT {columns} FROM old_forecasts ORDER BY 1, 2")
    execute("INSERT INTO issues (issued) SELECT DISTINCT issued FROM forecasts")
    for table in _REPLACED:
        execute(f"DROP TABLE old_{table}")


def _move_notes(database: Database) -> None:
    notes = database.execute("SELECT key, value FROM old_notes")
    database.put("notes", "key", "value, checksum", [(*note, checksum(note[1])) for note in notes])


def _move_series(database: Database) -> None:
    database.execute(
        "INSERT INTO series (id, name, zone, fitted, clock, pending, last_issued, error, version) "
        "SELECT id, name, zone, fitted, clock, pending, "
        "(SELECT max(issued) FROM old_forecasts WHERE series = id), error, 0 FROM old_series"
    )
    fits = database.execute("SELECT id, setup, plan FROM old_series WHERE plan IS NOT NULL")
    Ledger(database).set_fits(fits)


def _move_history(database: Database) -> None:
    history = History(database)
    for number, series, name, kind, first, last, source, zone, stamped in database.execute(
        "SELECT id, series, name, kind, first, last, source, zone, stamped "
        "FROM old_variables ORDER BY id"
    ):
        variable = Variable(None, series, name, kind, first, last, source, zone, stamped)
        query = "SELECT columns, cells FROM old_history WHERE variable = ? ORDER BY week"
        if weeks := database.execute(query, [number]):
            history.add(variable, decoded([Chunk(*week) for week in weeks]))
