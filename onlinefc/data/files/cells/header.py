"""Finds the table among a file's first rows: below any preamble, with its column names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from onlinefc.data.files.numbers import parse_number
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.vocabulary import TIME, UNIT, tidy, unit_key, words_of
from onlinefc.errors import OnlinefcError, spelled

Row = list[str]

_IN_UNITS_ROW = re.compile(
    rf"|-+|[\[(].*[\])]|{UNIT}|units?|enhed|einheit|unit[eé]|utc|local|text|ts|rn|avg|smp|tot"
    r"|(?:yy|dd|mm|tt|hh)[-ymdhstj:./ ]+"
)
_TYPE = re.compile(
    r"analog|digital|binary|status|counter|gauge|number|numeric|decimal|real|double|single|float"
    r"|u?int|integer|bigint|long|bool|boolean|str|string|text|n?(?:var)?char|enum|object|zahl|dbl"
    r"|date|time|datetime|timestamp|average|avg|mean|mittelwert"
)
_BESIDE_TYPE = {"precision", "system", "value", "input", "output"}
_ABOUT_THE_EXPORT = {"zone", "range", "format", "export", "exported", "created", "report"}


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column that the header leaves unnamed
    first: int  # the first row below the header
    preamble: list[Row]
    units: Sequence[str] = ()  # by column, from the rows between the names and the readings


def find_header(rows: list[Row], time_columns: Collection[str] = ()) -> Header:
    """Where the table starts, and what its columns are called. `time_columns` may be known."""
    headers = (place for place, row in enumerate(rows) if set(time_columns) <= set(row))
    top = next(headers, 0)
    first = _first_reading(rows[top:])
    first = None if first is None else top + first
    above = [place for place in range(len(rows) if first is None else first) if any(rows[place])]
    if first is None:
        place = max(reversed(above), key=lambda place: min(_filled(rows[place]), 2), default=0)
        header = rows[place] if above else []
        # Rows of readings, then, and no header that has yet to get its first.
        is_table = len(above) > 3 and all(_has_number(rows[place]) for place in above[-3:])
        dated = [c for c in header if len(re.findall(r"\d\d+", c)) >= 3 and c[-1:] != ")"]
        if dated or is_table:
            raise OnlinefcError(
                f"No column holds times that can be read, such as {[*dated, *header][0][:80]!r}. "
                f"Write them as 2026-02-01 13:00, or check {spelled('separator')}."
            )
        return Header(_names(header), len(rows), rows[:place])

    reading = rows[first]
    # Remarks may stand between the header and the readings.
    wide = [place for place in above if _could_name(rows[place], reading)]
    if not wide:
        return Header(_invented_names(reading), first, rows[:first])
    place = wide.pop()
    units: Row = []
    while wide and wide.pop() == place - 1:
        if _holds_units(rows[place], rows[place - 1]):
            units = max(units, rows[place], key=_count_units)
        elif not _holds_types(rows[place], rows[place - 1]):
            break
        place -= 1
    unnamed = [""] * _lacks_row_names(rows[place], rows[first : first + 3])
    return Header(_names(unnamed + rows[place]), first, rows[:place], unnamed + units)


def _lacks_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table numbers the rows, and has no name for that column."""
    reading = body[0]
    if [row[:1] for row in body] != [["1"], ["2"], ["3"]] or len(header) != len(reading) - 1:
        return False
    pairs = zip(header, reading, strict=False)
    fits = any(words_of(name) & TIME and is_stamp(cell) for name, cell in pairs)
    return any(row[-1] for row in body) and not (fits and not words_of(header[0]) & TIME)


def _has_number(row: Row) -> bool:
    return any(map(parse_number, row[1:12]))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _kind(row: Row) -> tuple[tuple[int, ...], int]:
    """The columns that hold stamps, and how strongly the row looks like a reading."""
    stamps = tuple(place for place, cell in enumerate(row) if is_stamp(cell))
    numbers = sum(parse_number(cell) is not None for cell in row[:12])
    if stamps:
        return stamps, 4 if numbers else 1
    return (), 2 if numbers >= 2 and 2 * numbers >= _filled(row[:12]) - 2 else 0


