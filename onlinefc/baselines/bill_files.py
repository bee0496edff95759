"""`read_bills`: from a table of bills to their periods."""

import io
import logging
from collections.abc import Iterable
from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.baselines.bills import Bills
from onlinefc.baselines.days import dates_of
from onlinefc.baselines.weather import Weather, as_weather, weather_column
from onlinefc.data import side_named
from onlinefc.data.files import (
    MONTH,
    FileOptions,
    Names,
    PathOrFile,
    find_columns,
    is_stamp,
    naming,
    read_cells,
    read_table,
    words_of,
)
from onlinefc.errors import OnlinefcError, listing, spelled
from onlinefc.timebase import DAY, Calendar, holidays_in, parse_stamps, to_seconds

logger = logging.getLogger("onlinefc")

_SIDES = {"start": {"first", "previous"}, "end": {"last", "current"}}
_DAYS = frozenset(["days", "ndays", "dage", "dagar", "dagen", "tage", "jours", "dias", "giorni"])
_NOT_LENGTH = frozenset(["degree", "heating", "cooling", "hdd", "cdd", "per"])
_ESTIMATED = frozenset(["e", "est", "estimate", "estimated"])
_ABOUT_A_MONTH, _LONGEST = 26, 400  # days


def read_bills(
    path: "PathOrFile | pd.DataFrame",
    weather: "Weather | None" = None,
    *,
    temperature: str | None = None,
    time: Names = None,
    stamped: Literal["end", "start"] | None = None,
    counters: Names = None,
    tz: str | None = None,
    country: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Bills:
    """Read bills or meter readings at uneven dates, for `signature` and `savings`.

    A row has the start and the end of its period, or the date of the reading that ends it, or
    its month. An estimated bill is joined to the next. The last five arguments are `read_csv`'s.

    Args:
        path: A file, or a DataFrame.
        weather: Outdoor temperatures, daily or finer: a file, a table or `ForecastData`.
        temperature: The weather's column. By default, the one whose name suggests it.
        time: The column of dates, or those of the start and the end.
        stamped: Whether a lone date is the "end" or the "start" of its period.
        counters: Columns that hold the meter's register, and not the use.
        tz: The zone in which the weather's days are counted.
    """
    if stamped not in (None, "end", "start"):
        raise OnlinefcError(f"stamped is 'end' or 'start', not {stamped!r}.", option="stamped")
    if country is not None:
        holidays_in(str(country), 2000)
    if isinstance(path, pd.DataFrame):
        spans, columns = _bills_in(*_of_frame(path, time), stamped, counters)
    else:
        options = FileOptions(
            dayfirst=dayfirst, decimal=decimal, separator=separator, encoding=encoding, sheet=sheet
        )
        frame, dates = _of_file(path, time, options)
        with naming(path):
            spans, columns = _bills_in(frame, dates, stamped, counters)
    data = None if weather is None else as_weather(weather, tz)
    temperature = temperature if data is None else weather_column(data, temperature)
    bills = Bills(spans, columns, data, temperature, Calendar(country))
    bills.temperatures(None, int(spans[0][0]), int(spans[1][-1]))
    return bills


def _of_frame(frame: pd.DataFrame, time: Names) -> tuple[pd.DataFrame, list[str]]:
    if isinstance(frame.index, pd.PeriodIndex):
        periods = {"start": frame.index.start_time, "end": (frame.index + 1).start_time}
        return frame.assign(**periods).rename(columns=str), list(periods)
    frame = frame.reset_index(drop=frame.index.dtype.kind in "iu").rename(columns=str)
    samples = {str(name): list(map(str, frame[name].dropna()[:50])) for name in frame}
    dates = _date_columns(samples, time)
    return frame.assign(**{name: parse_stamps(frame[name]) for name in dates}), dates


def _of_file(path: PathOrFile, time: Names, options: FileOptions) -> tuple[pd.DataFrame, list[str]]:
    """Bills are weeks apart, which tells 01/02 and 01/03 from two days in January."""
    content = None if isinstance(path, str | PathLike) else path.read()

    def opened() -> PathOrFile:
        if content is None:
            return path
        return io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)

    with naming(path):
        dates = _date_columns(read_cells(opened(), options).sample, time)
    frames, errors = [], []
    for dayfirst in (True, False) if options.dayfirst is None else (options.dayfirst,):
        try:
            table = read_table(
                opened(),
                times=dates,
                dayfirst=dayfirst,
                decimal=options.decimal,
                separator=options.separator,
                encoding=options.encoding,
                sheet=options.sheet,
            )
            frames.append(table.frame)
        except OnlinefcError as error:
            errors.append(error)
        if frames and _spacing(frames[-1][dates[-1]]) >= _ABOUT_A_MONTH:
            break
    if not frames:
        raise max(errors, key=lambda error: error.line or 0)
    return max(frames, key=lambda frame: _spacing(frame[dates[-1]])), dates


