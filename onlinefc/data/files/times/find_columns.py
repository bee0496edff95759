"""Decides which columns give the time of each row."""

import re
from dataclasses import replace

import numpy as np

from onlinefc.data.column_names import side_named
from onlinefc.data.files import vocabulary
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions, find_columns, label_columns
from onlinefc.data.files.numbers import parse_number
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.times.row_times import (
    MIDNIGHT,
    NO_DAY,
    TRIED,
    Clock,
    as_range,
    numeric_kind,
)
from onlinefc.data.files.vocabulary import words_of
from onlinefc.errors import OnlinefcError, listing, spelled

_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d\S*)?(?: ?[ap]\.?m\.?)?(?: ?[-–+a-z].*)?", re.IGNORECASE)
_SUFFIX = re.compile(
    r"[ap]m|(?:utc)?[-+]\d\d:\d\d|utc|[emp][sd]t|[ce]es?t|mes?z|gmt|bst", re.IGNORECASE
)
_SMALL = re.compile(r"\d{1,6}(?:\.\d\d?|h\d*| ?[AaPp][Mm]| ?[-–] ?\d\d?)?|0[.,]\d+(?:e0)?")


class NoTimesError(OnlinefcError):
    """A table in which no column holds times."""


def candidates(cells: Cells, options: FileOptions) -> list[Clock]:
    """The clocks that the table offers, or the one that the user named."""
    if options.time:
        return _with_sides(Clock(tuple(find_columns(options.time, cells.columns))), cells)
    kinds = {name: _kind(name, sample) for name, sample in cells.sample.items()}
    stamps = [name for name, kind in kinds.items() if kind in ("stamp", "date")]
    if not any(len(set(cells.sample[name])) > 1 for name in stamps):
        stamps += _numeric_stamps(cells, anywhere=not stamps)
    clocks = [name for name, kind in kinds.items() if kind == "clock"]
    days = [name for name in stamps if kinds[name] != "stamp" and _is_daily(cells.sample[name])]
    hours = (
        clocks
        or [n for n in _named(cells, vocabulary.HOUR) if n not in stamps and not kinds[n]][:1]
    )
    hours = hours or (_counting(cells, days[0], options) if days else [])
    minutes = [] if clocks else _named(cells, vocabulary.MINUTE)[:1]

    if days and hours and _once_a_day(cells, days[0], hours[0]):
        hours = []
    found = [Clock((name,)) for name in stamps if not (hours and name in days)]
    if days:
        paired = days if len(days) == len(hours) else days[:1] * len(hours)
        found += [Clock((day, hour, *minutes)) for day, hour in zip(paired, hours, strict=True)]
    parts = [
        _named(cells, part)[:1] for part in (vocabulary.YEAR, vocabulary.MONTH, vocabulary.DAY)
    ]
    if not found and all(parts):
        found = [Clock((*(part[0] for part in parts), *hours[:1], *minutes))]
    if not found:
        raise NoTimesError(
            f"No column holds times that can be read. Found: {listing(cells.columns)}. Name the "
            f"right one with {spelled('time')}, or check {spelled('separator')}.",
            option="time",
        )
    suffix = _suffix(cells, cells.sample[found[0].columns[-1]])
    return [replace(side, suffix=suffix) for c in found for side in _with_sides(c, cells)]


def _counting(cells: Cells, dates: str, options: FileOptions) -> list[str]:
    """A column that counts the hours or periods of each date, under a looser name or none."""
    for name, sample in cells.sample.items():
        named = words_of(name) & (vocabulary.HOUR | vocabulary.PERIOD | {"column"})
        if not named or name in (dates, *label_columns(options, cells.columns)):
            continue
        numbers = [int(cell) for cell in sample if cell.isdecimal() and len(cell) <= 4]
        steps = np.abs(np.diff(numbers))
        steps = steps[steps > 0]
        counts = len(steps) > 2 and np.isin(steps, (1, 100)).mean() > 0.7
        known = [dates, name] in options.remembered.get("clocks", ())
        counts &= 2 * len(set(cells.sample[dates])) <= len(sample)
        if known or (counts and (name[:6] != "column" or max(numbers) in (23, 24))):
            return [name]
    return []


