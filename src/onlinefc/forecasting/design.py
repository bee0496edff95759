"""The regressors of a block, laid out for the engine.

The rows × horizons × regressors array is never built. Each column keeps the shape of its kind,
after enough of its past to pair each reading with the regressors that forecast it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.transforms import Columns, Context, Kind


@dataclass(frozen=True, eq=False)
class Design:
    values: Floats
    """Flat. The first is always 1."""
    places: tuple[Ints, ...]
    """For each tree, (columns, horizons): where its values for the block's first row are."""
    strides: tuple[int, ...]
    """For each tree, how far on the next row is. 0 for a constant."""
    names: tuple[tuple[str, ...], ...]
    """For each tree, the names of its columns."""

    def without_values(self) -> "Design":
        return replace(self, values=np.ones(1))


def lay_out(
    columns: Sequence[Columns], context: Context, state: State | None = None
) -> tuple[Design, State]:
    """The design of a block, and the past that the next block needs."""
    past = context.reach + context.delay
    shapes = [
        x.values.shape
        if x.kind is Kind.CONSTANT
        else (len(x.names), past + _rows(x.kind, context), _lanes(x.kind, context))
        for x in columns
    ]
    values = np.empty(1 + sum(count * rows * lanes for count, rows, lanes in shapes))
    values[0], base = 1.0, 1
    places, strides, after = [], [], {}
    for position, (x, (count, rows, lanes)) in enumerate(zip(columns, shapes, strict=True)):
        block = values[base : base + count * rows * lanes].reshape(count, rows, lanes)
        firsts = np.arange(base, base + block.size, rows * lanes)[:, None]
        base += block.size
        if x.kind is Kind.CONSTANT:
            block[:] = x.values
            places.append(firsts + 0 * context.horizons)
            strides.append(0)
            continue
        block[:, :past] = state[str(position)] if state else np.nan
        block[:, past:] = x.values
        after[str(position)] = block[:, context.rows : context.rows + past].copy()
        if x.kind is Kind.BY_HORIZON:
            places.append(firsts + np.arange(past * lanes, (past + 1) * lanes))
        else:
            places.append(firsts + (past + context.horizons * (x.kind is Kind.AHEAD)))
        strides.append(lanes)
    return Design(values, tuple(places), tuple(strides), tuple(x.names for x in columns)), after


def widen_past(changing: Sequence[Columns | None], context: Context, state: State) -> State:
    """The past of columns that were known ahead, with a lane for each horizon."""
    widened = dict(state)
    for position, x in enumerate(changing):
        if x is not None and state:
            past = state[str(position)]
            joined = Columns(np.concatenate([past, x.values], axis=1), Kind.AHEAD, x.names)
            spread = joined.spread(Kind.BY_HORIZON, past.shape[1], context.horizons)
            widened[str(position)] = spread.values
    return widened


def _rows(kind: Kind, context: Context) -> int:
    return context.rows + (context.reach if kind is Kind.AHEAD else 0)


def _lanes(kind: Kind, context: Context) -> int:
    return len(context.horizons) if kind is Kind.BY_HORIZON else 1
