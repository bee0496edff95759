"""`Ensemble`: several forecasts of one output, weighted by how well each has done lately."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.engine.habits import mixing
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node, parse, unparse
from onlinefc.forecasting.intervals.sign import floors
from onlinefc.forecasting.models.anchors import Anchors
from onlinefc.forecasting.models.base import Model
from onlinefc.forecasting.models.definition import definition_of
from onlinefc.forecasting.models.linear import ForecastModel
from onlinefc.forecasting.models.outages import allow_for_outages
from onlinefc.forecasting.models.settings import (
    FrozenDict,
    Horizons,
    HorizonsLike,
    checked_forgetting,
    checked_horizons,
    checked_output,
    checked_range,
    written_horizons,
)
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.forecasting.pipeline.learner import FALLBACK, Issued
from onlinefc.timebase import HOUR
from onlinefc.transforms import Context, dropout_lengths

MAX_EXPERTS = 100
HOURLY_FORGETTING = 0.998
_LONGEST_HOURS_FORGOTTEN = 5  # a daily series needs more than three weeks to tell experts apart

Expert = Model | str


@dataclass(frozen=True, init=False, repr=False)
class Ensemble(Model):
    """A weighted mean of experts for each horizon. Its `coefficients` are the weights.

    Args:
        output: The column to forecast.
        experts: By name: any model, or an expression that is itself a forecast.
        horizons: As in `ForecastModel`. They replace the experts' own.
        forgetting: The weight that past errors keep at each row. None is 0.998 per hour.
        output_range: (lowest, highest) to clip forecasts to. Either may be None.
        dropouts: Learn nothing from a run of zeros that is no habit, and forecast that it may
            go on.
        keep_sign: Forecast nothing below zero until a reading is negative.

    >>> linear = ForecastModel("load", {"mu": "one()", "AR": "AR(0)"}, horizons=24)
    >>> list(Ensemble("load", {"linear": linear, "naive": "persistence(24)"}, 24).experts)
    ['linear', 'naive']
    """

    output: str
    experts: Mapping[str, Expert]
    horizons: Horizons
    forgetting: float | None
    output_range: tuple[float, float] | None
    dropouts: bool
    keep_sign: bool

    kind, parts = "ensemble", "experts"
    __hash__ = Model.__hash__
    horizons_are_independent = False

    def __init__(
        self,
        output: str,
        experts: Mapping[str, Expert | Mapping[str, Any]],
        horizons: HorizonsLike,
        forgetting: float | None = None,
        output_range: Sequence[float | None] | None = None,
        dropouts: bool = False,
        keep_sign: bool = False,
    ) -> None:
        if not (isinstance(experts, Mapping) and all(isinstance(name, str) for name in experts)):
            raise OnlinefcError('experts gives each a name, as in {"naive": "persistence(24)"}.')
        if not 1 <= len(experts) <= MAX_EXPERTS:
            raise OnlinefcError(f"An ensemble has from 1 to {MAX_EXPERTS} experts.")
        if hasattr(forgetting, "items"):
            raise OnlinefcError("An ensemble's forgetting is one number, such as 0.998.")
        if not (isinstance(dropouts, bool) and isinstance(keep_sign, bool)):
            raise OnlinefcError("dropouts and keep_sign are each true or false.")
        horizons = checked_horizons(horizons)
        vars(self).update(
            output=checked_output(output),
            experts=FrozenDict(
                (name, _checked_expert(name, expert, output, horizons))
                for name, expert in experts.items()
            ),
            horizons=horizons,
            forgetting=checked_forgetting(forgetting, horizons),
            output_range=checked_range(output_range),
            dropouts=dropouts,
            keep_sign=keep_sign,
        )
        _ = self.features  # a mistake in an expression is raised here, not at the first fit

    @cached_property
    def trees(self) -> tuple[Node, ...]:
        return self._expert_trees

    @cached_property
    def _expert_trees(self) -> tuple[Node, ...]:
        """Those of all the experts, each once."""
        return tuple(dict.fromkeys(t for expert in self.experts.values() for t in _trees(expert)))

    def with_trees(self, trees: Sequence[Node], horizons: Horizons) -> Self:
        experts: dict[str, Expert] = {}
        for name, expert in self.experts.items():
            own = tuple(trees[position] for position in self._positions[name])
            if isinstance(expert, str):
                experts[name] = expert if own == _trees(expert) else unparse(own[0])
            else:
                experts[name] = expert.with_trees(own, horizons)
        return self.replace(experts=experts, horizons=horizons)

    def learn(
        self, design: Design, context: Context, state: State, explain: bool = False
    ) -> tuple[Issued, State]:
        mixture, after = self.mix(design, context, state, Anchors.every(len(context.horizons)))
        issued = mixture.explained(self.experts) if explain else mixture.issued
        issued, after["outages"] = allow_for_outages(
            issued, context, mixture.dropouts, state.get("outages", {})
        )
        return issued, after

    def mix(
        self, design: Design, context: Context, state: State, anchors: Anchors
    ) -> tuple["Mixture", State]:
        """Ask the experts, and weigh them by their errors at the anchors."""
        after: State = {}
        lengths = np.zeros(context.rows)
        if self.dropouts:
            lengths, after["dropouts"] = dropout_lengths(context, state.get("dropouts", {}))
            readings = np.where(lengths > 0, np.nan, context.output.values[0, :, 0])
            context = replace(context, readings=readings)
        forecasts, widening, after["experts"] = self._ask(design, context, state.get("experts", {}))
        lowest = None
        if self.keep_sign:
            lowest = floors(context.output.values[0, :, 0], state.get("floor"))
            np.maximum(forecasts, lowest, out=forecasts)
            after["floor"] = lowest[-1].copy()

        leads = context.horizons + context.delay
        if state:
            after["losses"], after["waiting"] = state["losses"].copy(), state["waiting"].copy()
        else:
            after["losses"], after["waiting"] = mixing.new_state(
                len(forecasts), len(anchors.lanes), int(leads[-1])
            )
        mean, weights = np.empty(forecasts.shape[1:]), np.empty(forecasts.shape)
        block = forecasts, context.output.packed.ravel(), context.start, leads, *anchors
        forgetting = self._forgetting(context)
        mixing.mix(*block, forgetting, after["losses"], after["waiting"], mean, weights)
        after["weights"] = weights[:, -1].copy()
        return Mixture(Issued(mean, widening), forecasts, weights, lengths, lowest), after

    def coefficients(self, design: Design, state: State) -> dict[str, Floats]:
        return dict(zip(self.experts, state["weights"], strict=True))

    def settings(self) -> dict[str, Any]:
        settings = {
            "output": self.output,
            "horizons": written_horizons(self.horizons),
            "forgetting": self.forgetting,
            "output_range": self.output_range,
            "dropouts": self.dropouts or None,
            "keep_sign": self.keep_sign or None,
            "experts": {
                name: expert if isinstance(expert, str) else _settings_of(expert)
                for name, expert in self.experts.items()
            },
        }
        return {key: value for key, value in settings.items() if value is not None}

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        """Where each expert's trees are among all."""
        places = {tree: position for position, tree in enumerate(self._expert_trees)}
        return {name: [places[t] for t in _trees(expert)] for name, expert in self.experts.items()}

    def _ask(self, design: Design, context: Context, state: State) -> tuple[Floats, Any, State]:
        """The experts' forecasts (experts, rows, lanes), their widening, and their states."""
        forecasts = np.empty((len(self.experts), context.rows, len(context.horizons)))
        widening, after = np.zeros(forecasts.shape[1:], dtype=np.float32), {}
        for number, (name, expert) in enumerate(self.experts.items()):
            positions, out = self._positions[name], forecasts[number]
            if isinstance(expert, str):
                out[:] = self._column(design, positions[0], context.rows, f"The expert {name!r}")
                np.maximum(widening, np.isnan(out), out=widening)
            else:
                parts = [(design.places[i], design.strides[i], design.names[i]) for i in positions]
                places, strides, names = zip(*parts, strict=True)
                own = Design(design.values, places, strides, names)
                key = str(number)
                issued, after[key] = expert.learn(own, context, state.get(key, {}))
                out[:] = issued.mean.clip(*expert.output_range or (-np.inf, np.inf))
                np.maximum(widening, issued.widening, out=widening)
        if self.output_range is not None:
            forecasts.clip(*self.output_range, out=forecasts)
        return forecasts, widening, after

    @staticmethod
    def _column(design: Design, position: int, rows: int, what: str) -> Floats:
        """(rows, lanes): the values of a tree that must have one column."""
        if (count := len(design.names[position])) != 1:
            raise OnlinefcError(
                f"{what} has {count} columns, and must have one. "
                "Make it an input of a ForecastModel."
            )
        stride = design.strides[position]
        if stride == design.places[position].size:  # its lanes lie side by side
            first = design.places[position].item(0)
            return design.values[first : first + rows * stride].reshape(rows, stride)
        starts = np.arange(rows)[:, None] * stride
        return design.values.take(design.places[position] + starts)

    def _forgetting(self, context: Context) -> float:
        hours = min((context.step or HOUR) / HOUR, _LONGEST_HOURS_FORGOTTEN)
        return float(self.forgetting or HOURLY_FORGETTING**hours)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The weighted mean of the experts for a block, and what went into it."""

    issued: Issued
    forecasts: Floats
    """(experts, rows, lanes), as are the weights."""
    weights: Floats
    dropouts: Floats
    """How many readings the dropout at each row has lasted."""
    floor: Floats | None
    """(rows, 1): the lowest that a forecast may be."""

    def explained(self, names: Iterable[str]) -> Issued:
        mean, weights = self.issued.mean, self.weights
        terms = np.where(weights > 0, weights * self.forecasts, 0 * mean)
        shares, parts = (dict(zip(names, x, strict=True)) for x in (weights, terms))
        if (silent := ~weights.any(axis=0) & ~np.isnan(mean)).any():
            parts[FALLBACK] = mean * silent
        return replace(self.issued, coefficients=shares, contributions=parts)


def _settings_of(expert: Model) -> dict[str, Any]:
    """Its table in the ensemble's model file, where a regression need not name its kind."""
    kind = {} if isinstance(expert, ForecastModel) else {"kind": expert.kind}
    return kind | {k: v for k, v in expert.settings().items() if k not in ("output", "horizons")}


def _trees(expert: Expert) -> tuple[Node, ...]:
    return (parse(expert),) if isinstance(expert, str) else expert.trees


def _checked_expert(name: str, expert: object, output: str, horizons: Horizons) -> Expert:
    if isinstance(expert, str):
        return expert
    if isinstance(expert, Mapping):
        expert = definition_of({"output": output, "horizons": horizons, **expert})
    if not isinstance(expert, Model):
        raise OnlinefcError(
            f"The expert {name!r} must be a model or an expression, not {type(expert).__name__}."
        )
    if expert.output != output:
        raise OnlinefcError(f"The expert {name!r} forecasts {expert.output!r}, not {output!r}.")
    return expert if expert.horizons == horizons else expert.replace(horizons=horizons)