def _once_a_day(cells: Cells, day: str, hour: str) -> bool:
    """Whether rows are days, and their clock times something else, such as the time of a peak."""
    dates, hours, names = cells.sample[day], cells.sample[hour], list(cells.sample)
    is_beside = names.index(hour) == names.index(day) + 1
    if is_beside and hour.lower() in vocabulary.HOUR and ":" in hours[0]:
        return False  # Date, Time: a meter that is read by hand each day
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
    return [cell for cell in sample if cell][:TRIED]


def _kind(name: str, sample: list[str]) -> str | None:
    """Whether a column is written as a "stamp", a "date" or a "clock" time."""
    cells = _filled(sample)
    if not any(":" in cell or len(cell) > 5 for cell in cells[:5]):
        return None
    if all(map(NO_DAY.match, cells)):
        return "clock"
    starts = [match[1] if (match := as_range(cell)) else cell for cell in cells]
    if 2 * sum(map(is_stamp, starts)) >= len(cells):
        return "date" if _is_daily(sample) else "stamp"
    is_length = words_of(name) & {"duration", "offset", "sunrise", "sunset", "runtime", "dauer"}
    if 2 * sum(bool(_CLOCK.fullmatch(cell)) for cell in cells) >= len(cells) and not is_length:
        return "clock"
    return None


def _is_daily(sample: list[str]) -> bool:
    """Whether a column holds dates with no time of day."""
    cells = [MIDNIGHT.sub("", cell) for cell in _filled(sample) if re.search(r"\d", cell)]
    return all(
        len(cell) <= 8 and float(cell) % 1 == 0
        if re.fullmatch(r"\d+(\.\d+)?", cell)
        else len(re.findall(r"\d\d?", cell)) <= 4 and ":" not in cell
        for cell in cells
    )


def _named(cells: Cells, names: frozenset[str]) -> list[str]:
    """The columns of small numbers that are called by one of these names."""
    extra = {"utc", "local", "num"} | ({"of", "day"} if names is vocabulary.HOUR else set())
    return [
        name
        for name, sample in cells.sample.items()
        if (found := words_of(name)) & names
        and all(map(side_named, found - names - extra))
        and 2 * sum(bool(_SMALL.fullmatch(cell)) for cell in _filled(sample)) > len(_filled(sample))
    ]


def _numeric_stamps(cells: Cells, *, anywhere: bool) -> list[str]:
    """Columns of numbers that are times. A large meter reading must not pass for one."""
    named = [
        name
        for name in cells.sample
        if (own := words_of(name)) & vocabulary.TIME or (own and all(map(side_named, own)))
    ]
    if found := [name for name in named if numeric_kind(cells.sample[name])]:
        return found
    for name, sample in cells.sample.items() if anywhere else ():
        numbers = [number.value(".") for cell in sample if (number := parse_number(cell))]
        steps = np.abs(np.diff(np.unique(numbers)))
        even = len(steps) > 1 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.6
        if (kind := numeric_kind(sample)) and (even or (kind == "compact" and len(steps))):
            return [name]
    return []


def _with_sides(clock: Clock, cells: Cells) -> list[Clock]:
    """Two clocks if the cells are ranges, whose end could pass for an offset west of UTC."""
    sample = _filled(cells.sample[clock.columns[-1]])
    ranges = [match for cell in sample if (match := as_range(cell))]
    if not ranges or 2 * len(ranges) < len(sample):
        return [clock]
    start, dash, _ = ranges[0].groups()
    if dash != "-" or len(start) <= 5 or len({match[3] for match in ranges}) > 2:
        return [replace(clock, side=0), replace(clock, side=1)]
    return [clock]
