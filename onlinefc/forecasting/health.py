"""What an unattended job should be watched for."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from onlinefc.data import Layout, Reason, Rejected, rejected_frame, variable_of
from onlinefc.data.screening import findings
from onlinefc.forecasting.pipeline.variables import screen_states
from onlinefc.forecasting.state.live_state import LiveState
from onlinefc.timebase import DAY, describe, roughly

_LEAST_COVERAGE_95 = 0.8
_UNIT_NEWS_DAYS = 14
_WHY_SET_ASIDE = {
    Reason.ABSURD: "absurd, or in another unit",
    Reason.CODE: "a code for no data",
    Reason.OTHER_UNIT: "in another unit, such as °F for °C",
    Reason.RESCALED: "in another unit",
    Reason.CATCH_UP: "the use of the rows before, all in one",
}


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
    pipeline, head = live.pipeline, live.snapshots[-1]
    layout, output, step = pipeline.layout, pipeline.model.output, pipeline.layout.grid.step
    ages = {name: (row - last) * step for name, last in live.seen.items()}
    recent = pd.DataFrame(
        pipeline.calibrator.recent(head.state["intervals"]),
        index=pd.Index(pipeline.stream.horizons, name="horizon"),
    )
    screen = screen_states(head.state["data"])[output]
    recent["bias"] *= findings.scale_of(screen)
    return Health(
        at=layout.grid.stamp(row),
        reading_age=pd.Timedelta(seconds=ages[output]),
        ages=pd.Series({name: pd.Timedelta(seconds=age) for name, age in ages.items()}, name="age"),
        rejected=rejected_frame(head.rejected, layout.grid),
        recent=recent,
        flat_for=pd.Timedelta(
            seconds=_repeats(live, output, findings.last_flat_run(screen)) * step
        ),
        problems=problems_of(live, row),
    )


def problems_of(live: LiveState, row: int) -> tuple[str, ...]:
    """What is wrong at a row, in words. It is cheap when all is well."""
    problems = (*_stale(live, row), *_flat_or_rescaled(live, row), *_set_aside(live, row))
    covered = live.pipeline.calibrator.recent(live.snapshots[-1].state["intervals"])["coverage_95"]
    known = [share for share in covered.tolist() if share == share]
    if known and (mean := sum(known) / len(known)) < _LEAST_COVERAGE_95:
        problems += (f"The 95% interval has lately covered only {mean:.0%} of the readings.",)
    return problems


def is_recent(item: Rejected, row: int, layout: Layout) -> bool:
    """Whether a value fell due within a day of this row, or has yet to."""
    return (row - item.row - layout.due(item.column)) * layout.grid.step <= DAY


def _stale(live: LiveState, row: int) -> Iterator[str]:
    layout, runs = live.pipeline.layout, live.records.runs
    for name, last in live.seen.items():
        what = "value of {!r} is"
        # Once runs have taken over, a measured column is history alone.
        if name in runs.names and last <= row:
            if (issued := runs.last_issued.get(name)) is not None:
                what, last = "run of {!r} is", layout.grid.ceil_row(issued)
            else:
                what, last = "run of {!r} is over", min(last, live.records.table.first)
        if (row - last - layout.due(name)) * layout.grid.step > DAY:
            yield f"The newest {what.format(name)} {roughly((row - last) * layout.grid.step)} old."


def _flat_or_rescaled(live: LiveState, row: int) -> Iterator[str]:
    grid, output = live.pipeline.layout.grid, live.pipeline.model.output
    for name, screen in screen_states(live.snapshots[-1].state["data"]).items():
        flat = findings.last_flat_run(screen)
        repeats = _repeats(live, name, flat)
        if flat.is_withheld or (name == output and findings.is_long_flat(repeats, grid.step)):
            yield (
                f"{'The meter' if name == output else repr(name)} has been flat at {flat.value:g} "
                f"for {roughly(max(repeats, 1) * grid.step)}."
                f"{' These values are taken as missing.' if flat.is_withheld else ''}"
            )
        change = findings.last_unit_change(screen)
        if change and (row - change.row) * grid.step <= _UNIT_NEWS_DAYS * DAY + 2 * grid.step:
            yield findings.describe_unit_change(name, change, grid.stamp(change.row))


def _repeats(live: LiveState, name: str, flat: findings.FlatRun) -> int:
    """The rows from the first of a run of equal readings to the newest."""
    return 0 if flat.value != flat.value else max(0, live.seen.get(name, 0) - flat.start)


def _set_aside(live: LiveState, row: int) -> Iterator[str]:
    """For each variable and reason, the values of the last day and those yet to come."""
    layout = live.pipeline.layout
    groups: dict[tuple[str, Reason], list[Rejected]] = {}
    for item in live.snapshots[-1].rejected:
        if is_recent(item, row, layout):
            groups.setdefault((variable_of(item.column), item.reason), []).append(item)
    for (name, reason), items in groups.items():
        yield (
            f"{len(items):,} recent value(s) of {name!r} were set aside as "
            f"{_WHY_SET_ASIDE.get(reason, 'absurd')}. The first is {items[0].value:g}, at "
            f"{layout.grid.stamp(items[0].row)}."
        )
