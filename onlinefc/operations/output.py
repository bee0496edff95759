"""Tables as CSV, and the file that `out` names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError, spelled
from onlinefc.forecasting import write_atomically

_ROWS_AT_ONCE = 50_000
_NEEDS_QUOTES = re.compile(r'[,"\n]')
_STARTS_A_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")


def as_csv(table: pd.DataFrame) -> bytes:
    """CSV in UTF-8, with numbers in full and times in ISO 8601."""
    blocks = [",".join(_quoted(_as_text(name)) for name in table.columns)]
    for first in range(0, len(table), _ROWS_AT_ONCE):
        columns = [
            _cells(column) for _, column in table.iloc[first : first + _ROWS_AT_ONCE].items()
        ]
        blocks.append("\n".join(map(",".join, zip(*columns, strict=True))))
    return "\n".join([*blocks, ""]).encode(errors="replace")


def check_out(out: Path, needed: Iterable[Path] = (), option: str = "out") -> None:
    """Refuse, before any work is done, a path that a table cannot or must not replace."""
    try:
        can_be_written = out.is_file() if out.exists() else out.parent.is_dir()
        is_needed = any(
            path.name == out.name and path.resolve() == out.resolve() for path in needed
        )
    except OSError as error:
        raise OnlinefcError(f"Cannot write {out}: {error.strerror}.", option=option) from None
    if not can_be_written:
        raise OnlinefcError(
            f"Cannot write {out}. Name a plain file in a folder that exists.", option=option
        )
    if out.name == "-" or out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz", ".zip"):
        raise OnlinefcError(
            f"{spelled(option)} is a plain text file, so it cannot be {out.name}.", option=option
        )
    if is_needed or out.suffix.lower() == ".toml":
        raise OnlinefcError(
            f"{out} is one of the job's own files, or matches its paths. Name another with "
            f"{spelled(option)}.",
            option=option,
        )


def write_table(table: pd.DataFrame, out: Path) -> None:
    write_whole(as_csv(table), out, "out")


def write_whole(contents: bytes, out: Path, option: str) -> None:
    """Replace a file with all of the contents, or leave it as it is."""
    try:
        write_atomically(out, contents)
    except OSError as error:
        raise OnlinefcError(
            f"Cannot write {out}: {error.strerror}. It is left as it was.", option=option
        ) from None


def _cells(column: "pd.Series[Any]") -> list[str]:
    if column.dtype.kind == "f" and not np.isinf(numbers := column.to_numpy(float)).any():
        # The same digits as `repr`, ten times as fast, which a fleet's table repays.
        return msgspec.json.encode(numbers.tolist())[1:-1].decode().replace("null", "").split(",")
    codes, distinct = column.factorize()
    if column.dtype.kind in "biuf":
        written = [str(value) for value in distinct.tolist()]
    elif column.dtype.kind == "M":
        written = [time.isoformat() for time in distinct]
    else:
        written = [_quoted(_as_text(value)) for value in distinct]
    written.append("")
    return [written[code] for code in codes.tolist()]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _as_text(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula.

    >>> _as_text("=1+1"), _as_text("north")
    ("'=1+1", 'north')
    """
    text = str(value).replace("\r", "\n")
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
