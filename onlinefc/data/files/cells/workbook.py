"""An xlsx workbook as comma-separated text, which is then read as any other."""

import io
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pandas as pd

from onlinefc.data.files.cells.delimited import head_rows
from onlinefc.data.files.numbers import parse_number
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.errors import OnlinefcError, listing, unknown


def sheet_text(content: bytes, sheet: str | int | None) -> bytes:
    """The sheet that holds the readings, as comma-separated text."""
    try:
        book = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise OnlinefcError(
            f"The xlsx workbook cannot be read ({error}). Save it as CSV."
        ) from None
    texts = {str(name): _as_csv(cells) for name, cells in book.items()}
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


def _as_csv(cells: pd.DataFrame) -> bytes:
    typed = {cell for cell in cells.to_numpy().ravel() if isinstance(cell, str) and "," in cell}
    if any((number := parse_number(cell)) and number.is_open for cell in typed):
        # True numbers say nothing of what the comma means in text such as 2,351.
        cells = cells.map(lambda cell: _without_point(cell) if isinstance(cell, float) else cell)
    return cells.map(_cell_text).to_csv(header=False, index=False).encode()


def _without_point(number: float) -> str:
    """1.25 as 125e-2."""
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}" if digits else ""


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
