"""The one path from records to forecasts. A fit and a forecaster both run it, block by block."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from onlinefc.arrays import State
from onlinefc.data import ForecastData, Layout, Reason, Records, Rejected, Span, hindsight_rows
from onlinefc.forecasting.intervals.calibrator import Calibrator
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.design import lay_out, widen_past
from onlinefc.forecasting.pipeline.hindsight import Hindsight
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.pipeline.snapshot import Block, Snapshot
from onlinefc.forecasting.pipeline.variables import BlockValues, Reader
from onlinefc.transforms import Columns

CLIPPED = "(clipped)"
_FIRST_BLOCK_CELLS = 4096
_LEAST_BLOCK_CELLS, _MOST_BLOCK_CELLS = 50_000, 230_000
_MOST_REJECTED = 1000


class Stream:
    """A frozen model, bound to the columns of some records."""

    def __init__(self, model: ModelDefinition, layout: Layout, records: Records) -> None:
        self.model, self._layout = model, layout
        self.horizons = np.array(model.horizons, dtype=np.int64)
        self.reader = Reader(layout, records, model.output, model.features.variables, self.horizons)

    def blocks(
        self,
        records: Records,
        snapshot: Snapshot,
        stop: int,
        explain: bool = False,
        calibrator: Calibrator | None = None,
    ) -> Iterator[Block]:
        """Run from a snapshot up to the row `stop`. Some blocks may be replays."""
        hindsight = Hindsight(
            partial(self.read, records), partial(self.learn, records, calibrator, explain)
        )
        lanes, reach = len(self.horizons), int(self.horizons[-1])
        # Blocks bound the memory: the regressors of one stay well below the size of the tables.
        tables = (stop - snapshot.row) * (len(records.table.names) + lanes)
        cells = min(max(tables // 3, _LEAST_BLOCK_CELLS), _MOST_BLOCK_CELLS)
        least = 2 * reach if self.model.reads_past else reach // 8 + 1
        size = max(_FIRST_BLOCK_CELLS // lanes, least)
        while left := max(0, stop - snapshot.row):
            # Blocks of equal size leave no small one over, and each costs time in Python.
            rows = math.ceil(left / max(1, round(left / size)))
            for block in hindsight.advance(snapshot, rows, size):
                yield block
            if snapshot.row == 0 and block.after.row < rows:
                # Transforms check their arguments on the first block, which a ruling cut short.
                self.model.features.evaluate(self.read(records, snapshot, Span(0, rows)).context)
            design, snapshot = block.design, block.after
            if snapshot.row < stop:
                per_row = sum(len(n) * s for n, s in zip(design.names, design.strides, strict=True))
                size = max(cells // (per_row + lanes), least)
            del block, design

    def widened(self, records: Records, snapshot: Snapshot) -> State:
        """The state, made ready for variables that were known ahead to have forecasts too."""
        state = snapshot.state
        fresh = tuple(name for name in self.reader.both if name not in state.get("widened", {}))
        if not fresh:
            return state
        context = self.reader.read(records, Span(snapshot.row, 1), state.get("data", {}), fresh)[0]
        changing, features = self.model.features.widen(context, state.get("features", {}), fresh)
        return state | {
            "features": features,
            "past": widen_past(changing, context, state.get("past", {})),
            "widened": dict.fromkeys(self.reader.both, np.empty(0)),
        }

    def read(self, records: Records, snapshot: Snapshot, span: Span) -> BlockValues:
        """The first half of the ordinary step: screen the rows."""
        return self.reader.read(records, span, snapshot.state.get("data", {}))

    def learn(
        self,
        records: Records,
        calibrator: Calibrator | None,
        explain: bool,
        values: BlockValues,
        snapshot: Snapshot,
    ) -> Block:
        """The second half: learn from the rows, and forecast from each."""
        state, context = self.widened(records, snapshot), values.context
        columns, features = self.model.features.evaluate(context, state.get("features"))
        design, past = lay_out(columns, context, state.get("past"), self.model.reads_past)
        del columns
        issued, learnt = self.model.learn(design, context, state.get("model", {}), explain)
        issued = self._finished(issued, values, explain)
        state = state | {"data": values.state, "features": features, "past": past, "model": learnt}
        if calibrator is not None:
            assert context.readings is not None
            before = state.get("intervals", {})
            _, after = calibrator.track(issued, context.readings, context.start, before)
            state["intervals"] = after
        stop, rejected = context.start + context.rows, snapshot.rejected
        if rejected or values.rejected:
            oldest = stop - hindsight_rows(self._layout.grid.step)
            recent = self._due_within(rejected, oldest, context.start) + sorted(values.rejected)
            rejected = tuple(self._due_within(recent, oldest, math.inf)[-_MOST_REJECTED:])
        return Block(context, design, issued, values.rejected, Snapshot(stop, state, rejected))

    def revised(self, rejected: list[Rejected], block: Block) -> list[Rejected]:
        """What was set aside before a block, and what the block set aside."""
        return self._due_within(rejected, -math.inf, block.context.start) + block.rejected

    def _due_within(
        self, rejected: Iterable[Rejected], start: float, stop: float
    ) -> list[Rejected]:
        """Those that fall due at these issue rows."""
        return [x for x in rejected if start <= x.row + self._layout.due(x.column) < stop]

    def _finished(self, issued: Issued, values: BlockValues, explain: bool) -> Issued:
        """Held to the model's range, and degraded where values are set aside."""
        if self.model.output_range is not None:
            lowest, highest = self.model.output_range
            mean = issued.mean.clip(lowest / values.unit, highest / values.unit)
            terms = {**issued.contributions, CLIPPED: mean - issued.mean} if explain else {}
            if (spread := issued.spread) is not None:
                spread = np.add(spread, (issued.mean - mean)[..., None], dtype=np.float32)
            issued = replace(issued, mean=mean, contributions=terms, spread=spread)
        if values.reasons is not None:
            is_degraded = (values.reasons > Reason.CODE)[:, None] & ~np.isnan(issued.mean)
            widening = np.maximum(issued.widening, is_degraded)
            may_be_off = values.reasons == Reason.ZEROS
            issued = replace(issued, widening=widening, unit=values.unit, may_be_off=may_be_off)
        if rows := values.lost_forecasts:  # an older one may have stood in, so nothing was missing
            widening = issued.widening.copy()
            widening[rows] = np.maximum(widening[rows], ~np.isnan(issued.mean[rows]))
            issued = replace(issued, widening=widening)
        return issued


def whole_columns(model: ModelDefinition, data: ForecastData) -> list[Columns]:
    """The columns of each of a frozen model's trees for all the rows, as a fit sees them."""
    stream = Stream(model, data.layout, data.records)
    state = stream.widened(data.records, Snapshot(0, {}))
    return model.features.evaluate(stream.reader.read_all(data.records), state.get("features"))[0]