def _spacing(dates: "pd.Series[pd.Timestamp]") -> float:
    gaps = np.diff(np.unique(_day_numbers(dates))).tolist()
    return float(np.median(gaps)) if len(gaps) else 0.0


def _date_columns(samples: dict[str, list[str]], time: Names) -> list[str]:
    """The one column of dates, or those of the start and the end."""
    if not any(map(any, samples.values())):
        raise OnlinefcError("There are no bills below the header. Export them again.")
    found = find_columns(time, samples)
    if not found:
        found = [
            name
            for name, cells in samples.items()
            if 2 * sum(map(is_stamp, cells)) > len([cell for cell in cells if cell])
        ]
        named = [[name for name in found if _side(name) == side] for side in _SIDES]
        if all(len(names) == 1 for names in named) and named[0] != named[1]:
            found = [named[0][0], named[1][0]]
        elif len(found) == 2:
            found = []  # such as the dates of the reading and of the invoice
    if len(found) not in (1, 2):
        raise OnlinefcError(
            "Name the column of reading dates, or those of each bill's start and end, with "
            f"{spelled('time')}. Found: {listing(samples)}.",
            option="time",
        )
    return found


def _bills_in(
    frame: pd.DataFrame, dates: list[str], stamped: str | None, counters: Names
) -> tuple[tuple[Ints, Ints], dict[str, Floats]]:
    if frame[dates].isna().any(axis=None):
        raise OnlinefcError(f"A bill has no date in {listing(dates)}. Fill it in, or remove it.")
    frame = frame.drop_duplicates().sort_values(dates, kind="stable")
    numbers = {
        str(name): column.to_numpy(float, na_value=np.nan)
        for name, column in frame.items()
        if column.dtype.kind in "iuf"
    }
    if not numbers or not len(frame):
        raise OnlinefcError("There are no bills with a date and a number. Export them again.")
    is_estimated = _is_estimated(frame)
    lengths = [n for n in numbers if words_of(n) & _DAYS and not words_of(n) & _NOT_LENGTH]
    days = numbers.pop(lengths[0]) if lengths else None
    registers = find_columns(counters, numbers)
    if len(dates) == 2:
        first, stop = _between(*(_day_numbers(frame[name]) for name in dates))
    else:
        stamped = "end" if registers else stamped
        first, stop = _from_one_date(_day_numbers(frame[dates[0]]), dates[0], days, stamped)
    for name, values in numbers.items():
        if name in registers:
            rises = np.diff(values, prepend=np.nan)
            numbers[name] = np.where(rises >= 0, rises, np.nan)  # a fall is a new meter
    is_known = first < stop
    spans = first[is_known], stop[is_known]
    _check(*spans)
    return _joined(spans, {n: v[is_known] for n, v in numbers.items()}, is_estimated[is_known])


def _day_numbers(dates: "pd.Series[pd.Timestamp]") -> Ints:
    return to_seconds(pd.DatetimeIndex(dates).tz_localize(None)) // DAY


def _between(first: Ints, end: Ints) -> tuple[Ints, Ints]:
    """An end is a day of its bill, unless the next bill starts on it."""
    if (end < first).any():
        raise OnlinefcError(f"The bill from {_date(first[end < first])} ends before it starts.")
    apart = first[1:] - end[:-1]
    is_shared = np.count_nonzero(apart == 0) > np.count_nonzero(apart == 1)
    is_shared_here = np.append(np.where(np.isin(apart, (0, 1)), apart == 0, is_shared), is_shared)
    return first, end + ~is_shared_here


