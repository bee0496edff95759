"""`ForecastModel`: input expressions that feed recursive least squares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, State
from onlinefc.data import ForecastData, as_data
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Node, called, parse, unparse
from onlinefc.features import InputParameters
from onlinefc.forecasting.models.base import Model
from onlinefc.forecasting.models.settings import (
    Forgetting,
    FrozenDict,
    Horizons,
    HorizonsLike,
    checked_forgetting,
    checked_horizons,
    checked_output,
    checked_pair,
    checked_range,
    written_horizons,
)
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.forecasting.pipeline.learner import Issued, Learner, regressor_names
from onlinefc.forecasting.pipeline.stream import whole_columns
from onlinefc.timebase import HOUR, Duration
from onlinefc.transforms import SHARE_HORIZONS, Context, Kind

HOURLY_FORGETTING = 0.995
USUAL_ROBUST = 2.0


@dataclass(frozen=True, init=False, repr=False)
class ForecastModel(Model):
    """A linear model for each horizon, whose coefficients follow the data.

    Args:
        output: The column to forecast.
        inputs: An expression for each input, by name. There is no implicit intercept.
        horizons: A list or range, or N for 1 to N; in rows, or as durations such as "24h".
        forgetting: The weight that the past keeps at each row, for all horizons or by horizon.
            1 is ordinary least squares, and None is 0.995 per hour.
        bounds: (lowest, highest) for each parameter to tune, such as "Ta__a1".
        output_range: (lowest, highest) to clip forecasts to. Either may be None.
        robust: Give less weight to a row whose error is more than this many mean absolute
            errors (Huber weights). True is 2.

    >>> model = ForecastModel("load", {"Ta": "lp(Ta, a1=0.9)", "mu": "one()"}, horizons=24)
    >>> model.with_parameters({"Ta__a1": 0.8}).inputs["Ta"]
    'lp(Ta, a1=0.8)'
    """

    output: str
    inputs: Mapping[str, str]
    horizons: Horizons
    forgetting: Forgetting
    bounds: Mapping[str, tuple[float, float]]
    output_range: tuple[float, float] | None
    robust: float | None

    kind, parts = "regression", "inputs"
    __hash__ = Model.__hash__

    def __init__(
        self,
        output: str,
        inputs: Mapping[str, str],
        horizons: HorizonsLike,
        forgetting: Forgetting = None,
        bounds: Mapping[str, Sequence[float]] | None = None,
        output_range: Sequence[float | None] | None = None,
        robust: float | None = None,
    ) -> None:
        if not (isinstance(inputs, Mapping) and inputs and all(isinstance(n, str) for n in inputs)):
            raise OnlinefcError('inputs gives each expression a name, as in {"mu": "one()"}.')
        if not isinstance(bounds, Mapping | None):
            raise OnlinefcError('bounds gives each pair a name, as in {"Ta__a1": (0.5, 0.99)}.')
        horizons = checked_horizons(horizons)
        vars(self).update(
            output=checked_output(output),
            inputs=FrozenDict(inputs),
            horizons=horizons,
            forgetting=checked_forgetting(forgetting, horizons),
            bounds=FrozenDict(
                (name, checked_pair(pair, f"The bound of {name!r}"))
                for name, pair in (bounds or {}).items()
            ),
            output_range=checked_range(output_range),
            robust=_checked_robust(robust),
        )
        _ = self.features  # a mistake in an expression is raised here, not at the first fit
        for name, pair in self.bounds.items():
            for end in pair:
                self._check_parameter(name, end)

    @cached_property
    def trees(self) -> tuple[Node, ...]:
        return tuple(map(parse, self.inputs.values()))

    @property
    def horizons_are_independent(self) -> bool:  # type: ignore[override]
        return called(self.trees).isdisjoint(SHARE_HORIZONS)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every number that can be named, such as "Ta__a1", and "forgetting"."""
        found = self.input_parameters.values
        whole = {name: int(value) for name, value in found.items() if value.is_integer()}
        return found | whole | {"forgetting": self.forgetting}

    @cached_property
    def input_parameters(self) -> InputParameters:
        return InputParameters(dict(zip(self.inputs, self.trees, strict=True)))

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        """A copy with these parameters changed."""
        if not hasattr(values, "items"):
            raise OnlinefcError('Parameters are given by name, as in {"Ta__a1": 0.8}.')
        changes = {k: self._checked_value(k, v) for k, v in values.items() if k != "forgetting"}
        trees = [self.input_parameters.tree(name, changes) for name in self.inputs]
        forgetting = values.get("forgetting", self.forgetting)
        return self.replace(inputs=self._texts(trees), forgetting=forgetting)

    def replace(self, **changes: Any) -> Self:
        """A copy with other arguments. An input that is dropped takes its bounds with it."""
        if "inputs" in changes and "bounds" not in changes:
            kept = changes["inputs"]
            changes["bounds"] = {
                name: pair
                for name, pair in self.bounds.items()
                if name == "forgetting" or self.input_parameters.owners[name] in kept
            }
        return super().replace(**changes)

    def with_trees(self, trees: Sequence[Node], horizons: Horizons) -> Self:
        model = self.replace(inputs=self._texts(trees), horizons=horizons, bounds=None)
        # Frozen knots take the place of df, and so of any bound on it.
        bounds = {name: pair for name, pair in self.bounds.items() if name in model.parameters}
        return model.replace(bounds=bounds) if bounds else model

    def transform(self, data: ForecastData | pd.DataFrame, horizon: int | Duration) -> pd.DataFrame:
        """The regressors for one horizon, by issue time."""
        data = as_data(data, self.output)
        frozen = self._frozen_on(data)
        horizons = checked_horizons([horizon], data.layout.grid.step)
        kept = {*horizons, *(() if self.horizons_are_independent else frozen.horizons)}
        model = frozen.replace(horizons=kept, forgetting=None)
        lanes, lane = np.array(model.horizons), list(model.horizons).index(horizons[0])
        table: dict[str, Floats] = {}
        for name, x in zip(self.inputs, whole_columns(model, data), strict=True):
            values = x.spread(Kind.BY_HORIZON, len(data), lanes).values[:, :, lane]
            table |= dict(zip(regressor_names(name, x.names), values, strict=True))
        return pd.DataFrame(table, index=data.index)

    def factors(self, step: int) -> Floats:
        """The forgetting factor of each horizon, for rows that are `step` seconds apart."""
        if isinstance(self.forgetting, Mapping):
            return np.array(list(self.forgetting.values()))
        return np.full(len(self.horizons), self.forgetting or HOURLY_FORGETTING ** (step / HOUR))

    def learn(
        self, design: Design, context: Context, state: State, explain: bool = False
    ) -> tuple[Issued, State]:
        assert context.step is not None
        if context.step not in self._factors_by_step:
            self._factors_by_step[context.step] = self.factors(context.step)
        issued, factor = self.learner(design).run(
            context, self._factors_by_step[context.step], state.get("factor"), explain=explain
        )
        return issued, {"factor": factor}

    def coefficients(self, design: Design, state: State) -> dict[str, Floats]:
        return self.learner(design).coefficients(state["factor"])

    def settings(self) -> dict[str, Any]:
        forgetting = self.forgetting
        settings = {
            "output": self.output,
            "horizons": written_horizons(self.horizons),
            "inputs": dict(self.inputs),
            "bounds": dict(self.bounds) or None,
            "forgetting": {str(k): factor for k, factor in forgetting.items()}
            if isinstance(forgetting, Mapping)
            else forgetting,
            "output_range": self.output_range,
            "robust": self.robust,
        }
        return {key: value for key, value in settings.items() if value is not None}

    def learner(self, design: Design) -> Learner:
        """The engine for a design of this model's trees."""
        return Learner(design, self._positions, self.robust)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.inputs)}

    @cached_property
    def _factors_by_step(self) -> dict[int, Floats]:
        return {}

    def _texts(self, trees: Sequence[Node]) -> dict[str, str]:
        """The inputs with these trees. One that is unchanged keeps the user's own text."""
        return {
            name: text if new == old else unparse(new)
            for (name, text), old, new in zip(self.inputs.items(), self.trees, trees, strict=True)
        }

    def _checked_value(self, name: str, value: object) -> float:
        if name == "lambda":
            raise OnlinefcError("Unknown parameter 'lambda'. Here it is named 'forgetting'.")
        if name not in self.input_parameters.values:
            raise OnlinefcError(
                f"{unknown('parameter', name, self.parameters)} Only an argument that is written "
                "in an input, as one number, can be named."
            )
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise OnlinefcError(f"The parameter {name!r} must be a number, not {value!r}.")
        return float(value)

    def _check_parameter(self, name: str, value: float) -> None:
        if name == "forgetting":
            checked_forgetting(value, self.horizons)
            return
        if error := self.input_parameters.objection(name, self._checked_value(name, value)):
            raise OnlinefcError(f"The bound of {name!r} is out of range: {error}")


def _checked_robust(robust: object) -> float | None:
    if robust is None or isinstance(robust, bool):
        return USUAL_ROBUST if robust else None
    if not isinstance(robust, Real) or not 0 < float(robust) < np.inf:
        raise OnlinefcError(f"robust is True, or a number above 0 such as 2, not {robust!r}.")
    return float(robust)
