"""Turns a column of written or numeric stamps into times, and tells day from month."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onlinefc.arrays import Floats, Ints
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.times.date_formats import Fields, Packed, Small, packed, split_stamps
from onlinefc.data.zone_names import ZONES, seasons
from onlinefc.errors import OnlinefcError, spelled

Times = NDArray[np.datetime64]

_NAT = np.iinfo(np.int64).min
_DAY = 86_400_000_000
_FIRST_YEAR, _LAST_YEAR = 1900, 2199
_MONTH_STARTS = (
    np.arange(f"{_FIRST_YEAR}-01", f"{_LAST_YEAR + 1}-02", dtype="datetime64[M]")
    .astype("datetime64[D]")
    .astype(np.int64)
)
_MONTH_LENGTHS = np.diff(_MONTH_STARTS).astype(np.int16)
_UNIX_SECONDS = (3e8, 4.2e9)  # 1979 to 2103
_SERIAL_DAYS = (25_569, 73_051)  # 1970 to 2100, in a spreadsheet's count


@dataclass(frozen=True)
class Stamps:
    """Times as the file gives them."""

    wall: Times  # the clock as written; NaT where unreadable
    offset: Floats  # minutes east of UTC; NaN where none is written
    dayfirst: bool | None = None
    habits: FileRecord = field(default_factory=lambda: FileRecord())  # to remember for later files

    def __getitem__(self, rows: NDArray[np.bool_ | np.int64]) -> Stamps:
        return replace(self, wall=self.wall[rows], offset=self.offset[rows])

    @property
    def instants(self) -> Times:
        """UTC where there is an offset, and the clock as written elsewhere."""
        if not ((self.offset > 0) | (self.offset < 0)).any():
            return self.wall
        seconds = (60 * np.nan_to_num(self.offset)).astype(np.int64)
        instants: Times = self.wall - seconds.astype("timedelta64[s]")
        return instants

    @property
    def seconds(self) -> Ints:
        """`instants` in whole seconds since 1970."""
        seconds: Ints = self.instants.view(np.int64) + 500_000
        seconds //= 1_000_000
        return seconds


def numeric_kind(values: Floats) -> str | None:
    """Whether numbers could be "compact", "unix" or "serial" stamps."""
    values = values[np.isfinite(values)][:500]
    if not len(values):
        return None
    if (values % 1 == 0).all() and values.min() >= 1e7 and values.max() < 1e14:
        texts = [str(int(value)) for value in values]
        if all(len(text) % 2 == 0 for text in texts):
            fields = split_stamps(packed(texts), {})
            if (_days(fields.year, fields.month, fields.day) != _NAT).mean() > 0.9:
                return "compact"
    middle = float(np.median(values))
    if _unix_unit(middle):
        return "unix"
    return "serial" if _SERIAL_DAYS[0] < middle < _SERIAL_DAYS[1] else None


def _unix_unit(value: float) -> float | None:
    """How many of the stamp's units make a second."""
    low, high = _UNIX_SECONDS
    return next((unit for unit in (1.0, 1e3, 1e6, 1e9) if low < value / unit < high), None)


def from_numbers(values: Floats | Ints, kind: str) -> Stamps:
    """Unix times, which are in UTC, or a spreadsheet's days, which are on the local clock."""
    if kind == "unix":
        unit = _unix_unit(float(np.nanmedian(values[:500]))) or 1.0
        seconds = values if unit == 1 else values / unit
    else:
        seconds = (values - _SERIAL_DAYS[0]) * 86_400
    impossible = ~((seconds > 0) & (seconds < _UNIX_SECONDS[1]))
    with np.errstate(invalid="ignore"):
        wall = (seconds if seconds.dtype.kind == "i" else seconds.round().astype(np.int64)) * 10**6
    wall[impossible] = _NAT
    offset = np.full(len(values), 0.0 if kind == "unix" else np.nan)
    return Stamps(wall.view("datetime64[us]"), offset)


def from_datetimes(column: pd.Series) -> Stamps:
    """Times that the file already holds as such."""
    index = pd.DatetimeIndex(column).as_unit("us")
    if index.tz is None:
        return Stamps(index.to_numpy(), np.full(len(index), np.nan))
    return Stamps(index.tz_convert(None).to_numpy(), np.zeros(len(index)))


def from_text(cells: Packed, options: FileOptions) -> Stamps:
    """Written stamps, in any mix of spellings."""
    fields = split_stamps(cells, ZONES | dict(seasons(options.tz or "UTC")))
    # Among days, a month heads a section or its total, and is no stamp.
    if fields.day.max(initial=0) <= 0:
        fields = replace(fields, day=-fields.day)
    dayfirst = None
    if fields.open_order.any():
        days, dayfirst = _settle_order(fields, cells, options)
        # A workbook makes dates, wrongly, of the cells that it can, and leaves the rest as text.
        if (converted := ~fields.open_order & (days != _NAT)).any():
            swapped = np.where(converted, _days(fields.year, fields.day, fields.month), _NAT)
            _check_not_swapped(days, swapped, cells[fields.open_order][0].decode().strip())
    else:
        days = _days(fields.year, fields.month, fields.day)
    wall = days * _DAY
    wall += fields.microseconds
    wall[days == _NAT] = _NAT
    return Stamps(wall.view("datetime64[us]"), fields.offset, dayfirst)


