"""The regressors of a block, laid out for the engine.

The rows × horizons × regressors array is never built. Each column keeps the shape of its kind,
after enough of its past to pair each reading with the regressors that forecast it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.features import is_update, reused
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
    arrangements: dict[Hashable, Any] = field(default_factory=dict)
    """What learners have made of the places and strides. Designs of one shape share it."""

    def without_values(self) -> "Design":
        return replace(self, values=np.ones(1))


def lay_out(
    columns: Sequence[Columns], context: Context, state: State | None = None, with_past: bool = True
) -> tuple[Design, State]:
    """The design of a block, and the past that the next block needs."""
    past, rows = context.reach + context.delay if with_past else 0, context.rows
    forms = tuple([(x.kind, x.names) for x in columns])
    plan = _plan(forms, past, rows, context.horizons.tobytes())
    values, after, shares = np.empty(plan.size), {}, is_update(context.start, rows)
    values[0] = 1.0
    for x, key, span, shape in zip(columns, plan.keys, plan.spans, plan.shapes, strict=True):
        if key is None:
            values[span] = x.values.ravel()
            continue
        block, before = values[span].reshape(shape), state[key] if state else None
        block[:, :past] = np.nan if before is None else before
        block[:, past:] = x.values
        keep = block[:, rows : rows + past].copy
        after[key] = reused(context.shared, (key, past), (x, before), keep) if shares else keep()
    return Design(values, plan.places, plan.strides, plan.names, plan.arrangements), after


class _Plan(NamedTuple):
    size: int
    keys: tuple[str | None, ...]
    """Of each tree's past in the state. A constant has none."""
    spans: tuple[slice, ...]
    names: tuple[tuple[str, ...], ...]
    shapes: tuple[tuple[int, int, int], ...]
    places: tuple[Ints, ...]
    strides: tuple[int, ...]
    arrangements: dict[Hashable, Any]


@lru_cache(maxsize=128)  # most blocks of a fleet's updates have the shape of an earlier one
def _plan(
    forms: tuple[tuple[Kind, tuple[str, ...]], ...], past: int, rows: int, horizon_bytes: bytes
) -> _Plan:
    horizons = np.frombuffer(horizon_bytes, np.int64)
    lanes = np.arange(len(horizons))
    # For each kind: its rows, its stride, and where each horizon is at the block's first row.
    kinds = {
        Kind.CONSTANT: (1, 0, 0 * lanes),
        Kind.OBSERVED: (past + rows, 1, past + 0 * lanes),
        Kind.AHEAD: (past + rows + int(horizons[-1]), 1, past + horizons),
        Kind.BY_HORIZON: (past + rows, len(lanes), past * len(lanes) + lanes),
    }
    ends, shapes, places, strides = [1], [], [], []
    for kind, parts in forms:
        count, (length, stride, starts) = len(parts), kinds[kind]
        width = max(stride, 1)
        shapes.append((count, length, width))
        places.append(ends[-1] + length * width * np.arange(count)[:, None] + starts)
        strides.append(stride)
        ends.append(ends[-1] + count * length * width)
    keys = tuple(str(i) if stride else None for i, stride in enumerate(strides))
    spans, names = tuple(slice(*pair) for pair in pairwise(ends)), tuple(n for _, n in forms)
    return _Plan(ends[-1], keys, spans, names, tuple(shapes), tuple(places), tuple(strides), {})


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
