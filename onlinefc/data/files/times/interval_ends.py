"""One time for each row: chosen among the file's clocks, at the end of the row's interval."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.column_names import side_named
from onlinefc.data.files import vocabulary
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions
from onlinefc.data.files.times.day_or_month import Stamps
from onlinefc.data.files.times.daylight import check_no_clock_change
from onlinefc.data.files.times.find_columns import candidates
from onlinefc.data.files.times.row_times import Clock, read_clock
from onlinefc.data.files.times.stated_zone import stated_offset
from onlinefc.data.infer_step import FOR_BILLS
from onlinefc.errors import OnlinefcError, StepError, listing, spelled
from onlinefc.timebase import (
    DAY,
    HOUR,
    MINUTE,
    commonest_step,
    from_wall,
    to_index,
    to_wall,
    utc_times,
)

_SIDES = ("start", "end")


@dataclass(frozen=True)
class RowTimes:
    """The time of each row, and the columns that gave it."""

    clock: Clock
    stamps: Stamps
    used: frozenset[str]  # every column that only tells the time
    ends: Stamps | None = None  # where `stamps` are the starts of intervals

    def __getitem__(self, rows: Bools) -> "RowTimes":
        if rows.all():
            return self
        return replace(self, stamps=self.stamps[rows], ends=self.ends and self.ends[rows])


def find_timeline(cells: Cells, options: FileOptions) -> RowTimes:
    """The clock to go by, with the end of each interval if the file gives it."""
    clocks = candidates(cells, options)
    used = frozenset(name for clock in clocks for name in (*clock.columns, clock.suffix) if name)
    sided = {_side_of(clock): clock for clock in reversed(clocks)}
    if len(clocks) > 1:
        known = [c for c in clocks if list(c.columns) in options.remembered.get("clocks", ())]
        in_utc = [c for c in clocks if stated_offset(c.columns, cells) is not None]
        clocks = known or in_utc or clocks
    read: dict[Clock, Stamps] = {}
    for clock in clocks[:8]:
        read[clock] = read_clock(clock, cells, options)
        if read[clock].dayfirst is not None:
            remembered = options.remembered | {"dayfirst": bool(read[clock].dayfirst)}
            options = replace(options, remembered=remembered)
    if len(read) > 1:
        # The date of the export, or of each day's bill, says less than the time of the reading.
        variety = {clock: len(pd.unique(stamps.wall[:5000])) for clock, stamps in read.items()}
        most = max(variety.values())
        # Two intervals of the autumn night share their start or their end.
        if most > 2 or "interval" not in options.remembered:
            read = {c: stamps for c, stamps in read.items() if 2 * variety[c] > most}
    clock, *others = read
    if not others:
        times = RowTimes(clock, read[clock], used)
        if len(clocks) == 1 and len(sided) == 3 and _side_of(clock) is None:
            start, end = (read_clock(sided[side], cells, options) for side in _SIDES)
            return _by_local_sides(times, RowTimes(sided["start"], start, used, end), options.tz)
        return times
    side_by_side = _are_side_by_side(list(read), list(cells.columns))
    if not side_by_side and (pair := _start_and_end(read)):
        return RowTimes(pair[0], read[pair[0]], used, read[pair[1]])
    if all(_same(read[clock], read[other]) for other in others):
        return RowTimes(clock, read[clock], used)
    if side_by_side:
        raise OnlinefcError(
            f"Each column of readings has its own {clock.columns[0]!r}, and they differ. Export "
            "them on the same times, or each in its own file."
        )
    zoned = [c for c in read if not np.isnan(read[c].offset).all()]
    plain = [c for c in read if c.words <= vocabulary.TIME]
    for preferred in (plain, zoned):
        if len(preferred) == 1:
            return RowTimes(preferred[0], read[preferred[0]], used)
    names = listing(" with ".join(clock.columns) for clock in read)
    raise OnlinefcError(
        f"Several columns hold times: {names}. Name the right one with {spelled('time')}.",
        option="time",
    )


def _by_local_sides(times: RowTimes, local: RowTimes, tz: str | None) -> RowTimes:
    """Stamps in UTC may be the starts or the ends that stand beside them on the local clock."""
    assert local.ends is not None
    spans = local.ends.wall - local.stamps.wall
    rows = ~np.isnat(spans) & ~np.isnat(times.stamps.wall)
    if not rows.any() or np.isnan(times.stamps.offset[rows]).any():
        return times
    utc, starts = times.stamps[rows].seconds, local.stamps[rows]
    lengths = _lengths(starts, local.ends[rows], None)
    # How far the local clock is ahead, if the stamps are starts, and if they are ends.
    ahead = np.array([starts.seconds - utc, starts.seconds + lengths - utc])
    own = to_wall(utc, tz) - utc if tz and np.isnan(starts.offset).all() else 0
    fits = (ahead == own).mean(axis=1) > 0.5
    if not fits.any() or (tz in (None, "UTC") and np.isnan(starts.offset).all()):
        fits = ((ahead % (HOUR // 2) == 0) & (np.abs(ahead - HOUR) <= 13 * HOUR)).mean(axis=1) > 0.5
    if fits.all():
        raise OnlinefcError(
            f"{times.clock.columns[-1]!r} may hold the starts or the ends of the intervals. Pass "
            f"{spelled('tz')} for the clock that {local.clock.columns[-1]!r} is on.",
            option="tz",
        )
    if not fits[0]:
        return times
    if np.median(lengths) >= DAY:  # only the local clock knows how long each day is
        return local
    return replace(times, ends=replace(times.stamps, wall=times.stamps.wall + spans))


def _side_of(clock: Clock) -> str | None:
    return side_named(*clock.columns) if clock.side is None else _SIDES[clock.side]


def _are_side_by_side(clocks: list[Clock], columns: list[str]) -> bool:
    """Whether the file has several logs in a row, as in Time, Heat, Time, Power."""
    first, second = (clock.columns for clock in clocks[:2])
    apart = columns.index(second[0]) - columns.index(first[-1]) > 1
    return apart and second == tuple(f"{name}.1" for name in first)


def _same(one: Stamps, other: Stamps) -> bool:
    """Whether two clocks agree to within half a minute, in each row where the second has a time."""
    near = np.abs(one.instants - other.instants) < np.timedelta64(30, "s")
    return bool((near | np.isnat(other.wall)).all())


def _start_and_end(read: dict[Clock, Stamps]) -> tuple[Clock, Clock] | None:
    starts, ends = ([c for c in read if _side_of(c) == side] for side in _SIDES)
    if starts and ends and starts[0] != ends[0]:
        return starts[0], ends[0]
    if len(read) != 2:
        return None
    first, second = read
    for start, end in [(first, second), (second, first)]:
        if np.isnan(read[start].offset[:5]).all() != np.isnan(read[end].offset[:5]).all():
            return None
        both = ~np.isnat(read[start].wall) & ~np.isnat(read[end].wall)
        times = read[start][both].seconds
        lengths = _whole_minutes(read[end][both].seconds - times)
        if len(times) and np.median(lengths) == commonest_step(times):
            return start, end
    return None


def _whole_minutes(seconds: Ints) -> Ints:
    """Lengths rounded up, and longer by the minute that an end such as 00:59 leaves out."""
    minutes = -(-seconds // MINUTE)
    return np.where(minutes % 5 == 4, minutes + 1, minutes) * MINUTE


def _lengths(starts: Stamps, ends: Stamps, remembered: int | None) -> Ints:
    """The length of each interval, undisturbed by what the clocks did during it."""
    times, known = starts.seconds, ~np.isnat(ends.wall)
    lengths = np.where(known, ends.seconds - times, 0)
    # An end that is only a clock time falls on the next day at midnight.
    lengths = _whole_minutes(np.where(lengths < -2 * HOUR, lengths + DAY, lengths))
    found, counts = np.unique(lengths[lengths > 0], return_counts=True)
    usual = int(found[counts.argmax()]) if len(found) else commonest_step(times) or DAY
    if remembered and len(times) < 4:
        usual = remembered
    return np.where((lengths <= 0) | (np.abs(lengths - usual) == HOUR), usual, lengths)


def place(
    timeline: RowTimes,
    options: FileOptions,
    values: list[Floats],
    groups: Ints | None,
    zone: str | None = None,
) -> tuple[pd.DatetimeIndex, int | None]:
    """The index of the table, and the length of its intervals if the file gives it.

    `groups` numbers the series of a long table, each of which has its own autumn hour. `zone` is
    the one that the file names for its stamps, which wins over `tz`.
    """
    stamps, tz = timeline.stamps, zone or options.tz
    times, naive = stamps.seconds, np.isnan(stamps.offset)
    lengths = None
    if timeline.ends is not None and len(times):
        lengths = _lengths(stamps, timeline.ends, options.remembered.get("interval"))
        if (longest := int(lengths.max())) > 2 * DAY:
            raise StepError(
                f"The row from {stamps.wall[lengths.argmax()].astype('datetime64[D]')} covers "
                f"{longest / DAY:.0f} days, as a bill or a total does. {FOR_BILLS}"
            )
    interval = None if lengths is None else int(np.median(lengths))
    if naive.all() and options.naive:
        return _naive_index(times), interval
    if naive.all() and tz is None:
        check_no_clock_change(times, groups)
    if naive.all() and (tz is None or (lengths is None and not options.stacked and not zone)):
        return _naive_index(times if lengths is None else times + lengths), interval
    if naive.any():
        if tz is None:
            raise OnlinefcError(
                "Some stamps have an offset from UTC and some do not. "
                f"Pass {spelled('tz')} for the latter.",
                option="tz",
            )
        wall = times.copy()
        for rows in _by_group(np.flatnonzero(naive), groups):
            readings = np.array([column[rows] for column in values]).reshape(-1, len(rows))
            times[rows] = utc_times(wall[rows], tz, readings)
        if lengths is not None:
            days = naive & (lengths % DAY == 0)
            lengths[days] = from_wall(wall[days] + lengths[days], tz) - times[days]
    ends = times if lengths is None else times + lengths
    return to_index(ends, options.tz or zone or _zone(stamps)), interval


def _naive_index(wall: Ints) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((wall * 1_000_000).view("datetime64[us]"), name="time")


def _by_group(rows: Ints, groups: Ints | None) -> list[Ints]:
    if groups is None:
        return [rows]
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1)


def _zone(stamps: Stamps) -> str:
    """The stamps' own offset if they keep to one, and otherwise UTC."""
    east = int(stamps.offset[0])
    if not east or abs(east) > 14 * 60 or (stamps.offset != east).any():
        return "UTC"
    return f"UTC{'-' if east < 0 else '+'}{abs(east) // 60:02d}:{abs(east) % 60:02d}"
