"""Linear-time algebra with a covariance B whose entries, for row i after row j, are

    B[i, j] = hᵀ A[i] A[i-1] … A[j+1] g,    B[i, i] = hᵀg + noise.

`moves` holds the sparse A: their rows, their columns, the values for each distinct gap in time,
and which gap comes before each row. A row that is not `observed` is a point to predict at: it
has the covariance of the `chosen` states with the observed rows, and leaves no trace on them.
"""

from typing import TypeAlias

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.engine.jit import compiled, inlined

Moves: TypeAlias = tuple[Ints, Ints, Floats, Ints]

_TINY = 1e-140  # keeps a dying state above the subnormal numbers, which are slow


@inlined
def _add(target: Floats, weight: float, source: Floats) -> None:
    for k in range(target.size):
        target[k] += weight * source[k]


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(a.size):
        total += a[k] * b[k]
    return total


@compiled
def _move(rows: Ints, columns: Ints, values: Floats, x: Floats, out: Floats) -> None:
    """out = A x"""
    for i in range(out.shape[0]):
        for k in range(out.shape[1]):
            out[i, k] = _TINY
    for entry in range(len(rows)):
        i, j, value = rows[entry], columns[entry], values[entry]
        for k in range(out.shape[1]):
            out[i, k] += value * x[j, k]


@compiled
def _sandwich(rows: Ints, columns: Ints, values: Floats, x: Floats, work: Floats) -> None:
    """x = A x Aᵀ"""
    _move(rows, columns, values, x, work)
    x[:] = 0.0
    for entry in range(len(rows)):
        i, j, value = rows[entry], columns[entry], values[entry]
        for k in range(len(x)):
            x[k, i] += value * work[k, j]


@compiled
def factorise(
    moves: Moves, h: Floats, g: Floats, noise: float, observed: Bools, chosen: Floats
) -> tuple[Floats, Floats]:
    """The gains and pivots of B = L D Lᵀ.

    For a point to predict at: its covariance with the state, and its variance, that is
    respectively left unexplained and explained by the rows before it.
    """
    rows, columns, values, gaps = moves
    size = len(h)
    gains, pivots = np.empty((len(gaps), size)), np.empty(len(gaps))
    known, work = np.zeros((size, size)), np.empty((size, size))
    h_chosen, g_chosen = h * chosen, g * chosen
    for i in range(len(gaps)):
        _sandwich(rows, columns, values[gaps[i]], known, work)
        gain = gains[i]
        read, write = (h, g) if observed[i] else (h_chosen, g_chosen)
        for a in range(size):
            gain[a] = write[a] - _dot(known[a], read)
        if not observed[i]:
            pivots[i] = _dot(read, write) - _dot(read, gain)
            continue
        pivot = pivots[i] = _dot(h, gain) + noise
        for a in range(size):
            _add(known[a], gain[a] / pivot, gain)
        for a in range(size):
            gain[a] /= pivot
    return gains, pivots


@compiled
def solve(
    moves: Moves,
    h: Floats,
    gains: Floats,
    pivots: Floats,
    observed: Bools,
    chosen: Floats,
    y: Floats,
) -> None:
    """Replace the columns y by B⁻¹y. The zero row of a point to predict at becomes -kᵀB⁻¹y."""
    rows, columns, values, gaps = moves
    size = len(h)
    state, spare = np.zeros((size, y.shape[1])), np.empty((size, y.shape[1]))
    for i in range(len(gaps)):
        _move(rows, columns, values[gaps[i]], state, spare)
        state, spare = spare, state
        for a in range(size):
            if h[a] != 0 and (observed[i] or chosen[a]):
                _add(y[i], -h[a], state[a])
        if observed[i]:
            for a in range(size):
                _add(state[a], gains[i, a], y[i])
    state[:] = 0.0
    for i in range(len(gaps) - 1, -1, -1):
        if observed[i]:
            share = 1 / pivots[i]
            for k in range(y.shape[1]):
                y[i, k] *= share
        for a in range(size):
            _add(y[i], -gains[i, a], state[a])
        for a in range(size):
            if h[a] != 0 and observed[i]:
                _add(state[a], h[a], y[i])
        _move(columns, rows, values[gaps[i]], state, spare)
        state, spare = spare, state


