"""Warnings and errors that belong to one series of many."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from onlinefc.errors import OnlinefcError, listing

logger = logging.getLogger("onlinefc")

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


@dataclass
class Messages:
    """Pairs of a series' name and a text. The name is empty for what concerns the whole job."""

    errors: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)

    def log_warnings(self) -> None:
        for text in grouped(self.warnings):
            logger.warning("%s", text)
        self.warnings.clear()


def _hold(record: logging.LogRecord) -> bool:
    held = _held.get()
    if held is not None and record.levelno >= logging.WARNING:
        held.append(record.getMessage())
    return held is None


logger.addFilter(_hold)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect what this thread logs, so that it can be told with the name of its series."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, OnlinefcError) else f"{type(error).__name__}: {error}"


def grouped(messages: Iterable[tuple[str, str]]) -> list[str]:
    """Each distinct message once, after the names that it concerns.

    >>> grouped([("a", "Too old."), ("b", "Too old."), ("", "No rows.")])
    ["'a', 'b': Too old.", 'No rows.']
    """
    names: dict[str, dict[str, None]] = {}
    for name, text in messages:
        names.setdefault(text, {})[name] = None
    return [
        f"{listing(map(repr, whose))}: {text}" if any(whose) else text
        for text, whose in names.items()
    ]
