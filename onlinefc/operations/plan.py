"""How a series' variables, each at its own step, come onto one grid. It is set at each fit."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.data.infer_step import choose_grids, refined
from onlinefc.data.layout import Layout
from onlinefc.data.runs import Runs
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.series_settings import Rules
from onlinefc.timebase.durations import DAY, describe, rows_covering
from onlinefc.timebase.grid import Grid, commonest_step, grid_through
from onlinefc.timebase.zones import to_index

_MOST_MISFITS = 0.1


@dataclass(frozen=True)
class Plan:
    output: str
    rules: Rules
    grid: Grid
    resampled: bool
    own: Mapping[str, Grid | None]
    """The grid that each variable's stamps are on, if they are regular."""
    columns: tuple[str, ...]
    used: tuple[str, ...] = ()
    """The variables that the fitted model reads."""

    @classmethod
    def of(cls, output: str, rules: Rules, values: Mapping[str, Runs]) -> "Plan":
        """The output sets the step, unless the rules do."""
        layout = choose_grids(values[output].issued, rules.tz or "UTC", rules.step)
        own = {name: _own_grid(found.issued, layout.grid) for name, found in values.items()}
        own[output] = layout.source if layout.resampled else layout.grid
        for name in values.keys() & rules.sums:
            if name != output or layout.resampled:
                own[name] = _grid_of_sums(values[name].issued, layout.grid.tz) or own[name]
        columns = tuple(column for found in values.values() for column in found.names)
        return cls(output, rules, layout.grid, layout.resampled, own, columns)

    @property
    def window(self) -> int:
        return rows_covering(self.rules.accept_late, self.grid.step)

    def delay(self, name: str) -> int:
        """In rows."""
        delay = self.rules.delay.get(name)
        return rows_covering(delay, self.grid.step) if delay else 0

    def row(self, time: int) -> int:
        """The last row at or before a time."""
        return int(np.floor(self.grid.positions(np.array([time]))[0]))

    def time(self, row: int) -> int:
        return int(self.grid.times(np.array([row]))[0])

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        fields = _with_tuples(json.loads(text))
        own = {name: grid and Grid(**grid) for name, grid in fields["own"].items()}
        rules = Rules(**_with_tuples(fields["rules"]))
        fields |= {"rules": rules, "grid": Grid(**fields["grid"]), "own": own}
        return cls(**fields)


def check_on_grid(name: str, times: Ints, rules: Rules, output: str, plan: Plan | None) -> None:
    """Refuse stamps that could never be used, before they are stored."""
    if name not in rules.sums and (name != output or rules.step):
        return
    if plan is not None and plan.rules.step == rules.step and plan.rules.tz == rules.tz:
        grid = plan.own.get(name)
    elif len(times) > 2 and (step := commonest_step(times)):
        grid = grid_through(times, step, rules.tz or "UTC")
    else:
        grid = None
    can_resample = name != output or bool(rules.step)
    if grid is not None and can_resample:
        grid = finer(grid, times)
    if grid is not None and len(off := grid.misfits(times)):
        remedy = "leave it out of sums" if can_resample else "give a step to resample to"
        raise OnlinefcError(
            f"{len(off):,} stamp(s) of {name!r} are off its grid of one row every "
            f"{describe(grid.step)}, the first being {to_index(off[:1], grid.tz)[0]}. "
            f"Correct them, or {remedy}."
        )


def finer(grid: Grid, times: Ints) -> Grid:
    """The grid of a meter that may have gone from hours to quarters."""
    return refined(Layout(grid, (), source=grid), times).source or grid


def _grid_of_sums(times: Ints, tz: str) -> Grid | None:
    step = commonest_step(times)
    if not step or step > DAY:
        return None
    grid = finer(grid_through(times, step, tz), times)
    return None if len(grid.misfits(times)) else grid


def _own_grid(times: Ints, grid: Grid) -> Grid | None:
    step = commonest_step(times)
    if step is None:
        return None if len(grid.misfits(times)) else grid
    if not 0 < step <= DAY:
        return None
    own = grid_through(times, step, grid.tz)
    return own if len(own.misfits(times)) <= _MOST_MISFITS * len(times) else None


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
