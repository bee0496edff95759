"""Recursive least squares by square-root-free Givens rotations, for many lanes at once.

The weighted moment matrix is Uᵀ diag(d) U, with U unit upper triangular and the output as its
last column. d starts at nothing, so there is no prior, and no unit matters. A lane is one
regression: a horizon with a forgetting factor. docs/architecture.md explains the guards.
"""

from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import (
    any_above,
    any_nan,
    gather,
    if_above,
    larger,
    load,
    magnitude,
    splat,
    store,
)

# The state is (slots, lanes): rows learnt, squared error and mean absolute error; four slots for
# each regressor; then U, column by column.
_COUNT, _SQUARES, _SCALE, _REGRESSORS = 0, 1, 2, 3
_D, _TOP, _SIZE, _LAST, _EACH = 0, 1, 2, 3, 4

# The scratch slots of each regressor, for the row in hand.
_X, _LEFT, _COS, _SIN, _NEXT, _SCRATCH = 0, 1, 2, 3, 4, 5

_SAME, _CONSECUTIVE, _SCATTERED = 0, 1, 2
_TINY = 1e-280  # keeps d from zero, and from the slow arithmetic of subnormal numbers
_COLLINEAR = 1e-10
_MOVED = 1e-6
_DORMANT_FLOOR = 0.1
_LEAST_WIDENING = 1.1
_SCALE_RATE = 0.005


