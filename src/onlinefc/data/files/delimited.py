"""Reads delimited text: the layout from its first rows, then the whole table through pandas."""

import csv
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import pandas as pd

from onlinefc.data.files.layout import Row, find_layout
from onlinefc.data.files.numbers import Marks, is_identifier, mark_shown, parse_number
from onlinefc.data.files.options import Options, find_columns, listed
from onlinefc.data.files.words import BLANKS, HOUR, words_of
from onlinefc.errors import OnlinefcError

HEAD_ROWS = 300
MOST_COLUMNS = 20_000
_HEAD_CHARACTERS = 2**20
_SAMPLE_CELLS = 4000
_SEPARATORS = [",", ";", "\t", "|", " "]
_PLAIN = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Cells:
    """A table before its times are read. A column holds numbers, times or text."""

    columns: dict[str, pd.Series]
    sample: dict[str, list[str]]  # the first rows, as text
    length: int
    marks: Marks
    first_line: int = 1
    separator: str | None = None
    preamble: list[Row] = field(default_factory=list)
    surplus: list[str] = field(default_factory=list)  # columns past the end of the header
    as_text: Callable[[str], pd.Series] | None = None  # reads a column again, as it is written


def head_rows(text: str, separator: str) -> tuple[list[Row], list[int], list[int]]:
    """The first rows; and the place in the text, and the line, at which each starts."""
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline="")
    reader = csv.reader(iter(head.readline, ""), delimiter=separator, skipinitialspace=True)
    rows, places, lines = [], [0], [1]
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            places.append(head.tell())
            lines.append(reader.line_num + 1)
    except csv.Error:
        raise _open_quote(lines[-1]) from None
    return rows, places, lines


def _open_quote(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"A cell from line {line} on never ends. Close or remove its quotation mark."
    )


def _separator(text: str, remembered: str | None) -> str:
    lines = [line for line in text[:_HEAD_CHARACTERS].splitlines()[:HEAD_ROWS] if line.strip()]
    # The library takes a tenth of a second to import, which an hourly job need not pay.
    if remembered and remembered != " " and all(remembered in line for line in lines[-3:]):
        return remembered
    from clevercsv import Detector

    sample = "\n".join(line[:400] for line in lines[-25:])
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def read_delimited(text: str, options: Options, separator: str | None = None) -> Cells:
    """The cells of the table in `text`."""
    text = text.lstrip("\ufeff").replace("\0", "")
    if not text or text.isspace():
        raise OnlinefcError("The file is empty. Export it again.")
    separator = separator or options.separator
    separator = separator or _separator(text, options.remembered.get("separator"))
    rows, places, lines = head_rows(text, separator)
    layout = find_layout(rows)
    body = rows[layout.first :]
    footer = [line.count(separator) + 1 for line in text[-2000:].splitlines()[-5:] if body]
    width = max(len(layout.names), *map(len, body), *footer, 1)
    if width > MOST_COLUMNS:
        raise OnlinefcError(
            f"The table has {width:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Give each time a row of its own."
        )
    names = [*layout.names, *[""] * (width - len(layout.names))]
    names = [name or f"column{place + 1}" for place, name in enumerate(names)]
    body = [row + [""] * (width - len(row)) for row in body[: max(20, _SAMPLE_CELLS // width)]]
    sample = {name: [row[place] for row in body] for place, name in enumerate(names)}

    labels = find_columns([*listed(options.series), *listed(options.stacked)[:1]], names)
    plain = [name for name in names if name not in labels and _is_plain(name, sample[name])]
    telling = (cell for name in plain for cell in sample[name][:20])
    shown = mark_shown(telling) or options.remembered.get("decimal")
    marks = Marks(options.decimal, shown, "," if separator == ";" else ".")
    decimal = marks.given or marks.shown or marks.usual or "."
    settled = [name for name in plain if _reads_as(decimal, sample[name], marks)]
    parser = _Parser(
        text[places[layout.first] :].encode(errors="replace"),
        separator,
        decimal if decimal != separator else ".",
        names,
        lines[layout.first],
    )
    frame = parser.read(numeric=settled)
    columns = {name: frame[name] for name in names}
    doubtful = [name for name in settled if _is_doubtful(columns[name], sample[name], marks)]
    if doubtful:
        columns |= {str(name): cells for name, cells in parser.read(only=doubtful).items()}
    for place, name in enumerate(names):
        unnamed = place >= len(layout.names) or not layout.names[place]
        if unnamed and columns[name].isna().all():
            del columns[name], sample[name]
    return Cells(
        columns,
        sample,
        len(frame),
        marks,
        parser.first_line,
        separator,
        layout.preamble,
        surplus=[name for name in names[len(layout.names) :] if name in columns],
        as_text=lambda name: parser.read(only=[name])[name],
    )


def _is_plain(name: str, sample: list[str]) -> bool:
    """Whether a column starts with bare numbers that are quantities."""
    cells = [cell for cell in sample[:20] if cell not in BLANKS]
    if words_of(name) & HOUR and any(cell[-3:-2] == "." for cell in cells):
        return False
    return all(_PLAIN.fullmatch(c) and parse_number(c) and not is_identifier(c) for c in cells)


def _reads_as(decimal: str, sample: list[str], marks: Marks) -> bool:
    """Whether pandas, given this decimal mark, reads the column as it is meant."""
    if marks.given or any((n := parse_number(cell)) and n.shows == decimal for cell in sample):
        return True
    try:
        return marks.settle("", sample) in (decimal, None)
    except OnlinefcError:
        return False


def _is_doubtful(column: pd.Series, sample: list[str], marks: Marks) -> bool:
    """Whether rows past the sample hold text, or the column's first decimal or thousands mark."""
    if column.dtype.kind not in "iuf":
        return True
    if column.dtype.kind != "f" or marks.given or any("." in c or "," in c for c in sample):
        return False
    return bool((column % 1 > 0).any())


@dataclass(frozen=True)
class _Parser:
    body: bytes
    separator: str
    decimal: str
    names: list[str]
    first_line: int

    def read(self, numeric: list[str] | None = None, only: list[str] | None = None) -> pd.DataFrame:
        """The table, with every column as text but those in `numeric`."""
        numbers = set(numeric or ())
        # A full first row tells pandas the width, however short the file's own rows are.
        ruler = self.separator.join("0" * len(self.names)).encode() + b"\n"
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    io.BytesIO(ruler + self.body),
                    sep=self.separator,
                    decimal=self.decimal,
                    header=0,
                    names=self.names,
                    usecols=only,
                    dtype={name: object for name in self.names if name not in numbers},
                    keep_default_na=False,
                    na_values={name: BLANKS if name in numbers else [""] for name in self.names},
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    float_precision="round_trip",
                )
        except pd.errors.ParserError as error:
            found = re.search(r"(line|row) (\d+)", str(error))
            if found and found[1] == "line":
                raise too_many_cells(self.first_line + int(found[2]) - 2) from None
            raise _open_quote(self.first_line + (int(found[2]) - 1 if found else 0)) from None


def too_many_cells(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"Line {line} has more cells than the header has names. If a decimal comma splits its "
        "numbers, quote them or save the file with semicolons; otherwise name every column."
    )
