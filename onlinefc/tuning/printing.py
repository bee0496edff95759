"""Results in words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from onlinefc.errors import listing
from onlinefc.forecasting import ForecastModel
from onlinefc.tuning.search.space import FORGETTING_BOUNDS


def at_bounds(model: ForecastModel) -> dict[str, str]:
    """For each parameter that is on a bound, "lower" or "upper", and at which horizons."""
    found, values = {}, model.parameters
    for name, ends in _bounds(model).items():
        value, sides = values[name], []
        for side, end in zip(("lower", "upper"), ends, strict=True):
            if not isinstance(value, Mapping):
                if value == end:
                    sides.append(side)
            elif there := [k for k, factor in value.items() if factor == end]:
                everywhere = len(there) == len(value)
                sides.append(side if everywhere else f"{side} at {describe_horizons(there)}")
        if sides and ends[0] < ends[1]:
            found[name] = "; ".join(sides)
    return found


def describe_parameters(model: ForecastModel) -> list[str]:
    """A line for each tuned parameter."""
    values, stopped, bounds = model.parameters, at_bounds(model), _bounds(model)
    lines = []
    for name, (low, high) in bounds.items():
        value = values[name]
        spread = sorted(set(value.values())) if isinstance(value, Mapping) else [value]
        text = f"{spread[0]:.6g}"
        if len(spread) > 1:
            text += f" to {spread[-1]:.6g} by horizon"
        note = f"; stopped on a bound: {stopped[name]}" if name in stopped else ""
        note = f"bounds {low:g} to {high:g}{note}" if low < high else "fixed"
        lines.append(f"  {name:<{max(map(len, bounds))}}  {text}  ({note})")
    return lines


def _bounds(model: ForecastModel) -> dict[str, tuple[float, float]]:
    return {**model.bounds, "forgetting": model.bounds.get("forgetting", FORGETTING_BOUNDS)}


def describe_horizons(horizons: Sequence[int]) -> str:
    """Ascending horizons, with runs shortened.

    >>> describe_horizons([1, 2, 3, 7])
    'horizons 1-3, 7'
    """
    runs = np.split(np.array(horizons), np.flatnonzero(np.diff(horizons) != 1) + 1)
    text = listing(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)
    return f"horizon{'s' * (len(horizons) > 1)} {text}"


def aligned(table: pd.DataFrame, left: tuple[str, ...]) -> list[str]:
    """A table as lines of text, with the columns of words set to the left."""
    columns = []
    for name in table:
        cells = [str(name), *map(str, table[name])]
        pad = str.ljust if name in left else str.rjust
        columns.append([pad(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
