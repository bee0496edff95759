"""The errors that bad input raises, and help in wording them."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 20


class OnlinefcError(ValueError):
    """Bad input. The message gives the cause and the remedy.

    Code tells errors apart by their class and their fields, never by their text.

    Attributes:
        option: The argument that is wrong, or that would settle the matter.
        column: The column at fault.
        line: The line of the file at fault, counted from 1.
    """

    def __init__(
        self,
        message: str,
        *,
        option: str | None = None,
        column: str | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message)
        self.option, self.column, self.line = option, column, line


class UnknownNameError(OnlinefcError):
    """A name that matches nothing."""


class StateFileError(OnlinefcError):
    """A stored forecaster that cannot be read."""


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near.

    >>> suggestion("nharmonic", ["nharmonics", "df"])
    " Did you mean 'nharmonics'?"
    """
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def listing(names: Iterable[object]) -> str:
    """Names joined by commas, cut short if there are many."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return (", ".join(texts[:_MOST_LISTED]) or "none") + more


def unknown(what: str, name: object, known: Iterable[str]) -> UnknownNameError:
    """The error for a name that matches nothing."""
    names = list(known)
    return UnknownNameError(
        f"Unknown {what} {name!r}.{suggestion(name, names)} Found: {listing(names)}."
    )


def named_twice(column: object) -> OnlinefcError:
    return OnlinefcError(f"Two columns are named {column!r}. Rename one.")
