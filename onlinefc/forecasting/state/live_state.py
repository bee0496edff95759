"""All that a forecaster holds, as one value that an update replaces whole."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from onlinefc.data import Records, Rejected
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.pipeline.pipeline import Pipeline, checkpoint_row
from onlinefc.forecasting.pipeline.snapshot import Snapshot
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
    is after the clock's row. One between them is near where the last late data went in."""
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

    def shortened(self) -> "LiveState":
        """With only what it takes to run on from `first_open`."""
        first = self.after(self.first_open - 1)
        held = self.records.runs
        needed = self.records.since(first.first_needed, self.pipeline.layout).runs
        # The newest run of each variable stays, as it tells how old the weather is.
        runs = held.where(np.isin(held.issued, [*needed.issued, *held.last_issued.values()]))
        records, snapshots = replace(self.records, runs=runs), (first, self.snapshots[-1])
        return replace(self, records=records, snapshots=snapshots, is_short=True)

    def settled(self) -> "LiveState":
        """With the checkpoint moved on, if an update has left it behind."""
        return self.advanced(self.records, self.clock + 1, self.clock, {})[0]

    def advanced(
        self,
        records: Records,
        first_affected: int,
        clock: int,
        seen: Mapping[str, int],
        is_kept: bool = True,
    ) -> tuple["LiveState", list[Rejected]]:
        """The state with these records, and the values that are newly set aside.

        One that is not kept for the next update gets no new snapshot but the last.
        """
        pipeline, layout = self.pipeline.for_records(records), self.pipeline.layout
        clock = max(clock, self.clock)
        checkpoint, head = self.snapshots[0], self.snapshots[-1]
        if self.is_short and first_affected < checkpoint.row:
            raise OnlinefcError("These data are too late for a forecaster that has been shortened.")
        valid = [s for s in self.snapshots if s.row <= first_affected] or [checkpoint]
        since = valid[-1].row
        rejected: set[Rejected] = set()

        def reach(row: int) -> Snapshot:
            start = max([s for s in valid if s.row <= row], key=_ROW)
            snapshot, found = pipeline.run(records, start, row)
            valid.append(snapshot)
            if found and start.row >= since:
                rejected.update(found)
            return snapshot

        # The checkpoint moves a day at a time, so that most updates make one pass only.
        oldest = checkpoint_row(pipeline.stream, clock, self.window)
        middle = valid[1:]
        is_behind = (oldest - checkpoint.row) * layout.grid.step >= DAY or len(self.snapshots) == 1
        if is_kept and is_behind:
            checkpoint = reach(max(oldest, checkpoint.row))
            records = records.since(checkpoint.first_needed, layout)
        worthwhile = max(since, checkpoint.row) + _ROWS_WORTH_A_SNAPSHOT
        if is_kept and worthwhile <= first_affected < head.row:
            middle = [reach(first_affected)]
        middle = [s for s in middle if checkpoint.row < s.row <= self.clock]
        snapshots = (checkpoint, *middle, reach(clock + 1))

        newest = dict(self.seen)
        for name in pipeline.stream.reader.variables:
            if name in seen and (name not in newest or seen[name] > newest[name]):
                newest[name] = seen[name]
        live = LiveState(pipeline, records, snapshots, self.window, clock, newest, self.is_short)
        return live, list(rejected.difference(self.after(self.clock).rejected)) if rejected else []
