"""Rows with no readable time. Remarks and totals are left out; damage is never passed over."""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.times.interval_ends import RowTimes
from onlinefc.data.files.times.row_times import written
from onlinefc.data.files.vocabulary import tidy
from onlinefc.data.guards import are_unlike
from onlinefc.errors import OnlinefcError, spelled

logger = logging.getLogger("onlinefc")

_LEAST_BLOCK = 12
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand|sub|day|daily|monthly|period)[ -]?)?(?:tota+l[est]?|sum(?:me|ma)?|gesamt"
    r"(?:summe)?|i alt|yhteensä|average|mean|m(?:ax|in)(?:imum)?)(?: for .*| ?\(.*| [km]wh)?\W*"
)
_MEANT_AS_TIME = re.compile(r"(?!.*(?:total|sum))(?:\s*\d|(?:\D*\d+\D){2}\D*\d)", re.IGNORECASE)


def stamped_rows(
    timeline: RowTimes, cells: Cells, label: str, keys: list[str], series: str | None = None
) -> tuple[Bools, dict[str, str]]:
    """The rows that have a time, and a message for each series with a damaged stamp.

    With no column of series, a damaged stamp is an error. `keys` name the series or the sensor.
    """
    stamped = ~np.isnat(timeline.stamps.wall)
    damaged: dict[str, str] = {}
    summaries = np.append(_day_totals(timeline, cells), _whole_days(timeline, cells, keys))
    summaries = np.append(summaries, _called_totals(timeline, cells, keys))
    stamped[summaries] = False
    if stamped.all():
        return stamped, damaged
    rows = np.flatnonzero(~stamped)
    rest = _in_rows(cells, rows)
    has_number = _has_number(rest, timeline.used | {series or ""}, len(rows))
    texts = [text.strip()[:80] for text in written(timeline.clock, rest)]
    last, mostly = np.flatnonzero(stamped).max(initial=-1), stamped.mean() > 0.5
    # Below the table, a row with no date is a total, even if it adds up the hours.
    totals = (rows > last) & (last >= 0) & rest.columns[timeline.clock.columns[0]].isna().to_numpy()
    totals |= np.isin(rows, summaries)
    for place in np.flatnonzero(np.array(list(map(bool, texts))) & ~totals):
        text, line = texts[place], cells.line(rows[place])
        if last < 0 or (has_number[place] and _MEANT_AS_TIME.match(text)):
            message = (
                f"Line {line} has {text!r} in {' and '.join(map(repr, timeline.clock.columns))}, "
                f"which is not a time. Correct it, or check {spelled('time')} and "
                f"{spelled('dayfirst')}."
            )
            owner = rest.columns[series].iloc[place] if series and mostly else None
            if not isinstance(owner, str):
                raise OnlinefcError(message, line=line)
            damaged.setdefault(tidy(owner), f"{label}: {message}")
            has_number[place] = False
        elif rows[place] < last and _heads_another_table(rest, int(place), text):
            raise OnlinefcError(
                f"Line {line} starts another table, with other columns. Give each its own file.",
                line=line,
            )
    if has_number.any():
        logger.warning(
            "%s: %d row(s) have no time or are totals, and are left out. The first is on line %d.",
            *(label, has_number.sum(), cells.line(rows[has_number][0])),
        )
    return stamped, damaged


def _day_totals(timeline: RowTimes, cells: Cells) -> Ints:
    """The rows with a date alone, in a table that writes out the times of the same midnights."""
    wall = timeline.stamps.wall
    (rows,) = np.nonzero(wall == wall.astype("datetime64[D]"))
    if len(rows) > len(wall) / 4 or len(np.unique(wall[rows])) == len(rows):
        return rows[:0]
    is_bare = np.array([":" not in text for text in written(timeline.clock, _in_rows(cells, rows))])
    return rows[is_bare] if np.isin(wall[rows[is_bare]], wall[rows[~is_bare]]).any() else rows[:0]


