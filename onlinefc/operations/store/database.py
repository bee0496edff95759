"""An open store: its transactions, its turns and its notes."""

import json
import threading
import time
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

from onlinefc.operations.secrets import Secret
from onlinefc.operations.store.connection import (
    Access,
    Connection,
    Row,
    StoreBusy,
    StoreError,
    marks,
)

WAIT_SECONDS = 60.0
# By then the next run has come, and they must not pile up.
_LONGEST_WAIT = 3600
# Both databases allow a statement about 32,000 values.
_KEYS_AT_ONCE = 2000

Address: TypeAlias = Path | Secret
"""The path of an SQLite file, or the URL of a PostgreSQL database."""


class Buffer(Protocol):
    """Rows that a transaction has read, and changes that it has yet to write."""

    makes_every_change: ClassVar[bool]
    """Whether nothing else changes its table. In memory it then outlasts the transaction."""

    def flush(self) -> None: ...


AnyBuffer = TypeVar("AnyBuffer", bound=Buffer)


class Database:
    """A store of the current schema. With no address it is in memory, and gone once it is closed.

    Get one from `open_database`. Threads may share it.
    """

    def __init__(self, connection: Connection, address: Address | None, wait: float) -> None:
        self.connection, self.address, self.wait = connection, address, wait
        self.execute = connection.execute
        self.live: dict[int, Any] = {}
        """In memory, the forecasters by series, which need never be saved."""
        self.unwritten: list[Any] = []
        """In memory, the forecasts that nobody has asked for yet. Add to it, or replace it."""
        # A Fleet is seldom closed by hand.
        self.close = weakref.finalize(self, connection.close)
        self._buffers: dict[Callable[[Database], Any], Any] = {}
        self._in_use, self._turn, self._turns = threading.RLock(), threading.RLock(), 0

    @contextmanager
    def turn(self, is_patient: bool = True) -> Iterator[None]:
        """Inside, no other run is at work. Readers neither wait for it nor hold it up.

        A patient run waits for as long as the other gets on, which needs the current schema.
        """
        with self._turn:
            self._turns += 1
            try:
                if self._turns > 1:
                    yield
                else:
                    with ExitStack() as held:
                        self._wait_for_turn(held, is_patient)
                        yield
                        with self._in_use:
                            self.connection.settle()
            finally:
                self._turns -= 1

    def _wait_for_turn(self, held: ExitStack, is_patient: bool) -> None:
        is_patient = is_patient and self.address is not None
        deadline, before = time.monotonic() + _LONGEST_WAIT, is_patient and self._count_changes()
        while True:
            try:
                return held.enter_context(self.connection.turn())
            except StoreBusy:
                now = is_patient and self._count_changes()
                if now == before or time.monotonic() > deadline:
                    raise
                before = now

    def _count_changes(self) -> int:
        with self.transaction(write=False):
            return int(self.execute("SELECT sum(version) FROM series")[0][0] or 0)

    @contextmanager
    def transaction(self, write: bool = True, own_series: bool = False) -> Iterator[None]:
        """All or nothing, and what it reads still holds at its end.

        With `own_series`, that is so only for the series that `Ledger.lock` has locked.
        """
        access: Access = ("write series" if own_series else "write") if write else "read"
        with self._in_use:
            unwritten, count = self.unwritten, len(self.unwritten)
            try:
                self.connection.begin(access)
                yield
                for buffer in self._buffers.values():
                    buffer.flush()
                self.execute("COMMIT")
            except BaseException:
                self._buffers, self.unwritten = {}, unwritten[:count]
                self.connection.roll_back()
                raise
            finally:
                kept = self._buffers.items() if self.address is None else ()
                self._buffers = {kind: one for kind, one in kept if one.makes_every_change}

    def buffer(self, kind: Callable[["Database"], AnyBuffer]) -> AnyBuffer:
        """The transaction's one buffer of this kind, which is flushed before it commits."""
        if kind not in self._buffers:
            self._buffers[kind] = kind(self)
        found: AnyBuffer = self._buffers[kind]
        return found

    def execute_many(self, statement: str, rows: Iterable[Row]) -> None:
        if rows := list(rows):
            self.connection.execute_many(statement, rows)

    def select_among(self, query: str, keys: Sequence[Any]) -> list[Any]:
        """The rows of a query in which {keys} stands for a list of values, or of tuples."""
        rows = []
        for first in range(0, len(keys), _KEYS_AT_ONCE):
            values = keys[first : first + _KEYS_AT_ONCE]
            listed = marks(len(values))
            if isinstance(values[0], tuple):
                listed = ", ".join([f"({marks(len(values[0]))})"] * len(values))
                values = [value for key in values for value in key]
            rows += self.execute(query.format(keys=listed, **self.connection.words), values)
        return rows

    def put(self, table: str, key: str, others: str, rows: Iterable[Row], fixed: int = 0) -> None:
        """Insert rows, or replace those with the same key. Columns are joined by ", ".

        The first `fixed` of the others never change, so their index is left alone.
        """
        columns = f"{key}, {others}"
        changes = ", ".join(f"{name} = excluded.{name}" for name in others.split(", ")[fixed:])
        self.execute_many(
            f"INSERT INTO {table} ({columns}) VALUES ({marks(columns.count(',') + 1)}) "
            f"ON CONFLICT ({key}) DO UPDATE SET {changes}",
            rows,
        )

    def note(self, key: str) -> Any:
        """A JSON value that the job keeps between runs, or None."""
        text = self._note_text(key)
        return text and json.loads(text)

    def set_note(self, key: str, value: Any) -> None:
        """None removes the note."""
        text = None if value is None else json.dumps(value)
        if text == self._note_text(key):
            return
        if text is None:
            self.execute("DELETE FROM notes WHERE key = ?", [storable(key)])
        else:
            self.put("notes", "key", "value, checksum", [(storable(key), text, checksum(text))])

    def _note_text(self, key: str) -> str | None:
        rows = self.execute("SELECT value, checksum FROM notes WHERE key = ?", [storable(key)])
        if rows and checksum(rows[0][0]) != rows[0][1]:
            raise StoreError(
                f"The store {self.connection.name} is damaged: its note {key!r} has a wrong "
                "checksum. Restore a backup, or delete that row of the table notes."
            )
        return rows[0][0] if rows else None


def checksum(text: str, cells: bytes = b"") -> int:
    return zlib.crc32(cells, zlib.crc32(text.encode()))


def storable(text: str) -> str:
    """With escapes for what a database's text cannot hold: NUL, and bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", r"\x00")
