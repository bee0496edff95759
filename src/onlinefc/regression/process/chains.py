"""Kernels of one variable in state-space form: k(τ) = hᵀ exp(Fτ) g for τ ≥ 0."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hankel

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.state_space import Moves
from onlinefc.kernels import Kernel, Parameter
from onlinefc.kernels.base import decay
from onlinefc.kernels.distance import Gaussian
from onlinefc.kernels.stationary import ExpQuad, Matern32, Matern52

CHAINS = (Matern32, Matern52, ExpQuad, Gaussian)
_MATERN = {Matern32: (math.sqrt(3), [1.0, 1.0]), Matern52: (math.sqrt(5), [1.0, 1.0, 2 / 3])}
_WAVES = 7


class _Block(NamedTuple):
    """A few states that move among themselves."""

    kernel: int
    g: Floats
    bend: Floats
    """-hᵀF, where h reads the first state."""
    moves: Mapping[tuple[int, int], Floats]
    """The entries of exp(Fτ), for each distinct gap τ."""


@dataclass(frozen=True, eq=False)
class Chain:
    """Several kernels of the same ascending times, side by side."""

    moves: Moves
    lengths: Floats
    h: Floats
    g: Floats
    bend: Floats
    owners: Ints
    """The kernel that each state belongs to."""

    @classmethod
    def of(cls, kernels: Mapping[int, Kernel], units: Mapping[int, float], times: Floats) -> Self:
        """`units` is how much each kernel's own variable grows in one unit of these times."""
        lengths, gaps = np.unique(np.diff(times, prepend=times[0]), return_inverse=True)
        blocks = [b for i, k in kernels.items() for b in _blocks(i, k, units[i], lengths)]
        sizes = [len(block.g) for block in blocks]
        firsts = np.cumsum([0, *sizes])
        places = [
            np.add(place, first)
            for b, first in zip(blocks, firsts, strict=False)
            for place in b.moves
        ]
        rows, columns = np.array(places, dtype=np.int64).reshape(-1, 2).T.copy()
        values = np.array([v for block in blocks for v in block.moves.values()]).reshape(
            -1, len(lengths)
        )
        return cls(
            (rows, columns, values.T.copy(), gaps),
            lengths,
            np.isin(np.arange(firsts[-1]), firsts).astype(float),
            np.concatenate([[], *(block.g for block in blocks)]),
            np.concatenate([[], *(block.bend for block in blocks)]),
            np.repeat(np.array([block.kernel for block in blocks], dtype=np.int64), sizes),
        )

    def gradient(self, free: Sequence[Parameter], sums: Floats, trace: float) -> Floats:
        """Half the sum of W times the kernels' slopes, from W's trace and its `pair_sums`."""
        by_state = {
            "eta": self.h * (2 * sums[0] + trace * self.g),
            "ell": self.bend * sums[1],
            "rho": self.bend * sums[1] / 2,
        }
        return np.array(
            [
                by_state[name][self.owners == i].sum() if i in self.owners else 0.0
                for i, name in free
            ]
        )


def _blocks(position: int, kernel: Kernel, unit: float, gaps: Floats) -> list[_Block]:
    ell = (
        math.sqrt(kernel.values["rho"] / 2)
        if isinstance(kernel, Gaussian)
        else kernel.values["ell"]
    )
    if isinstance(kernel, Matern32 | Matern52):
        root, g = _MATERN[type(kernel)]
        rate, size = root * unit / ell, len(g)
        moves = {
            (i, j): decay(gaps, rate) * (rate * gaps) ** (j - i) / math.factorial(j - i)
            for i in range(size)
            for j in range(i, size)
        }
        bend = rate * np.array([1.0, -1.0, 0.0][:size])
        return [_Block(position, kernel.variance * np.array(g), bend, moves)]
    blocks = []
    for weight, exponent in zip(*_damped_waves(), strict=True):
        rate = exponent * unit / ell
        turn = decay(gaps, -rate.real) * np.exp(1j * rate.imag * gaps)
        moves = {(0, 0): turn.real, (0, 1): -turn.imag, (1, 0): turn.imag, (1, 1): turn.real}
        g_pair = kernel.variance * np.array([weight.real, weight.imag])
        blocks.append(_Block(position, g_pair, np.array([-rate.real, rate.imag]), moves))
    return blocks


@cache
def _damped_waves() -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The c and s for which Re Σ c exp(sτ) is exp(-τ²/2) to 1e-11, by the matrix pencil method."""
    step = 0.05
    times = np.arange(401) * step
    curve = np.exp(-(times**2) / 2)
    modes = np.linalg.svd(hankel(curve[:201], curve[200:]))[0][:, : 2 * _WAVES]
    roots = np.linalg.eigvals(np.linalg.lstsq(modes[:-1], modes[1:])[0]).astype(complex)
    exponents = np.log(roots[roots.imag > 0]) / step
    waves = np.exp(np.outer(times, exponents))
    parts = np.linalg.lstsq(np.hstack([waves.real, -waves.imag]), curve)[0].reshape(2, -1)
    return parts[0] + 1j * parts[1], exponents
