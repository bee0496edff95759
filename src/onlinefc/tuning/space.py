"""A model's free parameters as the coordinates of a search."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node
from onlinefc.features import Features, parameters, with_parameters
from onlinefc.forecasting import ForecastModel
from onlinefc.tuning.backtests import Trial
from onlinefc.tuning.scales import Scale

FORGETTING_BOUNDS = (0.9, 0.9999)


def places_of(model: ForecastModel) -> dict[str, tuple[str, str]]:
    """For each parameter's full name, its input and its name within that."""
    return {
        f"{name}__{key}": (name, key)
        for name, tree in zip(model.inputs, model.trees, strict=True)
        for key in parameters(tree)
    }


def is_valid(tree: Node, values: Mapping[str, float]) -> bool:
    try:
        Features([with_parameters(tree, values)])
    except OnlinefcError:
        return False
    return True


def check_continuous(model: ForecastModel) -> None:
    """Refuse bounds on an argument that takes only whole numbers."""
    places, trees = places_of(model), dict(zip(model.inputs, model.trees, strict=True))
    for name, (low, high) in model.bounds.items():
        if name != "forgetting" and low.is_integer() and high.is_integer() and low < high:
            owner, key = places[name]
            if not is_valid(trees[owner], {key: low + 0.5}):
                raise OnlinefcError(
                    f"{name!r} takes whole numbers, so it cannot be in bounds. Give it to "
                    f"step_optim instead, as integers={{{name!r}: ({low:.0f}, {high:.0f})}}."
                )


def as_forgetting(horizons: Ints, factors: Floats, each: bool) -> Any:
    """Forgetting factors as a model takes them: one for each horizon, or one for all."""
    return (
        dict(zip(horizons.tolist(), factors.tolist(), strict=True)) if each else factors[0].item()
    )


class Space:
    """Turns points into trials. A point has a row for each forgetting factor that is searched."""

    def __init__(
        self, model: ForecastModel, horizons: Ints, tuned: Ints, step: int, per_horizon: bool
    ) -> None:
        self._model, self._horizons, self._tuned = model, horizons, horizons[tuned]
        bounds = {name: pair for name, pair in model.bounds.items() if name != "forgetting"}
        self.names = list(bounds)
        self._places = [places_of(model)[name] for name in self.names]
        self.scales = [Scale(*pair) for pair in bounds.values()]
        self.scales.append(Scale(*model.bounds.get("forgetting", FORGETTING_BOUNDS)))
        low, high = np.array([scale.ends for scale in self.scales]).T
        self.box: tuple[Floats, Floats] = low, high
        written = model.parameters
        self.written = {name: float(written[name]) for name in self.names}
        if model.horizons != tuple(horizons):
            model = model.replace(horizons=horizons.tolist())
        self.written_factors = model.factors(step)
        own = [self.scales[-1].position(factor) for factor in self.written_factors[tuned]]
        shared = [s.position(v) for s, v in zip(self.scales, self.written.values(), strict=False)]
        self.start = np.array([[*shared, u] for u in (own if per_horizon else [np.median(own)])])

    def values(self, point: Floats) -> dict[str, float]:
        """The parameters of the inputs."""
        return {name: self.scales[j].value(point[0, j]) for j, name in enumerate(self.names)}

    def factors(self, point: Floats) -> Floats:
        """A factor for each horizon. Those that are not searched are interpolated."""
        scale = self.scales[-1]
        if len(point) == 1:
            return np.full(len(self._horizons), scale.value(point[0, -1]))
        positions = np.interp(self._horizons, self._tuned, point[:, -1])
        return np.array([scale.value(position) for position in positions.tolist()])

    def trial(self, values: Mapping[str, float], factors: Floats) -> Trial:
        changes: dict[str, dict[str, float]] = {}
        for name, (owner, key) in zip(self.names, self._places, strict=True):
            changes.setdefault(owner, {})[key] = values[name]
        trees = (
            with_parameters(tree, changes[name]) if name in changes else tree
            for name, tree in zip(self._model.inputs, self._model.trees, strict=True)
        )
        return Trial(tuple(trees), factors)

    def allows_written(self, per_horizon: bool) -> bool:
        """Whether the model as written is within the user's own bounds, and of the form asked."""
        factors, bounds = self.written_factors, self._model.bounds
        low, high = bounds.get("forgetting", (0.0, 1.0))
        return (
            all(bounds[name][0] <= v <= bounds[name][1] for name, v in self.written.items())
            and low <= factors.min() <= factors.max() <= high
            and (per_horizon or factors.min() == factors.max())
        )
