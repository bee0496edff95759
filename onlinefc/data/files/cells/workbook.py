"""The cells of an xlsx workbook."""

import io
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data.files.cells.contents import (
    HEAD_ROWS,
    Cells,
    sample_of,
    table_too_far_down,
    unused_columns,
)
from onlinefc.data.files.cells.header import Row, find_header
from onlinefc.data.files.cells.sheet_xml import check_size, sheets_as_xml, unsaved_formulas
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.numbers import Marks
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.vocabulary import BLANKS
from onlinefc.errors import OnlinefcError, listing, spelled, unknown

_MOST_ROWS_OF_TOTALS = 3


def read_workbook(content: bytes, options: FileOptions) -> Cells:
    """The table on the sheet that holds the readings."""
    from python_calamine import CalamineError, CalamineWorkbook

    xml = sheets_as_xml(content)
    for name, text in xml.items():
        if options.sheet == name or not isinstance(options.sheet, str):
            check_size(name, text)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in _wanted(list(xml), options.sheet)
        }
    except CalamineError as error:
        raise OnlinefcError(
            f"The xlsx workbook cannot be read ({error}). Save it as CSV."
        ) from None
    heads = {
        name: [list(map(_text, row)) for row in rows[:HEAD_ROWS]] for name, rows in sheets.items()
    }
    name = _with_readings(heads)
    _check_formulas(unsaved_formulas(content, xml[name]), sheets[name])
    return _cells(sheets[name], heads[name], options)


def _wanted(names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return [names[sheet]]
    if sheet not in names:
        raise unknown("sheet", sheet, names)
    return [str(sheet)]


def _with_readings(heads: dict[str, list[Row]]) -> str:
    """The one sheet that has rows with stamps, or else the longest."""
    if len(heads) == 1:
        return next(iter(heads))
    stamped = {name: sum(any(map(is_stamp, row)) for row in rows) for name, rows in heads.items()}
    tables = [name for name, rows in stamped.items() if rows > 5 or rows == max(stamped.values())]
    if len(tables) > 1 and any(stamped.values()):
        raise OnlinefcError(
            f"Several sheets hold readings: {listing(tables)}. Pass {spelled('sheet')}.",
            option="sheet",
        )
    return max(tables, key=lambda name: len(heads[name]))


def _check_formulas(unsaved: dict[int, str], rows: list[list[Any]]) -> None:
    """Refuse formulas with no value among the readings. A few below or above them are totals."""
    for line, cell in unsaved.items():
        row = rows[line - 1] if line <= len(rows) else []
        is_reading = any(v and (isinstance(v, float) or is_stamp(_text(v))) for v in row)
        if is_reading or len(unsaved) > _MOST_ROWS_OF_TOTALS:
            raise OnlinefcError(
                f"The cell {cell} holds a formula with no saved value. Open the workbook in a "
                "spreadsheet program and save it, or export values in place of formulas.",
                line=line,
            )


def _cells(rows: list[list[Any]], head: list[Row], options: FileOptions) -> Cells:
    if not any(map(any, head)):
        raise OnlinefcError("The sheet is empty. Export it again.")
    header = find_header(head, options.remembered.get("time_columns", ()))
    body, width = rows[header.first :], len(rows[0])
    if body and header.first == len(head):
        raise table_too_far_down(len(head))
    sample = sample_of(header, head[header.first :], width)
    flat = list(chain.from_iterable(body))
    values = {name: flat[place::width] for place, name in enumerate(sample)}
    columns = {name: _column(cells) for name, cells in values.items()}
    for name in unused_columns(header, columns):
        del columns[name], sample[name]

    def as_text(names: list[str]) -> pd.DataFrame:
        texts = {name: [_text(cell) or None for cell in values[name]] for name in names}
        return pd.DataFrame(texts, dtype=object)

    return Cells(
        columns,
        sample,
        len(body),
        Marks(options.decimal, None, "."),
        header.first + 1,
        preamble=header.preamble,
        units=dict(zip(sample_of(header, [], width), header.units, strict=False)),
        as_text=as_text,
    )


def _column(cells: Sequence[Any]) -> pd.Series:
    """Numbers or times if the cells are all such. Otherwise text, among which numbers stay so."""
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return pd.Series(np.array(cells, dtype=float))
    if kinds <= {datetime, date}:
        times = pd.DatetimeIndex(np.array(cells, dtype=object))
        if times.min().year > 1900:
            return pd.Series(times.round("s"))
    mixed = [cell if type(cell) is float else _text(cell) for cell in cells]
    if all(type(cell) is float or cell in BLANKS for cell in mixed):
        return pd.Series([cell if type(cell) is float else np.nan for cell in mixed])
    return pd.Series([None if cell == "" else cell for cell in mixed], dtype=object)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, datetime):
        if cell.year <= 1900:  # 24:00 in a column of clock times
            return f"{24 + cell.hour}:{cell.minute:02d}"
        return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, date):
        return _text(datetime.combine(cell, time()))
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}"
    return str(cell).removesuffix(".0")
