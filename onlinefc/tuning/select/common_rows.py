"""The forecasts on which all the candidates of a selection are scored.

A horizon that has begun to forecast never stops. So the rows that all candidates share are those
from where the largest of them begins.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Bools
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node
from onlinefc.transforms import Columns, Context, Kind
from onlinefc.tuning.backtests import Backtests
from onlinefc.tuning.select.moves import Moves

_LEAST_SHARE = 0.1
"""An input that would leave less of the score period than this is not waited for."""


def on_common_rows(backtests: Backtests, moves: Moves) -> tuple[Backtests, list[str]]:
    """Backtests that score only the shared rows, and the inputs that cannot be scored there."""
    context, criterion = backtests.inputs.context, backtests.criterion
    scorable = criterion.scorable()
    least = _LEAST_SHARE * scorable.sum(axis=0)
    complete, width = np.ones(scorable.shape, dtype=bool), 0
    shared, unusable = scorable, []
    stepped = {moves.parameters.owners[name] for name in moves.ranges}
    for name in sorted(_reachable(moves), key=lambda name: name in stepped):
        for tree in _largest_first(moves, name):
            try:
                (x,) = backtests.inputs.columns([tree])
            except OnlinefcError:
                continue
            narrower = complete & _present(x, context)
            begun = scorable & _begun(narrower, width + len(x.names), context)
            if (begun.sum(axis=0) >= least).all():
                complete, width, shared = narrower, width + len(x.names), begun
                break
        else:
            unusable.append(name)
    if (shared == scorable).all():
        return backtests, unusable
    return replace(backtests, criterion=replace(criterion, issued=shared)), unusable


def _reachable(moves: Moves) -> tuple[str, ...]:
    return moves.first.inputs if moves.direction == "backward" else tuple(moves.model.inputs)


def _largest_first(moves: Moves, name: str) -> Iterator[Node]:
    """An input with its integers at their highest, then halfway down, and so on."""
    owners = moves.parameters.owners
    ranges = {key: values for key, values in moves.ranges.items() if owners[key] == name}
    while True:
        highest = {key: moves.valid(key, values[::-1]) for key, values in ranges.items()}
        yield moves.parameters.tree(name, {key: v for key, v in highest.items() if v is not None})
        if all(len(values) == 1 for values in ranges.values()):
            return
        ranges = {key: values[: (len(values) + 1) // 2] for key, values in ranges.items()}


def _present(x: Columns, context: Context) -> Bools:
    """(rows, horizons): where none of the columns is missing."""
    total = Columns(x.values.sum(axis=0, keepdims=True), x.kind)
    return ~np.isnan(total.spread(Kind.BY_HORIZON, context.rows, context.horizons).values)[0, :, :]


def _begun(complete: Bools, width: int, context: Context) -> Bools:
    """(rows, horizons): where a horizon has learnt from as many rows as there are regressors."""
    has_reading = ~np.isnan(context.output.values[0, :, 0])
    begun = np.zeros(complete.shape, dtype=bool)
    for lane, lead in enumerate(context.horizons + context.delay):
        readings = has_reading[lead:]
        learnt = np.flatnonzero(readings & complete[: len(readings), lane])
        if len(learnt) >= width:
            begun[lead + learnt[width - 1] :, lane] = True
    return begun
