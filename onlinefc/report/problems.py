"""What is wrong with a series' data, in words."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data import FLAT_REASONS, screened_readings
from onlinefc.data.screening import findings
from onlinefc.forecasting import Fit
from onlinefc.plots.inputs import seen_at, step_of
from onlinefc.report.markup import when
from onlinefc.timebase import describe


def data_problems(fit: Fit) -> list[str]:
    """Gaps, flat stretches, changes of unit, values set aside, and degraded forecasts."""
    data, output, step = fit.data, fit.model.output, step_of(fit)
    frame = data.to_frame()
    last = fit.readings.last_valid_index()
    used = [name for name in data.variables if name in fit.model.features.variables]
    found = []
    for name in dict.fromkeys([output, *used]):
        # Rows after the last reading hold only what is known ahead.
        values = seen_at(data, frame, name, 0).loc[:last]
        values = values if name in frame else values.iloc[int(values.notna().argmax()) :]
        if (missing := values.isna().to_numpy()).any():
            start, rows = _longest(missing)
            found.append(
                f"{name} is missing in {missing.sum():,} of {len(missing):,} rows. The longest "
                f"gap is {describe(rows * step)}, from {when(values.index[start])}."
            )
    found += _flat_or_rescaled(frame[output], step)
    for column, rejected in fit.rejected.groupby("column", sort=False):
        first = rejected.iloc[0]
        found.append(
            f"{len(rejected):,} absurd value(s) of {column} were set aside. The first is "
            f"{first['value']:g}, at {when(pd.Timestamp(first['time']))}."
        )
    issued = max(1, fit.forecasts.notna().to_numpy().sum())
    if (share := fit.degraded.to_numpy().sum() / issued) >= 0.001:
        found.append(f"{share:.1%} of the forecasts were made with an input missing.")
    return found


def _flat_or_rescaled(raw: "pd.Series[float]", step: int) -> list[str]:
    """The longest flat stretch of the output, what was taken as missing, and changes of unit."""
    found, name = [], str(raw.name)
    start, repeats = _longest((raw.diff() == 0).to_numpy())
    if findings.is_long_flat(repeats, step):
        found.append(
            f"{name} stays at {raw.iloc[start]:g} for {describe((repeats + 1) * step)}, "
            f"from {when(raw.index[start - 1])}. The meter may have been stuck or off."
        )
    verdicts = screened_readings(np.asarray(raw, np.float64), step).verdicts
    if verdicts is None:
        return found
    if (stuck := np.isin(verdicts.reason, FLAT_REASONS) & raw.notna().to_numpy()).any():
        found.append(
            f"{stuck.sum():,} reading(s) of {name} were taken as missing, as the meter was flat. "
            f"The first is at {when(raw.index[int(stuck.argmax())])}."
        )
    return found + [
        findings.describe_unit_change(name, change, when(raw.index[change.row]))
        for change in findings.unit_changes(verdicts)
    ]


def _longest(flags: Bools) -> tuple[int, int]:
    """The start and the length of the longest run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    if not len(edges):
        return 0, 0
    lengths = edges[1::2] - edges[::2]
    return int(edges[::2][lengths.argmax()]), int(lengths.max())
