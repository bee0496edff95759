"""What a job asks of a source, be it files, a query or a weather service."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from onlinefc.operations.history.intake import Delivery
from onlinefc.operations.sources.entry import SourceEntry

Cursor = dict[str, Any]
"""What a source remembers between runs, fit for JSON. It is empty at first.

Under "parts" it has a `Progress` for each file or series, in the order of their arrival. They
are emptied when everything must be read again. "elsewhere" has those of the other entries that
are read alike, from which a file may have been moved.
"""

Progress = dict[str, Any]
"""How far one file, or one series of a query, has been read.

The source sets "lineage": of the rows with one lineage, those that came before are left out.
It also sets "author", which outlasts a change of options: it may take back its own corrections.
The job sets "retry" if rows were refused, and "warned" to digests of the warnings that it gave.
It notes when it last "revised" a value, and "in_doubt" if that may have been a mistyped stamp.
"""


class Parcel(NamedTuple):
    """A delivery, and the progress that its rows count toward."""

    delivery: Delivery
    progress: Mapping[str | None, Progress]
    """By series, or under None for all the rows."""
    is_appended: bool = False
    """Whether its rows stand below others of their file."""
    supersedes: bool = False
    """Whether it takes the place of what was read, as a query's rows and corrections do."""
    comes_last: bool = False
    """Whether it has new corrections, which may be to others that arrive with it."""


class Notice(NamedTuple):
    """A warning or an error of a source. A warning with a `progress` is given only once."""

    series: str
    text: str
    is_error: bool = False
    progress: Progress | None = None


class Source(Protocol):
    @property
    def entry(self) -> SourceEntry: ...

    def fetch(self, cursor: Cursor) -> tuple[Iterable[Parcel | Notice], Cursor]:
        """What is new since `cursor`, and the next cursor. It is called outside any transaction.

        The deliveries may be made one by one, to bound memory. The next cursor is complete once
        the last has been taken.
        """
