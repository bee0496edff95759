"""Decides which columns give the time of each row, and reads them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from onlinefc.data.files import dates, words
from onlinefc.data.files.dates import Stamps
from onlinefc.data.files.delimited import Cells
from onlinefc.data.files.numbers import Marks, convert, parse_number
from onlinefc.data.files.options import Options, find_columns
from onlinefc.data.files.spelling import is_stamp, packed
from onlinefc.data.files.words import words_of
from onlinefc.errors import OnlinefcError, listing

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d\S*)?(?: ?[ap]\.?m\.?)?(?: ?[-–+a-z].*)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[T ]+(?:0?0[:.]00(?:[:.]00(?:\.0+)?)?|12:00(?::00)? AM)\s*$")
_RANGE = re.compile(r"(.{1,40}\d[:.]\d\d(?: ?[AaPp][Mm])?)( *[-–] *|\sto\s)(.{,40}\d[:.]\d\d.*)")
_SUFFIX = re.compile(r"[ap]m|(?:utc)?[-+]\d\d:\d\d|utc|[ep][sd]t|m[sd]t", re.IGNORECASE)
_NAMED_ZONE = re.compile(r"(?<![a-z])(?:utc|gmt) ?(?:([-+]\d\d?)(?::?(\d\d))?)?(?![a-z])")
_SMALL = re.compile(r"\d{1,6}(?:\.\d\d?|h\d*)?")
_TRIED = 30


@dataclass(frozen=True)
class Clock:
    """One reading of the time: a column of stamps, or a date and its further parts."""

    columns: tuple[str, ...]
    side: int | None = None  # in cells such as "00:00 - 01:00", 0 is the start and 1 the end
    suffix: str | None = None  # a column to read on to the end of each stamp

    @property
    def words(self) -> set[str]:
        return words_of(" ".join(self.columns))


def candidates(cells: Cells, options: Options) -> list[Clock]:
    """The clocks that the table offers, or the one that the user named."""
    if options.time:
        return _with_sides(Clock(tuple(find_columns(options.time, cells.columns))), cells)
    kinds = {name: _kind(name, sample) for name, sample in cells.sample.items()}
    stamps = [name for name, kind in kinds.items() if kind in ("stamp", "date")]
    if not any(len(set(cells.sample[name])) > 1 for name in stamps):
        stamps += _numeric_stamps(cells, anywhere=not stamps)
    clocks = [name for name, kind in kinds.items() if kind == "clock"]
    days = [name for name in stamps if kinds[name] != "stamp" and _is_daily(cells.sample[name])]
    hours = clocks or [n for n in _named(cells, words.HOUR) if n not in stamps and not kinds[n]][:1]
    minutes = [] if clocks else _named(cells, words.MINUTE)[:1]

    if days and hours and _once_a_day(cells.sample[days[0]], cells.sample[hours[0]]):
        hours = []
    found = [Clock((name,)) for name in stamps if not (hours and name in days)]
    if days:
        paired = days if len(days) == len(hours) else days[:1] * len(hours)
        found += [Clock((day, hour, *minutes)) for day, hour in zip(paired, hours, strict=True)]
    parts = [_named(cells, part)[:1] for part in (words.YEAR, words.MONTH, words.DAY)]
    if not found and all(parts):
        found = [Clock((*(part[0] for part in parts), *hours[:1], *minutes))]
    if not found:
        raise OnlinefcError(
            f"No column holds times that can be read. Found: {listing(cells.columns)}. Name the "
            "right one with time=, or check separator=."
        )
    suffix = _suffix(cells, cells.sample[found[0].columns[-1]])
    return [replace(side, suffix=suffix) for c in found for side in _with_sides(c, cells)]


def _once_a_day(dates: list[str], hours: list[str]) -> bool:
    """Whether rows are days, and their clock times something else, such as the time of a peak."""
    return len(set(filter(None, dates))) == len(dates) > 3 and len(set(hours)) > 1


def _suffix(cells: Cells, stamps: list[str]) -> str | None:
    """A column of AM and PM, or of offsets, for stamps that end in a bare time of day."""
    if not all(re.search(r"(?:^| |T)\d\d?:\d\d(?::\d\d)?$", cell) for cell in stamps[:1]):
        return None
    for name, sample in cells.sample.items():
        if sample and all(map(_SUFFIX.fullmatch, sample[:3])):
            return name
    return None


def _filled(sample: list[str]) -> list[str]:
    return [cell for cell in sample if cell][:_TRIED]


def _kind(name: str, sample: list[str]) -> str | None:
    """Whether a column is written as a "stamp", a "date" or a "clock" time."""
    cells = _filled(sample)
    if not any(":" in cell or len(cell) > 5 for cell in cells[:5]):
        return None
    starts = [match[1] if (match := _RANGE.fullmatch(cell)) else cell for cell in cells]
    if 2 * sum(map(is_stamp, starts)) >= len(cells):
        return "date" if _is_daily(sample) else "stamp"
    is_length = words_of(name) & {"duration", "offset", "sunrise", "sunset", "runtime", "dauer"}
    if 2 * sum(bool(_CLOCK.fullmatch(cell)) for cell in cells) >= len(cells) and not is_length:
        return "clock"
    return None


def _is_daily(sample: list[str]) -> bool:
    """Whether a column holds dates with no time of day."""
    cells = [_MIDNIGHT.sub("", cell) for cell in _filled(sample) if re.search(r"\d", cell)]
    return all(
        len(cell) <= 8 and float(cell) % 1 == 0
        if re.fullmatch(r"\d+(\.\d+)?", cell)
        else len(re.findall(r"\d\d?", cell)) <= 4 and ":" not in cell
        for cell in cells
    )


def _named(cells: Cells, names: frozenset[str]) -> list[str]:
    """The columns of small numbers that are called by one of these names."""
    extra = words.START | words.END | {"utc", "local", "of", "day", "num"}
    return [
        name
        for name, sample in cells.sample.items()
        if (found := words_of(name)) & names
        and found <= names | extra - (set() if names is words.HOUR else {"of", "day"})
        and 2 * sum(bool(_SMALL.fullmatch(cell)) for cell in _filled(sample)) > len(_filled(sample))
    ]


def _numeric_kind(sample: list[str]) -> str | None:
    numbers = [number.value(".") for cell in sample if (number := parse_number(cell))]
    enough = numbers and 2 * len(numbers) >= sum(map(bool, sample))
    return dates.numeric_kind(np.array(numbers)) if enough else None


def _numeric_stamps(cells: Cells, *, anywhere: bool) -> list[str]:
    """Columns of numbers that are times. A large meter reading must not pass for one."""
    named = [
        name
        for name in cells.sample
        if (own := words_of(name)) & words.TIME or (own and own <= words.START | words.END)
    ]
    if found := [name for name in named if _numeric_kind(cells.sample[name])]:
        return found
    for name, sample in cells.sample.items() if anywhere else ():
        numbers = [number.value(".") for cell in sample if (number := parse_number(cell))]
        steps = np.abs(np.diff(np.unique(numbers)))
        even = len(steps) > 1 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.6
        if (kind := _numeric_kind(sample)) and (even or (kind == "compact" and len(steps))):
            return [name]
    return []


def _with_sides(clock: Clock, cells: Cells) -> list[Clock]:
    """Two clocks if the cells are ranges, whose end could pass for an offset west of UTC."""
    sample = _filled(cells.sample[clock.columns[-1]])
    ranges = [match for cell in sample if (match := _RANGE.fullmatch(cell))]
    if not ranges or 2 * len(ranges) < len(sample):
        return [clock]
    start, dash, _ = ranges[0].groups()
    if dash != "-" or len(start) <= 5 or len({match[3] for match in ranges}) > 2:
        return [replace(clock, side=0), replace(clock, side=1)]
    return [clock]


def written(clock: Clock, cells: Cells) -> list[str]:
    """Each row's stamp as one piece of text."""
    parts = [_text(cells.columns[name]) for name in clock.columns]
    if clock.side is not None:
        parts[-1] = [_side(cell, clock.side) for cell in parts[-1]]
    if clock.suffix:
        pairs = zip(parts[-1], _text(cells.columns[clock.suffix]), strict=True)
        parts[-1] = [f"{cell} {suffix}".strip() for cell, suffix in pairs]
    if any(cell.isdigit() and len(cell) <= 4 for cell in parts[0][:_TRIED]) and len(parts) >= 3:
        parts[:3] = [list(map("-".join, zip(*parts[:3], strict=True)))]
    if len(parts) == 1:
        return parts[0]
    # A spreadsheet may show the date only on each day's first row.
    codes, days = pd.factorize(np.array(parts[0], dtype=object))
    dated = np.array([bool(day) for day in days])[codes]
    codes = codes[np.maximum.accumulate(np.where(dated, np.arange(len(codes)), 0))]
    days = np.array([_MIDNIGHT.sub("", day).strip() for day in days], dtype=object)[codes]
    hours = parts[1]
    if len(parts) > 2:
        hours = [f"{hour}:{minute:0>2}" for hour, minute in zip(hours, parts[2], strict=True)]
    elif any(hour.isdigit() and len(hour) > 2 for hour in hours[:500]):
        width = 6 if max(map(len, hours)) > 4 else 4
        hours = [hour and hour.zfill(width) for hour in hours]
    return [f"{day} {hour}" if hour else "" for day, hour in zip(days, hours, strict=True)]


