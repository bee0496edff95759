"""Splits written stamps into their fields.

A column holds few shapes, a shape being a stamp with every digit made 0. Each shape is matched
once, and the digits of all its rows are then read by position, with no loop over rows.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.files.vocabulary import MONTHS, WEEKDAY, unaccented

Packed = NDArray[np.bytes_]
Small = NDArray[np.int16]

_LONGEST = 80
_BLOCK = 2**14  # rows that stay in the processor's cache
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MARKS = str.maketrans("年月日–−\u200e\u200f", "-- --  ")
_DATES = (
    r"(?P<year>0000)[-/. ] ?(?:(?P<month>00?)|(?P<name>[a-z]+))[-/. ] ?(?P<day>00?)\.?",
    r"(?P<day>00?)[-/.] ?(?P<either>00?)[-/.] ?(?P<year>0000|00)\.?",
    r"(?P<day>00?)(?:st|nd|rd|th|er)?[-/. ]*(?:de )?(?P<name>[a-z]+)[-/., ]*(?:de )?"
    r"(?P<year>0000|00)",
    r"(?P<name>[a-z]+)[-/. ]*(?P<day>00?)(?:st|nd|rd|th)?[-/, ]+(?P<year>0000|00)",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
)
_MONTHS = (
    r"(?P<year>0000)[-/m](?P<month>00)",
    r"(?P<month>00?)[-/](?P<year>0000)",
    r"(?P<name>[a-z]+)[-/., ]+(?P<year>0000)",
    r"(?P<year>0000)[-/ ](?P<name>[a-z]+)",
)
_CLOCK = (
    r"(?P<hour>00?)(?:[:.h]?(?P<minute>00)(?:[:.]?(?P<second>00)"
    r"(?:[.,](?P<fraction>0{1,6})0*)?)?)?(?:h| ?uhr)? ?(?:(?P<half>[ap])\.? ?m\.?)?"
)
_BETWEEN = r"(?:[t_:]|,? +(?:at |kl\.? |um |a |- )?|(?<=0{8}))"
_ZONE = (
    r" *\(?(?P<zone>[a-z]{1,5})? ?(?:(?P<sign>[-+])(?P<east>00?)(?::?(?P<east_minutes>00))?)?\)?"
    r"(?:\[[a-z_/]+\]| \([a-z ]+\)|(?:(?<=[-+]00:00)|(?<=z)) [a-z_]{3,})?"
)


@dataclass(frozen=True)
class Fields:
    """The parts of each stamp. Where `open_order`, day and month stand as they were written."""

    year: Small
    month: Small  # 0 where the text is no stamp
    day: Small  # -1 where the text names a whole month
    microseconds: Ints  # since midnight
    offset: Floats  # minutes east of UTC; NaN where none is written
    open_order: Bools


@cache
def _patterns() -> list[re.Pattern[str]]:
    weekday = rf"\s*'?(?:(?:{WEEKDAY})\.?,? +)?"
    rest = rf"(?:{_BETWEEN}{_CLOCK}{_ZONE}| ?(?P<utc>z|utc))?\s*"
    clock_first = rf"\s*(?=00?:){_CLOCK}{_ZONE},? +"
    year_last = r"(?P<name>[a-z]+) +(?P<day>00?) " + _CLOCK + _ZONE + r" (?P<year>0000)\s*"
    return [
        *(re.compile(weekday + date + rest) for date in _DATES),
        *(re.compile(rf"{clock_first}{date}\s*") for date in _DATES[:4]),
        re.compile(weekday + year_last),
        *(re.compile(rf"\s*{month}\s*") for month in _MONTHS),
    ]


@lru_cache(maxsize=4096)
def _match(shape: bytes) -> re.Match[str] | None:
    if len(shape) > _LONGEST:
        return None
    text = shape.decode().lower()
    for pattern in _patterns():
        match = pattern.fullmatch(text)
        if match and (match.groupdict().get("name") or "jan") in MONTHS:
            return match
    return None


def _ascii(text: str) -> bytes:
    if not text.isascii():
        text = unaccented(text).translate(_MARKS).replace("ø", "o")
    return text.encode("ascii", "replace")


def is_stamp(cell: str) -> bool:
    """Whether a cell is spelt as a date. A bare number does not count; a range does."""
    cell = re.split(r"\s(?:[-–]|to)\s", cell, maxsplit=1)[0]
    return len(cell) > 5 and not cell.isdigit() and bool(_match(_ascii(cell).translate(_ZEROS)))


def packed(cells: Sequence[str]) -> Packed:
    """Text as ASCII of one width, which is how `split_stamps` takes it."""
    parts = _ascii("\0".join(cells)).split(b"\0")[: len(cells)]
    return np.array(parts, dtype=f"S{min(max(map(len, parts), default=0), _LONGEST) + 1}")


def split_stamps(cells: Packed, zones: Mapping[str, float]) -> Fields:
    """The fields of every cell. `zones` gives the hours east of UTC of each zone's name."""
    count = len(cells)
    year, month, day = np.zeros((3, count), dtype=np.int16)
    microseconds = np.zeros(count, dtype=np.int64)
    fields = Fields(year, month, day, microseconds, np.full(count, np.nan), np.zeros(count, bool))
    characters = np.ascontiguousarray(cells).view(np.uint8).reshape(count, cells.itemsize)
    for start in range(0, count, _BLOCK):
        for shape, rows in _shapes(characters[start : start + _BLOCK], start):
            if match := _match(shape.rstrip(b"\0")):
                _fill(fields, rows, match, _Digits(match, characters[rows]), zones)
    return fields


