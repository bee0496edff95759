"""Which parameters of a process are free, and where their search starts."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.kernels import KernelSum, Parameter
from onlinefc.regression.points import with_periods

_SMOOTHNESS = {"matern32": 0, "matern52": 1, "expquad": 2, "gaussian": 2}


def free_amplitudes(kernels: KernelSum, named: Collection[Parameter]) -> list[Parameter]:
    """One η for each product, as no more can be told apart; and any that the user names."""
    uses = Counter(i for term in kernels.terms for i in term)
    free = [parameter for parameter in named if parameter.name == "eta"]
    claimed: set[int] = set()
    for term in kernels.terms:
        members = {i: kernels.kernels[i] for i in term}
        if unclaimed := [p.kernel for p in free if p.kernel in term and p.kernel not in claimed]:
            claimed.add(unclaimed[0])
            continue
        has_eta = [i for i, k in members.items() if "eta" in k.parameters or "eta" in k.values]
        candidates = [
            i for i in has_eta or term if "eta" not in members[i].values and i not in claimed
        ]
        if candidates:
            claimed.add(chosen := min(candidates, key=uses.__getitem__))
            free.append(Parameter(chosen, "eta"))
    return free


def first_guess(
    kernels: KernelSum,
    free: Sequence[Parameter],
    points: Sequence[Floats],
    y: Floats,
    stretch: float,
) -> KernelSum:
    """The kernels with a start for each free parameter. `stretch` multiplies the lengths."""
    unset = kernels.unset
    lengths = {}
    sharing = defaultdict(list)
    for parameter in unset:
        kernel = kernels.kernels[parameter.kernel]
        if kernel.call.name in _SMOOTHNESS and len(points[parameter.kernel]) == 1:
            sharing[kernel.variables].append(parameter)
    # Kernels of one variable start at lengths spread from its spacing to its range.
    for group in sharing.values():
        group.sort(key=lambda p: _SMOOTHNESS[kernels.kernels[p.kernel].call.name])
        for rank, parameter in enumerate(group, start=1):
            x = np.unique(points[parameter.kernel])
            length = np.ptp(x) * len(x) ** (rank / (len(group) + 1) - 1)
            lengths[parameter] = length if parameter.name == "ell" else 2 * length**2
    kernels = with_periods(kernels.with_values(lengths), points, y).guessed(points)
    powers = {"ell": 1, "rho": 2, "gamma": 2}
    kernels = kernels.with_values({p: kernels[p] * stretch ** powers.get(p.name, 0) for p in unset})
    share = float(y @ y) / len(y) / len(kernels.terms)
    for position, name in free:
        if name == "eta" and Parameter(position, name) not in kernels:
            term = next(t for t, members in enumerate(kernels.terms) if position in members)
            size = float(np.abs(kernels.diagonal(points).term(term)).mean()) or 1.0
            kernels = kernels.with_values({Parameter(position, name): math.sqrt(share / size)})
    return kernels
