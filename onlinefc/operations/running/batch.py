"""One batch of series: read from the store, advanced, and written back in one transaction.

No lock is held while it is advanced. A series that has changed meanwhile is done again.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from operator import itemgetter

from onlinefc.forecasting import Forecaster
from onlinefc.garbage import no_collection
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.config.series_settings import SINGLE
from onlinefc.operations.running.order import Done, Order
from onlinefc.operations.running.preparation import Prepared, Run, prepare
from onlinefc.operations.running.series_task import Outcome, perform_and_pack
from onlinefc.operations.store.database import Address, Database
from onlinefc.operations.store.forecasts import Archive, Forecast
from onlinefc.operations.store.journals import Journals
from onlinefc.operations.store.opening import read_database
from onlinefc.operations.store.readings import NEVER
from onlinefc.operations.store.series import Entry, Ledger, StoredState


def run_batch(database: Database, run: Run, names: Sequence[str]) -> None:
    waiting = deque(names)
    while waiting:
        batch = next_batch(database, run, waiting)
        outcomes = perform_and_pack(run.order.quantiles, [item.task for item in batch])
        waiting += record(database, run, batch, outcomes)


def run_batch_at(address: Address, wait: float, order: Order, names: Sequence[str]) -> Done:
    """In a worker, which reads and writes its own series."""
    run = Run(order)
    with closing(read_database(address, wait)) as database:
        run_batch(database, run, names)
    return run.done


def next_batch(database: Database, run: Run, waiting: deque[str]) -> list[Prepared]:
    batch, failed = prepare(database, run, waiting)
    fail(database, run, failed)
    return batch


@no_collection()
def record(
    database: Database, run: Run, batch: Sequence[Prepared], outcomes: Sequence[Outcome]
) -> list[str]:
    """Gives the series that must be done again, of which nothing is stored."""
    order, done, ledger = run.order, run.done, Ledger(database)
    progress, fits, forecasts, journals, members, failed, again = [], [], [], [], [], [], []
    states: dict[int, StoredState | Forecaster] = {}
    with database.transaction(own_series=True):
        unchanged = ledger.lock([item.entry for item in batch])
        if len(unchanged) < len(batch):
            run.forget()
        for item, outcome in zip(batch, outcomes, strict=True):
            entry, forecast = item.entry, outcome.forecast
            if outcome.needs_whole:
                run.need_whole.add(entry.name)
                if outcome.error is not None:
                    run.refused_short.add(entry.name)
            if outcome.needs_whole or entry.id not in unchanged:
                again.append(entry.name)
                continue
            for text in outcome.warnings:
                done.messages.warnings.append((entry.name, text))
            if forecast is None or outcome.outlook is None or outcome.error is not None:
                failed.append((entry, str(outcome.error)))
                continue
            if isinstance(item.task.start, Recipe):
                fits.append((entry.id, item.setup, replace(item.plan, used=outcome.used).to_json()))
            if outcome.state is not None:
                states[entry.id] = outcome.state
            if outcome.short_state is not None and database.address is not None:
                states[-entry.id] = outcome.short_state
            if outcome.journal and (saved := item.task.saved):
                # Older entries lie far apart, so that they cost more to write than to compute.
                first, new = saved.short.journal_from or 0, outcome.journal.changes
                journals.append((entry.id, item.plan.grid, {r: new[r] for r in new if r >= first}))
            if order.is_stored:
                forecasts.append((entry, forecast))
            if (moved := _progress(order, item, outcome, forecast)) != entry:
                progress.append(moved)
            done.show(order, entry.name, forecast, outcome.outlook)
            if groups := order.groups_of.get(entry.name):
                members.append((groups, entry.name, outcome.outlook, outcome.paths))
        for member in sorted(members, key=itemgetter(0)):  # so that each sum stays in the cache
            done.tally.add(*member)
        ledger.set_progress(progress)
        ledger.set_fits(fits)
        Archive(database).add(forecasts)
        ledger.set_states(states)
        Journals(database).write(journals)
    fail(database, run, failed)
    return again


def fail(database: Database, run: Run, failed: Sequence[tuple[Entry, str]]) -> None:
    refused = run.order.refused
    run.done.messages.errors += [(e.name, error) for e, error in failed if e.name not in refused]
    errors = [(entry, refused.get(entry.name, error)) for entry, error in failed]
    if changed := [entry._replace(error=error) for entry, error in errors if error != entry.error]:
        with database.transaction(own_series=True):
            ledger = Ledger(database)
            unchanged = ledger.lock(changed)
            ledger.set_progress(entry for entry in changed if entry.id in unchanged)


def _progress(order: Order, item: Prepared, outcome: Outcome, forecast: Forecast) -> Entry:
    entry, task = item.entry, item.task
    is_fit, is_short = isinstance(task.start, Recipe), bool(task.saved and task.saved.is_short)
    # A state that had nothing to take is as good as saved.
    is_whole_current = outcome.state is not None or (task.data is None and not is_short)
    is_short_current = outcome.short_state is not None or (task.data is None and is_short)
    return entry._replace(
        fitted=forecast.issued if is_fit else entry.fitted,
        clock=outcome.clock if is_fit else max(outcome.clock, entry.clock or -NEVER),
        pending=item.held_back if is_whole_current else entry.pending,
        short_pending=item.held_back if is_short_current else entry.short_pending,
        issued=max(forecast.issued, entry.issued or -NEVER) if order.is_stored else entry.issued,
        error=order.refused.get(entry.name) or order.refused.get(SINGLE),
    )
