import pytest
from operations import stores


@pytest.fixture(params=stores.KINDS)
def each_store(request, monkeypatch):
    """Runs a test on SQLite, and again on PostgreSQL if there is a server."""
    monkeypatch.setattr(stores, "schemas", set() if request.param == "postgres" else None)
    yield request.param
    for schema in stores.schemas or ():
        stores.on_server(f"DROP SCHEMA {schema} CASCADE")
