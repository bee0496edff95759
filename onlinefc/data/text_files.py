"""Bytes as text, and text as TOML, for every kind of file that users save."""

import csv
import io
import re
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from onlinefc.errors import OnlinefcError, listing

# A few accents among thousands of digits cannot tell one code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MOST_BYTES = 2**26


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text in a file. With no encoding given, it is Unicode or Windows-1252."""
    if encoding is None and content.isascii():
        encoding = "ascii"
    if encoding is None:
        import chardet

        found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
        encoding = found["encoding"]
    try:
        return content.decode(str(encoding))
    except (LookupError, UnicodeError) as error:
        raise OnlinefcError(
            f"The file cannot be read as text ({error}). Save it as UTF-8.", option="encoding"
        ) from None


def parse_toml(text: str, what: str) -> dict[str, Any]:
    """The keys of a job or a model. `what` names it in an error."""
    try:
        return tomllib.loads(io.StringIO(text.removeprefix("\ufeff"), newline=None).read())
    except (ValueError, RecursionError) as error:
        raise OnlinefcError(
            f'{what} is not valid TOML: {error}. Text goes in plain "quotes", a path with \\ in '
            "'single quotes', and true and false in lower case."
        ) from None


def _read_text(path: Path, what: str, option: str | None = None) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise OnlinefcError(f"It is larger than 64 MiB, so it is no {what}.")
        return decode(content).removeprefix("\ufeff")
    except OnlinefcError as error:
        raise OnlinefcError(f"{path}: {error}", option=option) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise OnlinefcError(
            f"Cannot open {path}: {cause}. Check the path.", option=option
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    """The keys of a job file or a model file, as any editor saves it."""
    return parse_toml(_read_text(path, "job or model file"), str(path))


def read_list(path: Path, columns: list[str], option: str) -> list[dict[str, str]]:
    """The rows of a small CSV file that has these columns, under their names in lower case."""
    lines = io.StringIO(_read_text(path, "such list", option).lstrip(), newline=None).readlines()
    heads = (
        {cell.strip(' "\n') for cell in re.split("[,;\t|]", line.casefold())} for line in lines
    )
    header = next((place for place, cells in enumerate(heads) if cells >= set(columns)), 0)
    try:
        text = io.StringIO("".join(lines[header:]))
        table = pd.read_csv(text, sep=None, engine="python", dtype=str, keep_default_na=False)
    except (ValueError, csv.Error) as error:
        raise OnlinefcError(f"{path} cannot be read as CSV: {error}", option=option) from None
    names = [str(name).strip().casefold() for name in table.columns]
    if not set(columns) <= set(names) or not isinstance(table.index, pd.RangeIndex):
        raise OnlinefcError(
            f"{path} needs the columns {' and '.join(columns)}, and no more cells in a row than in "
            f"its header. Found: {listing(table.columns)}.",
            option=option,
        )
    cells = table.fillna("").to_numpy().tolist()
    return [dict(zip(names, map(str.strip, row), strict=True)) for row in cells]
