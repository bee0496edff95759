"""What a run gives back."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True, eq=False)
class JobResult:
    forecasts: pd.DataFrame
    """time, horizon, mean, degraded and the quantiles, after a `series` column for a fleet."""
    errors: list[str]
    """One message for each series, group or file that failed."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Figures for monitoring, such as series_done, series_failed and data_age_seconds."""