def _whole_days(timeline: RowTimes, cells: Cells, keys: list[str]) -> Ints:
    """The rows that span a day, and start with a shorter row of the same series."""
    starts = timeline.stamps.wall
    lengths = (timeline.ends or timeline.stamps).wall - starts
    is_day = np.abs(lengths - np.timedelta64(24, "h")) <= np.timedelta64(1, "h")
    (rows,) = np.nonzero(is_day)
    if not 0 < len(rows) <= len(starts) / 4:
        return rows[:0]
    found = pd.MultiIndex.from_arrays([starts, *(cells.columns[key] for key in keys)])
    return rows[found[rows].isin(found[lengths < np.timedelta64(23, "h")])]


def _called_totals(timeline: RowTimes, cells: Cells, keys: list[str]) -> Ints:
    """The few rows that a note calls a total, under another row's stamp or below the table."""
    wall = timeline.stamps.wall
    is_called = np.zeros(len(wall), bool)
    for name in cells.columns.keys() - timeline.used - set(keys):
        column = cells.columns[name]
        if column.dtype.kind == "O" and not any(c[:1].isdigit() for c in cells.sample[name][:1]):
            words = [cell for cell in column.unique() if _TOTAL.fullmatch(str(cell))]
            is_called |= column.isin(words).to_numpy() if words else False
    (rows,), (others,) = np.nonzero(is_called), np.nonzero(~is_called & ~np.isnat(wall))
    if not len(others) or not 0 < len(rows) <= max(1, len(wall) / 4):
        return rows[:0]
    found = pd.MultiIndex.from_arrays([wall, *(cells.columns[key] for key in keys)])
    is_below = rows > others[-1]
    is_footer = is_below & (len(np.unique(wall[rows[is_below]])) == 1)
    return np.asarray(rows[is_footer | found[rows].isin(found[others])])


def _in_rows(cells: Cells, rows: Ints) -> Cells:
    return replace(cells, columns={name: c.iloc[rows] for name, c in cells.columns.items()})


def check_one_block(kept: Bools, times: Ints, values: list[Floats], cells: Cells) -> None:
    """Refuse channels that follow each other under the same names, with a break between them."""
    rows = np.flatnonzero(kept)
    breaks = np.flatnonzero(np.diff(rows) > 1) + 1
    if not len(breaks) or not values or cells.rows_per_line > 1:
        return
    # A block that starts over, and not a page that goes on or an export that overlaps the last.
    direction = np.sign(np.sign(np.diff(times)).sum())
    restarts = breaks[(times[breaks] - times[breaks - 1]) * direction < 0]
    if not len(restarts):
        return
    start, stop = restarts[0], [*restarts[1:], len(times)][0]
    _, first, second = np.intersect1d(times[:start], times[start:stop], return_indices=True)
    differ = np.any([np.abs(v[first] - v[start + second]) > 0 for v in values], axis=0).sum()
    covered = stop - start if times[start] == times[0] else stop - len(first)
    is_other = any(are_unlike(v[first], v[start + second]) for v in values)
    if differ > max(1, covered / 2) or (is_other and differ >= _LEAST_BLOCK):
        line = cells.line(rows[start])
        raise OnlinefcError(
            f"From line {line}, the same times come again with other values, as when each "
            "channel has a block of its own. Give each block its own file, or its own column.",
            line=line,
        )


def _has_number(cells: Cells, left_out: frozenset[str], count: int) -> Bools:
    found = np.zeros(count, dtype=bool)
    for name in cells.columns.keys() - left_out:
        column = cells.columns[name]
        if column.dtype.kind == "O":
            column = column.map(
                lambda cell: re.match(r"\W*\d", str(cell)) and 1, na_action="ignore"
            )
        if column.dtype.kind != "S":
            found |= column.notna().to_numpy()
    return found


def _heads_another_table(cells: Cells, place: int, stamp: str) -> bool:
    """Whether a row shares a name with the header, but is not the header again."""
    if cells.rows_per_line > 1:
        return False
    row = {name: column.iloc[place] for name, column in cells.columns.items()}
    row = {name: tidy(cell) for name, cell in row.items() if isinstance(cell, str)}
    shares = any(cell in cells.columns for cell in [stamp, *row.values()])
    return shares and any(not name.startswith(cell.lstrip("# ")) for name, cell in row.items())
