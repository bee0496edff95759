"""Scores trials of a model. With few horizons, several trials share one pass of the engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.lanes import WIDTH
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node
from onlinefc.forecasting import Design, ForecastModel, lay_out
from onlinefc.transforms import Columns, Context
from onlinefc.tuning.criterion import Criterion
from onlinefc.tuning.input_columns import InputColumns

_ROUGH_HORIZONS = 3
_BLOCK_CELLS = 600_000

Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""`map`, or something like it that uses threads."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What one trial runs: the inputs' trees and the forgetting factors."""

    trees: tuple[Node, ...]
    forgetting: Floats
    """A factor for each of the model's horizons."""


@dataclass(frozen=True, eq=False)
class Backtests:
    """The data and the criterion on which trials are scored."""

    inputs: InputColumns
    criterion: Criterion

    @cached_property
    def rough(self) -> tuple["Backtests", Ints]:
        """Cheaper backtests at three horizons spread by weight, and those horizons' positions."""
        lanes = self.criterion.tuned
        if len(lanes) > _ROUGH_HORIZONS:
            weight = self.criterion.weights[lanes].cumsum()
            middles = (np.arange(_ROUGH_HORIZONS) + 0.5) / _ROUGH_HORIZONS
            lanes = np.unique(lanes[weight.searchsorted(middles * weight[-1])])
        return Backtests(self.inputs.narrowed(lanes), self.criterion.narrowed(lanes)), lanes

    def one(self, model: ForecastModel, trial: Setting, lanes: Ints) -> tuple[Floats, Ints]:
        """The loss at the horizons in these positions, and how many forecasts each is over."""
        losses, counts = self._pass(model, [trial], [self.inputs.columns(trial.trees)], lanes)
        return losses[0], counts[0]

    def many(
        self, model: ForecastModel, trials: Sequence[Setting], lanes: Ints, mapper: Mapper
    ) -> tuple[Floats, Ints]:
        """As `one`, in arrays of (trials, lanes). A trial whose inputs fail has no forecasts."""
        losses = np.full((len(trials), len(lanes)), np.inf)
        counts = np.zeros(losses.shape, dtype=np.int64)

        def run(batch: range) -> None:
            columns = {i: x for i in batch if (x := self._columns(trials[i]))}
            for _, alike in groupby(columns, lambda i: [(x.kind, x.names) for x in columns[i]]):
                rows = list(alike)
                losses[rows], counts[rows] = self._pass(
                    model, [trials[i] for i in rows], [columns[i] for i in rows], lanes
                )

        size, every = max(1, WIDTH // len(lanes)), range(len(trials))
        list(mapper(run, [every[first : first + size] for first in every[::size]]))
        return losses, counts

    def _columns(self, trial: Setting) -> list[Columns]:
        try:
            return self.inputs.columns(trial.trees)
        except OnlinefcError:
            return []

    def _pass(
        self,
        model: ForecastModel,
        trials: Sequence[Setting],
        columns: Sequence[Sequence[Columns]],
        lanes: Ints,
    ) -> tuple[Floats, Ints]:
        every = np.tile(lanes, len(trials))
        forgetting = np.concatenate([trial.forgetting[lanes] for trial in trials])
        blocks = _forecasts(model, columns, forgetting, lanes, self.inputs.context)
        losses, counts = self.criterion(blocks, every)
        return losses.reshape(len(trials), -1), counts.reshape(len(trials), -1)


def _forecasts(
    model: ForecastModel,
    columns: Sequence[Sequence[Columns]],
    forgetting: Floats,
    lanes: Ints,
    context: Context,
) -> Iterator[Floats]:
    """Block by block, (rows, trials × lanes): the forecasts from each trial's columns."""
    distinct = list(dict.fromkeys(x for own in columns for x in own))
    positions = [[distinct.index(x) for x in each] for each in zip(*columns, strict=True)]
    horizons = np.tile(context.horizons[lanes], len(columns))
    per_row = len(horizons) + sum(x.values[:, 0].size for x in distinct)
    size = max(_BLOCK_CELLS // per_row, 4 * (context.reach + context.delay))
    past, factor = None, None
    for first in range(0, context.rows, size):
        stop = min(first + size, context.rows)
        block = context.part(first, stop)
        design, past = lay_out([x.part(first, stop, block.reach) for x in distinct], block, past)
        learner = model.learner(_abreast(design, positions, lanes))
        issued, factor = learner.run(replace(block, horizons=horizons), forgetting, factor)
        yield issued.mean if model.output_range is None else issued.mean.clip(*model.output_range)


def _abreast(design: Design, positions: Sequence[Sequence[int]], lanes: Ints) -> Design:
    """Trials side by side as lanes. `positions` is (inputs, trials), among the design's trees."""
    return Design(
        design.values,
        places=tuple(
            np.hstack([design.places[i].take(lanes, axis=1) for i in each]) for each in positions
        ),
        strides=tuple(design.strides[each[0]] for each in positions),
        names=tuple(design.names[each[0]] for each in positions),
    )
