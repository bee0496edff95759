"""A least-squares problem as a factor, Uᵀ diag(d) U, and the rotations that add a row to it.

U is unit upper triangular, with the output as its last column. d starts at nothing, so there is
no prior, and no unit matters. The past is not discounted row by row: each new row weighs more
than the one before, and `forget` scales d back now and then.
docs/architecture.md explains the guards.
"""

from typing import Any

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import aside, inlined
from onlinefc.engine.lanes import SPACING as S
from onlinefc.engine.lanes import (
    any_above,
    if_above,
    if_number,
    lanewise,
    larger,
    load,
    magnitude,
    store,
)

# A state is (slots, lanes): these, then some for each regressor, then U column by column.
COUNT, SQUARES, SCALE, FADE, _REGRESSORS = range(5)
"""Rows learnt, squared error, mean absolute error, and the discount that is yet to be applied."""
D, _TOP, QUIET, _SIZE, _LAST, _EACH = range(6)
"""No guard can act on a row whose squares are below QUIET."""

# The scratch slots of each regressor, for the row in hand.
LEFT, SIN, STEP, COS, USED, _SCRATCH = range(6)

TINY = 1e-280  # keeps d from zero, and from the slow arithmetic of subnormal numbers
_UNLEARNT = 1e-250
# As shares of a regressor's size:
_COLLINEAR, _NOISE, _NEARLY_COLLINEAR = 1e-10, 1e-8, 1e-6
_MOVED = 1e-6
_DORMANT_FLOOR = 0.1


def slots(regressors: int) -> int:
    return _REGRESSORS + _EACH * regressors + regressors * (regressors + 1) // 2


def new_state(regressors: int, lanes: int) -> Floats:
    triangle = _REGRESSORS + _EACH * regressors
    state = np.zeros((slots(regressors), lanes))
    state[FADE] = 1.0
    state[_REGRESSORS + D : triangle : _EACH] = TINY
    return state


def coefficients(state: Floats, regressors: int, needed: int) -> Floats:
    """(lanes, needed): the solution for the first regressors, or NaN before there is one."""
    triangle = _REGRESSORS + _EACH * regressors
    solution = state[-regressors:][:needed].copy()
    for k in range(needed - 1, 0, -1):
        column = triangle + k * (k - 1) // 2
        solution[:k] -= state[column : column + k] * solution[k]
    return np.where(state[COUNT] >= needed, solution, np.nan).T


@inlined
def own(j: int, slot: int) -> int:
    """Where a slot of regressor j is in a factor, which is the state of a group of lanes, flat."""
    return (_REGRESSORS + _EACH * j + slot) * S


@inlined
def column_of(p: int, j: int) -> int:
    """Where column j of U starts in the factor of p regressors."""
    return (_REGRESSORS + _EACH * p + ((j * (j - 1)) >> 1)) * S


@inlined
def held(j: int, slot: int) -> int:
    """Where a scratch slot of regressor j is."""
    return (j * _SCRATCH + slot) * S


@inlined
def rotate_slightly(
    factor: Floats, column: int, scratch: Floats, stop: int, x: Any, z: Any
) -> tuple[Any, Any]:
    """`rotate` from the first regressor, with less work. It loses digits if a cosine is small."""
    for i in range(stop):
        x, z = _turn_one(factor, column, scratch, i, x, z)
    return x, z


@lanewise
def _turn_one(
    factor: Floats, column: int, scratch: Floats, i: int, x: Any, z: Any
) -> tuple[Any, Any]:
    return _turn(factor, column + i * S, _rotation(scratch, i), x, z)


@lanewise
def turn_pair(
    factor: Floats,
    column: int,
    scratch: Floats,
    j: int,
    i: int,
    x: Any,
    z: Any,
    next_x: Any,
    next_z: Any,
) -> tuple[Any, Any, Any, Any]:
    """Pass the columns j and j + 1 through regressor i's slight rotation, which is loaded once."""
    rotation = _rotation(scratch, i)
    first = _turn(factor, column + i * S, rotation, x, z)
    return *first, *_turn(factor, column + (j + i) * S, rotation, next_x, next_z)


def _rotation(scratch: Floats, i: int) -> tuple[Any, Any, Any]:
    return load(scratch, held(i, LEFT)), load(scratch, held(i, SIN)), load(scratch, held(i, STEP))


def _turn(factor: Floats, at: int, rotation: Any, x: Any, z: Any) -> tuple[Any, Any]:
    left, sin, step = rotation
    old = load(factor, at)
    x = x - left * old
    new = old + sin * x
    store(factor, at, new)
    return x, z - step * new


@inlined
def rotate(
    factor: Floats, column: int, scratch: Floats, start: int, stop: int, x: Any, z: Any
) -> tuple[Any, Any]:
    """Pass a column of U through some regressors' rotations, and give what is left of x and z.

    x is being learnt and z is being forecast from: one pass over U serves both.
    """
    for i in range(start, stop):
        x, z = _turn_fully(factor, column, scratch, i, x, z)
    return x, z


@lanewise
def _turn_fully(
    factor: Floats, column: int, scratch: Floats, i: int, x: Any, z: Any
) -> tuple[Any, Any]:
    old = load(factor, column + i * S)
    new = load(scratch, held(i, COS)) * old + load(scratch, held(i, SIN)) * x
    store(factor, column + i * S, new)
    return x - load(scratch, held(i, LEFT)) * old, z - load(scratch, held(i, STEP)) * new