def _text(column: pd.Series) -> list[str]:
    if column.dtype.kind == "O":
        return list(column.to_numpy(dtype=object, na_value="").tolist())
    if column.dtype.kind == "S":
        return list(column.to_numpy().astype(str).tolist())
    codes, found = pd.factorize(column)
    texts = [str(value).removesuffix(".0") for value in found]
    return list(np.array([*texts, ""], dtype=object)[codes].tolist())


def _side(cell: str, side: int) -> str:
    match = _RANGE.fullmatch(cell.strip())
    if not match:
        return cell
    if side == 0 or len(match[3]) > 11:
        return match[1 + 2 * side]
    return re.sub(r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[AaPp][Mm])?$", "", match[1]) + match[3]


def read_clock(clock: Clock, cells: Cells, options: Options) -> Stamps:
    """The time of every row by one clock."""
    name = clock.columns[0]
    column = cells.columns[name]
    alone = len(clock.columns) == 1 and not clock.suffix
    kind = _numeric_kind(cells.sample[name][:_TRIED]) if alone else None
    if alone and column.dtype.kind == "M":
        stamps = dates.from_datetimes(column)
    elif kind in ("unix", "serial"):
        if column.dtype.kind == "O":
            numbers = convert(name, column, Marks(cells.marks.given, ".", None), force=True)
            column = pd.Series(numbers.values) if numbers else column
        values = column.to_numpy(dtype=float, na_value=np.nan) if column.hasnans else column
        stamps = dates.from_numbers(np.asarray(values), kind)
    elif alone and clock.side is None and column.dtype.kind == "S":
        stamps = dates.from_text(column.to_numpy(), options)
    elif _numeric_kind(cells.sample[name][:_TRIED]) == "serial":
        days = dates.from_numbers(pd.to_numeric(column, errors="coerce").to_numpy(float), "serial")
        dated = {**cells.columns, name: pd.Series(days.wall)}
        stamps = dates.from_text(packed(written(clock, replace(cells, columns=dated))), options)
    else:
        stamps = dates.from_text(packed(written(clock, cells)), options)
    stated = stated_offset(clock, cells)
    if stated is None:
        return stamps
    return replace(stamps, offset=np.where(np.isnan(stamps.offset), stated, stamps.offset))


def stated_offset(clock: Clock, cells: Cells) -> float | None:
    """Minutes east of UTC, if the column's name or the file's preamble gives them."""
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", " ".join(clock.columns)).lower()
    if match := _NAMED_ZONE.search(name):
        hours, minutes = match[1] or "0", int(match[2] or 0)
        return 60 * int(hours) + (-minutes if hours.startswith("-") else minutes)
    for names, values in zip(cells.preamble, cells.preamble[1:], strict=False):
        facts = dict(zip(map(str.lower, names), values, strict=False))
        if number := parse_number(facts.get("utc_offset_seconds", "")):
            return number.value(".") / 60
    return None
