"""What a user can say about a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.vocabulary import tidy
from onlinefc.errors import OnlinefcError, unknown

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class FileOptions:
    """The arguments of `read_table`, which describes them."""

    time: Names = None
    tz: str | None = None
    dayfirst: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    stacked: Names = None
    series: str | None = None
    times: Names = None
    naive: bool = False
    skipped: int = 0
    remembered: FileRecord = field(default_factory=lambda: FileRecord())

    def __post_init__(self) -> None:
        if self.dayfirst not in (None, True, False):
            raise OnlinefcError(f"dayfirst= is true or false, not {self.dayfirst!r}.")
        if self.decimal not in (None, ".", ","):
            raise OnlinefcError(f'decimal= is "." or ",", not {self.decimal!r}.')
        separator = self.separator
        if separator is not None and (
            not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '"\r\n\0'
        ):
            raise OnlinefcError(f'separator= is one character, such as ";", not {separator!r}.')
        if self.stacked and len(set(listed(self.stacked))) != 2:
            raise OnlinefcError(
                "stacked= takes two columns, the one of names and the one of values, "
                f'such as ("sensor", "value"), not {self.stacked!r}.'
            )


def listed(names: Names) -> list[str]:
    """One name, several or none, as a list."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in names] if several else [str(names)]


def _key(name: str) -> str:
    return name.casefold().replace("_", " ")


def label_columns(options: FileOptions, columns: Iterable[str]) -> list[str]:
    """The columns that name a series or a sensor. A fleet's shared weather has no series."""
    present = list(columns)
    series = [name for name in present if _key(name) == _key(tidy(options.series))]
    return (series[:1] if options.series else []) + find_columns(options.stacked, present)[:1]


def find_columns(wanted: Names, columns: Iterable[str]) -> list[str]:
    """The columns that the user means, whatever the case and spacing of their names."""
    present = list(columns)
    found = []
    for name in map(tidy, listed(wanted)):
        alike = [column for column in present if _key(column) == _key(name)]
        if name not in present and len(alike) != 1:
            raise unknown("column", name, present)
        found.append(name if name in present else alike[0])
    return found
