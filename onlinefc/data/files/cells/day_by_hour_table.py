"""Unfolds a table of days against times of day, either way round."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.data.column_names import says_start
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions, label_columns, listed
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.times.hour_numbers import periods_in_a_day
from onlinefc.data.files.times.row_times import numeric_kind
from onlinefc.data.files.vocabulary import TIME, UNIT, words_of

_CLOCK = re.compile(
    r"(?:[^\W\d]+[ _]?)?[\[(<{']?(\d\d?:\d\d(?::00)?(?: ?(?i:[ap]m))?(?: ?[-–] ?\d\d?:\d\d)?)"
    rf"[\])>}}']?(?:[ _]?[\[(]?(?i:{UNIT}|uhr)[\])]?)?(?:\.\d)?"
)
_NUMBERED = re.compile(
    r"(?i)[\[(]?(?:h[her]?|hour|heure|hora|ora|stunde|time|uur|s?p|period|interval|kwh)?[ _]?"
    r"(\d{1,3}) ?h?[\])]?"
)
_LOOSE_CLOCK = re.compile(r"(?<!\d)([012]?\d)[:.h_]?([0-5]\d)(?!\d)")
_LEAST_TIMES = 4


def unfolded(cells: Cells, options: FileOptions) -> Cells:
    """The table with a row for each reading, in a column "value". Any other is left as it is."""
    if cells.as_text is None or len(cells.columns) <= _LEAST_TIMES:
        return cells
    down = [name for name, sample in cells.sample.items() if any(map(is_stamp, sample[:3]))]
    named = [name for name in cells.columns if words_of(name) & TIME]
    down = down or [n for n in named if numeric_kind(cells.sample[n]) in ("serial", "compact")]
    if len(down) == 1:
        heading, across = _times_across(cells, down[0])
        if heading == "period" and listed(options.time) == down:  # 24 meters, then, and not hours
            return cells
    elif not down:
        down = [n for n, sample in cells.sample.items() if any(map(_CLOCK.fullmatch, sample[:1]))]
        heading, across = "date", {name: name for name in cells.columns if is_stamp(name)}
    if len(down) != 1 or len(across) < _LEAST_TIMES:
        return cells
    keys = [*down, *label_columns(options, cells.columns)]
    text = cells.as_text([*keys, *across])
    if heading == "date":
        text[down[0]] = _ending_at_24(text[down[0]].fillna("").str.strip().tolist())
    arrays = {name: np.repeat(text[name].to_numpy(), len(across)) for name in keys}
    arrays[heading] = np.tile(np.array(list(across.values()), dtype=object), cells.length)
    values = text if cells.separator else pd.DataFrame(cells.columns)
    arrays["value"] = values[list(across)].to_numpy(dtype=object).ravel()
    arrays[heading][pd.isna(arrays[down[0]])] = None
    if heading == "period":  # there are columns for the longest day, which others leave empty
        arrays[heading][pd.isna(arrays["value"])] = None
    columns = {name: pd.Series(values, dtype=object) for name, values in arrays.items()}
    return replace(
        cells,
        columns=columns,
        sample={name: list(map(str, c.iloc[:200].fillna(""))) for name, c in columns.items()},
        length=cells.length * len(across),
        rows_per_line=len(across),
        units={**cells.units, "value": _unit(cells, next(iter(across)))},
        surplus=[],
        as_text=None,
    )


def _unit(cells: Cells, name: str) -> str:
    """The unit in a heading such as "00:30 kWh", or else in the row below it."""
    words = re.findall(r"[^\W\d_]\w*", name.lower().replace("_", " "))
    in_name = (word for word in words if len(word) > 1 and re.fullmatch(UNIT, word))
    return next(in_name, cells.units.get(name, ""))


def _times_across(cells: Cells, dates: str) -> tuple[str, dict[str, str]]:
    """What to call the times of day that head columns, and the time of each such column."""
    clocks = {name: match[1] for name in cells.columns if (match := _CLOCK.fullmatch(name))}
    times = {found for cell in cells.sample[dates] for found in re.findall(r"\d+:\d\d", cell)}
    if not clocks and len(times) <= 1:
        clocks = _loose_clocks(cells.columns)
    # "Import 00:30" beside "Export 00:30" is two quantities, and not one of them twice.
    if len({re.sub(r"(?i)[\d:.\W]|[ap]m", "", name) for name in clocks}) == 1:
        heading = "start time of day" if says_start(next(iter(clocks))) else "time of day"
        return heading, dict(zip(clocks, _ending_at_24([*clocks.values()]), strict=True))
    numbers = {
        name: int(match[1]) for name in cells.columns if (match := _NUMBERED.fullmatch(name))
    }
    if len(numbers) > 24 and 0 in numbers.values():  # half or quarter hours, counted from 0
        numbers = {name: number + 1 for name, number in numbers.items()}
    counted = list(numbers.values())
    whole = counted == list(range(24)) or counted == list(range(1, len(counted) + 1))
    if whole and periods_in_a_day(len(counted)) and len(counted) >= 24 and len(times) <= 1:
        return "period", {name: str(number) for name, number in numbers.items()}
    return "", {}


def _loose_clocks(names: Iterable[str]) -> dict[str, str]:
    """Headings such as "T0030" or "00.30". They are times only if they step through a whole day."""
    found = {name: times for name in names if (times := _LOOSE_CLOCK.findall(name))}
    minutes = [60 * int(times[0][0]) + int(times[0][1]) for times in found.values()]
    steps = set(np.diff(minutes) % 1440)
    if len(minutes) < 24 or len(steps) > 1 or steps.pop() * len(minutes) != 1440:
        return {}
    return {name: "-".join(map(":".join, times[:2])) for name, times in found.items()}


def _ending_at_24(clocks: list[str]) -> list[str]:
    """The bare times of day. A midnight that comes last ends the day."""
    clocks = [match[1] if (match := _CLOCK.fullmatch(clock)) else clock for clock in clocks]
    last = max(place for place, clock in enumerate(clocks) if _CLOCK.fullmatch(clock))
    if clocks[last].strip("0:") == "" or clocks[last].upper() == "12:00 AM":
        clocks[last] = "24:00"
    return clocks
