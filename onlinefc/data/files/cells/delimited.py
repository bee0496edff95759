"""Reads delimited text: the layout from its first rows, then the whole table through pandas."""

import codecs
import csv
import re
from itertools import accumulate, islice

import numpy as np
import pandas as pd

from onlinefc.data.files.cells.body import Body, open_quote
from onlinefc.data.files.cells.contents import (
    HEAD_ROWS,
    Cells,
    check_width,
    sample_of,
    table_too_far_down,
    unused_columns,
)
from onlinefc.data.files.cells.header import Row, find_header
from onlinefc.data.files.file_options import FileOptions, label_columns
from onlinefc.data.files.numbers import Marks, is_identifier, mark_shown, parse_number, usual_mark
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.vocabulary import BLANKS, HOUR, words_of
from onlinefc.errors import OnlinefcError, spelled

_HEAD_BYTES = 2**19
_LARGE = 2**16
_SEPARATORS = ["\t", ";", "|", ","]
# Quoted text, and the commas in stamps such as "Feb 13, 2026".
_NO_SEPARATORS = re.compile(r'"[^"]*"|,(?= (?:\d\d?:\d\d|\d{4}[, ]))|(?<=[a-z]\.),(?= \d)')
_FORMULA = re.compile(rb'(?<![^\n,;\t|])=(?="[^"\n]*")')  # ="007" keeps a cell as text in Excel
_PLAIN = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?", re.ASCII)


def _head_rows(content: bytes, separator: str) -> tuple[list[Row], list[int], list[int]]:
    """The first rows; and the byte and the line at which each starts."""
    head = content[:_HEAD_BYTES].splitlines(keepends=True)[: 10 * HEAD_ROWS]
    starts = [0, *accumulate(map(len, head))]
    text = (line.decode(errors="replace") for line in head)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows, lines = [], [1]
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            lines.append(reader.line_num + 1)
    except csv.Error:
        raise open_quote(lines[-1]) from None
    return rows, [starts[line - 1] for line in lines], lines


def _separator(content: bytes) -> str:
    """The character that most of the first lines hold, outside quotation marks."""
    head = content[:_HEAD_BYTES].splitlines()[:HEAD_ROWS]
    lines = [line[:400].decode(errors="replace") for line in head if line.strip()]
    bare = [_NO_SEPARATORS.sub("", line) for line in lines[:20] + lines[20:][-15:]]
    counts = {mark: sum(mark in line for line in bare) for mark in _SEPARATORS}
    # Stamps hold spaces, and numbers hold commas: each yields to a rarer character.
    for mark, count in counts.items():
        if count >= 0.8 * max(counts.values()) > 0.3 * len(bare):
            return mark
    if any(" " in line for line in bare):
        return " "
    raise OnlinefcError(
        f"Nothing seems to separate the cells of {[*lines, ''][0][:80]!r}. Pass "
        f"{spelled('separator')}, or remove any quotation marks around whole lines.",
        option="separator",
    )


def read_delimited(content: bytes, options: FileOptions) -> Cells:
    """The cells of the table in text that is encoded as UTF-8."""
    content = content.replace(b"\0", b"") if b"\0" in content else content
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content[:_HEAD_BYTES].strip():
        raise OnlinefcError("The file is empty. Export it again.")
    if b'="' in content[:_HEAD_BYTES]:
        content = _FORMULA.sub(b"", content)
    separator = options.separator or _separator(content)
    before, _, last = content[-200:].rpartition(b"\n")
    if last and separator.encode() in before and separator.encode() not in last:
        content = content[: -len(last)]  # still being written: half a stamp may read as another
    rows, places, lines = _head_rows(content, separator)
    check_width(max(map(len, rows)))
    header = find_header(rows, options.remembered.get("time_columns", ()))
    body = rows[header.first :]
    footer = [
        line.count(separator.encode()) + 1 for line in content[-2000:].splitlines()[-3:] if body
    ]
    width = max(len(header.names), *map(len, body), *footer, 1)
    if not body and content[places[-1] :].strip():
        raise table_too_far_down(len(rows))
    sample = sample_of(header, body, width)
    names = list(sample)

    labels = label_columns(options, names)
    plain = [name for name in names if name not in labels and _is_plain(name, sample[name])]
    telling = (cell for name in plain for cell in sample[name][:20])
    shown = mark_shown(telling)
    digits = {}
    # With another separator, the file was saved under other regional settings.
    if not shown and options.remembered.get("separator") == separator:
        shown, digits = options.remembered.get("decimal"), options.remembered.get("digits", {})
    marks = Marks(options.decimal, shown, usual_mark(separator, body[:1]), digits)
    decimal = marks.given or marks.shown or marks.usual or "."
    settled = [name for name in plain if _reads_as(decimal, sample[name], marks)]
    parser = Body(
        content,
        places[header.first],
        separator,
        decimal if decimal != separator else ".",
        names,
        lines[header.first] + options.skipped,
    )
    # Stamps come as bytes of one width, five times faster than as Python strings.
    widths = {
        name: f"S{max(map(len, cells)) + 5}"
        for name, cells in sample.items()
        if len(content) > _LARGE and name not in labels and all(map(is_stamp, cells[:3] or [""]))
    }
    frame = parser.read(types=dict.fromkeys(settled) | widths)
    columns = {name: frame[name] for name in names}
    doubtful = [name for name in settled if _is_doubtful(columns[name], sample[name], marks)]
    doubtful += [name for name in widths if not _is_whole(columns[name])]
    if doubtful:
        columns |= {str(name): cells for name, cells in parser.read(only=doubtful).items()}
    if b'"' in content:
        _check_quotes(columns, parser)
    for name in unused_columns(header, columns):
        del columns[name], sample[name]
    return Cells(
        columns,
        sample,
        len(frame),
        marks,
        parser.first_line,
        separator,
        parser.decimal,
        header.preamble,
        dict(zip(names, header.units, strict=False)),
        surplus=[name for name in names[len(header.names) :] if name in columns],
        as_text=lambda wanted: parser.read(only=wanted),
    )


def _check_quotes(columns: dict[str, pd.Series], parser: Body) -> None:
    """Refuse a cell that two stray quotation marks have made out of several rows."""
    for column in columns.values():
        if column.dtype.kind != "O":
            continue
        for cell in pd.unique(column.to_numpy()):
            lines = cell.splitlines()[1:] if isinstance(cell, str) else []
            if any(
                line.count(parser.separator) and re.search(r"\d[-/.:]\d", line) for line in lines
            ):
                raise open_quote(parser.first_line + int((column == cell).argmax()))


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


def _is_whole(column: pd.Series) -> bool:
    """Whether bytes of one width hold a column in full, and it is ASCII."""
    if column.dtype.kind != "S":
        return False
    cells = np.ascontiguousarray(column.to_numpy())
    characters, width = cells.view(np.uint8), cells.itemsize
    return bool(characters.max(initial=0) < 128 and not characters[width - 1 :: width].any())
