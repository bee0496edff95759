"""What the commands write: tables as CSV, messages, and exit statuses."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    import pandas as pd

    from onlinefc.operations import JobResult

FAILED, PARTLY_FAILED, BUSY = 1, 3, 75
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tell(text: str) -> None:
    """A line on standard error. What a file put in it cannot steer the terminal."""
    click.echo(_CONTROL.sub("?", text), err=True)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"{record.levelname.capitalize()}: {record.getMessage()}")


class Failure(click.ClickException):
    def __init__(self, error: OnlinefcError) -> None:
        super().__init__(str(error))
        if getattr(error, "is_temporary", False):
            self.exit_code = BUSY  # type: ignore[misc]

    def show(self, file: Any = None) -> None:
        tell(f"Error: {self.message}")


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, event: object) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                tell("Compiling the engine. This takes some seconds, and is kept if it can be.")

        def on_end(self, event: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def print_bytes(content: bytes) -> None:
    """Write to standard output, and fail unless all of it was taken."""
    if sys.stdout is None:
        raise OnlinefcError("Cannot write to standard output: it is closed.")
    # Past Python's buffer, which would try the failed write again at exit.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    rest = memoryview(content)
    try:
        sys.stdout.flush()
        while rest:
            rest = rest[stream.write(rest) or 0 :]
        stream.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OnlinefcError(f"Cannot write to standard output: {error.strerror}.") from None


def print_table(table: "pd.DataFrame", out: Path | None = None) -> None:
    """CSV on standard output, or in the file `out`."""
    from onlinefc.operations import as_csv, write_table

    if out is None:
        print_bytes(as_csv(table))
    else:
        write_table(table, out)


def exit_with_errors(result: "JobResult") -> None:
    """If a series or a file failed, say so and end with the status for it."""
    for text in result.errors:
        tell(f"Error: {text}")
    if result.errors:
        raise SystemExit(PARTLY_FAILED if len(result.forecasts) else FAILED)
