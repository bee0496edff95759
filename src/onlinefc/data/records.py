"""The raw values that a fit or a forecaster reads from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table


@dataclass(frozen=True, eq=False)
class Records:
    table: Table
    runs: Runs = field(default_factory=Runs.none)
    source: Rows | None = None
    """The rows before resampling, so that an interval can be completed later."""
    labels: Mapping[float, str] = field(default_factory=dict)
