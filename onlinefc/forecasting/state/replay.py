"""Runs a forecaster's recent records again from a snapshot, so that late data count in full."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from onlinefc.data.layout import Layout
from onlinefc.data.records import Records
from onlinefc.data.screening import Rejected
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.pipeline.stream import Block, Snapshot, Stream
from onlinefc.timebase.durations import DAY, Duration, rows_covering

if TYPE_CHECKING:
    from onlinefc.forecasting.models.base import Model

MAX_WINDOW_DAYS = 732


class Replay:
    """Records, and what runs them. It never changes."""

    def __init__(
        self, model: "Model", layout: Layout, records: Records, stream: Stream | None = None
    ) -> None:
        self.model, self.layout, self.records = model, layout, records
        self.stream = stream or Stream(model, layout, records)
        self.calibrator = model.calibrator(layout, self.stream.horizons)

    def on(self, records: Records) -> "Replay":
        same_variables = records.runs.names == self.records.runs.names
        return Replay(self.model, self.layout, records, self.stream if same_variables else None)

    def blocks(self, snapshot: Snapshot, stop: int, explain: bool = False) -> Iterator[Block]:
        return self.stream.blocks(self.records, snapshot, stop, explain=explain)

    def run(self, snapshot: Snapshot, stop: int) -> tuple[Snapshot, list[Rejected]]:
        """The snapshot before the row `stop`, and what was set aside on the way."""
        intervals, rejected = snapshot.state.get("intervals", {}), []
        for block in self.blocks(snapshot, stop):
            readings, start = block.context.readings, block.context.start
            assert readings is not None
            intervals = self.calibrator.track(block.issued, readings, start, intervals)[1]
            snapshot = Snapshot(block.after.row, block.after.state | {"intervals": intervals})
            rejected += block.rejected
        return snapshot, rejected


def checked_window(accept_late: int | Duration, layout: Layout) -> int:
    window = rows_covering(accept_late, layout.grid.step)
    if not 0 <= window * layout.grid.step <= MAX_WINDOW_DAYS * DAY:
        raise OnlinefcError(f"accept_late must be from 0 to {MAX_WINDOW_DAYS} days.")
    return window


def checkpoint_row(stream: Stream, clock: int, window: int) -> int:
    """The first issue row that a value may yet change."""
    return max(0, clock - window - (int(stream.horizons[-1]) if stream.reader.reads_ahead else 0))
