"""How a series was set up at its last fit."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from onlinefc.data import DataOptions, Feed, Layout
from onlinefc.forecasting import decode_grid, decode_layout, encode_layout
from onlinefc.timebase import DAY, Grid, rows_covering


@dataclass(frozen=True)
class Plan:
    output: str
    rules: DataOptions
    layout: Layout
    used: tuple[str, ...] = ()
    """The variables that the fitted model reads."""
    is_partial: bool = False
    """Schema 1 left it to the stored variables to say which are text, and how each is stamped."""

    @property
    def grid(self) -> Grid:
        return self.layout.grid

    @cached_property
    def window(self) -> int:
        return rows_covering(self.rules.accept_late, self.grid.step)

    @cached_property
    def reach_back(self) -> int:
        """The seconds before the clock that an update may change, and two days to spare."""
        rows = self.window + max(self.layout.delay.values(), default=0)
        return rows * self.grid.step + 2 * DAY

    @cached_property
    def manner(self) -> str:
        """The same for plans that differ only in the row that they count from."""
        grid = replace(self.grid, origin=self.grid.origin % self.grid.step)
        return repr(replace(self, layout=replace(self.layout, grid=grid)))

    def delay(self, name: str) -> int:
        """In rows."""
        return self.layout.delay.get(name, 0)

    def deadline(self, time: int) -> int:
        """The last clock at which a change at this time is sure not to be too late."""
        return time + (self.window - 1) * self.grid.step

    def overdue(self, name: str, newest: int, at: int) -> int:
        """The seconds from when a variable's newest value fell due to the row of an issue time."""
        return self.time(self.row(at) - self.delay(name)) - newest

    def oldest_row(self, clock: int) -> int:
        """The first that a forecaster with this clock can go back to."""
        return self.row(clock) - self.window

    def row(self, time: int) -> int:
        return self.layout.grid.floor_row(time)

    def time(self, row: int) -> int:
        return self.layout.grid.time(row)

    def to_json(self) -> str:
        rules = {key: value for key, value in vars(self.rules).items() if value}
        layout = encode_layout(self.layout)
        return json.dumps(
            {"output": self.output, "rules": rules, "layout": layout, "used": self.used}
        )

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        stored = json.loads(text)
        output, used = stored["output"], tuple(stored["used"])
        rules = DataOptions.of(**stored["rules"])
        if "layout" in stored:
            return cls(output, rules, decode_layout(stored["layout"]), used)
        rules = rules.changed(stamped=None) if rules.stamped == "end" else rules
        return cls(output, rules, _layout_of_schema_1(stored, rules), used, is_partial=True)


def _layout_of_schema_1(stored: dict[str, Any], rules: DataOptions) -> Layout:
    grid = decode_grid(stored["grid"])
    feeds = {name: Feed(own and decode_grid(own)) for name, own in stored["own"].items()}
    return Layout(
        grid,
        tuple(stored["columns"]),
        known_ahead=tuple(name for name in rules.known_ahead if name in feeds),
        delay={name: rows_covering(length, grid.step) for name, length in rules.delay.items()},
        country=rules.country,
        resampled=stored["resampled"],
        source=feeds[stored["output"]].grid if rules.step else None,
        sums=rules.sums,
        feeds=feeds,
        counters=rules.counters,
    )
