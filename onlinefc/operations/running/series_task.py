"""The work on a batch of series that needs no store: fits or updates, and then forecasts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from onlinefc.data import ForecastData, Journal, Records
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import (
    DeferredPaths,
    Draw,
    Forecaster,
    NetworkEnsemble,
    Outlook,
    Update,
    advanced,
)
from onlinefc.garbage import no_collection
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.messages import describe_error, held_warnings
from onlinefc.operations.store.checkpoints import WHOLE_PERIOD, is_due, short_period
from onlinefc.operations.store.forecasts import Forecast
from onlinefc.operations.store.series import StoredState
from onlinefc.timebase import as_time

_AT_ONCE = 32  # so few states stay in the processor's cache, and their memory is used again


class Saved(NamedTuple):
    """What says whether a state that has been read from a store is to be saved again."""

    series: int
    clock: int
    """The newest row of the last run."""
    whole_by: int
    """The clock from which the whole state is too old to catch up from."""
    short: StoredState
    is_short: bool
    """Whether the short state is the one that has been read."""
    lateness: int = 0
    """If the short state has just been refused, how many rows late the next one should allow."""


class Task(NamedTuple):
    name: str
    start: Recipe | StoredState | Forecaster
    """How to fit, or the state to go on from."""
    data: ForecastData | Records | None
    at: int | None
    accept_late: str
    saved: Saved | None = None
    draw: Draw | None = None
    """The paths that its groups need."""
    journal: Journal | None = None
    """If its model keeps one."""


@dataclass(eq=False)
class Outcome:
    state: StoredState | Forecaster | None = None
    """If it is to be kept."""
    short_state: StoredState | Forecaster | None = None
    needs_whole: bool = False
    """Whether it must be done again, from the whole state."""
    clock: int = 0
    """The time of the forecaster's newest row."""
    used: tuple[str, ...] = ()
    forecast: Forecast | None = None
    outlook: Outlook | None = None
    paths: DeferredPaths | None = None
    """The outlook's, if its groups need them and it does not hold them."""
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    journal: Journal | None = None


def perform(quantiles: Mapping[str, float], tasks: Sequence[Task]) -> list[Outcome]:
    """A series that fails has an error, and does not stop the others."""
    outcomes = [Outcome(journal=task.journal) for task in tasks]
    with no_collection(not any(isinstance(task.start, Recipe) for task in tasks)):
        order = sorted(range(len(tasks)), key=lambda number: _likeness(tasks[number]))
        for first in range(0, len(tasks), _AT_ONCE):
            some = order[first : first + _AT_ONCE]
            _perform_together(quantiles, [tasks[i] for i in some], [outcomes[i] for i in some])
    for task, outcome in zip(tasks, outcomes, strict=True):
        if outcome.error is not None and task.saved and task.saved.is_short:
            outcome.needs_whole = True
    return outcomes


def _likeness(task: Task) -> tuple[int, int]:
    """Sorts next to each other the series that go on from one row, under the same weather."""
    data = task.data
    return (data.table.first, id(data.runs)) if isinstance(data, Records) else (0, 0)


def _perform_together(
    quantiles: Mapping[str, float], tasks: Sequence[Task], outcomes: Sequence[Outcome]
) -> None:
    """A stage at a time, each for all the series."""
    forecasters: dict[int, Forecaster] = {}
    updates: dict[int, Update] = {}

    def start(number: int) -> None:
        _, origin, data, _, accept_late, *_ = tasks[number]
        if isinstance(origin, Recipe):
            assert isinstance(data, ForecastData)
            origin = origin.model_for(data).fit(data, accept_late=accept_late).forecaster
        elif isinstance(origin, StoredState):
            origin = restored(origin, data, tasks[number].journal)
        forecasters[number] = origin

    def merge(number: int) -> None:
        task, forecaster = tasks[number], forecasters[number]
        if isinstance(task.data, Records):
            updates[number] = forecaster.merged(task.data, is_kept=forecaster is task.start)

    def adopt(number: int) -> None:
        if update := updates.pop(number, None):
            forecasters[number].adopt(*(results.pop(number, None) or advanced([update])[0]))

    def finish(number: int) -> None:
        _finish(tasks[number], forecasters.pop(number), outcomes[number], quantiles)

    _for_each(start, outcomes)
    _for_each(merge, outcomes)
    results = {}
    with suppress(Exception):  # if one of them fails, each runs alone
        results = dict(zip(updates, advanced(list(updates.values())), strict=True))
    _for_each(adopt, outcomes)
    _for_each(finish, outcomes)


