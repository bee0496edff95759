"""Weather runs: values by the time of issue and the time that they are valid for."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.rows import Rows, cells_of, last_of_each
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.timebase import DAY, Grid, from_wall, parse_stamps, to_index, to_seconds, utc_times

logger = logging.getLogger("onlinefc")

MAX_LEAD_DAYS = 400
_LEAD_BITS = 27  # room for MAX_LEAD_DAYS either way, in seconds
_MOST_REMEMBERED = 256
_SPARE_PART = 12  # a day of runs after the usual two weeks

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Runs:
    """Sorted by issue time and then by valid time, with each pair once."""

    issued: Ints
    valid: Ints
    names: tuple[str, ...]
    values: Floats

    @classmethod
    def none(cls) -> "Runs":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), (), np.empty((0, 0)))

    @classmethod
    def of(cls, issued: Ints, valid: Ints, names: tuple[str, ...], values: Floats) -> "Runs":
        """From points in any order, of which the later wins."""
        middle = 1 << (_LEAD_BITS - 1)
        keys, values, _ = last_of_each((issued << _LEAD_BITS) + (valid - issued + middle), values)
        issued = keys >> _LEAD_BITS
        lead = (keys & ((1 << _LEAD_BITS) - 1)) - middle
        return cls(issued, issued + lead, names, np.ascontiguousarray(values))

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """The result of some work on these runs. A fleet's series ask for the same in turn."""
        remembered = self._remembered
        result: Result | None = remembered.get(key)
        if result is None:
            if len(remembered) >= _MOST_REMEMBERED:
                remembered.clear()
            result = remembered[key] = work()
        return result

    def after(self, time: int) -> "Runs":
        """Those issued after a time."""
        return self.once(("after", time), lambda: self.where(self.issued > time))

    @cached_property
    def last_issued(self) -> dict[str, int]:
        """When the newest run was issued, for each variable that has one."""
        lasts = Table(0, self.names, self.values).last_rows() if len(self.issued) else {}
        return {name: self.issued.item(place) for name, place in lasts.items()}

    def equals(self, other: "Runs") -> bool:
        return self is other or (
            self.names == other.names
            and np.array_equal(self.issued, other.issued)
            and np.array_equal(self.valid, other.valid)
            and self.values.tobytes() == other.values.tobytes()
        )

    def where(self, keep: Bools | slice) -> "Runs":
        return Runs(self.issued[keep], self.valid[keep], self.names, self.values[:, keep])

    def select(self, names: Sequence[str]) -> "Runs":
        if tuple(names) == self.names:
            return self
        values = Rows(self.issued, self.names, self.values).with_columns(names).values
        return Runs(self.issued, self.valid, tuple(names), values)

    def followed_by(self, later: "Runs") -> "Runs":
        """With runs of the same variables, all issued after these.

        The result has room after its end, so that most hours copy nothing but the new run.
        """
        held, stop = len(self.issued), len(self.issued) + len(later.issued)
        room: Runs | None = vars(self).pop("_room", None)  # only one caller can get it
        if room is None or len(room.issued) < stop:
            size = stop + stop // _SPARE_PART
            issued, valid = np.empty((2, size), np.int64)
            room = Runs(issued, valid, self.names, np.empty((len(self.names), size)))
            room._put(0, self)
        room._put(held, later)
        joined = room.where(slice(stop))
        vars(joined)["_room"] = room
        return joined

    def _put(self, first: int, runs: "Runs") -> None:
        span = slice(first, first + len(runs.issued))
        self.issued[span], self.valid[span] = runs.issued, runs.valid
        self.values[:, span] = runs.values

    def merged(self, later: "Runs") -> "Runs":
        both = Rows(self.issued, self.names, self.values).followed_by(
            Rows(later.issued, later.names, later.values)
        )
        valid = np.concatenate([self.valid, later.valid])
        return Runs.of(both.times, valid, both.names, both.values)

    def rows(self, grid: Grid) -> Ints:
        """The first row that may use each point."""
        return grid.ceil_rows(self.issued)


def runs_of(frame: pd.DataFrame, issued: str, valid: str, tz: str) -> Runs:
    """Read a long table of runs. Its columns of text, such as a station's name, are left out."""
    if isinstance(frame, pd.DataFrame) and {issued, valid} & set(frame.index.names):
        frame = frame.reset_index(drop=issued in frame and valid in frame)
    cells = cells_of(frame, skip=(issued, valid))
    if not len(frame):
        return Runs.none()
    places = [name for name, found in cells.labels.items() if len(found) > 1]
    cells = replace(cells, times=np.zeros(len(frame), np.int64))
    cells = cells.with_columns([name for name in cells.names if name not in cells.labels])
    for name in (issued, valid):
        if name not in frame:
            error = unknown("column of the weather runs", name, map(str, frame.columns))
            raise OnlinefcError(f"{error} Name their times with issued= and valid=.")
    if not cells.names:
        raise OnlinefcError("The weather runs have no column of numbers.")
    filled = np.flatnonzero(~np.isnan(cells.values).all(axis=0))
    values = cells.values[:, filled]
    starts, ends = (parse_stamps(frame[name])[filled] for name in (issued, valid))
    if starts.hasnans or ends.hasnans:
        raise OnlinefcError(f"A row of the weather runs has values but no {issued!r} or {valid!r}.")
    issue_times, valid_times = to_seconds(starts), to_seconds(ends)
    if starts.tz is None:
        # Of two readings of the clock, the later can never let a run be used too early.
        issue_times = from_wall(issue_times, tz, second=True)
    if ends.tz is None:
        wall, valid_times = valid_times, from_wall(valid_times, tz)
        for run in np.unique(issue_times[valid_times != from_wall(wall, tz, second=True)]):
            own = issue_times == run
            valid_times[own] = utc_times(wall[own], tz, values[:, own])
    far = np.abs(valid_times - issue_times) > MAX_LEAD_DAYS * DAY
    if far.any():
        raise OnlinefcError(
            f"A weather run is valid for {to_index(valid_times[far], tz)[0]}, more than "
            f"{MAX_LEAD_DAYS} days from when it was issued. Correct or remove that row."
        )
    runs = Runs.of(issue_times, valid_times, cells.names, values)
    if len(runs.issued) < len(issue_times):
        earlier = Runs.of(issue_times[::-1], valid_times[::-1], cells.names, values[:, ::-1])
        differ = (np.abs(runs.values - earlier.values) > 0).sum(axis=0) > 0
        if places and differ.mean() > 0.5:
            raise OnlinefcError(
                f"Most times in the weather runs have more than one row. Select one {places[0]!r}."
            )
        if differ.any():
            logger.warning(
                "%d time(s) in the runs have rows that differ. The later is used.", differ.sum()
            )
    return runs