def _from_one_date(
    dates: Ints, name: str, days: Floats | None, stamped: str | None
) -> tuple[Ints, Ints]:
    """A period that has no known length comes out empty."""
    if len(twice := dates[1:][np.diff(dates) == 0]):
        raise OnlinefcError(f"Two bills are dated {_date(twice)}. Keep one meter's bills alone.")
    stamps = dates_of(dates)
    is_monthly = bool(stamps.is_month_start.all())
    if stamped is None:
        stamped = _side(name) or ("start" if is_monthly else "end")
        if is_monthly and not _side(name) and not words_of(name) & MONTH:
            logger.warning(
                "Each date in %r is taken as the start of its month. If the meter was read then, "
                "for the month before, give %s.",
                *(name, spelled("stamped", "end")),
            )
    months = dates.astype("datetime64[D]").astype("datetime64[M]")
    if stamped == "end" and stamps.is_month_end.all():
        dates, months, is_monthly = dates + 1, months + 1, True
    way = 1 if stamped == "start" else -1
    other = np.append(dates[1:], dates[-1]) if way > 0 else np.append(dates[0], dates[:-1])
    if days is not None:
        stated = dates + way * np.nan_to_num(days).astype(np.int64)
        # A count may take in both of its end days.
        other = np.where((days > 0) & (np.abs(stated - other) > 1), stated, other)
    elif is_monthly and len(dates) > 1:
        usual = int(np.median(np.diff(months).astype(int)))
        other = (months + way * usual).astype("datetime64[D]").astype(np.int64)
    return (dates, other) if way > 0 else (other, dates)


def _check(first: Ints, stop: Ints) -> None:
    if not len(first):
        raise OnlinefcError("One date gives no period. Give the start and the end of the bill.")
    if len(early := first[1:][first[1:] < stop[:-1]]):
        raise OnlinefcError(
            f"The bill from {_date(early)} overlaps the one before. Correct its dates, or keep "
            "one meter's bills alone."
        )
    if len(long := first[np.append(first[1:], stop[-1]) - first > 10 * _LONGEST]):
        raise OnlinefcError(f"The bill from {_date(long)} is ten years from the next. Correct it.")
    if len(long := first[stop - first > _LONGEST]):
        raise OnlinefcError(f"The bill from {_date(long)} is over {_LONGEST} days long.")


def _is_estimated(frame: pd.DataFrame) -> Bools:
    """Marked by a word such as "estimated", or by a yes in a column of that name."""
    found = np.zeros(len(frame), dtype=bool)
    for name, column in frame.items():
        words = column.astype(str).str.strip().str.casefold()
        if words_of(str(name)) & (_ESTIMATED - {"e"}):
            found |= words.isin(["1", "1.0", "true", "yes", "y", "x"]).to_numpy()
        if not words.isin(_ESTIMATED).all():
            found |= words.isin(_ESTIMATED).to_numpy()
    return found


def _joined(
    spans: tuple[Ints, Ints], columns: dict[str, Floats], is_estimated: Bools
) -> tuple[tuple[Ints, Ints], dict[str, Floats]]:
    """The next real reading corrects an estimate, so only their sum is real."""
    first, stop = spans
    is_joined = is_estimated[:-1] & (stop[:-1] == first[1:])
    starts = np.flatnonzero(np.append(True, ~is_joined))
    lasts = np.append(starts[1:], len(first)) - 1
    sums = {
        name: np.where(is_estimated[lasts], np.nan, np.add.reduceat(values, starts))
        for name, values in columns.items()
        if not words_of(name) & (_ESTIMATED - {"e"})
    }
    return (first[starts], stop[lasts]), sums


def _date(numbers: Iterable[int]) -> str:
    return str(np.datetime64(int(next(iter(numbers))), "D"))


def _side(name: str) -> str | None:
    """The end of a bill that a column of dates is named for."""
    return side_named(name) or next((s for s, own in _SIDES.items() if words_of(name) & own), None)
