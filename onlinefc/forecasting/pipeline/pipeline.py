"""Runs records through a model and its calibrator, from any snapshot."""

from collections import deque
from collections.abc import Sequence
from typing import ClassVar
from weakref import WeakValueDictionary

from onlinefc.data import Layout, Records, Rejected
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.snapshot import Position, Snapshot
from onlinefc.forecasting.pipeline.stream import Stream
from onlinefc.timebase import DAY, Duration, rows_covering

MAX_WINDOW_DAYS = 732


class Pipeline:
    """The stages from records to distributions. It holds no data and no state."""

    _in_use: ClassVar["WeakValueDictionary[object, Pipeline]"] = WeakValueDictionary()
    _newest: ClassVar[deque["Pipeline"]] = deque(maxlen=32)  # a job holds few series at a time

    def __init__(self, model: ModelDefinition, layout: Layout, records: Records) -> None:
        self.model, self.layout = model, layout
        self.stream = Stream(model, layout, records)
        self.calibrator = model.calibrator(layout, self.stream.horizons)
        self._run_names = records.runs.names

    @classmethod
    def of(cls, model: ModelDefinition, layout: Layout, records: Records) -> "Pipeline":
        """One for all the series that are alike, so that it stays in the processor's cache."""
        key = (id(model), repr(layout), records.table.names, records.runs.names)
        if (pipeline := cls._in_use.get(key)) is None:
            cls._newest.append(pipeline := cls._in_use.setdefault(key, cls(model, layout, records)))
        return pipeline

    def for_records(self, records: Records) -> "Pipeline":
        """This one, unless weather runs have come for a variable that had none."""
        if records.runs.names == self._run_names:
            return self
        return Pipeline.of(self.model, self.layout, records)

    def run(
        self, records: Records, snapshot: Snapshot, stop: int
    ) -> tuple[Snapshot, list[Rejected]]:
        """The snapshot before the row `stop`, and what stands as set aside in the rows that ran."""
        return self.run_batch([Position(0, records, snapshot)], stop)[0]

    def run_batch(
        self, batch: Sequence[Position], stop: int
    ) -> dict[int, tuple[Snapshot, list[Rejected]]]:
        """As `run` for series that stand at one row, by their numbers."""
        found: dict[int, tuple[Snapshot, list[Rejected]]]
        found = {number: (snapshot, []) for number, _, snapshot in batch}
        for (number, _, _), block in self.stream.batch_blocks(batch, stop, self.calibrator):
            found[number] = block.after, self.stream.revised(found[number][1], block)
        return found


def checked_window(accept_late: int | Duration, layout: Layout) -> int:
    window = rows_covering(accept_late, layout.grid.step)
    if not 0 <= window * layout.grid.step <= MAX_WINDOW_DAYS * DAY:
        raise OnlinefcError(f"accept_late must be from 0 to {MAX_WINDOW_DAYS} days.")
    return window


def checkpoint_row(stream: Stream, clock: int, window: int) -> int:
    """The first issue row that a value may yet change, or that a shift must start from."""
    reach = int(stream.horizons[-1])
    if stream.reader.reads_ahead:
        return max(0, clock - window - reach)
    return max(0, clock - (max(window, reach) if stream.reader.ahead else window))
