"""Brings each series up to date with the history, and issues its forecast."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from onlinefc.garbage import no_collection
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.groups.membership import save_definition
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.groups.stage import issue_groups
from onlinefc.operations.history.intake import Intake
from onlinefc.operations.messages import Messages
from onlinefc.operations.running.batch import fail, next_batch, record, run_batch, run_batch_at
from onlinefc.operations.running.order import BATCH, Done, Order
from onlinefc.operations.running.preparation import Prepared, Run
from onlinefc.operations.running.series_task import Outcome, perform, perform_and_pack
from onlinefc.operations.running.workers import KILLED, Workers
from onlinefc.operations.secrets import Secret
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive, as_table
from onlinefc.operations.store.journals import Journals
from onlinefc.operations.store.readings import History
from onlinefc.operations.store.series import Ledger
from onlinefc.progress import progress_bar
from onlinefc.timebase import DAY, Time

_LEAST_HISTORY = 400 * DAY
_BATCHES_FOR_A_WORKER, _LEAST_SHARE = 3, 1 / 24
_SECONDS_WORTH_A_BAR = 2.0


class Issuer:
    """Use it inside `database.turn()`."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        messages: Messages,
        quantiles: Mapping[str, float],
        at: Time,
        refit: bool = False,
        *,
        tomorrow: bool = False,
        is_stored: bool = True,
    ) -> None:
        self._database, self._messages = database, messages
        self._refused: dict[str, str] = {}
        self._order = Order(
            settings, quantiles, at, int(time.time()), refit, self._refused, tomorrow, is_stored
        )
        self._order.moment("UTC")  # a mistake in `at` is raised before any work is done
        self.done = Done()
        self.names: list[str] = []
        self.roster = Roster({}, (), settings.max_age)

    def issue(self, n_jobs: int | None, has_workers: bool = False) -> pd.DataFrame:
        """The forecast of every series that has one. The others are among the messages."""
        database, order, done = self._database, self._order, self.done
        self._refused |= self._messages.errors
        ledger, archive = Ledger(database), Archive(database)
        with database.transaction():
            if order.refit:
                Intake(database, order.settings, self._messages).drop_strays()
            fitted = ledger.are_fitted()
            self.names = names = sorted(filter(order.settings.covers, fitted))
            archive.make_room(order.quantiles)
            unread = set(filter(order.settings.covers, self._refused)).difference(names)
            if order.is_stored:
                save_definition(database, order.settings.groups, order.settings.max_age, unread)
        self.roster = Roster(
            order.settings.groups, [*names, *unread], order.settings.max_age, order.settings.skip
        )
        groups = list(self.roster.members) if order.is_stored else []
        if groups:
            self._order = order = replace(order, groups_of=self.roster.groups_of)
        sizes = {
            name: 1 if is_fitted and not order.refit else order.size_of_fit(name)
            for name, is_fitted in fitted.items()
            if order.settings.covers(name)
        }
        workers = Workers(n_jobs, len(names), has_workers)
        # A cluster's workers may be on machines that cannot see a file.
        is_shared = isinstance(database.address, Secret) or (database.address and workers.are_local)
        work = self._in_workers if is_shared else self._through_here
        with (
            progress_bar("Forecasting", "series", None, len(names), _SECONDS_WORTH_A_BAR) as bar,
            no_collection(database.address is None and sum(sizes.values()) == len(sizes)),
        ):
            # What goes through this process is in its memory for as long as it is under way.
            most = BATCH / (1 if is_shared or workers.are_local else workers.count)
            for count in work(Run(order, done), workers, _split(sizes, most, workers)):
                bar(count, None)
        if groups:
            issue_groups(database, order, self.roster, done)
        self._messages.errors += sorted(done.messages.errors, key=lambda item: item[0])
        self._messages.warnings += sorted(
            dict.fromkeys(done.messages.warnings), key=lambda item: item[0]
        )
        self._drop_old()
        forecasts = {
            name: done.forecasts[name] for name in [*names, *groups] if name in done.forecasts
        }
        return as_table(forecasts, list(done.zones), list(order.quantiles), order.settings.is_fleet)

    @property
    def issue_times(self) -> dict[str, int]:
        """Of the series that have been forecast."""
        forecasts = self.done.forecasts
        return {name: forecasts[name].issued for name in self.names if name in forecasts}

    def metrics(self) -> dict[str, float]:
        """Of the series that have been issued."""
        count = sum(name in self.done.forecasts for name in self.names)
        metrics: dict[str, float] = {
            "series_done": count,
            "series_failed": len(self.names) - count,
            "errors": len(self._messages.errors),
            "warnings": len(self._messages.warnings),
        }
        if newest := self.done.readings.values():
            metrics["data_age_seconds"] = self._order.now - max(newest)
            metrics["worst_data_age_seconds"] = self._order.now - min(newest)
        return metrics

    def _in_workers(self, run: Run, workers: Workers, parts: Iterator[list[str]]) -> Iterator[int]:
        """Each batch reads and writes the store by itself. Yields how many more series are done."""
        database, address = self._database, self._database.address
        assert address is not None
        # A worker has an environment and a folder of its own.
        address = Secret(address.reveal()) if isinstance(address, Secret) else address.resolve()

        def here(names: Sequence[str]) -> Done:
            run_batch(database, run, names)
            return Done()

        def away(names: Sequence[str]) -> Callable[[], Done]:
            return partial(run_batch_at, address, database.wait, run.order.only(names), names)

        for names, done in workers.map(parts, here, away):
            if done is None:
                with database.transaction(write=False):
                    entries = Ledger(database).entries(names)
                fail(database, run, [(entry, KILLED) for entry in entries])
            else:
                run.done.add(done)
            yield len(names)

    def _through_here(
        self, run: Run, workers: Workers, parts: Iterator[list[str]]
    ) -> Iterator[int]:
        """This process reads and writes for all. Forecasters that are in memory stay in it."""
        database, quantiles = self._database, run.order.quantiles
        in_memory = database.address is None

        def here(batch: Sequence[Prepared]) -> list[Outcome]:
            tasks = [item.task for item in batch]
            return (perform if in_memory else perform_and_pack)(quantiles, tasks)

        def away(batch: Sequence[Prepared]) -> Callable[[], list[Outcome]] | None:
            if in_memory and not isinstance(batch[0].task.start, Recipe):
                return None
            return partial(perform_and_pack, quantiles, [item.task for item in batch])

        def prepared(parts: Iterable[list[str]]) -> Iterator[list[Prepared]]:
            for waiting in map(deque, parts):
                while waiting:
                    batch = next_batch(database, run, waiting)
                    fits = [item for item in batch if isinstance(item.task.start, Recipe)]
                    updates = [item for item in batch if not isinstance(item.task.start, Recipe)]
                    yield from filter(None, (fits, updates))

        left: Iterable[list[str]] = parts
        while left:
            batches, left = prepared(left), []
            for batch, outcomes in workers.map(batches, here, away):
                again = record(database, run, batch, outcomes or [Outcome(error=KILLED)])
                left = [*left, again] if again else left
                yield len(batch) - len(again)

    def _drop_old(self) -> None:
        keep, forecasts = self._order.settings.keep, self.done.forecasts
        if not forecasts:
            return
        newest = min(self._order.now, max(forecast.issued for forecast in forecasts.values()))
        with self._database.transaction():
            Journals(self._database).drop_old(newest)
            if keep is not None:
                Archive(self._database).drop_before(newest - keep)
                History(self._database).drop_before(newest - max(keep, _LEAST_HISTORY))


def _split(sizes: Mapping[str, int], most: float, workers: Workers) -> Iterator[list[str]]:
    """Batches that shrink toward the end, so that the workers finish together."""
    left = total = sum(sizes.values())
    names: list[str] = []
    filled = 0
    for name, size in sizes.items():
        names.append(name)
        filled += size
        share = max(left / _BATCHES_FOR_A_WORKER, total * _LEAST_SHARE) / workers.count
        share = share if workers.count > 1 else total
        if filled >= min(share, most / (8 if workers.is_judging else 1)):
            yield names
            names, left, filled = [], left - filled, 0
    if names:
        yield names
