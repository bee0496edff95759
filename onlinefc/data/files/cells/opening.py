"""Opens a file of any supported kind, and gives its cells by column."""

import gzip
import importlib.util
import io
import re
import zipfile
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd

from onlinefc.data.files.cells.body import OnDisk
from onlinefc.data.files.cells.delimited import Cells, read_delimited
from onlinefc.data.files.cells.workbook import sheet_text
from onlinefc.data.files.numbers import Marks
from onlinefc.data.files.options import Options
from onlinefc.data.files.vocabulary import tidy
from onlinefc.errors import OnlinefcError, listing
from onlinefc.timebase.zones import name_of

Source = str | PathLike[str] | IO[bytes] | IO[str]

MOST_BYTES = 2**31
_MOST_UNPACKED = 2**29
_ZIP, _GZIP = b"PK\3\4", b"\x1f\x8b"
_OTHER_KINDS = {
    "an old Excel file": rb"\xd0\xcf\x11\xe0",
    "NEM12, a format of Australia's market": rb"100,NEM12,",
    "a PDF": rb"%PDF",
    "JSON": rb'\s{,99}(?:\{\s*"|\[\s*[\[{])',
    "a web page or XML": rb"(?i)\s{,99}<(?:\?xml|!doctype|html|table)",
}
# A few accents among thousands of digits cannot tell one code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_cells(source: Source, options: Options) -> Cells:
    """The table in a text file, a workbook or a Parquet file."""
    content, file = _content(source)
    if isinstance(content, str):
        content, options = content.encode(errors="replace"), replace(options, encoding="utf-8")
    content = _unpacked(content)
    if content.startswith(b"PAR1"):
        return _parquet(content, options)
    if content.startswith(_ZIP):
        _require("openpyxl", "excel")
        return read_delimited(sheet_text(content, options.sheet), options, separator=",")
    for kind, start in _OTHER_KINDS.items():
        if re.match(start, content):
            raise OnlinefcError(f"This is {kind}. Export a plain table, as CSV or xlsx.")
    return read_delimited(_as_utf8(content, options.encoding), options, file=file)


def _unpacked(content: bytes) -> bytes:
    """The file in a gzip or a zip archive. A workbook is an archive too, and stays one."""
    try:
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MOST_UNPACKED + 1)
        elif content.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            names = [n for n in archive.namelist() if not re.match(r"__MACOSX/|.*/$", n)]
            if "[Content_Types].xml" in names:
                return content
            if len(names) != 1:
                raise OnlinefcError(f"The archive holds {listing(names)}. Unzip it, and pick one.")
            content = archive.open(names[0]).read(_MOST_UNPACKED + 1)
        else:
            return content
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise OnlinefcError(f"The archive or xlsx workbook cannot be opened ({error}).") from None
    if len(content) > _MOST_UNPACKED:
        raise OnlinefcError("The archive holds more than 512 MiB. Unpack it first.")
    return content


def _content(source: Source) -> tuple[bytes | str, OnDisk | None]:
    if hasattr(source, "read"):
        return source.read(), None
    if not isinstance(source, str | PathLike):
        raise OnlinefcError(f"Expected the path of a file, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if (status := path.stat()).st_size > MOST_BYTES:
            raise OnlinefcError("The file is larger than 2 GiB. Split it by series or by year.")
        content = path.read_bytes()
        return content, OnDisk(path, status, content) if path.is_file() else None
    except OSError as error:
        raise OnlinefcError(f"Cannot open the file: {error.strerror}. Check the path.") from None


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii():
        return content
    import chardet

    if encoding is None:
        found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
        encoding = found["encoding"]
    try:
        return content.decode(str(encoding)).encode(errors="replace")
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
