"""All of a model but `fit`. Fits, forecasters and state files need no more than this."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property, lru_cache
from textwrap import fill, indent
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints, State
from onlinefc.data import ForecastData, Layout, as_data
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Node
from onlinefc.features import Features, freeze
from onlinefc.forecasting.intervals.calibrator import Calibrator
from onlinefc.forecasting.intervals.error_quantiles import ErrorCalibrator
from onlinefc.forecasting.models.settings import Horizons, in_rows, written_horizons
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.pipeline.variables import Reader
from onlinefc.transforms import TRANSFORMS, Context

FORMAT = 1
KINDS: dict[str, type["ModelDefinition"]] = {}
_TAB = " " * 4
_LINE = 80


class ModelDefinition(ABC):
    """A model's settings, and how it learns from a block of rows."""

    kind: ClassVar[str]
    """Its name in a model file."""
    parts: ClassVar[str]
    """The argument that names what it is made of."""
    __dataclass_fields__: ClassVar[dict[str, Any]]
    horizons_are_independent: ClassVar[bool] = True
    """Whether a horizon's forecasts would be the same with no other horizon in the model."""
    reads_past: bool = True
    """Whether `learn` pairs each reading with the past rows of its design."""
    output: str
    horizons: Horizons
    output_range: tuple[float, float] | None
    keep_sign: bool = False
    """Whether forecasts stay at or above zero until a reading is negative."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __hash__(self) -> int:
        return hash((self.output, frozenset(getattr(self, self.parts).items()), self.horizons))

    def __repr__(self) -> str:
        shown = {key: getattr(self, key) for key in self.settings()}
        shown["horizons"] = written_horizons(self.horizons)
        lines = [f"{key}={_laid_out(value, key == self.parts)}," for key, value in shown.items()]
        return "\n".join([f"{type(self).__name__}(", *(indent(line, _TAB) for line in lines), ")"])

    @property
    @abstractmethod
    def trees(self) -> tuple[Node, ...]:
        """The expressions whose columns `learn` needs."""

    @abstractmethod
    def with_trees(self, trees: Sequence[Node], horizons: Horizons) -> Self:
        """The same model with other trees in the place of its own, at these horizons."""

    @abstractmethod
    def learn(
        self, design: Design, context: Context, state: State, explain: bool = False
    ) -> tuple[Issued, State]:
        """Learn from a block and forecast from each of its rows. The caller clips the result."""

    @abstractmethod
    def coefficients(self, design: Design, state: State) -> dict[str, Floats]:
        """What has been learnt, by name, for each horizon."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The keys of its model file, but for `format` and `kind`."""

    def calibrator(self, layout: Layout, horizons: Ints) -> Calibrator:
        """What gives the quantiles of its forecasts."""
        delay = layout.due(self.output)
        return ErrorCalibrator(layout.grid, horizons, delay, self.output_range, self.keep_sign)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for key in settings:
            if key not in known:
                raise unknown("argument of a model:", key, known)
        for key in ("output", cls.parts, "horizons"):
            if key not in settings:
                raise OnlinefcError(f"The model needs the key {key!r}.")
        return cls(**settings)

    def replace(self, **changes: Any) -> Self:
        """A copy with other arguments."""
        arguments = {field.name: getattr(self, field.name) for field in fields(self)}
        return self.from_settings(arguments | changes)

    @cached_property
    def features(self) -> Features:
        return Features(self.trees)

    def __getstate__(self) -> dict[str, Any]:
        # A worker plans the features again: the plan holds functions that cannot be sent.
        return {name: value for name, value in vars(self).items() if name != "features"}

    def freeze(self, data: ForecastData | pd.DataFrame) -> Self:
        """The model with its knots, levels and landmarks set from these data."""
        return self._frozen_on(as_data(data, self.output))

    def _frozen_on(self, data: ForecastData) -> Self:
        horizons = in_rows(self.horizons, data.layout.grid.step)
        model = self if horizons == self.horizons else self.with_trees(self.trees, horizons)
        if model.features.is_frozen:
            return model
        context = model.context(data)
        return model.with_trees([freeze(tree, context) for tree in model.trees], horizons)

    def context(self, data: ForecastData) -> Context:
        """All the rows as one block, screened, with the variables that the model reads."""
        horizons = np.array(in_rows(self.horizons, data.layout.grid.step))
        reader = Reader(data.layout, data.records, self.output, self.features.variables, horizons)
        return reader.read_all(data.records)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self.kind, **self.settings()}

    def to_toml(self) -> str:
        """The text of a model file, with whatever is frozen in the model."""
        import tomli_w

        return tomli_w.dumps(self.to_dict())


def definition_of(settings: Mapping[str, Any]) -> ModelDefinition:
    """The model with the keys of a model file."""
    settings = dict(settings)
    version, kind = settings.pop("format", FORMAT), settings.pop("kind", "regression")
    if isinstance(version, int) and version > FORMAT:
        raise OnlinefcError(
            f"This model has format {version}, from a newer onlinefc. Upgrade to read it."
        )
    if version != FORMAT:
        raise OnlinefcError(f"A model's format is {FORMAT}, not {version!r}.")
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    return KINDS[kind].from_settings(settings)


def shared_definition(settings: Mapping[str, Any]) -> ModelDefinition:
    """One object for all the series of a fleet that have this model."""
    return _shared(json.dumps(settings), tuple(TRANSFORMS.values()))


@lru_cache(maxsize=64)
def _shared(text: str, transforms: tuple[type, ...]) -> ModelDefinition:
    """It is read anew if a transform is redefined."""
    return definition_of(json.loads(text))


def _laid_out(value: Any, one_to_a_line: bool) -> str:
    """The repr of an argument. A long mapping takes several lines."""
    if not isinstance(value, Mapping) or (len(repr(value)) < _LINE and not one_to_a_line):
        return repr(value)
    if all(isinstance(key, str) for key in value):
        items = "\n".join(f"{key!r}: {item!r}," for key, item in value.items())
    else:
        items = fill(" ".join(f"{key}:{item!r}," for key, item in value.items()), _LINE)
        items = items.replace(":", ": ")
    return f"{{\n{indent(items, _TAB)}\n}}"
