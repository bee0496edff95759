"""Opens a file of any supported kind, and gives its cells by column."""

import importlib.util
import io
from datetime import datetime, time, timedelta
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pandas as pd

from onlinefc.data.files.delimited import Cells, head_rows, read_delimited
from onlinefc.data.files.numbers import Marks
from onlinefc.data.files.options import Options
from onlinefc.data.files.spelling import is_stamp
from onlinefc.data.files.words import tidy
from onlinefc.data.zones import name_of
from onlinefc.errors import OnlinefcError, listing, unknown

Source = str | PathLike[str] | IO[bytes] | IO[str]

MOST_BYTES = 2**31
# A few accents among thousands of digits cannot tell one code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_cells(source: Source, options: Options) -> Cells:
    """The table in a text file, a workbook or a Parquet file."""
    content = _content(source)
    if isinstance(content, str):
        return read_delimited(content.encode(errors="replace"), options)
    if content.startswith(b"PAR1"):
        return _parquet(content, options)
    if content.startswith(b"PK\3\4"):
        return read_delimited(_sheet_text(content, options.sheet), options, separator=",")
    if content.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF")):
        raise OnlinefcError(
            "This is an old Excel file, a compressed file or a PDF. Save it as CSV or xlsx."
        )
    return read_delimited(_as_utf8(content, options.encoding), options)


def _content(source: Source) -> bytes | str:
    if hasattr(source, "read"):
        return source.read()
    if not isinstance(source, str | PathLike):
        raise OnlinefcError(f"Expected the path of a file, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MOST_BYTES:
            raise OnlinefcError("The file is larger than 2 GiB. Split it by series or by year.")
        return path.read_bytes()
    except OSError as error:
        raise OnlinefcError(f"Cannot open the file: {error.strerror}. Check the path.") from None


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii():
        return content
    import chardet

    encoding = (
        encoding
        or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)[
            "encoding"
        ]
    )
    try:
        return content.decode(encoding or "utf-8").encode(errors="replace")
    except (LookupError, UnicodeError) as error:
        raise OnlinefcError(
            f"The file cannot be read as text ({error}). Save it as UTF-8, or pass its encoding, "
            'such as encoding="cp1250".'
        ) from None


def _require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise OnlinefcError(
            f"Reading this kind of file needs {module}, which comes with the extra "
            f"'{extra}': pip install {module}"
        )


def _parquet(content: bytes, options: Options) -> Cells:
    _require("pyarrow", "parquet")
    try:
        frame = pd.read_parquet(io.BytesIO(content))
    except (OSError, ValueError) as error:
        raise OnlinefcError(f"The Parquet file is damaged ({error}). Export it again.") from None
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind == "i")
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "iufbM":
            column = column.astype(object).map(str, na_action="ignore").astype(object)
        columns[tidy(name)] = column
    sample = {
        name: ["" if pd.isna(cell) else str(cell) for cell in column.iloc[:200]]
        for name, column in columns.items()
    }
    zones = [zone for column in columns.values() if (zone := getattr(column.dtype, "tz", None))]
    marks = Marks(options.decimal, None, ".")
    return Cells(columns, sample, len(frame), marks, zone=name_of(zones[0]) if zones else None)


def _sheet_text(content: bytes, sheet: str | int | None) -> bytes:
    """The sheet that holds the readings, as comma-separated text."""
    _require("openpyxl", "excel")
    try:
        book = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise OnlinefcError(
            f"This is not a readable xlsx workbook ({error}). Unzip it, or save it as CSV."
        ) from None
    texts = {
        str(name): cells.map(_cell_text).to_csv(header=False, index=False).encode()
        for name, cells in book.items()
    }
    if isinstance(sheet, int) and 0 <= sheet < len(texts):
        return list(texts.values())[sheet]
    if sheet is not None:
        if sheet not in texts:
            raise unknown("sheet", sheet, texts)
        return texts[str(sheet)]
    stamped = {
        name: sum(any(map(is_stamp, row)) for row in head_rows(text, ",")[0])
        for name, text in texts.items()
    }
    tables = [name for name, rows in stamped.items() if rows > 5 or rows == max(stamped.values())]
    if len(tables) > 1 and any(stamped.values()):
        raise OnlinefcError(f"Several sheets hold readings: {listing(tables)}. Pass sheet=.")
    return max((texts[name] for name in tables), key=len, default=b"")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # An exponent keeps 1.234 from being read as thousands beside typed text such as 1,5.
        return "" if cell != cell else f"{cell!r}e0" if repr(cell)[-4:-3] == "." else repr(cell)
    if isinstance(cell, datetime):
        if cell.year <= 1900:  # 24:00 in a column of clock times
            return f"{24 + cell.hour}:{cell.minute:02d}"
        return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}"
    return str(cell)
