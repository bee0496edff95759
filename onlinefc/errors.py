"""The errors that bad input raises, and help in wording them."""

import difflib
import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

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


class SeveralSeriesError(OnlinefcError):
    """A table of one series that holds several meters or registers."""


class StrayStampError(OnlinefcError):
    """A stamp too far from the others to be true."""


class StepError(OnlinefcError):
    """Stamps that do not keep to one step, or keep to one that cannot be used."""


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


@dataclass(frozen=True)
class Interface:
    """Where a user gives options. One that is neither a flag nor a key is a Python argument."""

    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By option, its flag, and for a switch also the flag that turns it off."""
    keys: frozenset[str] = frozenset()
    """The options that are keys of a job file."""


_interface: ContextVar[Interface] = ContextVar("interface")


def current_interface() -> Interface:
    """The interface in force, which work that is sent to another process must take along."""
    return _interface.get(Interface())


@contextmanager
def worded_for(interface: Interface) -> Iterator[None]:
    """Have `spelled` name options as this interface does."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def spelled(option: str, value: object = None) -> str:
    """An option, and perhaps a value, as the user would write it. Call it when wording a message.

    >>> spelled("step"), spelled("step", "1h")
    ('step=', "step='1h'")
    >>> with worded_for(Interface(keys=frozenset(["step"]))):
    ...     spelled("step"), spelled("step", "1h")
    ('`step`', 'step = "1h"')
    >>> with worded_for(Interface({"step": ("--step",)})):
    ...     spelled("step"), spelled("step", "1h")
    ('--step', '--step 1h')
    """
    interface = current_interface()
    if flags := interface.flags.get(option):
        if value is None or isinstance(value, bool):
            return flags[-1] if value is False else flags[0]
        values = value if isinstance(value, list | tuple) else [value]
        return " ".join(f"{flags[0]} {shlex.quote(str(one))}" for one in values)
    if option in interface.keys:
        written = json.dumps(value, ensure_ascii=False, default=str)
        return f"`{option}`" if value is None else f"{option} = {written}"
    return f"{option}=" if value is None else f"{option}={value!r}"


def in_python(advice: str) -> str:
    """Advice such as " See fit.rejected.", or nothing for the user of a job or a command."""
    return advice if current_interface() == Interface() else ""
