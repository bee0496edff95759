"""All that a forecaster holds, as one value that an update replaces whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from onlinefc.data import Records, Rejected
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.pipeline.pipeline import Pipeline, checkpoint_row
from onlinefc.forecasting.pipeline.snapshot import Position, Snapshot
from onlinefc.timebase import DAY

MOST_OPEN_ROWS = 200
_ROWS_WORTH_A_SNAPSHOT = 8
_ROW = attrgetter("row")


@dataclass(frozen=True, eq=False)
class LiveState:
    pipeline: Pipeline
    records: Records
    snapshots: tuple[Snapshot, ...]
    """Ascending. The first, the checkpoint, is before any row that may yet change, and the last
    is after the clock's row. One between them is near where late data went in, or will."""
    window: int
    """How many rows late a value may be."""
    clock: int
    seen: Mapping[str, int]
    """The newest row of each variable."""
    is_short: bool = False
    """Whether the checkpoint has been given up, so that not all of the window can be replayed."""

    @property
    def earliest(self) -> int:
        """The first row that can still be issued from."""
        return self.snapshots[0].row

    @property
    def first_needed(self) -> int:
        """The first issue row that may be run again. An anchor may lie before the checkpoint."""
        return min(snapshot.first_needed for snapshot in self.snapshots)

    @property
    def first_open(self) -> int:
        """The first row that the next update is likely to change, if data come as they have.

        That is an earlier row than the next if a variable is overdue, or known ahead and revised.
        """
        layout, stream = self.pipeline.layout, self.pipeline.stream
        behind = [
            int(stream.horizons[-1])
            if name in layout.known_ahead
            else self.clock - row - layout.due(name)
            for name, row in self.seen.items()
        ]
        most = min(MOST_OPEN_ROWS, self.window // 2)
        rows = max([0, *(rows for rows in behind if rows <= most)])
        return max(self.earliest, self.clock + 1 - rows)

    def newest_due(self, row: int) -> int:
        """The last row up to this one at which a reading fell due, as far as they are kept."""
        table, output = self.records.table, self.pipeline.model.output
        delay = self.pipeline.layout.due(output)
        if (newest := self.seen.get(output, 0) + delay) <= row:
            return newest
        earlier = table.select([output]).between(table.first, max(table.first, row - delay + 1))
        return earlier.last_rows().get(output, table.first - 1) + delay

    def after(self, row: int) -> Snapshot:
        """The snapshot after a row, from `earliest - 1` on."""
        if self.snapshots[-1].row == row + 1:
            return self.snapshots[-1]
        before = [snapshot for snapshot in self.snapshots if snapshot.row <= row + 1][-1]
        return self.pipeline.run(self.records, before, row + 1)[0] if before.row <= row else before

    def shortened(self, lateness: int = 0) -> "LiveState":
        """With only what it takes to run on from `first_open`, or from so many rows back."""
        first = self.after(max(self.earliest, min(self.first_open, self.clock + 1 - lateness)) - 1)
        held = self.records.runs
        needed = self.records.since(first.first_needed, self.pipeline.layout).runs
        # The newest run of each variable stays, as it tells how old the weather is.
        runs = held.where(np.isin(held.issued, [*needed.issued, *held.last_issued.values()]))
        records, snapshots = replace(self.records, runs=runs), (first, self.snapshots[-1])
        return replace(self, records=records, snapshots=snapshots, is_short=True)

    def settled(self) -> "LiveState":
        """With the checkpoint moved on, if an update has left it behind."""
        return advanced([Update(self, self.records, self.clock + 1, self.clock, {})])[0][0]


class Update(NamedTuple):
    """New records for a state, which has yet to run through them."""

    live: LiveState
    records: Records
    first_affected: int
    """The first issue row that now comes out differently."""
    clock: int
    seen: Mapping[str, int]
    """Both are of what has just come."""
    is_kept: bool = True
    """A state that is not kept for the next update gets no new snapshot but the last."""


def advanced(updates: Sequence[Update]) -> list[tuple[LiveState, list[Rejected]]]:
    """Each state with its records, and the values that are newly set aside.

    Series with one pipeline and the same rows to run are a batch.
    """
    routes = [_Route(update) for update in updates]
    while waiting := [(number, route) for number, route in enumerate(routes) if route.stops]:
        batches: dict[tuple[Pipeline, int, int], list[Position]] = {}
        for number, route in waiting:
            start, stop = route.next_leg()
            position = Position(number, route.update.records, start)
            batches.setdefault((route.pipeline, start.row, stop), []).append(position)
        for (pipeline, start_row, stop), batch in batches.items():
            for number, (snapshot, rejected) in pipeline.run_batch(batch, stop).items():
                routes[number].reach(start_row, snapshot, rejected)
    return [route.end() for route in routes]


class _Route:
    """The rows at which an update takes new snapshots, and how far it has got."""

    def __init__(self, update: Update) -> None:
        live, records, affected, clock, _, is_kept = self.update = update
        self.pipeline, self._clock = live.pipeline.for_records(records), max(clock, live.clock)
        checkpoint, head = live.snapshots[0], live.snapshots[-1]
        if live.is_short and affected < checkpoint.row:
            raise OnlinefcError("These data are too late for a forecaster that has been shortened.")
        self._valid = [s for s in live.snapshots if s.row <= affected] or [checkpoint]
        self._since = self._valid[-1].row
        self._reached: list[Snapshot] = []
        self._rejected: list[Rejected] = []
        # The checkpoint moves a day at a time, so that most updates make one pass only.
        first = checkpoint.row
        oldest = checkpoint_row(self.pipeline.stream, self._clock, live.window)
        is_behind = (oldest - first) * self.pipeline.layout.grid.step >= DAY
        is_new = len(live.snapshots) == 1
        self._moves_checkpoint = is_kept and (is_behind or is_new)
        self.stops: list[int] = []
        if self._moves_checkpoint:
            self.stops.append(first := max(oldest, first))
        # The next update is likely to go in where this one does.
        middle, last = (live.first_open, clock) if is_new else (affected, head.row - 1)
        if is_kept and max(self._since, first) + _ROWS_WORTH_A_SNAPSHOT <= middle <= last:
            self.stops.append(middle)
        self.stops.append(self._clock + 1)

    def next_leg(self) -> tuple[Snapshot, int]:
        """The snapshot to run from, and the row to stop before."""
        stop = self.stops.pop(0)
        return max([s for s in self._valid + self._reached if s.row <= stop], key=_ROW), stop

    def reach(self, start: int, snapshot: Snapshot, rejected: list[Rejected]) -> None:
        self._reached.append(snapshot)
        if start >= self._since:
            self._rejected += rejected

    def end(self) -> tuple[LiveState, list[Rejected]]:
        live, records, _, _, seen, is_kept = self.update
        (checkpoint, *middle), (*taken, head) = self._valid, self._reached
        if self._moves_checkpoint:
            checkpoint = taken.pop(0)
        middle = [s for s in taken or middle if checkpoint.row < s.row <= live.clock]
        newest = dict(live.seen)
        for name in self.pipeline.stream.reader.variables:
            if name in seen and (name not in newest or seen[name] > newest[name]):
                newest[name] = seen[name]
        snapshots = (checkpoint, *middle, head)
        after = LiveState(
            self.pipeline, records, snapshots, live.window, self._clock, newest, live.is_short
        )
        # A variable that is overdue will come in just after the old head, and need no long replay.
        old = live.snapshots[-1]
        may_wait = (
            is_kept and min(newest.values(), default=0) < self._clock and old is self._valid[-1]
        )
        if may_wait and checkpoint.row < old.row <= after.first_open <= self._clock:
            after = replace(after, snapshots=(checkpoint, old, head))
        if self._moves_checkpoint:
            after = replace(after, records=records.since(after.first_needed, self.pipeline.layout))
        if not self._rejected:
            return after, []
        return after, list(set(self._rejected).difference(live.after(live.clock).rejected))
