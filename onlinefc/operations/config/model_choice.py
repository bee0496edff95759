"""How each series gets its model: as written, tuned, or chosen by `auto`."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.forecasting import (
    ForecastModel,
    Model,
    checked_horizons,
    checked_pair,
    from_dict,
    shared_model,
)
from onlinefc.operations.messages import logger

HORIZONS = 24
_FOR_AUTO = ("output", "horizons", "output_range", "format")
_NEED_INPUTS = ("forgetting", "bounds")


@dataclass(frozen=True, eq=False)
class Recipe:
    keys: Mapping[str, Any]
    """Those of a model file. Without inputs, `auto` chooses."""
    tune: bool = False

    @classmethod
    def of(cls, model: Model | Mapping[str, Any], tune: bool = False) -> "Recipe":
        """A checked recipe, in one form however it was written."""
        if isinstance(model, Model):
            return cls(model.to_dict(), tune)
        if not isinstance(model, Mapping):
            raise OnlinefcError(f"Expected a model or the keys of a model file, not {model!r}.")
        keys = {"horizons": HORIZONS, **model}
        if keys.get("inputs") or keys.get("kind", "regression") != "regression":
            return cls(from_dict(keys).to_dict(), tune)
        for key in keys:
            if key in _NEED_INPUTS:
                logger.warning("The model has no inputs, so auto chooses and %r is not used.", key)
            elif key not in (*_FOR_AUTO, "inputs", "kind"):
                raise unknown("key of a model:", key, [*_FOR_AUTO, "inputs", *_NEED_INPUTS])
        if not isinstance(keys.get("output"), str):
            raise OnlinefcError('The model needs the column to forecast, as in output = "load".')
        checked = {"output": keys["output"], "horizons": checked_horizons(keys["horizons"])}
        if keys.get("output_range") is not None:
            checked["output_range"] = checked_pair(
                keys["output_range"], "output_range", open_ended=True
            )
        return cls(checked)

    @property
    def output(self) -> str:
        return str(self.keys["output"])

    @property
    def is_auto(self) -> bool:
        return "kind" not in self.keys

    @property
    def searches(self) -> bool:
        """Whether the model depends on backtests."""
        return self.is_auto or self.tune

    @cached_property
    def digest(self) -> str:
        return digest_of([self.keys, self.tune])

    def model_for(self, data: ForecastData) -> Model:
        """Frozen on these data."""
        return shared_model(self._chosen(data).freeze(data).to_dict())

    def _chosen(self, data: ForecastData) -> Model:
        if self.is_auto:
            from onlinefc.automatic import auto

            model: Model = auto(data, self.output, self.keys["horizons"])
            if "output_range" in self.keys:
                return from_dict(model.to_dict() | {"output_range": self.keys["output_range"]})
            return model
        model = shared_model(self.keys)
        if self.tune:
            from onlinefc.tuning import optimize

            return optimize(tunable(model), data, n_jobs=1, progress=False).model
        return model


def tunable(model: Model) -> ForecastModel:
    if not isinstance(model, ForecastModel):
        raise OnlinefcError(
            f"Only a model with inputs can be tuned, and this one is of the kind {model.kind!r}."
        )
    return model


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:32]
