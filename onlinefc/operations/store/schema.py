"""The tables and views of a store. docs/stores.md describes them.

Keys start with a time, so that all series write to the same few pages in one hour.
"""

from collections.abc import Iterable

from onlinefc.operations.store.connection import Connection, quoted

SCHEMA = 2

TABLES = {
    "notes": "(key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum BIGINT NOT NULL)",
    "files": """(
        source TEXT NOT NULL, path {bytes} NOT NULL, size BIGINT NOT NULL, mark TEXT NOT NULL,
        digest TEXT NOT NULL, retry TEXT NOT NULL, warned TEXT NOT NULL,
        PRIMARY KEY (source, path))""",
    "series": """(
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, zone TEXT NOT NULL, fitted BIGINT,
        clock BIGINT, pending BIGINT, short_pending BIGINT, last_issued BIGINT, error TEXT,
        version BIGINT NOT NULL, is_group INTEGER NOT NULL DEFAULT 0, UNIQUE (name, is_group))""",
    "fits": """(
        series INTEGER PRIMARY KEY, setup TEXT NOT NULL, plan TEXT NOT NULL,
        checksum BIGINT NOT NULL)""",
    "states": "(series INTEGER PRIMARY KEY, state {bytes} NOT NULL, journal_from BIGINT)",
    "journal": """(
        time BIGINT NOT NULL, series INTEGER NOT NULL, entry {bytes} NOT NULL,
        PRIMARY KEY (time, series))""",
    "variables": """(
        id INTEGER PRIMARY KEY, series INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
        first BIGINT NOT NULL, last BIGINT NOT NULL, source TEXT NOT NULL, zone TEXT, stamped TEXT,
        span INTEGER NOT NULL, UNIQUE (series, name, kind))""",
    "history": """(
        week INTEGER NOT NULL, variable INTEGER NOT NULL, start BIGINT NOT NULL,
        checksum BIGINT NOT NULL, columns TEXT NOT NULL, cells {bytes} NOT NULL,
        PRIMARY KEY (week, variable, start))""",
    "labels": "(code DOUBLE PRECISION PRIMARY KEY, label TEXT NOT NULL)",
    "issues": "(issued BIGINT PRIMARY KEY) {clustered}",
    "forecasts": """(
        issued BIGINT NOT NULL, series INTEGER NOT NULL, revision INTEGER NOT NULL,
        horizon INTEGER NOT NULL, target BIGINT NOT NULL, mean DOUBLE PRECISION,
        degraded INTEGER NOT NULL, PRIMARY KEY (issued, series, revision, horizon)) {clustered}""",
}
FORECAST_COLUMNS = ("issued", "series", "revision", "horizon", "target", "mean", "degraded")

# CROSS JOIN keeps SQLite to this order, in which every step is a look-up by key.
_VIEWS = {
    "newest_forecasts": ("series", "series.last_issued"),
    "issued_forecasts": ("issues CROSS JOIN series", "issues.issued"),
}
_VIEW = """
    AS SELECT series.name AS series, {issued} AS issued, f.target AS target,
        f.horizon AS horizon, f.mean AS mean, f.degraded AS degraded{quantiles}
    FROM {tables} CROSS JOIN forecasts AS f
    WHERE f.issued = {issued} AND f.series = series.id AND NOT EXISTS (
        SELECT 1 FROM forecasts AS later
        WHERE later.issued = f.issued AND later.series = f.series AND later.revision > f.revision)
"""


def create_tables(connection: Connection, tables: Iterable[str] = TABLES) -> None:
    for table in tables:
        connection.execute(f"CREATE TABLE {table} {TABLES[table].format_map(connection.words)}")
    _create_views(connection)
    connection.set_schema(SCHEMA)


def quantile_columns_of(connection: Connection) -> list[str]:
    return [name for name in connection.columns_of("forecasts") if name not in FORECAST_COLUMNS]


def add_quantile_columns(connection: Connection, columns: Iterable[str]) -> None:
    for column in columns:
        connection.execute(f"ALTER TABLE forecasts ADD COLUMN {quoted([column])} DOUBLE PRECISION")
    _create_views(connection)


def _create_views(connection: Connection) -> None:
    quantiles = "".join(f", {quoted([name])}" for name in quantile_columns_of(connection))
    for view, (tables, issued) in _VIEWS.items():
        query = _VIEW.format(tables=tables, issued=issued, quantiles=quantiles)
        for statement in (connection.words["replace_view"].format(view) + query).split(";"):
            connection.execute(statement)
