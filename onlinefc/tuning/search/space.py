"""A model's free parameters as the coordinates of a search."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.forecasting import ForecastModel
from onlinefc.tuning.backtests import Setting
from onlinefc.tuning.search.scales import Scale

FORGETTING_BOUNDS = (0.9, 0.9999)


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
        self._horizons, self._tuned = horizons, horizons[tuned]
        self._parameters, self._bounds = model.input_parameters, model.bounds
        bounds = {name: pair for name, pair in model.bounds.items() if name != "forgetting"}
        self.names = list(bounds)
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

    def trial(self, values: Mapping[str, float], factors: Floats) -> Setting:
        trees = (self._parameters.tree(name, values) for name in self._parameters.trees)
        return Setting(tuple(trees), factors)

    def allows_written(self, per_horizon: bool) -> bool:
        """Whether the model as written is within the user's own bounds, and of the form asked."""
        factors, bounds = self.written_factors, self._bounds
        low, high = bounds.get("forgetting", (0.0, 1.0))
        return (
            all(bounds[name][0] <= v <= bounds[name][1] for name, v in self.written.items())
            and low <= factors.min() <= factors.max() <= high
            and (per_horizon or factors.min() == factors.max())
        )
