"""Reads the time of every row from the columns that give it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd

from onlinefc.data.files import vocabulary
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.numbers import Marks, convert, parse_number
from onlinefc.data.files.times import day_or_month
from onlinefc.data.files.times.date_formats import packed
from onlinefc.data.files.times.day_or_month import Stamps
from onlinefc.data.files.times.hour_numbers import (
    interval_ends,
    periods_in_a_day,
    with_late_midnights,
)
from onlinefc.data.files.times.stated_zone import stated_offset
from onlinefc.data.files.vocabulary import words_of
from onlinefc.errors import OnlinefcError

TRIED = 30  # cells that are looked at to tell what a column holds
MIDNIGHT = re.compile(r"[T ]+(?:0?0[:.]00(?:[:.]00(?:\.0+)?)?|12:00(?::00)? AM)\s*$")
# Access and Python write a time of day under the first day of their calendars.
NO_DAY = re.compile(r"^(?:1899-12-30|(?:30.12|12.30).1899|1900-01-01)[T ]+(?=\d\d?:)")
_RANGE = re.compile(r"(.{1,40}\d[:.]\d\d(?: ?[AaPp][Mm])?)( *[-–] *|\sto\s)(.{,40}\d[:.]\d\d.*)")
_HOUR_RANGE = re.compile(r"(\d\d?)( *[-–] *)(\d\d?)")
_COUNT = re.compile(r"\s*0?([1-9]\d?|100)(?::00)?\s*")


@dataclass(frozen=True)
class Clock:
    """One reading of the time: a column of stamps, or a date and its further parts."""

    columns: tuple[str, ...]
    side: int | None = None  # in cells such as "00:00 - 01:00", 0 is the start and 1 the end
    suffix: str | None = None  # a column to read on to the end of each stamp

    @property
    def words(self) -> set[str]:
        return words_of(" ".join(self.columns))


def as_range(cell: str) -> re.Match[str] | None:
    """The start, the dash and the end of a cell such as "22:00 - 23:00" or "22-23"."""
    return _RANGE.fullmatch(cell) or _HOUR_RANGE.fullmatch(cell)


def numeric_kind(sample: list[str]) -> str | None:
    """As `day_or_month.numeric_kind`, if most of the cells are numbers."""
    numbers = [number.value(".") for cell in sample if (number := parse_number(cell))]
    enough = numbers and 2 * len(numbers) >= sum(map(bool, sample))
    return day_or_month.numeric_kind(np.array(numbers)) if enough else None


def read_clock(clock: Clock, cells: Cells, options: FileOptions) -> Stamps:
    """The time of every row by one clock."""
    name = clock.columns[0]
    column, kind = cells.columns[name], numeric_kind(cells.sample[name][:TRIED])
    alone = len(clock.columns) == 1 and not clock.suffix
    stated = stated_offset(clock.columns, cells, options.tz)
    if alone and column.dtype.kind == "M":
        stamps = day_or_month.from_datetimes(column)
        if not options.times and not cells.zone:
            stamps = with_late_midnights(stamps, options)
    elif alone and kind in ("unix", "serial"):
        stamps = _from_numbers(name, cells, kind)
    else:
        if kind == "serial":
            days = pd.Series(_from_numbers(name, cells, kind).wall)
            cells = replace(cells, columns={**cells.columns, name: days})
        local = options if stated is None else replace(options, tz="UTC")
        stamps = _numbered(clock, cells, local) or _from_text(clock, cells, options)
    if stated is None:
        return stamps
    return replace(stamps, offset=np.where(np.isnan(stamps.offset), stated, stamps.offset))


def _from_numbers(name: str, cells: Cells, kind: str) -> Stamps:
    column = cells.columns[name]
    if column.dtype.kind == "O":
        numbers = convert(name, column, Marks(cells.marks.given, ".", None), force=True)
        column = pd.Series(numbers.values) if numbers else column
    values = column.to_numpy(dtype=float, na_value=np.nan) if column.hasnans else column
    return day_or_month.from_numbers(np.asarray(values), kind)


def _from_text(clock: Clock, cells: Cells, options: FileOptions) -> Stamps:
    column = cells.columns[clock.columns[0]]
    is_packed = clock == Clock(clock.columns[:1]) and column.dtype.kind == "S"
    stamps = day_or_month.from_text(
        column.to_numpy() if is_packed else packed(written(clock, cells)), options
    )
    return stamps if options.times else with_late_midnights(stamps, options)


def _numbered(clock: Clock, cells: Cells, options: FileOptions) -> Stamps | None:
    """The stamps, if the clock is a date and the number of an interval, counted from 1."""
    name = clock.columns[-1]
    if len(clock.columns) not in (2, 4) or clock.suffix or not _are_counts(cells.sample[name][:2]):
        return None
    codes, texts = pd.factorize(np.array(_parts(clock, cells)[-1], dtype=object))
    if not _are_counts(texts):
        return None
    found = np.array([int(match[1]) if (match := _COUNT.fullmatch(t)) else 0 for t in texts])
    highest, named = int(found.max()), words_of(name)
    count = options.remembered.get("periods")
    # Part of one day shows nothing, but a settlement period is usually half an hour.
    is_one_day = len(set(cells.sample[clock.columns[0]])) == 1
    if is_one_day and "settlement" in named and not named & vocabulary.HOUR and highest <= 50:
        count = count or 48
    if count is None and len(found) > 0.9 * highest:
        count = periods_in_a_day(highest)
    if count is None and named & vocabulary.PERIOD and ":" not in "".join(texts):
        raise OnlinefcError(
            f"{name!r} counts to {highest}, which does not show how long its intervals are. "
            "Export whole days of hours, half hours or quarters."
        )
    if count is None and highest > 25:
        return None
    numbers = found[codes]
    midnights = pd.Series(np.where(numbers > 0, "0:00", ""), dtype=object)
    days = written(clock, replace(cells, columns={**cells.columns, name: midnights}))
    return interval_ends(
        day_or_month.from_text(packed(days), options), numbers, count or 24, options
    )


def _are_counts(cells: Iterable[str]) -> bool:
    """Whether cells are whole numbers from 1, or whole hours. Those with no digit are remarks."""
    counts = [_COUNT.fullmatch(cell) for cell in cells if re.search(r"\d", cell)]
    return bool(counts) and all(counts)


def _parts(clock: Clock, cells: Cells) -> list[list[str]]:
    """The text of each column, but for the sum of the hours in a last row of totals."""
    parts = [_text(cells.columns[name]) for name in clock.columns]
    days = parts[0]
    if len(parts) > 1 and len(days) > 2 and all(days[:3]):
        for row in takewhile(lambda row: not re.search(r"\d", days[row]), range(len(days))[::-1]):
            parts[-1][row] = ""
    return parts


def written(clock: Clock, cells: Cells) -> list[str]:
    """Each row's stamp as one piece of text."""
    parts = _parts(clock, cells)
    if clock.side is not None:
        parts[-1] = [_side(cell, clock.side) for cell in parts[-1]]
    if clock.suffix:
        pairs = zip(parts[-1], _text(cells.columns[clock.suffix]), strict=True)
        parts[-1] = [f"{cell} {suffix}".strip() for cell, suffix in pairs]
    if any(cell.isdigit() and len(cell) <= 4 for cell in parts[0][:TRIED]) and len(parts) >= 3:
        parts[:3] = [list(map("-".join, zip(*parts[:3], strict=True)))]
    if len(parts) == 1:
        return parts[0]
    # A spreadsheet may show the date only on each day's first row.
    codes, days = pd.factorize(np.array(parts[0], dtype=object))
    dated = np.array([bool(day) for day in days])[codes]
    codes = codes[np.maximum.accumulate(np.where(dated, np.arange(len(codes)), 0))]
    days = np.array([MIDNIGHT.sub("", day).strip() for day in days], dtype=object)[codes]
    hours = _times_of_day(*parts[1:3])
    return [f"{day} {hour}" if hour else "" for day, hour in zip(days, hours, strict=True)]


