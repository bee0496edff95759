"""A test's store: a file, or a schema on the server that ONLINEFC_TEST_POSTGRES names."""

import hashlib
import os
import sqlite3
from contextlib import closing

SERVER = os.environ.get("ONLINEFC_TEST_POSTGRES")
KINDS = ["sqlite", "postgres"] if SERVER else ["sqlite"]
schemas = None
"""While a test runs on the server, the schemas that it has made."""


def store_in(folder, name="store"):
    if schemas is None:
        return str(folder / f"{name}.sqlite")
    schema = "test_" + hashlib.sha256(f"{folder}/{name}".encode()).hexdigest()[:16]
    if schema not in schemas:
        on_server(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
        schemas.add(schema)
    return f"{SERVER}?options=-csearch_path%3D{schema}"


def on_server(statement):
    with closing(connect(SERVER)) as connection:
        connection.execute(statement)


def connect(store):
    """As a dashboard would, with each statement a transaction unless one is begun."""
    if "://" not in store:
        return sqlite3.connect(store, isolation_level=None)
    import psycopg

    return psycopg.connect(store, autocommit=True)


def sql(folder, statement):
    with closing(connect(store_in(folder))) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def contents(folder):
    """Changes with any write to the store."""
    if schemas is None:
        return (folder / "store.sqlite").read_bytes()
    tables = sql(folder, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema")
    return {t: sorted(sql(folder, f"SELECT xmin::text, ctid::text FROM {t}")) for (t,) in tables}
