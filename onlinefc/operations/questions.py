"""What can be asked of every series and group at once, and the tables that answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.forecasting import (
    USUAL_DRAW,
    Draw,
    Outlook,
    Shift,
    Thresholds,
    check_scenario_cells,
    check_shifted,
    checked_shift,
    shift_of,
)
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.groups.tally import Tally
from onlinefc.operations.messages import Messages
from onlinefc.operations.running.stored_forecaster import forecaster_named
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import common_zone
from onlinefc.operations.store.series import Ledger
from onlinefc.timebase import TOMORROW, as_time, to_index


@dataclass(frozen=True, eq=False)
class Question:
    columns: list[str] | range
    values: Callable[[Outlook], Floats]
    """Gives a row for each target time, or one if the question is of the whole period."""
    is_of_period: bool = False
    levels: Sequence[float] = ()
    draw: Draw | None = None
    types: Mapping[str, type] = field(default_factory=dict)
    shift: Shift | None = None
    tomorrow: bool = False
    only: str | None = None
    """One series or group to ask it of."""


def forecasts(quantiles: Mapping[str, float]) -> Question:
    return Question(
        ["horizon", "mean", "degraded", *quantiles],
        lambda found: found.table,
        levels=list(quantiles.values()),
        types={"horizon": int, "degraded": bool},
    )


def scenarios(draw: Draw) -> Question:
    return Question(range(draw.count), lambda found: found.paths.T, draw=draw)


def totals(quantiles: Mapping[str, float]) -> Question:
    levels = list(quantiles.values())
    return Question(
        ["mean", *quantiles], lambda found: found.total(levels)[None], True, draw=USUAL_DRAW
    )


def probabilities(limits: Thresholds) -> Question:
    return Question(
        ["probability"], lambda found: np.array([[found.chance(limits)]]), True, draw=USUAL_DRAW
    )


def ask(
    database: Database,
    question: Question,
    issue_times: Mapping[str, int],
    roster: Roster,
    messages: Messages,
) -> pd.DataFrame:
    """The columns series, then time or start and end, and then the question's own.

    The series in `issue_times` come first, and then the groups. Those that fail are among the
    errors. Nothing is stored.
    """
    only = question.only
    if only is not None:
        known = [*issue_times, *roster.members]
        if only not in known and only not in dict(messages.errors):
            raise unknown("series or group", only, known)
        roster = roster.only(only)
        wanted = {only, *roster.groups_of}
        issue_times = {name: time for name, time in issue_times.items() if name in wanted}
        messages.errors = [item for item in messages.errors if item[0] in wanted or not item[0]]
    with database.transaction(write=False):
        Ledger(database).entries(list(issue_times))  # in one query
        found = _outlooks(database, question, issue_times, roster, messages)
        return _table(question, (item for item in found if only in (None, item[0])), messages)


def _outlooks(
    database: Database,
    question: Question,
    issue_times: Mapping[str, int],
    roster: Roster,
    messages: Messages,
) -> Iterable[tuple[str, Outlook]]:
    tally, shiftable, rows, shift = Tally(), set[str](), 0, checked_shift(question.shift)
    of_members = question.draw or (USUAL_DRAW if question.levels else None)

    def reissue(name: str, issued: int) -> Outlook:
        forecaster = forecaster_named(database, name)
        own = shift_of(shift, forecaster.shiftable)
        return forecaster.outlook(as_time(issued), own, draw=of_members)

    for name, at in issue_times.items():
        groups = roster.groups_of.get(name)
        try:
            forecaster = forecaster_named(database, name)
            shiftable.update(forecaster.shiftable)
            own = shift_of(shift, forecaster.shiftable)
            draw = of_members if groups else question.draw
            outlook = forecaster.outlook(as_time(at), own, question.levels, draw)
        except OnlinefcError as error:
            messages.errors.append((name, str(error)))
            continue
        rows = rows or len(outlook.horizons) * (len(issue_times) + len(roster.members))
        if question.draw and not question.is_of_period:
            check_scenario_cells(question.draw, rows)
        if groups:
            tally.add(groups, name, outlook)
        yield name, outlook
    if rows:
        whose = "the model" if len(issue_times) == 1 else "any model"
        check_shifted(shift, sorted(shiftable), whose)
    yield from tally.totals(roster, question.levels, reissue, messages).items()


def _table(
    question: Question, found: Iterable[tuple[str, Outlook]], messages: Messages
) -> pd.DataFrame:
    names, zones = [], set()
    times = [np.empty((0, 2 if question.is_of_period else 1), np.int64)]
    values = [np.empty((0, len(question.columns)))]
    for name, whole in found:
        try:
            outlook = whole.within(TOMORROW) if question.tomorrow else whole
            values.append(question.values(outlook))
        except OnlinefcError as error:
            messages.errors.append((name, str(error)))
            continue
        names.append(name)
        zones.add(outlook.grid.tz)
        times.append(outlook.period[None] if question.is_of_period else outlook.targets[:, None])
    table = pd.DataFrame(np.concatenate(values), columns=question.columns, copy=False)
    table = table.astype(question.types) if question.types else table
    heads = ("start", "end") if question.is_of_period else ("time",)
    for place, (column, seconds) in enumerate(zip(heads, np.concatenate(times).T, strict=True)):
        table.insert(place, column, to_index(seconds, common_zone(list(zones))))
    table.insert(0, "series", np.repeat(np.array(names, object), list(map(len, times[1:]))))
    return table


def by_series_and_time(table: pd.DataFrame) -> pd.DataFrame:
    """A table of scenarios, with its first two columns as its index."""
    index = pd.MultiIndex.from_frame(table.iloc[:, :2])
    columns = pd.RangeIndex(table.shape[1] - 2, name="scenario")
    return pd.DataFrame(table.iloc[:, 2:].to_numpy(float), index, columns, copy=False)