@inlined
def substitute(factor: Floats, column: int, scratch: Floats, stop: int, x: Any) -> Any:
    """What is left of x after the regressors before `stop`, with no change to U."""
    for i in range(stop):
        x = x - load(scratch, held(i, LEFT)) * load(factor, column + i * S)
    return x


@lanewise
def pivot(factor: Floats, scratch: Floats, j: int, left: Any, step: Any, weight: Any) -> Any:
    """Make regressor j's rotation, but for the cosine. Gives the weight that the row has left."""
    d = load(factor, own(j, D))
    grown = d + weight * (left * left)
    share = weight / grown
    store(factor, own(j, D), grown)
    store(scratch, held(j, LEFT), left)
    store(scratch, held(j, STEP), step)
    store(scratch, held(j, SIN), share * left)
    return share * d


@lanewise
def pivot_and_turn(
    factor: Floats,
    column: int,
    scratch: Floats,
    j: int,
    left: Any,
    step: Any,
    weight: Any,
    x: Any,
    z: Any,
) -> tuple[Any, Any, Any]:
    """`pivot`, and the next column's turn by that rotation while it is in the registers."""
    weight = pivot(factor, scratch, j, left, step, weight)
    return weight, *_turn_one(factor, column, scratch, j, x, z)


@lanewise
def guarded_pivot(factor: Floats, scratch: Floats, j: int, left: Any, weight: Any) -> Any:
    # What is left of a copy of other inputs is rounding error, with nothing to learn from.
    noise = load(factor, own(j, _SIZE)) * _COLLINEAR
    left = if_above(weight * (left * left), noise * noise, left, 0.0)
    d = load(factor, own(j, D))
    grown = d + weight * (left * left)
    inverse = 1.0 / grown
    cos = d * inverse
    store(factor, own(j, D), grown)
    store(scratch, held(j, LEFT), left)
    store(scratch, held(j, SIN), weight * left * inverse)
    store(scratch, held(j, COS), cos)
    return weight * cos


@aside
def remove(factor: Floats, scratch: Floats, p: int, gone: int, chosen: Any) -> None:
    """Where `chosen` is 1, unlearn a regressor: rotate its row of U into the rows below."""
    d = load(factor, own(gone, D))
    weight = chosen * d
    store(factor, own(gone, D), d - weight + TINY)
    store(factor, own(gone, _TOP), (1.0 - chosen) * load(factor, own(gone, _TOP)) + TINY)
    for j in range(gone + 1, p + 1):
        at = column_of(p, j) + gone * S
        x = load(factor, at)
        store(factor, at, x - chosen * x)
        x = rotate(factor, column_of(p, j), scratch, gone + 1, j, x, x)[0]
        if j < p:
            weight = guarded_pivot(factor, scratch, j, x, weight)
        else:
            store(factor, SQUARES * S, load(factor, SQUARES * S) + weight * x * x)


@lanewise
def is_noise(factor: Floats, j: int) -> Any:
    """1 where all that regressor j has learnt is rounding error, and so its coefficient is huge."""
    d, noise = load(factor, own(j, D)), load(factor, own(j, _SIZE)) * _NOISE
    return if_above(noise * noise, d, if_above(d, _UNLEARNT, 1.0, 0.0), 0.0)


@inlined
def familiar(factor: Floats, j: int, z: Any) -> Any:
    """Hold back a step along a direction that the data has barely shown."""
    top = larger(load(factor, own(j, _TOP)), load(factor, own(j, D)) * load(factor, FADE * S))
    if any_above(z * z, top):
        return if_above(z * z, top, top / z, z)
    return z


@inlined
def note_size(factor: Floats, j: int, x: Any) -> None:
    size = load(factor, own(j, _SIZE))
    if any_above(magnitude(x), size):  # without the branch this is a masked store, which is slow
        store(factor, own(j, _SIZE), larger(magnitude(x), size))


@lanewise
def forget(factor: Floats, j: int, x: Any, discount: Any, due: Any) -> bool:
    """Discount the past of regressor j, but only so far while that regressor stands still.

    Says whether it is nearly a copy of the earlier ones, in any lane.
    """
    last = load(factor, own(j, _LAST))
    store(factor, own(j, _LAST), if_number(x, x, last) + TINY)  # the sum avoids a masked store
    # The size follows a regressor that is alive, so that one glitch does not set it for ever.
    size = if_above(magnitude(x), magnitude(last), discount, 1.0) * load(factor, own(j, _SIZE))
    size = larger(magnitude(x), size)
    store(factor, own(j, _SIZE), size)
    d = discount * load(factor, own(j, D))
    top = if_above(magnitude(x - last), size * _MOVED, discount, 1.0) * load(factor, own(j, _TOP))
    top = larger(top, due * d) + TINY
    store(factor, own(j, _TOP), top)
    store(factor, own(j, D), larger(d, top * _DORMANT_FLOOR))
    least = size * _NEARLY_COLLINEAR
    store(factor, own(j, QUIET), if_above(d, least * least, top, 0.0))
    return any_above(least * least, d)
