"""One regression for each lane, on some of the columns of a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.engine.rls import factors
from onlinefc.engine.rls import recursion as rls
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.transforms import Context, check_width

MAX_STATE = 100_000_000
FALLBACK = "(fallback)"


@dataclass(frozen=True, eq=False)
class Issued:
    """The forecasts of a block. Each array is (rows, lanes)."""

    mean: Floats
    widening: NDArray[np.float32]
    """0, or where an input was missing, the factor by which the error is expected to grow."""
    coefficients: Mapping[str, Floats] = field(default_factory=dict)
    contributions: Mapping[str, Floats] = field(default_factory=dict)
    """They add up to the mean. These and the coefficients are there only when asked for."""
    spread: NDArray[np.float32] | None = None
    """(rows, lanes, levels): the quantiles less the mean, if the model has any. A fit keeps it."""
    unit: float = 1.0
    """After a change of unit, the factor from these values to the unit that readings now have."""
    may_be_off: Bools | None = None
    """(rows,): where the meter reads zeros that are not yet believed."""


class Learner:
    """The engine, for the trees of a design at the positions that `inputs` gives by name."""

    def __init__(
        self, design: Design, inputs: Mapping[str, int], robust: float | None = None
    ) -> None:
        self._design, self._inputs, self._robust = design, inputs, robust
        key = tuple(inputs.items())
        if key not in design.arrangements:
            design.arrangements[key] = _arrangement(design, inputs)
        self._order, self.needed, self._places, self._strides = design.arrangements[key]

    def run(
        self,
        context: Context,
        forgetting: Floats,
        state: Floats | None = None,
        *,
        lanes: Ints | None = None,
        readings: Floats | None = None,
        explain: bool = False,
    ) -> tuple[Issued, Floats]:
        """Learn and forecast. `lanes` picks each lane's horizon by position; by default, all."""
        places, horizons = self._places, context.horizons
        if lanes is not None:
            places, horizons = places.take(lanes, axis=1), horizons[lanes]
        readings = context.readings if readings is None else readings
        shape = (context.rows, len(horizons))
        regressors = len(places)
        if regressors**2 * len(horizons) > MAX_STATE:
            raise OnlinefcError(
                f"{self.needed} regressors at {len(horizons)} horizons are too many: the limit "
                f"for regressors² × horizons is {MAX_STATE:,}."
            )
        state = factors.new_state(regressors, len(horizons)) if state is None else state.copy()
        # The engine checks no index.
        assert readings is not None and readings.shape == shape[:1]
        assert forgetting.shape == state.shape[1:] == shape[1:]
        assert len(state) == factors.slots(regressors)
        mean, widening = np.empty(shape), np.zeros(shape, dtype=np.float32)
        trace = np.full((2, *shape, regressors), np.nan) if explain else None
        rows = self._design.values, places, self._strides, self.needed, readings, context.start
        leads = horizons + context.delay
        rls.run(*rows, leads, forgetting, self._robust, state, mean, widening, trace)
        if trace is None:
            return Issued(mean, widening), state
        coefficients, terms = np.moveaxis(trace, 3, 1)
        contributions = {name: terms[span].sum(axis=0) for name, span in self._spans().items()}
        if regressors > self.needed and widening.any():
            contributions[FALLBACK] = terms[-1]
        return Issued(mean, widening, self._named(coefficients), contributions), state

    def coefficients(self, state: Floats) -> dict[str, Floats]:
        """Each regressor's coefficient in each lane."""
        return self._named(factors.coefficients(state, len(self._places), self.needed).T)

    def _spans(self) -> dict[str, slice]:
        spans, first = {}, 0
        for name in self._order:
            spans[name] = slice(first, first + len(self._design.names[self._inputs[name]]))
            first = spans[name].stop
        return {name: spans[name] for name in self._inputs}

    def _named(self, values: Floats) -> dict[str, Floats]:
        named: dict[str, Floats] = {}
        for name, span in self._spans().items():
            names = regressor_names(name, self._design.names[self._inputs[name]])
            named |= dict(zip(names, values[span], strict=True))
        return named


class _Arrangement(NamedTuple):
    """The regressors in the engine's order. It uses those after `needed` only in a gap."""

    order: list[str]
    needed: int
    places: Ints
    strides: Ints


def _arrangement(design: Design, inputs: Mapping[str, int]) -> _Arrangement:
    # The intercept goes first, so that an offset in any other column changes nothing.
    order = sorted(inputs, key=lambda name: design.strides[inputs[name]] != 0)
    positions = [inputs[name] for name in order]
    places = [design.places[position] for position in positions]
    strides = [design.strides[i] for i in positions for _ in design.names[i]]
    needed = len(strides)
    check_width(needed)
    if strides[0] != 0:
        # With no intercept, a missing input would take the level of the forecast with it.
        places.append(0 * places[0][:1])
        strides.append(0)
    return _Arrangement(order, needed, np.concatenate(places), np.array(strides))


def regressor_names(name: str, parts: Sequence[str]) -> list[str]:
    if len(set(parts)) < len(parts):
        parts = [f"{part}.{i}".lstrip(".") for i, part in enumerate(parts, 1)]
    return [f"{name}.{part}" if part else name for part in parts]