def new_state(regressors: int, lanes: int) -> Floats:
    return np.zeros((_REGRESSORS + _EACH * regressors + regressors * (regressors + 1) // 2, lanes))


def coefficients(state: Floats, regressors: int, needed: int) -> Floats:
    """(lanes, needed): the solution for the first regressors, or NaN before there is one."""
    first = _REGRESSORS + _EACH * regressors
    solution = state[-regressors:][:needed].copy()
    for k in range(needed - 1, 0, -1):
        column = first + k * (k - 1) // 2
        solution[:k] -= state[column : column + k] * solution[k]
    return np.where(state[_COUNT] >= needed, solution, np.nan).T


@compiled
def run(
    values: Floats,
    places: Ints,
    strides: Ints,
    needed: int,
    readings: Floats,
    start: int,
    leads: Ints,
    forgetting: Floats,
    robust: float | None,
    state: Floats,
    mean: Floats,
    widening: Any,
    trace: Floats,
) -> None:
    """Learn from each row and forecast from it, updating `state` in place.

    Regressor j of a lane at row t is `values[places[j, lane] + t * strides[j]]`, and
    `readings[t]` belongs to the regressors of row `t - leads[lane]`. `start` rows came before.
    Regressors after the first `needed` serve only when another is missing. Then the zeroed
    `widening` (rows, lanes) gets the factor by which the error is expected to grow. `trace` is
    empty, or (2, rows, lanes, regressors) for the coefficients and the terms of each forecast.
    `robust` is the error past which a row gets a Huber weight, in mean absolute errors.
    """
    p, lanes = places.shape
    slots = len(state)
    factor, reduced = np.empty(slots * W), np.empty(slots * W)
    scratch, absent = np.empty((p + 1) * _SCRATCH * W), np.empty(p * W)
    table, patterns = np.empty(2 * p * W, np.int64), np.empty(2 * p, np.int64)
    lane_values, result = np.empty(2 * W), np.empty(2 * W)
    for first in range(0, lanes, W):
        width = min(W, lanes - first)
        for i in range(W):
            lane = first + min(i, width - 1)  # spare lanes repeat the last one
            lane_values[i], lane_values[W + i] = forgetting[lane], leads[lane] - start
            for slot in range(slots):
                factor[slot * W + i] = state[slot, lane]
            for j in range(p):
                table[j * W + i] = places[j, lane] - leads[lane] * strides[j]
                table[(p + j) * W + i] = places[j, lane]
        _find_patterns(table, patterns)

        for t in range(len(readings)):
            check = splat(readings[t])
            for j in range(p):
                x = _fetch(values, t * strides[j], table, j, patterns[j])
                store(scratch, (j * _SCRATCH + _X) * W, x)
                check = check + x
            weight = if_above(load(lane_values, W), float(t), 0.0, 1.0)
            if any_nan(check) or any_above(1.0, weight):
                weight = if_above(magnitude(check), -1.0, weight, 0.0)
                for j in range(p):
                    at = (j * _SCRATCH + _X) * W
                    last = load(factor, (_REGRESSORS + _EACH * j + _LAST) * W)
                    store(scratch, at, if_above(weight, 0.0, load(scratch, at), last))
            keep = if_above(weight, 0.0, load(lane_values, 0), 1.0)
            count = load(factor, _COUNT * W) + weight
            store(factor, _COUNT * W, count)
            y = if_above(weight, 0.0, readings[t], 0.0)

            if robust is not None:  # compiled away for a plain fit
                store(result, 0, weight)
                _discount_outlier(factor, scratch, p, readings[t], robust, result)
                weight = load(result, 0)
            for j in range(p):
                _forget(factor, j, load(scratch, (j * _SCRATCH + _X) * W), keep)
            column = _REGRESSORS + _EACH * p
            for j in range(p):
                x = load(scratch, (j * _SCRATCH + _X) * W)
                z = _fetch(values, t * strides[j], table, p + j, patterns[p + j])
                left, z = _rotate_column(factor, column, scratch, j, x, z)
                top, weight = _pivot(factor, scratch, j, left, weight)
                step = _familiar(z, top) if j < needed else splat(0.0)
                store(scratch, (j * _SCRATCH + _NEXT) * W, step)
                column += j
            left, z = _rotate_column(factor, column, scratch, p, y, splat(0.0))
            store(factor, _SQUARES * W, keep * load(factor, _SQUARES * W) + weight * left * left)

            forecast = 0.0 - z
            degraded = any_nan(forecast) and any_above(count, needed - 0.5)
            if degraded:
                for j in range(p):
                    store(absent, j * W, gather(values, t * strides[j], table, (p + j) * W))
                _fall_back(factor, reduced, scratch, absent, p, result)
                whole = magnitude(forecast)
                store(result, W, if_above(whole, -1.0, 0.0, load(result, W)))
                forecast = if_above(whole, -1.0, forecast, load(result, 0))
                for i in range(width):
                    if result[W + i] > 0 and factor[_COUNT * W + i] >= needed:
                        widening[t, first + i] = max(_LEAST_WIDENING, np.sqrt(result[W + i]))
            forecast = if_above(count, needed - 0.5, forecast, np.nan)
            if width == W:
                store(mean, t * lanes + first, forecast)
            else:
                store(result, 0, forecast)
                for i in range(width):
                    mean[t, first + i] = result[i]
            if trace.size:
                for i in range(width):
                    if factor[_COUNT * W + i] >= needed:
                        fell_back = degraded and result[W + i] > 0
                        _explain(factor, reduced, scratch, needed, fell_back, i, trace, t, first)

        for slot in range(slots):
            for i in range(width):
                state[slot, first + i] = factor[slot * W + i]


@compiled
def _discount_outlier(
    factor: Floats, scratch: Floats, p: int, reading: float, robust: float, weights: Floats
) -> None:
    """Give the row in hand its Huber weight, by its error before it is learnt from."""
    column, error = _REGRESSORS + _EACH * p, splat(reading)
    for j in range(p + 1):
        error = load(scratch, (j * _SCRATCH + _X) * W) if j < p else splat(reading)
        for i in range(j):
            error = error - load(scratch, (i * _SCRATCH + _LEFT) * W) * load(factor, column * W)
            column += 1
        store(scratch, (j * _SCRATCH + _LEFT) * W, error)
    # The errors of a fit that is barely determined say nothing of the scale.
    settled = load(factor, _COUNT * W) - 2.0 * p
    weight, size, old = load(weights, 0), magnitude(error), load(factor, _SCALE * W)
    counted = weight * settled
    scale = if_above(counted, 0.0, old + larger(1.0 / settled, _SCALE_RATE) * (size - old), old)
    store(factor, _SCALE * W, scale)
    huber = if_above(size, robust * scale, robust * scale / size, 1.0)
    store(weights, 0, if_above(counted, 0.0, huber, weight))


@compiled
def _find_patterns(table: Ints, patterns: Ints) -> None:
    for j in range(len(patterns)):
        same = consecutive = True
        for i in range(W):
            same &= table[j * W + i] == table[j * W]
            consecutive &= table[j * W + i] == table[j * W] + i
        patterns[j] = _SAME if same else _CONSECUTIVE if consecutive else _SCATTERED


@inlined
def _fetch(values: Floats, shift: int, table: Ints, j: int, pattern: int) -> Any:
    if pattern == _SAME:
        return splat(values[np.uint64(shift + table[np.uint64(j * W)])])
    if pattern == _CONSECUTIVE:
        return load(values, shift + table[np.uint64(j * W)])
    return gather(values, shift, table, j * W)


@inlined
def _rotate_column(
    factor: Floats, column: int, scratch: Floats, above: int, x: Any, z: Any
) -> tuple[Any, Any]:
    """Pass one column of U through the rotations so far, and give what is left of x and z.

    x is being learnt and z is being forecast from: one pass over U serves both.
    """
    for i in range(above):
        at, own = (column + i) * W, i * _SCRATCH * W
        old = load(factor, at)
        new = load(scratch, own + _COS * W) * old + load(scratch, own + _SIN * W) * x
        store(factor, at, new)
        x = x - load(scratch, own + _LEFT * W) * old
        z = z - load(scratch, own + _NEXT * W) * new
    return x, z


@inlined
def _forget(factor: Floats, j: int, x: Any, keep: Any) -> None:
    """Discount the past of regressor j, but only so far while that regressor stands still."""
    at = (_REGRESSORS + _EACH * j) * W
    size = load(factor, at + _SIZE * W)
    if any_above(magnitude(x), size):  # without the branch this is a masked store, which is slow
        size = larger(magnitude(x), size)
        store(factor, at + _SIZE * W, size)
    change = magnitude(x - load(factor, at + _LAST * W))
    store(factor, at + _LAST * W, x)
    top = if_above(change, size * _MOVED, keep, 1.0) * load(factor, at + _TOP * W) + _TINY
    store(factor, at + _TOP * W, top)
    store(factor, at + _D * W, larger(keep * load(factor, at + _D * W), top * _DORMANT_FLOOR))


@inlined
def _pivot(factor: Floats, scratch: Floats, j: int, left: Any, weight: Any) -> tuple[Any, Any]:
    """Make the rotation for regressor j. Gives its top d, and the weight that the row has left."""
    at, own = (_REGRESSORS + _EACH * j) * W, j * _SCRATCH * W
    # What is left of a copy of other inputs is rounding error, with nothing to learn from.
    noise = load(factor, at + _SIZE * W) * _COLLINEAR
    left = if_above(weight * (left * left), noise * noise, left, 0.0)
    store(scratch, own + _LEFT * W, left)
    weighted = weight * left
    d = load(factor, at + _D * W)
    grown = d + weighted * left
    inverse = 1.0 / grown
    cos = d * inverse
    store(scratch, own + _COS * W, cos)
    store(scratch, own + _SIN * W, weighted * inverse)
    store(factor, at + _D * W, grown)
    top = larger(load(factor, at + _TOP * W) + _TINY, grown)  # the sum avoids a masked store
    store(factor, at + _TOP * W, top)
    return top, weight * cos


@inlined
def _familiar(z: Any, top: Any) -> Any:
    """Hold back a step along a direction that the data has barely shown."""
    if any_above(z * z, top):
        return if_above(z * z, top, top / z, z)
    return z


@compiled
def _fall_back(
    factor: Floats, reduced: Floats, scratch: Floats, z: Floats, p: int, result: Floats
) -> None:
    """Forecast from the exact fit without the missing inputs, and give its growth in variance.

    A regressor is removed by rotating its row of a copy of the factor into the rows below.
    """
    for slot in range(0, len(factor), W):
        store(reduced, slot, load(factor, slot))
    first = _REGRESSORS + _EACH * p
    for gone in range(p):
        if not any_nan(load(z, gone * W)):
            continue
        d = load(reduced, (_REGRESSORS + _EACH * gone + _D) * W)
        weight = if_above(magnitude(load(z, gone * W)), -1.0, 0.0, d)
        below = scratch[(gone + 1) * _SCRATCH * W :]
        for j in range(gone + 1, p + 1):
            column = first + j * (j - 1) // 2 + gone
            x = load(reduced, column * W)
            left = _rotate_column(reduced, column + 1, below, j - gone - 1, x, x)[0]
            if j == p:
                store(reduced, _SQUARES * W, load(reduced, _SQUARES * W) + weight * left * left)
            else:
                weight = _pivot(reduced, scratch, j, left, weight)[1]
    # The rotations are spent, so their slots take the steps of this forecast.
    for j in range(p + 1):
        left = load(z, j * W) if j < p else splat(0.0)
        for i in range(j):
            step = load(scratch, (i * _SCRATCH + _LEFT) * W)
            left = left - step * load(reduced, (first + j * (j - 1) // 2 + i) * W)
        if j == p:
            store(result, 0, 0.0 - left)
        else:
            left = _familiar(left, load(reduced, (_REGRESSORS + _EACH * j + _TOP) * W))
            store(scratch, (j * _SCRATCH + _LEFT) * W, if_above(magnitude(left), -1.0, left, 0.0))
            store(scratch, (j * _SCRATCH + _X) * W, if_above(magnitude(left), -1.0, 1.0, 0.0))
    before, after = load(factor, _SQUARES * W), load(reduced, _SQUARES * W)
    store(result, W, (after + _TINY) / (before + 1e-4 * after + _TINY))


@compiled
def _explain(
    factor: Floats,
    reduced: Floats,
    scratch: Floats,
    needed: int,
    fell_back: bool,
    i: int,
    trace: Floats,
    t: int,
    first: int,
) -> None:
    """Trace one lane. A term is a coefficient times the input as the guards let it through."""
    p = trace.shape[3]
    triangle = _REGRESSORS + _EACH * p
    for part in range(2):
        partial = part == 1 and fell_back
        u = reduced if partial else factor
        out = trace[part, t, first + i]
        for j in range(p - 1, -1, -1):
            total = u[(triangle + p * (p - 1) // 2 + j) * W + i]
            for k in range(j + 1, p):
                total -= u[(triangle + k * (k - 1) // 2 + j) * W + i] * out[k]
            used = scratch[(j * _SCRATCH + _X) * W + i] > 0 if partial else j < needed
            out[j] = total if used else 0.0
        if part == 1:
            steps = _LEFT if partial else _NEXT
            for k in range(p):
                x = scratch[(k * _SCRATCH + steps) * W + i]
                for j in range(k):
                    step = scratch[(j * _SCRATCH + steps) * W + i]
                    x += step * u[(triangle + k * (k - 1) // 2 + j) * W + i]
                out[k] *= x