def _days(year: Small, month: Small, day: Small) -> Ints:
    """Days since 1970, or the code of NaT for a date that no calendar has."""
    if year.min(initial=100) < 100:
        year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    possible = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12)
    months = (((year - _FIRST_YEAR) * 12 + month - 1) * possible).astype(np.intp)
    days = _MONTH_STARTS[months]
    days += day - 1
    days[~possible | (day < 1) | (day > _MONTH_LENGTHS[months])] = _NAT
    return days


def _span(days: Ints, fields: Fields) -> int:
    """From the first row to the last: in days, or in months if the rows are monthly."""
    days = days[days != _NAT]
    if not fields.microseconds.any() and len(np.unique(days)) > 12:
        months = np.searchsorted(_MONTH_STARTS, days)
        if (_MONTH_STARTS[months] == days).all():
            return int(np.ptp(months))
    return int(np.ptp(days))


def _check_not_swapped(own: Ints, other: Ints, example: str) -> None:
    """Refuse dates whose day and month a spreadsheet has swapped wherever it could."""
    own, other = own[own != _NAT], other[own != _NAT]
    if (other != _NAT).all() or _is_sorted(own):
        return
    mended = np.where(other != _NAT, other, own)
    if np.ptp(mended) < np.ptp(own) and _is_sorted(mended):
        raise OnlinefcError(
            f"Dates such as {example!r} seem to have the day first in some rows and the "
            "month in others, as after a spreadsheet has saved the file. Export it again."
        )


def _is_sorted(days: Ints) -> bool:
    steps = np.diff(days)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _check_order_holds(
    usual: list[tuple[Ints, bool]], readings: list[tuple[Ints, bool]], fields: Fields, example: str
) -> None:
    """Refuse rows that leap a month at each midnight, and would run on with day for month."""
    if min(np.ptp(days) for days, _ in usual) < 28:
        return
    for days, dayfirst in readings:
        steps = np.diff(np.unique(days * _DAY + fields.microseconds))
        if steps.max(initial=0) <= _DAY // 12:
            raise OnlinefcError(
                f"Dates such as {example!r} seem to have the {'day' if dayfirst else 'month'} "
                "first, unlike those before, as after a spreadsheet has saved the file. Export it "
                f"again, or read it apart with {spelled('dayfirst', dayfirst)}.",
                option="dayfirst",
            )


def _settle_order(fields: Fields, cells: Packed, options: FileOptions) -> tuple[Ints, bool | None]:
    """The days, and whether the day comes first."""
    year, second, first, swap = fields.year, fields.month, fields.day, fields.open_order
    readings = [
        (_days(year, second, first), True),
        (_days(year, np.where(swap, first, second), np.where(swap, second, first)), False),
    ]
    example = cells[int(swap.argmax())].decode().strip()
    if (year[swap] < 100).all() and "." not in example[:8]:
        year_first = _days(np.where(swap, first, year), second, np.where(swap, year, first))
        readings.append((year_first, False))
    if options.dayfirst is None:
        _check_not_swapped(readings[0][0], readings[1][0], example)
        _check_not_swapped(readings[1][0], readings[0][0], example)
    else:
        readings = [reading for reading in readings if reading[1] == options.dayfirst]

    unreadable = [int((days == _NAT).sum()) for days, _ in readings]
    readings = [
        r for r, count in zip(readings, unreadable, strict=True) if count == min(unreadable)
    ]
    usual = [r for r in readings if r[1] == options.remembered.get("dayfirst")] or readings
    if len(usual) < len(readings) and not min(unreadable):
        _check_order_holds(usual, readings, fields, example)
    readings = usual
    if min(unreadable) == len(cells):
        return readings[0]
    # The same rows over a shorter span leave fewer gaps.
    spans = [_span(days, fields) for days, _ in readings]
    best, *tied = [r for r, span in zip(readings, spans, strict=True) if span == min(spans)]
    rivals = [days for days, dayfirst in tied if dayfirst != best[1]]
    if any(not np.array_equal(days, best[0]) for days in rivals):
        raise OnlinefcError(
            f"Dates such as {example!r} can be read with the day or the month first, and the "
            f"file does not show which. Pass {spelled('dayfirst', True)} or "
            f"{spelled('dayfirst', False)}.",
            option="dayfirst",
        )
    return best[0], (None if rivals else best[1])
