"""A series' forecaster as its last run left it."""

from contextlib import suppress
from copy import copy

from onlinefc.data import Records
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Forecaster
from onlinefc.operations.config.series_settings import SINGLE
from onlinefc.operations.history.assembly import Assembly
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.messages import held_warnings
from onlinefc.operations.running.series_task import restored
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import History
from onlinefc.operations.store.series import NO_STATE, Entry, Ledger


def fitted_plan(entry: Entry) -> Plan:
    if entry.plan is None:
        which = "The series" if entry.name == SINGLE else repr(entry.name)
        raise OnlinefcError(f"{which} has not been fitted. {entry.error or 'Forecast first.'}")
    return entry.plan


def stored_forecaster(database: Database, entry: Entry, may_be_short: bool = False) -> Forecaster:
    """A copy, which has caught up with the rows since it was saved. Use it in a transaction.

    One from the short state is quicker to get, but can only go on from where it is.
    """
    if may_be_short:
        with suppress(OnlinefcError):
            return _caught_up(database, entry, -entry.id, entry.short_pending)
    return _caught_up(database, entry, entry.id, entry.pending)


def _caught_up(database: Database, entry: Entry, key: int, pending: int | None) -> Forecaster:
    plan, data = fitted_plan(entry), None
    state = Ledger(database).states([key]).get(key, NO_STATE)
    if isinstance(state, Forecaster):
        return copy(state)
    if state.contents and pending is not None and entry.clock is not None:
        assembly = Assembly.of(History(database), entry.id, plan.output, plan.rules)
        unsaved = assembly.since(plan, pending, plan.row(entry.clock), entry.clock)
        data = unsaved.data if unsaved else None
    with held_warnings():  # the runs have given them
        forecaster = restored(state, data)
        if isinstance(data, Records):
            forecaster.absorb(data, is_kept=False)
    return forecaster


def forecaster_named(database: Database, name: str) -> Forecaster:
    """Of a series that is known to exist."""
    entry = Ledger(database).entry(name)
    assert entry is not None
    return stored_forecaster(database, entry)
