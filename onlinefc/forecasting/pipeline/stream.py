"""The one path from records to forecasts. A fit and a forecaster both run it, block by block.

Like series go through it as a batch, a stage at a time. A single series is a batch of one.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter, mul

import numpy as np

from onlinefc.arrays import State
from onlinefc.data import ForecastData, Layout, Reason, Records, Rejected, Span, hindsight_rows
from onlinefc.forecasting.intervals.calibrator import Calibrator
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.design import lay_out_batch, widen_past
from onlinefc.forecasting.pipeline.hindsight import Blocks, Hindsight
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.pipeline.snapshot import Block, Position, Snapshot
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
        self, records: Records, snapshot: Snapshot, stop: int, explain: bool = False
    ) -> Iterator[Block]:
        """Run from a snapshot up to the row `stop`. Some blocks may be replays."""
        found = self.batch_blocks([Position(0, records, snapshot)], stop, None, explain)
        return map(itemgetter(1), found)

    def batch_blocks(
        self,
        batch: Sequence[Position],
        stop: int,
        calibrator: Calibrator | None,
        explain: bool = False,
    ) -> Blocks[None]:
        """Run series that stand at one row up to the row `stop`, each as it would run alone."""
        hindsight = Hindsight(self._read, partial(self._learn, calibrator, explain))
        lanes, reach, start = len(self.horizons), int(self.horizons[-1]), batch[0].snapshot.row
        # Blocks bound the memory: the regressors of one stay well below the size of the tables.
        tables = (stop - start) * (len(batch[0].records.table.names) + lanes)
        cells = min(max(tables // 3, _LEAST_BLOCK_CELLS), _MOST_BLOCK_CELLS)
        least = 2 * reach if self.model.reads_past else reach // 8 + 1
        size = max(_FIRST_BLOCK_CELLS // lanes, least)
        by_row = {start: list(batch)} if start < stop else {}
        while by_row:
            batch = by_row.pop(start := min(by_row))
            # Blocks of equal size leave no small one over, and each costs time in Python.
            rows = math.ceil((stop - start) / max(1, round((stop - start) / size)))
            for position, block in hindsight.advance(batch, rows, size):
                yield position, block
                row, design = block.after.row, block.design
                if row < stop and not block.is_replay:
                    if start == 0 and row < rows:
                        # Transforms check their arguments on the first block, which was cut short.
                        self.model.features.evaluate(self._read([position], Span(0, rows))[0][0])
                    by_row.setdefault(row, []).append(position._replace(snapshot=block.after))
                    per_row = sum(map(mul, map(len, design.names), design.strides))
                    size = max(cells // (per_row + lanes), least)
                del block, design

    def widened(self, records: Records, snapshot: Snapshot) -> State:
        """The state, made ready for variables that were known ahead to have forecasts too."""
        state, both = snapshot.state, self.reader.both
        fresh = both and tuple(name for name in both if name not in state.get("widened", {}))
        if not fresh:
            return state
        context = self.reader.read(records, Span(snapshot.row, 1), state.get("data", {}), fresh)[0]
        changing, features = self.model.features.widen(context, state.get("features", {}), fresh)
        return state | {
            "features": features,
            "past": widen_past(changing, context, state.get("past", {})),
            "widened": dict.fromkeys(both, np.empty(0)),
        }

    def _read(self, batch: Sequence[Position], span: Span) -> list[BlockValues]:
        """The first half of the ordinary step: screen the rows."""
        states = [position.snapshot.state.get("data", {}) for position in batch]
        return self.reader.read_batch([position.records for position in batch], span, states)

    def _learn(
        self,
        calibrator: Calibrator | None,
        explain: bool,
        batch: Sequence[Position],
        read: Sequence[BlockValues],
    ) -> list[Block]:
        """The second half: learn from the rows, and forecast from each."""
        model, contexts = self.model, [values.context for values in read]
        states = [self.widened(records, snapshot) for _, records, snapshot in batch]
        befores = [state.get("features", {}) for state in states]
        columns, features = model.features.evaluate_batch(contexts, befores)
        befores = [state.get("past", {}) for state in states]
        designs = lay_out_batch(columns, contexts, befores, model.reads_past)
        del columns
        learnt = [
            model.learn(design, context, state.get("model", {}), explain)
            for (design, _), context, state in zip(designs, contexts, states, strict=True)
        ]
        blocks = []
        for position, values, state, kept, (design, past), (raw, factors) in zip(
            batch, read, states, features, designs, learnt, strict=True
        ):
            context, issued = values.context, self._finished(raw, values, explain)
            after = state | {"data": values.state, "features": kept, "past": past, "model": factors}
            if calibrator is not None:
                assert context.readings is not None
                before = state.get("intervals", {})
                tracked = calibrator.track(issued, context.readings, context.start, before)
                after["intervals"] = tracked[1]
            standing = self._standing(position.snapshot.rejected, values)
            snapshot = Snapshot(context.start + context.rows, after, standing)
            blocks.append(Block(context, design, issued, values.rejected, snapshot))
        return blocks

    def _standing(self, before: tuple[Rejected, ...], values: BlockValues) -> tuple[Rejected, ...]:
        """What stands as set aside after a block, as far back as a ruling may reach."""
        if not before and not values.rejected:
            return ()
        start = values.context.start
        oldest = start + values.context.rows - hindsight_rows(self._layout.grid.step)
        recent = self._due_within(before, oldest, start) + sorted(values.rejected)
        return tuple(self._due_within(recent, oldest, math.inf)[-_MOST_REJECTED:])

    def revised(self, rejected: list[Rejected], block: Block) -> list[Rejected]:
        """What was set aside before a block, and what the block set aside."""
        earlier = self._due_within(rejected, -math.inf, block.context.start) if rejected else []
        return earlier + block.rejected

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
