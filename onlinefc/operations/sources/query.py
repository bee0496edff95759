"""Runs a user's query through SQLAlchemy, and keeps the URL's secrets out of its errors."""

import importlib.util
import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any

from onlinefc.errors import OnlinefcError
from onlinefc.operations.secrets import Secret
from onlinefc.timebase import MINUTE, describe

if TYPE_CHECKING:
    from sqlalchemy import URL

_ROWS_AT_A_TIME = 200_000
_CONNECT_SECONDS = 30

Chunk = tuple[list[str], Sequence[Sequence[Any]]]
"""The columns' names, and some rows."""


@dataclass(frozen=True)
class Query:
    url: Secret
    sql: str
    folder: Path
    """What the path of a SQLite file is relative to."""
    timeout: int = 10 * MINUTE
    """The longest wait for a chunk, in seconds."""

    def __str__(self) -> str:
        return f"The query of {self.url}"

    @property
    def has_since(self) -> bool:
        return ":since" in self.sql

    def rows(self, since: int) -> Iterator[Chunk]:
        """Nothing is committed. A thread fetches, as a driver's call may block for ever."""
        fetched, connections = SimpleQueue[Chunk | Exception | None](), list[Any]()
        wanted = SimpleQueue[bool]()

        def fetch() -> None:
            try:
                with closing(self._chunks(since, connections)) as chunks:
                    while wanted.get():
                        fetched.put(next(chunks, None))
            except Exception as error:
                fetched.put(error)

        Thread(target=fetch, daemon=True).start()
        try:
            while True:
                wanted.put(True)
                if (chunk := fetched.get(timeout=self.timeout)) is None:
                    return
                if isinstance(chunk, Exception):
                    raise chunk
                yield chunk
        except Empty:
            for connection in connections:
                stopper = Thread(target=_cancel, args=[connection], daemon=True)
                stopper.start()
                stopper.join(1)
            raise OnlinefcError(
                f"It gave no rows for {describe(self.timeout)}. Look for a lock, index the column "
                "that :since is compared with, or set a longer `timeout`."
            ) from None
        finally:
            wanted.put(False)

    def _chunks(self, since: int, connections: list[Any]) -> Generator[Chunk, None, None]:
        if importlib.util.find_spec("sqlalchemy") is None:
            raise OnlinefcError("It needs SQLAlchemy: pip install 'onlinefc[sql]'")
        import sqlalchemy as sa

        statement = sa.text(re.sub(r":since(?=::)", "(:since)", self.sql))
        if parameters := statement.compile().params.keys():
            if parameters != {"since"}:
                raise OnlinefcError(
                    "Its only parameter may be :since. Write any other colon before a word as \\:."
                )
            # With no offset it suits every database; the caller allows for the zone.
            moment = datetime.fromtimestamp(since, UTC).replace(tzinfo=None)
            statement = statement.bindparams(sa.bindparam("since", moment, sa.DateTime()))
        url = self._url()
        try:
            with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
                connections.append(connection.connection.driver_connection)
                result = connection.execution_options(stream_results=True).execute(statement)
                names = list(result.keys())
                for rows in result.partitions(_ROWS_AT_A_TIME):
                    yield names, list(map(tuple, rows))  # pandas is slow with any other class
        except ImportError as error:
            raise OnlinefcError(f"Install its driver, {error.name}.") from None
        # Drivers raise errors of every class, and any of them may quote the URL.
        except Exception as error:
            cause = self.url.scrub(getattr(error, "orig", None) or error).strip()
            raise OnlinefcError(cause.partition("\n")[0]) from None

    def _url(self) -> "URL":
        import sqlalchemy as sa

        written = self.url.reveal()
        try:
            url = sa.make_url(written)
        except (sa.exc.ArgumentError, ValueError):
            raise OnlinefcError(
                "That is not a URL such as postgresql://user:${PASSWORD}@host/database."
            ) from None
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.drivername.startswith("postgresql+psycopg"):
            url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
        if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
            path = self.folder / os.path.expanduser(url.database)  # noqa: PTH111
            if not path.is_file():  # SQLite would create it
                raise OnlinefcError(f"There is no file {path}.")
            url = url.set(database=str(path))
        return url


def _cancel(connection: Any) -> None:
    """Spare the database a query that is given up, if the driver has a way."""
    with suppress(Exception):
        (getattr(connection, "cancel", None) or connection.interrupt)()