def _times_of_day(hours: list[str], minutes: list[str] | None = None) -> list[str]:
    """Spelt out where they are in two columns, like 930, or a spreadsheet's share of a day."""
    if minutes is not None:
        return [f"{hour}:{minute:0>2}" for hour, minute in zip(hours, minutes, strict=True)]
    if hours and NO_DAY.match(hours[0]):
        return [NO_DAY.sub("", hour) for hour in hours]
    if any(hour.isdigit() and len(hour) > 2 for hour in hours[:500]):
        width = 6 if max(map(len, hours)) > 4 else 4
        return [hour and hour.zfill(width) for hour in hours]
    if any(re.match(r"0[.,]\d{3}", hour) for hour in hours[:500]):
        shares = {
            hour: number.value("," if "," in hour else ".")
            for hour in set(hours)
            if (number := parse_number(hour))
        }
        spelt = {h: "{}:{:02d}".format(*divmod(round(x * 1440), 60)) for h, x in shares.items()}
        return [spelt.get(hour, hour) for hour in hours]
    return hours


def _text(column: pd.Series) -> list[str]:
    if column.dtype.kind == "O":
        cells = column.to_numpy(dtype=object, na_value="").tolist()
        return [cell if type(cell) is str else str(cell).removesuffix(".0") for cell in cells]
    if column.dtype.kind == "S":
        return list(column.to_numpy().astype(str).tolist())
    codes, found = pd.factorize(column)
    texts = [str(value).removesuffix(".0") for value in found]
    return list(np.array([*texts, ""], dtype=object)[codes].tolist())


def _side(cell: str, side: int) -> str:
    match = as_range(cell.strip())
    if not match:
        return cell
    if side == 0 or len(match[3]) > 11 or match[1].isdigit():
        return match[1 + 2 * side]
    return re.sub(r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[AaPp][Mm])?$", "", match[1]) + match[3]
