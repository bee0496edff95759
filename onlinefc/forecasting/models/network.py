"""`NetworkEnsemble`: experts under a network that was trained on many meters."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from onlinefc.arrays import Ints, State
from onlinefc.data import Layout
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node, parse, unparse
from onlinefc.forecasting.intervals.calibrator import Calibrator
from onlinefc.forecasting.intervals.network_quantiles import NetworkCalibrator
from onlinefc.forecasting.models.anchors import Anchors
from onlinefc.forecasting.models.briefing import Briefing, brief
from onlinefc.forecasting.models.ensemble import Ensemble, Expert, Mixture
from onlinefc.forecasting.models.explanation import explanation
from onlinefc.forecasting.models.pretrained import forecast, weights_name
from onlinefc.forecasting.models.settings import Horizons, HorizonsLike
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.transforms import Context, Days, DaysOff, check_days_off

logger = logging.getLogger("onlinefc")


@dataclass(frozen=True, init=False, repr=False)
class NetworkEnsemble(Ensemble):
    """An `Ensemble` whose mean and quantiles come from a pretrained network.

    The network reads the experts' forecasts, their errors, and the last eight weeks of readings.

    Args:
        drivers: Expressions for what drives the output. The network reads the first, usually
            the temperature, and a forecast is degraded where any is missing.
        days_off: Weekdays from 0 for Monday. By default, the country's weekend.
        weights: The name of the weights that a stored model was made with. It runs with those
            that are installed, and then has their name.

    The other arguments are those of `Ensemble`.

    >>> NetworkEnsemble("load", {"filter": "structural(Ta)"}, 24, drivers=["Ta"]).drivers
    ('Ta',)
    """

    drivers: tuple[str, ...]
    days_off: DaysOff
    weights: str

    kind = "network"
    __hash__ = Ensemble.__hash__

    def __init__(
        self,
        output: str,
        experts: Mapping[str, Expert | Mapping[str, Any]],
        horizons: HorizonsLike,
        forgetting: float | None = None,
        output_range: Sequence[float | None] | None = None,
        dropouts: bool = False,
        keep_sign: bool = False,
        drivers: Sequence[str] = (),
        days_off: Sequence[int] | None = None,
        weights: str | None = None,
    ) -> None:
        if not (isinstance(drivers, list | tuple) and all(isinstance(x, str) for x in drivers)):
            raise OnlinefcError('drivers lists columns or expressions, as in ["Ta", "I"].')
        if days_off is not None:
            whole = isinstance(days_off, list | tuple) and all(type(d) is int for d in days_off)
            days_off = tuple(days_off) if whole else ()
        check_days_off(days_off)
        if weights not in (None, weights_name()):
            logger.info("The weights %s take the place of %s.", weights_name(), weights)
        vars(self).update(drivers=tuple(drivers), days_off=days_off, weights=weights_name())
        super().__init__(output, experts, horizons, forgetting, output_range, dropouts, keep_sign)

    @cached_property
    def trees(self) -> tuple[Node, ...]:
        """Those of the experts, and then the drivers."""
        return (*self._expert_trees, *map(parse, self.drivers))

    @cached_property
    def reads_past(self) -> bool:  # type: ignore[override]
        return any(not isinstance(x, str) and x.reads_past for x in self.experts.values())

    def with_trees(self, trees: Sequence[Node], horizons: Horizons) -> Self:
        first = len(self._expert_trees)
        drivers = [
            text if tree == parse(text) else unparse(tree)
            for text, tree in zip(self.drivers, trees[first:], strict=True)
        ]
        return super().with_trees(trees, horizons).replace(drivers=drivers)

    def learn(
        self, design: Design, context: Context, state: State, explain: bool = False
    ) -> tuple[Issued, State]:
        mixture, briefing, after = self.briefed(design, context, state)
        days = Days(context, self.days_off)
        issued, after["bias"] = forecast(briefing, mixture, days, state.get("bias", {}))
        if explain:
            weights = dict(zip(self.experts, mixture.weights, strict=True))
            terms = explanation(briefing, issued.mean, self.drivers[0] if self.drivers else None)
            issued = replace(issued, coefficients=weights, contributions=terms)
        return issued, after

    def calibrator(self, layout: Layout, horizons: Ints) -> Calibrator:
        delay = layout.due(self.output)
        return NetworkCalibrator(layout.grid, horizons, delay, self.output_range, self.keep_sign)

    def briefed(
        self, design: Design, context: Context, state: State
    ) -> tuple[Mixture, Briefing, State]:
        """The experts' mixture for a block, and all that the network is told of it."""
        days = Days(context, self.days_off)
        anchors = Anchors.among(days.leads)
        mixture, after = self.mix(design, context, state, anchors)
        widening, first = mixture.issued.widening, len(self._expert_trees)
        drivers = [
            self._column(design, first + i, context.rows, f"The driver {text!r}")
            for i, text in enumerate(self.drivers)
        ]
        for values in (*drivers, context.output.values[0]):
            np.maximum(widening, np.isnan(values), out=widening)
        np.maximum(widening, mixture.dropouts[:, None] > 0, out=widening)
        widening[np.isnan(mixture.issued.mean)] = 0
        driver = drivers[0] if drivers else np.full(widening.shape, np.nan)
        briefing, after["network"] = brief(mixture, driver, days, anchors, state.get("network", {}))
        return mixture, briefing, after

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        own = {"drivers": self.drivers, "days_off": self.days_off, "weights": self.weights}
        experts = settings.pop("experts")
        return settings | {key: value for key, value in own.items() if value} | {"experts": experts}
