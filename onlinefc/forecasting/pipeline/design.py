"""The regressors of a block, laid out for the engine.

The rows × horizons × regressors array is never built. Each column keeps the shape of its kind,
after enough of its past to pair each reading with the regressors that forecast it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.features import is_common, is_update, reused
from onlinefc.transforms import Columns, Context, Kind

_NO_PAST = np.full((), np.nan)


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
    return lay_out_batch([[x] for x in columns], [context], [state or {}], with_past)[0]


def lay_out_batch(
    columns: Sequence[Sequence[Columns]],
    contexts: Sequence[Context],
    states: Sequence[State],
    with_past: bool,
) -> list[tuple[Design, State]]:
    """For series whose blocks cover the same rows. `columns` has, by tree, those of each."""
    context, count = contexts[0], len(contexts)
    past, rows = context.reach + context.delay if with_past else 0, context.rows
    forms = tuple([(own[0].kind, own[0].names) for own in columns])
    plan = _plan(forms, past, rows, context.horizons.tobytes())
    values, shares = np.empty((count, plan.size)), is_update(context.start, rows)
    values[:, 0] = 1.0
    after: list[State] = [{} for _ in contexts]
    for own, key, span, shape in zip(columns, plan.keys, plan.spans, plan.shapes, strict=True):
        blocks = values[:, span].reshape(count, *shape)
        if key is None:
            _fill(blocks, [x.values for x in own])
            continue
        befores = [state[key] if state else _NO_PAST for state in states]
        _fill(blocks[:, :, :past], befores)
        _fill(blocks[:, :, past:], [x.values for x in own])
        keep = partial(_copy_of, blocks[:, :, rows : rows + past])
        kept = reused(context.shared if shares else None, (key, past), (own, befores), keep)
        for state, array in zip(after, kept, strict=True):
            state[key] = array
    layout = plan.places, plan.strides, plan.names, plan.arrangements
    return [(Design(row, *layout), state) for row, state in zip(values, after, strict=True)]


def _fill(blocks: Floats, arrays: list[Floats]) -> None:
    blocks[:] = arrays[0] if is_common(arrays) else arrays


def _copy_of(blocks: Floats, number: int) -> Floats:
    own: Floats = blocks[number].copy()
    return own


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