def _shapes(block: NDArray[np.uint8], start: int) -> Iterator[tuple[bytes, Ints | slice]]:
    """Each shape in a block of rows, with the rows that have it."""
    digits = block - ord("0")
    shapes = block - digits * (digits < 10)
    if np.array_equal(shapes[1:], shapes[:-1]):
        yield shapes[0].tobytes(), slice(start, start + len(block))
        return
    changes = np.flatnonzero(np.append(True, (shapes[1:] != shapes[:-1]).any(axis=1)))
    found, codes = np.unique(shapes[changes].view(f"S{block.shape[1]}"), return_inverse=True)
    codes = np.repeat(codes.ravel(), np.diff(changes, append=len(block)))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for shape, rows in zip(found, groups, strict=True):
        yield bytes(shape), start + rows


@dataclass(frozen=True)
class _Digits:
    """Reads the number that a group of the match covers, in each row of one shape."""

    match: re.Match[str]
    characters: NDArray[np.uint8]

    def __getitem__(self, group: str) -> NDArray[np.int32]:
        value = np.zeros(len(self.characters), dtype=np.int32)
        for place in range(*self.match.span(group)):
            value *= 10
            value += self.characters[:, place] & 15
        return value


def _fill(
    fields: Fields,
    rows: Ints | slice,
    match: re.Match[str],
    digits: _Digits,
    zones: Mapping[str, float],
) -> None:
    written = match.groupdict()
    name = written.get("name")
    if "day" not in written:
        fields.year[rows], fields.day[rows] = digits["year"], -1
        fields.month[rows] = MONTHS[name] if name else digits["month"]
        return
    zone = written["zone"] or written.get("utc")
    if zone and zone not in zones:
        return
    if written["sign"]:
        sign = -1 if written["sign"] == "-" else 1
        fields.offset[rows] = sign * (60 * digits["east"] + digits["east_minutes"])
    elif zone:
        fields.offset[rows] = 60 * zones[zone]

    hour, minute, second = digits["hour"], digits["minute"], digits["second"]
    if written["half"]:
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (written["half"] == "p"))
    seconds = (hour * 60 + minute) * 60 + second
    possible = (minute < 60) & (second <= 60) & (seconds < 25 * 3600)
    fraction = digits["fraction"] * 10 ** (6 - len(written["fraction"] or ""))
    fields.microseconds[rows] = seconds.astype(np.int64) * 1_000_000 + fraction

    open_order = "either" in written
    month = MONTHS[name] if name else digits["either" if open_order else "month"]
    fields.month[rows] = possible * month
    fields.year[rows] = digits["year"]
    fields.day[rows] = digits["day"]
    fields.open_order[rows] = open_order
