"""What the store needs from a database. All that differs between two of them is behind this."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, TypeAlias

from onlinefc.errors import OnlinefcError

APPLICATION_ID = int.from_bytes(b"oFcS")

Row: TypeAlias = Sequence[Any]
Access: TypeAlias = Literal["read", "write", "write series"]
"""Transactions that only "write series" may run side by side, and each locks its own rows."""


class StoreError(OnlinefcError):
    """The store cannot be used. It is as its last transaction left it."""


class StoreBusy(StoreError):
    """Another run holds the store."""

    is_temporary = True


class Connection(ABC):
    """Statements have `?` for each value. A failure of the database is a `StoreError`."""

    words: ClassVar[dict[str, str]]
    """The SQL for each {name} in the store's statements."""
    name: str
    """The store's path or address, with no password."""

    @abstractmethod
    def execute(self, statement: str, values: Row = ()) -> list[Any]:
        """The rows of the result."""

    @abstractmethod
    def execute_many(self, statement: str, rows: Iterable[Row]) -> None: ...

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Add many new rows, in the fastest way."""

    @abstractmethod
    def columns_of(self, table: str) -> list[str]: ...

    @abstractmethod
    def begin(self, access: Access) -> None: ...

    @abstractmethod
    def roll_back(self) -> None:
        """End the transaction, unless a failure has done so."""

    @abstractmethod
    def turn(self) -> AbstractContextManager[None]:
        """A lock that only runs take, and that ends with the process that holds it."""

    @abstractmethod
    def schema(self) -> int | None:
        """The number of the store's schema, or None if there is no store yet."""

    @abstractmethod
    def set_schema(self, number: int) -> None: ...

    @abstractmethod
    def prepare_to_write(self) -> None:
        """Set what a transaction cannot."""

    @abstractmethod
    def settle(self) -> None:
        """Tidy up at the end of a run, without waiting for anyone."""

    @abstractmethod
    def close(self) -> None: ...

    def busy(self) -> StoreBusy:
        return StoreBusy(
            f"The store {self.name} is in use by another run. Nothing is lost: "
            "the next run catches up."
        )


def marks(count: int) -> str:
    return ", ".join("?" * count)


def quoted(columns: Iterable[str]) -> str:
    """For names that the code makes, such as "lo-80". A user's text is always a value."""
    return ", ".join(f'"{column}"' for column in columns)