def _first_reading(rows: list[Row]) -> int | None:
    kinds = []
    votes: Counter[tuple[int, ...]] = Counter()
    for row in rows:
        stamps, weight = _kind(row)
        kinds.append((stamps, weight))
        votes[stamps] = votes.pop(stamps, 0) + weight
        if stamps and votes[stamps] > 100:
            break
    if not votes.total():
        return None
    table = max(reversed(votes), key=votes.__getitem__)
    alike = [place for place, (stamps, weight) in enumerate(kinds) if stamps == table and weight]
    strongest = max(kinds[place][1] for place in alike)
    width = Counter(len(rows[place]) for place in reversed(alike)).most_common(1)[0][0]
    first = next(
        (place for place in alike if kinds[place][1] == strongest and len(rows[place]) == width),
        alike[0],
    )
    # Earlier readings may lack a value or an end, or have a damaged stamp.
    for place in reversed(range(first)):
        stamps, weight = kinds[place]
        if set(stamps) & set(table) or (weight and not _is_header(rows[place], table)):
            first = place
        elif _filled(rows[place]) > 1 or _could_name(rows[place], rows[first]):
            break
    return first


def _is_header(row: Row, stamp_columns: tuple[int, ...]) -> bool:
    """Whether a row with numbers in it is still a header, as when meters name the columns."""
    cells = [row[place] for place in stamp_columns or (0,) if place < len(row)]
    return not cells or not cells[0][:1].isdigit()


def _could_name(row: Row, reading: Row) -> bool:
    if _filled(row) == 1:
        return len(row) == len(reading) and (len(row) == 1 or not row[0])
    return _filled(row) > 1 and 2 * len(row) >= _filled(reading)


def _holds_units(row: Row, above: Row) -> bool:
    cells = [cell.lower().replace("²", "2").replace("³", "3") for cell in row]
    units = sum(bool(_IN_UNITS_ROW.fullmatch(cell)) for cell in cells)
    return _is_covered(row, above) and 3 * units > 2 * len(row)


def _count_units(row: Row) -> tuple[int, int]:
    return sum(bool(re.fullmatch(UNIT, unit_key(cell))) for cell in row), len(row)


def _holds_types(row: Row, above: Row) -> bool:
    """Whether a row says what kind of value each column has, below a row of names."""
    types = all(not cell or _is_type(cell) for cell in row[1:])
    are_values = any(parse_number(cell) or is_stamp(cell) for cell in above)
    if len(row) == 2:  # "Date,Counter" may stand below "Building,Town hall"
        types &= bool(words_of(above[0]) & TIME or not above[0])
    is_remark = words_of(above[0]) & _ABOUT_THE_EXPORT
    return types and _is_covered(row, above) and not are_values and not is_remark


def _is_type(cell: str) -> bool:
    words = words_of(cell.lower()) - _BESIDE_TYPE
    return bool(words) and all(map(_TYPE.fullmatch, words))


def _is_covered(row: Row, above: Row) -> bool:
    """Whether the row above has a cell for each of this one's. That of the stamps may be empty."""
    return len(above) >= len(row) and _filled(above) + (not above[0]) >= _filled(row)


def _names(header: Row) -> list[str]:
    """The names, with a number after each that is repeated."""
    copies: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(header):
        name = tidy(cell.lstrip("#") if place == 0 else cell)
        while name and copies[name]:
            copies[name] += 1
            name = f"{name}.{copies[name] - 1}"
        copies[name] += 1
        names.append(name)
    return names


def _invented_names(reading: Row) -> list[str]:
    return [f"column{place + 1}" for place in range(len(reading))]
