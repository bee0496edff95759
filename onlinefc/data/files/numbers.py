"""Reads numbers as people and spreadsheets write them, and tells the decimal mark."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onlinefc.arrays import Floats, Ints
from onlinefc.data.files.vocabulary import CURRENCY, PLACEHOLDER, UNIT
from onlinefc.data.text import TRUTHS, are_settings
from onlinefc.errors import OnlinefcError, spelled

_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d[\d.,' ]*?)(?P<exponent>e[-+]?\d{1,3})?(?P<trailing>-?)"
    rf" ?(?P<unit>{UNIT})?(?(open)\))",
    re.ASCII,
)
_MARKS = str.maketrans("−–’", "--'")
_OTHER = {".": ",", ",": "."}
_FORMS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}}))(?:[{mark}]\d*)?"
    )
    for mark, other in _OTHER.items()
}
_LONGEST = 64
_MOST_EXACT_DIGITS = 15


class ParsedNumber(NamedTuple):
    """What a cell is worth with each decimal mark: NaN where it cannot be read so."""

    point: float
    comma: float
    unit: str = ""

    @property
    def shows(self) -> str | None:
        """The decimal mark, if the cell can be read in only one way."""
        return "," if self.point != self.point else "." if self.comma != self.comma else None

    @property
    def is_open(self) -> bool:
        return self.shows is None and self.point != self.comma

    def value(self, mark: str) -> float:
        return self.point if (self.shows or mark) == "." else self.comma


@lru_cache(maxsize=4096)
def parse_number(cell: str) -> ParsedNumber | None:
    """The number in a cell, if there is one.

    >>> parse_number("1.123,6 kWh").value(".")
    1123.6
    """
    if len(cell) > _LONGEST:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_MARKS)
    match = _WRITTEN.fullmatch(cell.strip().lstrip("'").lower())
    if not match:
        return None
    digits, exponent = match["digits"].strip(), match["exponent"] or ""
    negative = match["open"] or "-" in match["sign"] + match["late_sign"] + match["trailing"]
    values = []
    for mark, form in _FORMS.items():
        readable = form.fullmatch(digits) and not (exponent and _OTHER[mark] in digits)
        plain = re.sub(f"[{_OTHER[mark]}' ]", "", digits).replace(",", ".") if readable else "nan"
        value = float(plain + exponent if readable else plain)
        values.append(-value if negative else value)
    if np.isnan(values).all():
        return None
    return ParsedNumber(values[0], values[1], match["unit"] or match["currency"] or "")


def is_identifier(cell: str) -> bool:
    """Whether a cell has more digits than a float can hold, as a meter's number has."""
    return len(cell) > _MOST_EXACT_DIGITS and cell.isdigit()


def mark_shown(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the telling cells show."""
    marks = Counter(n.shows for cell in cells if (n := parse_number(cell)) and n.shows)
    return marks.most_common(1)[0][0] if marks else None


def usual_mark(separator: str, rows: list[list[str]]) -> str:
    """Those who write semicolons between cells, or points in dates, write decimal commas."""
    dotted = any(re.match(r"\d\d?\.\d\d?\.\d\d", cell) for row in rows for cell in row)
    return "," if separator == ";" or (dotted and separator != ",") else "."


@dataclass(frozen=True)
class Marks:
    """What is known of the decimal mark from outside a column."""

    given: str | None  # by the user
    shown: str | None  # by other columns, or by earlier files
    usual: str | None  # in files with this separator
    digits: Mapping[str, int] = field(default_factory=dict)
    """Where only earlier files have `shown` it: the length of each column's largest whole part."""

    def settle(self, name: str, cells: Iterable[str]) -> str | None:
        """The decimal mark of a column, or None if it makes no difference."""
        numbers = {cell: number for cell in cells if (number := parse_number(cell))}
        open_cells = [cell for cell, number in numbers.items() if number.is_open]
        mark = self.given or mark_shown(numbers)
        if mark or not open_cells:
            return mark
        written = "." if "." in open_cells[0] else ","
        small = median(abs(numbers[cell].value(written)) for cell in open_cells)
        whole = [abs(n.point) for n in numbers.values() if n.point == n.comma != 0]
        # 764 and 998 beside 1.004 make sense only if the point marks thousands.
        near_thousands = [size for size in whole if 32 * small < size < 1000]
        if len(near_thousands) >= 3:
            return _OTHER[written]
        # After files of 42,5 and 43,1, nobody means 42.981 as forty-two thousand.
        is_absurd = written != self.shown and 100 * small > 10 ** self.digits.get(name, 99)
        if self.shown and not is_absurd:
            return self.shown
        if not near_thousands and (len(open_cells) > 2 if is_absurd else written == self.usual):
            return written
        example = numbers[open_cells[0]]
        raise OnlinefcError(
            f"{open_cells[0].strip()!r} in the column {name!r} can mean {example.point:g} or "
            f"{example.comma:g}, and the file does not show which. Pass {spelled('decimal', '.')} "
            f"for the first or {spelled('decimal', ',')} for the second.",
            option="decimal",
            column=name,
        )


class Converted(NamedTuple):
    values: Floats
    mark: str | None
    unreadable: Ints  # the rows with text that is no number
    units: NDArray[np.object_] | None  # the one beside each number, if any has one


def convert(
    name: str, cells: pd.Series, marks: Marks, *, force: bool = False, mixed: bool = False
) -> Converted | None:
    """A column of text as numbers, or None if it is mostly words and `force` is not set.

    A `mixed` column holds several sensors, and so may hold switches.
    """
    codes, found = pd.factorize(cells.to_numpy(dtype=object))
    distinct = [str(cell).strip() for cell in found]
    # A workbook's true numbers stand among its text, and say nothing of the decimal mark.
    numbers = [ParsedNumber(c, c) if isinstance(c, float) else parse_number(str(c)) for c in found]
    folded = [cell.lower() for cell in distinct]
    is_number = np.array([number is not None for number in numbers], dtype=bool)
    if not force and any(map(is_identifier, distinct[:1])):
        return None
    if mixed or not is_number.any():
        for place, cell in enumerate(folded):
            if cell in TRUTHS:
                numbers[place], is_number[place] = ParsedNumber(TRUTHS[cell], TRUTHS[cell]), True
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    others = np.flatnonzero(~is_number)
    words = [
        place for place in others if folded[place] and not PLACEHOLDER.fullmatch(folded[place])
    ]
    # A fault that lasts fills most of a column with one phrase, so variety counts too.
    if (
        not force
        and counts[words].sum() > counts[is_number].sum()
        and (len(words) * 3 > is_number.sum())
    ):
        return None
    settings = [folded[place] for place in words], (n.point for n in numbers if n)
    if not force and are_settings(*settings):
        return None

    mark = marks.settle(name, (cell for cell in found if isinstance(cell, str)))
    values = np.array([n.value(mark or ".") if n else np.nan for n in numbers] + [np.nan])
    unreadable = [place for place in others if folded[place]]
    units = np.array([*((n and n.unit) or None for n in numbers), None], dtype=object)
    return Converted(
        values[codes],
        mark,
        np.flatnonzero(np.isin(codes, unreadable)),
        units[codes] if any(units) else None,
    )