@compiled
def multiply(moves: Moves, h: Floats, g: Floats, x: Floats) -> Floats:
    """B x, without the noise."""
    rows, columns, values, gaps = moves
    out = x * _dot(h, g)
    state, spare = np.zeros(len(h)), np.empty(len(h))
    for i in range(len(gaps)):
        spare[:] = _TINY
        for entry in range(len(rows)):
            spare[rows[entry]] += values[gaps[i], entry] * state[columns[entry]]
        out[i] += _dot(h, spare)
        for a in range(len(h)):
            state[a] = spare[a] + g[a] * x[i]
    state[:] = 0.0
    for i in range(len(gaps) - 1, -1, -1):
        out[i] += _dot(g, state)
        for a in range(len(h)):
            spare[a], state[a] = state[a] + h[a] * x[i], _TINY
        for entry in range(len(rows)):
            state[columns[entry]] += values[gaps[i], entry] * spare[rows[entry]]
    return out


@compiled
def invert(
    moves: Moves, h: Floats, gains: Floats, pivots: Floats, observed: Bools
) -> tuple[Floats, Floats]:
    """The diagonal of B⁻¹, and the vectors that give the rest of its rows.

    For a point to predict at, the first is kᵀB⁻¹k.
    """
    rows, columns, values, gaps = moves
    size = len(h)
    diagonal, readers = np.empty(len(gaps)), np.empty((len(gaps), size))
    later, work, pulled = np.zeros((size, size)), np.empty((size, size)), np.empty(size)
    for i in range(len(gaps) - 1, -1, -1):
        for a in range(size):
            pulled[a] = _dot(later[a], gains[i])
        diagonal[i] = _dot(pulled, gains[i]) + (1 / pivots[i] if observed[i] else pivots[i])
        if observed[i]:
            for a in range(size):
                readers[i, a] = h[a] * diagonal[i] - pulled[a]
            for a in range(size):
                for b in range(size):
                    later[a, b] += h[a] * readers[i, b] - pulled[a] * h[b]
        _sandwich(columns, rows, values[gaps[i]], later, work)
    return diagonal, readers


@compiled
def inverse_sums(
    moves: Moves, lengths: Floats, h: Floats, g: Floats, gains: Floats, readers: Floats
) -> Floats:
    """The sum over i > j of B⁻¹[i, j] A[i] … A[j+1] g, and the same weighted by the time apart."""
    rows, columns, values, gaps = moves
    size = len(h)
    carried, work, sums = np.zeros((2, size, size)), np.empty((size, size)), np.zeros((2, size))
    for i in range(len(gaps)):
        for kind in range(2):
            _sandwich(rows, columns, values[gaps[i]], carried[kind], work)
        for a in range(size):
            _add(carried[1, a], lengths[gaps[i]], carried[0, a])
            for kind in range(2):
                row = carried[kind, a]
                sums[kind, a] -= _dot(row, readers[i])
                _add(row, (g[a] if kind == 0 else 0.0) - _dot(row, h), gains[i])
    return sums


@compiled
def pair_sums(moves: Moves, lengths: Floats, g: Floats, x: Floats) -> Floats:
    """As `inverse_sums`, with x xᵀ in place of B⁻¹."""
    rows, columns, values, gaps = moves
    shape = (2, len(g), x.shape[1])
    carried, spare, sums = np.zeros(shape), np.empty(shape), np.zeros(shape)
    for i in range(len(gaps)):
        for kind in range(2):
            _move(rows, columns, values[gaps[i]], carried[kind], spare[kind])
        carried, spare = spare, carried
        for a in range(len(g)):
            plain, timed, row = carried[0, a], carried[1, a], x[i]
            _add(timed, lengths[gaps[i]], plain)
            for k in range(row.size):
                sums[0, a, k] += plain[k] * row[k]
            for k in range(row.size):
                sums[1, a, k] += timed[k] * row[k]
            _add(plain, g[a], row)
    return np.asarray(sums.sum(axis=2))