def restored(
    state: StoredState, data: ForecastData | Records | None, journal: Journal | None = None
) -> Forecaster:
    """If there are data, it must absorb them next."""
    try:
        return Forecaster.from_store(state.contents, journal, data is not None)
    except OnlinefcError as error:
        raise OnlinefcError(f"{error} To fit again from the stored history, use --refit.") from None


def _for_each(step: Callable[[int], None], outcomes: Sequence[Outcome]) -> None:
    with held_warnings() as warnings:
        for number, outcome in enumerate(outcomes):
            if outcome.error is None:
                try:
                    step(number)
                except Exception as error:  # such as a plugin's
                    outcome.error = describe_error(error)
                if warnings:
                    outcome.warnings += [t.removesuffix(" See fit.rejected.") for t in warnings]
                    warnings.clear()


def _finish(
    task: Task,
    forecaster: Forecaster,
    outcome: Outcome,
    quantiles: Mapping[str, float],
) -> None:
    outcome.clock = clock = forecaster.seconds
    issued = clock if task.at is None else task.at
    at = None if issued == clock else as_time(issued)
    levels = list(quantiles.values())
    outlook, outcome.paths = forecaster.deferred_outlook(at, None, levels, task.draw)
    _choose_what_to_keep(task, forecaster, outcome)
    if problems := forecaster.problems(at):
        outcome.warnings += [text for text in problems if text not in outcome.warnings]
    if isinstance(task.start, Recipe):
        outcome.used = (forecaster.model.output, *forecaster.model.features.variables)
    outcome.forecast, outcome.outlook = Forecast.of(outlook, quantiles), outlook


def _choose_what_to_keep(task: Task, forecaster: Forecaster, outcome: Outcome) -> None:
    if (saved := task.saved) is None:
        outcome.state = outcome.short_state = forecaster
        return
    interval, size = (saved.clock, outcome.clock), len(saved.short.contents)
    # What has been warned of must not be replayed, and warned of again.
    is_whole_due = task.data is not None and (
        bool(outcome.warnings)
        or max(interval) >= saved.whole_by
        or is_due(saved.series, WHOLE_PERIOD, *interval)
    )
    if is_whole_due and saved.is_short:
        outcome.needs_whole = True
    elif is_whole_due:
        outcome.state = outcome.short_state = forecaster
    elif not size or saved.lateness or is_due(saved.series, short_period(size), *interval):
        outcome.short_state = forecaster


def perform_and_pack(quantiles: Mapping[str, float], tasks: Sequence[Task]) -> list[Outcome]:
    """With states as bytes, to be stored or sent."""
    groups = (tasks[first : first + _AT_ONCE] for first in range(0, len(tasks), _AT_ONCE))
    return [outcome for group in groups for outcome in _packed(quantiles, group)]


def _packed(quantiles: Mapping[str, float], tasks: Sequence[Task]) -> list[Outcome]:
    outcomes = perform(quantiles, tasks)

    def pack(number: int) -> None:
        outcome = outcomes[number]
        assert outcome.outlook is not None
        outcome.outlook, outcome.paths = outcome.outlook.with_paths(outcome.paths), None
        whole, short = outcome.state, outcome.short_state
        outcome.state = outcome.short_state = None
        if isinstance(whole, Forecaster):
            outcome.state = _stored(whole, False, 0)
        if isinstance(short, Forecaster):
            saved = tasks[number].saved
            outcome.short_state = _stored(short, True, saved.lateness if saved else 0)

    _for_each(pack, outcomes)
    return outcomes


def _stored(forecaster: Forecaster, is_short: bool, lateness: int) -> StoredState:
    contents, first = forecaster.stored(is_short, lateness)
    return StoredState(contents, first if isinstance(forecaster.model, NetworkEnsemble) else None)
