"""The rows of one variable that are being judged, and the verdicts on them so far."""

import ctypes
import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.engine.readings import screening, streaks
from onlinefc.engine.readings.memory import HINDSIGHT_DAYS, HOURS, MEMORY, SLOTS, Record


@cache
def _as_ctypes(record: Record) -> Record:
    """Its fields are thirty times quicker to reach than NumPy's, and like ones can be assigned."""
    if record.names is None:
        return np.ctypeslib.as_ctypes_type(record)
    fields = [(name, _as_ctypes(record[name])) for name in record.names]
    return type("Record", (ctypes.Structure,), {"_fields_": fields})


_Memory = _as_ctypes(MEMORY)


class Reason(IntEnum):
    """Why a row has lost values. An ODD row has lost none yet, but is part of a stretch."""

    NONE = 0
    ODD = 1
    CODE = 2
    ABSURD = 3
    OTHER_UNIT = 4
    STUCK = 5
    CATCH_UP = 6
    RESCALED = 7
    """Learnt from in the usual unit, but not scored."""
    ZEROS = 8


FLAT_REASONS = (Reason.STUCK, Reason.ZEROS)


@dataclass(slots=True)
class Verdict:
    """A row's extreme raw cells, and the raw limits of those that count."""

    least: float
    greatest: float
    low: float = -math.inf
    high: float = math.inf
    reason: Reason = Reason.NONE
    factor: float = 1.0

    @property
    def may_be_rescaled(self) -> bool:
        """Whether it has values, with nothing against them but their size."""
        sizes = (Reason.NONE, Reason.ODD, Reason.ABSURD, Reason.OTHER_UNIT)
        return self.least <= self.greatest and self.reason in sizes

    def set_aside(self, reason: Reason) -> None:
        self.low, self.high, self.reason = math.inf, math.inf, reason

    def let_in(self, reason: Reason = Reason.NONE) -> None:
        self.low, self.high, self.reason, self.factor = -math.inf, math.inf, reason, 1.0


class Verdicts(NamedTuple):
    """By row: the raw limits of the values that count, their unit, and a `Reason`."""

    low: Floats
    high: Floats
    scale: Floats
    offset: Floats
    reason: Floats

    def applied(self, raw: Floats, places: Ints) -> tuple[Floats, Bools]:
        """Raw values in the variable's first unit, and which of them are set aside."""
        dropped = (raw < self.low[places]) | (raw > self.high[places])
        return np.where(dropped, np.nan, (raw - self.offset[places]) / self.scale[places]), dropped


class Case:
    """Rows from the row `first` on. Rulings up to the row `judged` revise their verdicts.

    Attributes:
        day, hindsight: In rows.
        row, hour, verdict: Those of the row in hand.
        may_be_back: Whether its value is like those in the unit that held until lately.
        rulings: For each row that brought one, the first row that it revised.
    """

    def __init__(
        self, extremes: Floats, first: int, judged: int, day: float, role: int, state: Floats
    ) -> None:
        """The state is changed in place."""
        self.memory = memory = _Memory.from_buffer(state)
        self.usual: Record = memory.usual
        self.before: Record = memory.before
        self.stretch: Record = memory.stretch
        self.earlier: Record = memory.earlier
        self.flat: Record = memory.flat
        self.watch: Record = memory.watch
        self.unit: Record = memory.unit
        self.day, self.role, self.hindsight = day, role, HINDSIGHT_DAYS * max(day, 1.0)
        self.rulings: dict[int, int] = {}
        self._extremes, self._first, self._judged = extremes, first, judged
        self._verdicts: dict[int, Verdict] = {}
        self._units = [(first, self.unit.scale, self.unit.offset)]

    def turn_to(self, row: int) -> None:
        self.row, self.verdict = row, self._verdict(row)
        self.hour, self.may_be_back = streaks.turn_to(self.memory, row, self.day), False

    def places_since(self, start: float) -> Ints:
        """Where the ring of recent values has the rows from `start` to the one in hand."""
        first = int((start + 0.01) / self.rows_in(1, 1))
        return np.arange(first, int(self.watch.slot) + 1) % SLOTS

    def rows_in(self, hours: float, least: int) -> float:
        return max(least, hours * self.day / HOURS)

    def learn(self, least: float, x: float) -> None:
        screening.learn(self.usual, self.row, self.hour, self.day, least, x)

    def unlearn(self, before: Record) -> None:
        """Go back to what was usual before some rows."""
        self.memory.usual = before
        self.usual.last_row = self.row

    def close_stretch(self) -> None:
        self.memory.stretch = type(self.stretch)()

    def close_watch(self) -> None:
        watch = self.watch
        watch.streak, watch.is_weighed, watch.start, watch.due = 0, 0, math.inf, math.inf

    def revise(self, start: float) -> dict[int, Verdict]:
        """Note a ruling on the rows from `start`, and give the verdicts that it may change."""
        if start < self.row:
            self.rulings[self.row] = min(int(start), self.rulings.get(self.row, self.row))
        return {row: self._verdict(row) for row in range(self._revisable(start), self.row + 1)}

    def read_in(self, start: float, scale: float, offset: float) -> None:
        """Take the rows from `start` on to be in this unit."""
        self.rulings.setdefault(self.row, self.row)  # the rows of a block share their unit
        self._units.append((self._revisable(start), scale, offset))

    def verdicts(self, rows: int) -> Verdicts | None:
        """For the first rows, unless every value stands as it came."""
        found = {row: v for row, v in self._verdicts.items() if v.reason > Reason.ODD}
        if not found and self._units == [(self._first, 1, 0)]:
            return None
        table = np.empty((len(Verdicts._fields), rows))
        table.T[:] = -math.inf, math.inf, 1, 0, Reason.NONE
        whole = Verdicts(*table)
        for row, scale, offset in self._units:
            whole.scale[row - self._first :], whole.offset[row - self._first :] = scale, offset
        for row, verdict in found.items():
            if (place := row - self._first) < rows:
                whole.low[place], whole.high[place] = verdict.low, verdict.high
                whole.reason[place] = verdict.reason
                whole.scale[place] *= verdict.factor
        return whole

    def _revisable(self, start: float) -> int:
        return int(max(start, self._first)) if self.row <= self._judged else self.row

    def _verdict(self, row: int) -> Verdict:
        if row not in self._verdicts:
            self._verdicts[row] = Verdict(*self._extremes[:, row - self._first].tolist())
        return self._verdicts[row]
