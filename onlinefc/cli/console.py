"""What the commands write: tables as CSV, messages, and exit statuses."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from onlinefc.errors import OnlinefcError

if TYPE_CHECKING:
    import pandas as pd

    from onlinefc.operations import JobResult

FAILED, PARTLY_FAILED, BUSY = 1, 3, 75
_STARTS_A_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tell(text: str) -> None:
    """A line on standard error. What a file put in it cannot steer the terminal."""
    click.echo(_CONTROL.sub("?", text), err=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().removesuffix(" See fit.rejected.")
        tell(f"{record.levelname.capitalize()}: {text}")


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


def print_table(table: "pd.DataFrame") -> None:
    """CSV in UTF-8, with numbers in full and times in ISO 8601."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_as_text, table.columns))
    writer.writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))
    try:
        click.echo(text.getvalue().encode(errors="replace"), nl=False)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OnlinefcError(f"Cannot write to standard output: {error.strerror}.") from None


def print_result(result: "JobResult") -> None:
    if len(result.forecasts):
        print_table(result.forecasts)
    for text in result.errors:
        tell(f"Error: {text}")
    if result.errors:
        raise SystemExit(PARTLY_FAILED if len(result.forecasts) else FAILED)


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype.kind in "biuf":
        return [value if value == value else "" for value in column.tolist()]
    codes, distinct = column.factorize()
    written = [v.isoformat() if column.dtype.kind == "M" else _as_text(v) for v in distinct]
    written.append("")
    return [written[code] for code in codes.tolist()]


def _as_text(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula.

    >>> _as_text("=1+1"), _as_text("north")
    ("'=1+1", 'north')
    """
    text = str(value).replace("\r", "\n")
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
