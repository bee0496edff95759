"""Opens a file of any supported kind, and gives its cells by column."""

import codecs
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

from onlinefc.data.files.cells.contents import Cells, cells_of
from onlinefc.data.files.cells.delimited import read_delimited
from onlinefc.data.files.cells.sheet_xml import MOST_UNPACKED
from onlinefc.data.files.cells.workbook import read_workbook
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.text_files import decode
from onlinefc.errors import OnlinefcError, listing

PathOrFile = str | PathLike[str] | IO[bytes] | IO[str]

MOST_BYTES = 2**31
_ZIP, _GZIP = b"PK\3\4", b"\x1f\x8b"
_OTHER_KINDS = {
    "an old Excel file": rb"\xd0\xcf\x11\xe0",
    "NEM12, a format of Australia's market": (
        rb'(?i)\s*"?(?:100"?[,;\t]"?NEM12|200"?[,;\t].*\s+"?300"?[,;\t]"?\d{8}"?[,;\t])'
    ),
    "NEM13, a format of Australia's market": rb'(?i)\s*"?100"?[,;\t]"?NEM13',
    "an EPW file, which has a typical year's weather for simulations": (
        rb"(?i)\s*LOCATION\W.*\s+DESIGN CONDITIONS\W"
    ),
    "EDIFACT, such as an MSCONS message": rb"UNA:\+|UNB\+",
    "a PDF": rb"%PDF",
    "JSON": rb'\s{,99}(?:\{\s*"|\[\s*[\[{])',
    "a web page or XML": rb"(?i)\s{,99}<(?:\?xml|!doctype|html|table)",
}


def read_cells(source: PathOrFile, options: FileOptions) -> Cells:
    """The table in a text file, a workbook or a Parquet file."""
    content = _content(source)
    if isinstance(content, str):
        content, options = content.encode(errors="replace"), replace(options, encoding="utf-8")
    content = _unpacked(content)
    if content.startswith(b"PAR1"):
        return _parquet(content, options)
    if content.startswith(_ZIP):
        _require("python-calamine", "excel")
        return read_workbook(content, options)
    for kind, start in _OTHER_KINDS.items():
        if re.match(start, content[:4096].removeprefix(codecs.BOM_UTF8)):
            raise OnlinefcError(f"This is {kind}. Export a plain table, as CSV or xlsx.")
    if options.encoding or not content.isascii():
        content = decode(content, options.encoding).encode(errors="replace")
    return read_delimited(content, options)


def _unpacked(content: bytes) -> bytes:
    """The file in a gzip or a zip archive. A workbook is an archive too, and stays one."""
    try:
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_UNPACKED + 1)
        elif content.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            names = [n for n in archive.namelist() if not re.match(r"__MACOSX/|.*/$", n)]
            if "[Content_Types].xml" in names:
                return content
            if len(names) != 1:
                raise OnlinefcError(f"The archive holds {listing(names)}. Unzip it, and pick one.")
            content = archive.open(names[0]).read(MOST_UNPACKED + 1)
        else:
            return content
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise OnlinefcError(f"The archive or xlsx workbook cannot be opened ({error}).") from None
    if len(content) > MOST_UNPACKED:
        raise OnlinefcError("The archive holds more than 512 MiB. Unpack it first.")
    return content


def _content(source: PathOrFile) -> bytes | str:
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


def _require(package: str, extra: str) -> None:
    if importlib.util.find_spec(package.replace("-", "_")) is None:
        raise OnlinefcError(
            f"Reading this kind of file needs {package}, which comes with the extra "
            f"'{extra}': pip install {package}"
        )


def _parquet(content: bytes, options: FileOptions) -> Cells:
    _require("pyarrow", "parquet")
    from pyarrow import parquet

    try:
        frame = pd.read_parquet(io.BytesIO(content))
        schema = parquet.read_metadata(io.BytesIO(content)).schema
    except (OSError, ValueError) as error:
        raise OnlinefcError(f"The Parquet file is damaged ({error}). Export it again.") from None
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind == "i")
    # Spark and Hive write instants in this old type, which has no room for a zone.
    for name in (column.name for column in schema if column.physical_type == "INT96"):
        if name in frame and frame[name].dtype.kind == "M" and frame[name].dt.tz is None:
            frame[name] = frame[name].dt.tz_localize("UTC")
    return cells_of(frame, options.decimal)
