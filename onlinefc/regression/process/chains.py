"""Kernels of one variable in state-space form: k(τ) = hᵀ exp(Fτ) g for τ ≥ 0."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import expm, hankel, logm

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.analyst.state_space import Moves
from onlinefc.kernels import ExpQuad, Gaussian, Kernel, Matern32, Matern52, Parameter, decay

CHAINS = (Matern32, Matern52, ExpQuad, Gaussian)
_MATERN = {Matern32: (math.sqrt(3), [1.0, 1.0]), Matern52: (math.sqrt(5), [1.0, 1.0, 2 / 3])}
_BELL_STATES = 14
_TIMES = np.linspace(0, 20, 401)
_CURVE = np.exp(-(_TIMES**2) / 2)
# The most that the variance within one length, summed over its rows, may be of the noise.
_SAFE_FOR_WAVES = 1e5


class _States(NamedTuple):
    """A few states that move among themselves."""

    g: Floats
    """The states' covariance with the value, for an amplitude of 1."""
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
    def of(
        cls, kernels: Mapping[int, Kernel], units: Mapping[int, float], times: Floats, noise: float
    ) -> Self:
        """`units` is how much each kernel's own variable grows in one unit of these times."""
        lengths, gaps = np.unique(np.diff(times, prepend=times[0]), return_inverse=True)
        spacing = float(np.ptp(times)) / len(times)
        owned = [
            (i, b)
            for i, k in kernels.items()
            for b in _blocks(k, units[i], lengths, spacing, noise)
        ]
        blocks = [block for _, block in owned]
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
            np.concatenate([[], *(kernels[i].variance * block.g for i, block in owned)]),
            np.concatenate([[], *(block.bend for block in blocks)]),
            np.repeat(np.array([i for i, _ in owned], dtype=np.int64), sizes),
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


def _blocks(
    kernel: Kernel, unit: float, gaps: Floats, spacing: float, noise: float
) -> list[_States]:
    values = kernel.values
    rate = unit / (math.sqrt(values["rho"] / 2) if isinstance(kernel, Gaussian) else values["ell"])
    if isinstance(kernel, Matern32 | Matern52):
        root, g = _MATERN[type(kernel)]
        return [_matern(np.array(g), root * rate, gaps)]
    drift, g_bell = _bell()
    if kernel.variance / noise > _SAFE_FOR_WAVES * min(1, rate * spacing):
        moves = expm(np.minimum(rate * gaps, 50)[:, None, None] * drift)
        entries = {(i, j): moves[:, i, j] for i, j in np.ndindex(drift.shape)}
        return [_States(g_bell, -rate * drift[0], entries)]
    return [_wave(weight, rate * exponent, gaps) for weight, exponent in _waves()]


def _matern(g: Floats, rate: float, gaps: Floats) -> _States:
    moves = {
        (i, j): decay(gaps, rate) * (rate * gaps) ** (j - i) / math.factorial(j - i)
        for i in range(len(g))
        for j in range(i, len(g))
    }
    return _States(g, rate * np.array([1.0, -1.0, 0.0][: len(g)]), moves)


def _wave(weight: complex, exponent: complex, gaps: Floats) -> _States:
    turn = decay(gaps, -exponent.real) * np.exp(1j * exponent.imag * gaps)
    moves = {(0, 0): turn.real, (0, 1): -turn.imag, (1, 0): turn.imag, (1, 1): turn.real}
    return _States(
        np.array([weight.real, weight.imag]), np.array([-exponent.real, exponent.imag]), moves
    )


@cache
def _bell() -> tuple[Floats, Floats]:
    """F and g that give exp(-τ²/2) to 1e-12, from the leading modes of its Hankel matrix.

    The states are orthonormal, so that rounding errors stay small.
    """
    modes = np.linalg.svd(hankel(_CURVE[:201], _CURVE[200:]))[0][:, :_BELL_STATES]
    modes = modes @ np.linalg.qr(modes[:1].T, mode="complete")[0]  # so that h reads one state
    drift = logm(np.linalg.lstsq(modes[:-1], modes[1:])[0]).real / _TIMES[1]
    return np.asarray(drift, dtype=float), modes[0, 0] * (_CURVE[:201] @ modes)


@cache
def _waves() -> list[tuple[complex, complex]]:
    """exp(-τ²/2) as Re Σ c exp(sτ): sparser than `_bell`, but cancellation costs three digits."""
    exponents = np.array([s for s in np.linalg.eigvals(_bell()[0]) if s.imag > 0])
    waves = np.exp(np.outer(_TIMES, exponents))
    real, imaginary = np.split(np.linalg.lstsq(np.hstack([waves.real, -waves.imag]), _CURVE)[0], 2)
    return list(zip(real + 1j * imaginary, exponents, strict=True))
