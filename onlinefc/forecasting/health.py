"""What an unattended job should be watched for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from onlinefc.data.screening import rejected_frame
from onlinefc.forecasting.state.live_state import LiveState
from onlinefc.timebase.durations import DAY, describe, roughly

_LEAST_FLAT_ROWS = 3
_LEAST_COVERAGE_95 = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Health:
    at: pd.Timestamp
    reading_age: pd.Timedelta
    ages: "pd.Series[pd.Timedelta]"
    """Of the newest value of each variable; negative for one that is known ahead."""
    rejected: pd.DataFrame
    """The values set aside lately: time, column and value."""
    recent: pd.DataFrame
    """By horizon: bias, coverage_80 and coverage_95 over about the last week."""
    flat_for: pd.Timedelta
    """How long the readings have been the same."""
    problems: tuple[str, ...]
    """In words. Empty when all is well."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        bias, inner, outer = self.recent.mean()
        ages = ", ".join(
            f"{name} {describe(int(age.total_seconds()))}" for name, age in self.ages.items()
        )
        return "\n".join(
            [
                f"Health at {self.at}: {'ok' if self.ok else 'needs a look'}",
                *(f"  ! {problem}" for problem in self.problems),
                f"Age of the newest value: {ages}",
                f"Recent bias: {bias:.3g}",
                f"Recent coverage: {inner:.0%} of the 80% interval, {outer:.0%} of the 95%",
                f"Set aside lately: {len(self.rejected)}",
            ]
        )


def health_of(live: LiveState, row: int) -> Health:
    pipeline = live.pipeline
    layout, output, step = pipeline.layout, pipeline.model.output, pipeline.layout.grid.step
    ages = {name: (row - last) * step for name, last in live.seen.items()}
    recent = pd.DataFrame(
        pipeline.calibrator.recent(live.snapshots[-1].state["intervals"]),
        index=pd.Index(pipeline.stream.horizons, name="horizon"),
    )
    readings = live.records.table.select([output]).values[0]
    present = np.flatnonzero(~np.isnan(readings))
    changes = present[1:][np.diff(readings[present]) != 0]
    flat_rows = int(present[-1] - changes.max(initial=present[0])) if len(present) else 0

    problems = [
        f"The newest value of {name!r} is {roughly(age)} old."
        for name, age in ages.items()
        if age - layout.due(name) * step > DAY
    ]
    if flat_rows * step >= DAY and flat_rows >= _LEAST_FLAT_ROWS:
        value = readings[present[-1]]
        problems.append(f"The meter has been flat at {value:g} for {roughly(flat_rows * step)}.")
    if lately := sum(
        (row - item.row - layout.due(item.column)) * step <= DAY for item in live.rejected
    ):
        problems.append(f"{lately} absurd value(s) were set aside in the last day.")
    if (covered := recent["coverage_95"].mean()) < _LEAST_COVERAGE_95:
        problems.append(f"The 95% interval has lately covered only {covered:.0%} of the readings.")
    return Health(
        at=layout.grid.stamp(row),
        reading_age=pd.Timedelta(seconds=ages[output]),
        ages=pd.Series({name: pd.Timedelta(seconds=age) for name, age in ages.items()}, name="age"),
        rejected=rejected_frame(live.rejected, layout.grid),
        recent=recent,
        flat_for=pd.Timedelta(seconds=flat_rows * step),
        problems=tuple(problems),
    )
