"""Turns one series' local stamps into UTC, with the history's help in the repeated autumn hour."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.files.cells.stacked import spread
from onlinefc.data.layout import variable_of
from onlinefc.data.rows import Rows, cells_of
from onlinefc.data.runs import Runs
from onlinefc.operations.store.readings import NUMBERS, TEXT, History, Variable
from onlinefc.timebase.durations import DAY, MINUTE
from onlinefc.timebase.stamps import utc_times
from onlinefc.timebase.zones import from_wall, is_skipped_or_repeated, to_index, to_seconds


@dataclass(frozen=True)
class Placer:
    history: History
    known: dict[tuple[str, str], Variable]
    """The series' stored variables, by name and kind."""
    tz: str
    interval: int
    """The seconds to add to stamps with no offset, once they are placed."""

    def unstacked(self, frame: pd.DataFrame, stacked: list[str]) -> Rows:
        """A column for each sensor, whose own order of rows tells the two autumn hours apart."""
        stamps = pd.DatetimeIndex(frame.index)
        if stamps.tz is None:
            times, values = to_seconds(stamps).copy(), frame[stacked[1]].to_numpy(float)
            for sensor, own in frame.groupby(stacked[0]).indices.items():
                rows = Rows(times[own], (str(sensor),), values[own][None])
                times[own] = self.placed(rows).times
            frame = frame.set_axis(to_index(times, "UTC"))
        wide = spread(frame, stacked, [])
        return replace(cells_of(wide), times=to_seconds(pd.DatetimeIndex(wide.index)))

    def placed(self, rows: Rows) -> Rows:
        """Rows in UTC. If they begin in the repeated autumn hour, the history says in which."""
        wall, interval, tz, known = rows.times, self.interval, self.tz, self.known
        if not len(wall) or (interval and interval % DAY == 0):
            return replace(rows, times=from_wall(wall + interval, tz))
        if (times := _plainly_placed(wall.tobytes(), tz)) is not None:
            return replace(rows, times=times + interval)

        def differs(position: int, first_hour: int) -> bool:
            start, time = wall.min(keepdims=True), first_hour + interval
            begins_inside = from_wall(start, tz) != from_wall(start, tz, second=True)
            if not begins_inside or (wall == wall[position]).sum() > 1:
                return False
            for key, new in variables_of(rows.where(np.array([position]))).items():
                if key in known:
                    held = self.history.load(known[key], time, time)
                    held = held.where(np.abs(held.issued - time) < MINUTE).select(new.names)
                    if (np.abs(held.values - new.values) > 0).any():
                        return True
            return False

        return replace(rows, times=utc_times(wall, tz, rows.values, differs) + interval)


@lru_cache(maxsize=8)
def _plainly_placed(stamps: bytes, tz: str) -> Ints | None:
    """In UTC, unless the clocks skip or repeat one. The series of a fleet often share them all."""
    wall = np.frombuffer(stamps, np.int64)
    return None if is_skipped_or_repeated(wall, tz).any() else from_wall(wall, tz)


def variables_of(rows: Rows) -> dict[tuple[str, str], Runs]:
    positions: dict[tuple[str, str], list[int]] = {}
    for position, column in enumerate(rows.names):
        kind = TEXT if column in rows.labels else NUMBERS
        positions.setdefault((variable_of(column), kind), []).append(position)
    return {
        key: Runs(rows.times, rows.times, tuple(rows.names[i] for i in found), rows.values[found])
        for key, found in positions.items()
    }
