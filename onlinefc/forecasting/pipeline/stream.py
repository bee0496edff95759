"""The one path from records to forecasts. A fit and a forecaster both run it, block by block."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onlinefc.arrays import State
from onlinefc.data.dataset import ForecastData
from onlinefc.data.layout import Layout
from onlinefc.data.records import Records
from onlinefc.data.screening import Rejected
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.design import Design, lay_out, widen_past
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.pipeline.variables import Reader
from onlinefc.transforms import Columns, Context

CLIPPED = "(clipped)"
_FIRST_BLOCK_CELLS = 4096
_LEAST_BLOCK_CELLS, _MOST_BLOCK_CELLS = 50_000, 230_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The state before a row."""

    row: int
    state: State


@dataclass(frozen=True, eq=False)
class Block:
    context: Context
    design: Design
    issued: Issued
    rejected: list[Rejected]
    after: Snapshot


class Stream:
    """A frozen model, bound to the columns of some records."""

    def __init__(self, model: ModelDefinition, layout: Layout, records: Records) -> None:
        self.model = model
        self.horizons = np.array(model.horizons, dtype=np.int64)
        self.reader = Reader(layout, records, model.output, model.features.variables, self.horizons)

    def blocks(
        self, records: Records, snapshot: Snapshot, stop: int, explain: bool = False
    ) -> Iterator[Block]:
        """Run from a snapshot up to the row `stop`."""
        lanes, reach = len(self.horizons), int(self.horizons[-1])
        # Blocks bound the memory: the regressors of one stay well below the size of the tables.
        tables = (stop - snapshot.row) * (len(records.table.names) + lanes)
        cells = min(max(tables // 3, _LEAST_BLOCK_CELLS), _MOST_BLOCK_CELLS)
        size = max(_FIRST_BLOCK_CELLS // lanes, 2 * reach)
        while left := max(0, stop - snapshot.row):
            # Blocks of equal size leave no small one over, and each costs time in Python.
            rows = math.ceil(left / max(1, round(left / size)))
            block = self._block(records, snapshot, rows, explain)
            design, snapshot = block.design, block.after
            yield block
            per_row = sum(len(n) * s for n, s in zip(design.names, design.strides, strict=True))
            size = max(cells // (per_row + lanes), 2 * reach)
            del block, design

    def widened(self, records: Records, snapshot: Snapshot) -> State:
        """The state, made ready for variables that were known ahead to have forecasts too."""
        state = snapshot.state
        fresh = tuple(name for name in self.reader.both if name not in state.get("widened", {}))
        if not fresh:
            return state
        context, _, _ = self.reader.read(records, snapshot.row, 1, state.get("data", {}), fresh)
        changing, features = self.model.features.widen(context, state.get("features", {}), fresh)
        return state | {
            "features": features,
            "past": widen_past(changing, context, state.get("past", {})),
            "widened": dict.fromkeys(self.reader.both, np.empty(0)),
        }

    def _block(self, records: Records, snapshot: Snapshot, rows: int, explain: bool) -> Block:
        state = self.widened(records, snapshot)
        context, data, rejected = self.reader.read(
            records, snapshot.row, rows, state.get("data", {})
        )
        columns, features = self.model.features.evaluate(context, state.get("features"))
        design, past = lay_out(columns, context, state.get("past"))
        del columns
        issued, learnt = self.model.learn(design, context, state.get("model", {}), explain)
        if self.model.output_range is not None:
            mean = issued.mean.clip(*self.model.output_range)
            terms = {**issued.contributions, CLIPPED: mean - issued.mean} if explain else {}
            issued = replace(issued, mean=mean, contributions=terms)
        state = state | {"data": data, "features": features, "past": past, "model": learnt}
        return Block(context, design, issued, rejected, Snapshot(snapshot.row + rows, state))


def whole_columns(model: ModelDefinition, data: ForecastData) -> list[Columns]:
    """The columns of each of a frozen model's trees for all the rows, as a fit sees them."""
    stream = Stream(model, data.layout, data.records)
    state = stream.widened(data.records, Snapshot(0, {}))
    return model.features.evaluate(stream.reader.read_all(data.records), state.get("features"))[0]
