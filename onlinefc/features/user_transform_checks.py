"""Applies a transform to a block. A user's own is held to what the tests hold the others to."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from onlinefc.arrays import State
from onlinefc.errors import OnlinefcError
from onlinefc.transforms import Columns, Context, Kind, Transform, require

_CHECKED_ROWS = 100


def apply(
    transform: Transform, x: Columns, state: State, context: Context
) -> tuple[Columns, State]:
    """The transform's result for a block, and its state for the next."""
    result, after = _on_block(transform, x, state, context)
    if context.readings is not None and not transform.is_built_in():
        _check_blocks_agree(transform, x, state, context, result)
    return result, after


def _on_block(
    transform: Transform, x: Columns, state: State, context: Context
) -> tuple[Columns, State]:
    if x.kind is not Kind.AHEAD or not transform.stateful:
        return apply_to_rows(transform, x, state, context)
    # The rows past the block come again with the next one, so they leave no trace in the state.
    now, state = apply_to_rows(transform, x.rows(0, context.rows), state, context)
    ahead, _ = apply_to_rows(transform, x.rows(context.rows, None), state, context.beyond())
    return Columns(np.concatenate([now.values, ahead.values], axis=1), now.kind, now.names), state


def apply_to_rows(
    transform: Transform, x: Columns, state: State, context: Context
) -> tuple[Columns, State]:
    """The result for the rows of `x`, and the state after the last of them."""
    if transform.is_built_in():
        return transform.apply(x, state, context)
    given: Any = transform.apply(replace(x, values=x.values.copy()), deepcopy(state), context)
    match given:
        case (Columns() as result, Mapping() | None as after):
            values = np.asarray(result.values, dtype=float)
        case _:
            raise OnlinefcError("apply must return x.with_values(values), state.")
    if (
        transform.arity != 1
        and values.ndim == 3
        and len(values) * len(x.names) == len(result.names)
    ):
        # Its operands have been combined, and do not each give columns of their own.
        result = replace(result, names=result.names[: len(values)])
    shape = values.shape[-2:]
    if x.names and result.kind is x.kind:
        shape = x.values.shape[1:]
    require(
        values.shape == (len(result.names), *shape) and values.ndim == 3,
        f"apply gave values of the shape {values.shape}, where (columns, rows, lanes) is "
        f"{(len(result.names), *shape)}. For more columns, name them in with_values.",
    )
    return replace(result, values=np.where(np.isinf(values), np.nan, values)), dict(after or {})


def _check_blocks_agree(
    transform: Transform, x: Columns, state: State, context: Context, whole: Columns
) -> None:
    """Looking ahead, or keeping no state, would give a backtest that live use cannot match."""
    values = whole.values[:, : context.rows]
    # Rows that are missing or stand still would show nothing.
    moving = np.flatnonzero((np.abs(np.diff(values, axis=1)) > 0).any(axis=(0, 2)))
    begun = int(moving[0]) if len(moving) else 0
    if context.rows < 2 or (context.start > 0 and (begun == 0 or context.rows < _CHECKED_ROWS)):
        return
    rows = min(context.rows, begun + _CHECKED_ROWS)
    rounding = 1e-6 * np.abs(np.nan_to_num(values)).max(axis=(1, 2), keepdims=True, initial=0)
    middle = (begun + rows) // 2
    ends = sorted({0, min(begun + 1, rows), middle, middle + 1, rows})
    for first, stop in pairwise(ends):
        piece = x.part(first, stop, context.reach)
        found, state = _on_block(transform, piece, state, context.part(first, stop))
        wanted = whole.part(first, stop, context.reach).values
        require(
            found.values.shape == wanted.shape
            and np.allclose(found.values, wanted, rtol=0, atol=rounding, equal_nan=True),
            "This gives other values when its rows come in other blocks, as they do in live use. "
            "A row may depend only on itself and on what state keeps of earlier rows. Learn "
            "from all the data, such as a mean, in freeze.",
        )
