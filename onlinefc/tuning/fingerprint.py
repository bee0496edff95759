"""Cache keys: a digest of everything that a result depends on."""

import functools
import hashlib
import sys
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import called
from onlinefc.forecasting import ForecastModel
from onlinefc.transforms import Context, Days
from onlinefc.tuning.backtests import Backtests

_NUMERICS = (
    "data",
    "engine",
    "expressions",
    "features",
    "forecasting",
    "kernels",
    "timebase",
    "transforms",
    "tuning",
)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def digest(*values: object) -> str:
    """A digest of values, arrays and the user's own code, that is the same in every process."""
    found = hashlib.sha256()
    for piece in _pieces(values, {}):
        found.update(f"{piece}\0".encode(errors="replace") if isinstance(piece, str) else piece)
    return found.hexdigest()


def job_key(backtests: Backtests, model: ForecastModel, data: ForecastData) -> str:
    """A digest of the data that the model reads, the criterion, the transforms and the source."""
    inputs, criterion, layout = backtests.inputs, backtests.criterion, data.layout
    context = inputs.context
    own = [tree for tree in model.trees if not called([tree]).isdisjoint(inputs.transforms)]
    # Code may depend on what cannot be seen in it, such as a file, so its results count too.
    results: list[object] = []
    for tree in own:
        with suppress(OnlinefcError):
            results.append(inputs.columns([tree]))
    if callable(criterion.loss):
        readings = criterion.targets[~np.isnan(criterion.targets)]
        results.append(criterion.loss(readings, readings[::-1] * 0.9) if len(readings) else None)
    return digest(
        _numerics(),
        {name: context.variable(name) for name in [model.output, *model.features.variables]},
        inputs.opening and inputs.opening.variables,
        (layout.grid, layout.days_back, context.delay),
        _day_types(context),
        criterion,
        sorted(inputs.transforms.items()),
        results,
    )


def _day_types(context: Context) -> list[object]:
    """The calendar's values, which follow the holidays' release, closures and own columns."""
    days = Days(context)
    return [days.off(), days.weekday, days.exception]


@functools.cache
def _numerics() -> str:
    """A digest of the source that scores depend on, so that no change can be forgotten."""
    package = Path(__file__).parents[1]
    paths = [path for name in _NUMERICS for path in sorted((package / name).rglob("*.py"))]
    return digest([path.read_bytes() for path in [*paths, package / "metrics.py"]])


def _pieces(value: Any, seen: dict[int, object]) -> Iterator[Any]:
    yield type(value).__qualname__
    if isinstance(value, bytes):
        yield from (str(len(value)), value)
    elif isinstance(value, str | int | float | complex | Enum | np.generic | None):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (f"{value.dtype}{value.shape}", np.ravel(value).view(np.uint8).data)
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value  # held, so that its id is not used again
        for part in _parts(value):
            yield from _pieces(part, seen)
        yield "end"


def _parts(value: Any) -> list[Any]:
    """What a value is made of. A library's code is known by its name."""
    match value:
        case Mapping():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(repr, value))
        case np.ndarray():
            return [value.tolist()]
        case pd.Series() | pd.DataFrame():
            return [list(value.keys()), pd.util.hash_pandas_object(value).to_numpy()]
        case types.ModuleType():
            return [value.__name__]
        case types.CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case types.FunctionType() | type() if _is_library(value):
            return [value.__module__, value.__qualname__]
        case types.FunctionType():
            names = sorted(_names(value.__code__) & value.__globals__.keys())
            used = [value.__globals__[name] for name in names]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _cells(value), used]
        case type():
            own = {k: v for k, v in vars(value).items() if k == "__call__" or not _is_made(k)}
            return [own, value.__bases__]
        case types.MethodType():
            return [value.__func__, value.__self__]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case functools.cached_property():
            return [value.func]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if _is_library(type(value)) and not type(value).__module__.startswith("onlinefc."):
        return [repr(value)]
    return [type(value), getattr(value, "__dict__", None) or repr(value)]


def _is_made(name: str) -> bool:
    """Whether a class attribute is one that Python makes, with nothing of the user's in it."""
    return name != "__post_init__" and name.startswith(("__", "_abc_"))


def _is_library(code: types.FunctionType | type) -> bool:
    module = code.__module__ or ""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_installed = package != "__main__" and not _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
    return package == "onlinefc" or package in sys.stdlib_module_names or is_installed


def _names(code: types.CodeType) -> set[str]:
    inner = [_names(part) for part in code.co_consts if isinstance(part, types.CodeType)]
    return set(code.co_names).union(*inner)


def _cells(function: types.FunctionType) -> list[Any]:
    contents = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not yet set
            contents.append(cell.cell_contents)
    return contents
