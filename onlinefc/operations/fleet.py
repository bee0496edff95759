"""Many series at once, from long DataFrames."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from onlinefc.data import (
    HEADED_START,
    Closed,
    DataOptions,
    ForecastData,
    Stamped,
    Stretches,
    Totals,
    says_start,
    stamps_of,
    zone_of_column,
)
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.forecasting import Model, Shift, checked_draw
from onlinefc.levels import Levels, quantile_columns
from onlinefc.operations import questions
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.config.series_settings import Settings, retention
from onlinefc.operations.fleet_comparison import compare_models
from onlinefc.operations.groups.definition import Groups, checked_groups, with_unread
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.history.assembly import Assembly
from onlinefc.operations.history.intake import Delivery, Intake
from onlinefc.operations.messages import Messages, grouped, logger
from onlinefc.operations.running.order import LATEST, NOW
from onlinefc.operations.running.runner import Issuer
from onlinefc.operations.store.opening import address_of, open_database
from onlinefc.operations.store.queries import Store
from onlinefc.timebase import Duration, Time, seconds, time_column


class _Run(NamedTuple):
    """What the series were last brought up to."""

    at: Time
    issue_times: Mapping[str, int]
    roster: Roster
    errors: list[tuple[str, str]]


class Fleet(Store):
    """A forecaster for each series of a long table. A series that fails does not stop the rest.

    It has every method of a store, and the arguments from `tz` on are those of `ForecastData`.

    Args:
        model: The model of every series. With none, `auto` chooses one for each.
        output, horizons: What `auto` forecasts. By default, the column "y" for 24 rows.
        series: The column that tells the series apart. Names are kept as text.
        groups: Totals to forecast too. Each names its series and inner groups, or "*" for all.
        time: The column of stamps. By default the index, or a column such as "ds".
        tune: Whether to `optimize` the model for each series.
        store: An SQLite file or a PostgreSQL URL to keep everything in. By default, memory.
        n_jobs: How many processes to use. By default, all cores when that pays.
        max_age, keep: As in a job file.
        tz, country: One for all series, or a mapping by name, in which None is for the others.
        exclude, rescale, closed, combine: Each may be wrapped in a mapping by name. What stands
            under None holds for all series, beside their own.

    Attributes:
        errors: By series, why the last `update` or `predict` left it out.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        output: str | None = None,
        horizons: int | Duration | Iterable[int] | None = None,
        series: str = "unique_id",
        groups: Mapping[Any, Any] | None = None,
        time: str | None = None,
        tune: bool = False,
        store: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        max_age: Duration = "7d",
        keep: Duration | None = None,
        tz: str | Mapping[Any, str] | None = None,
        country: str | Mapping[Any, str] | None = None,
        known_ahead: Iterable[str] = (),
        delay: Mapping[str, int | Duration] | None = None,
        step: Duration | None = None,
        sums: Iterable[str] = (),
        stamped: Stamped | None = None,
        counters: Iterable[str] = (),
        exclude: Stretches | Mapping[Any, Stretches] | None = None,
        rescale: Stretches | Mapping[Any, Stretches] | None = None,
        closed: Closed | Mapping[Any, Closed] | None = None,
        combine: Totals | Mapping[Any, Totals] | None = None,
    ) -> None:
        if model is not None and (output is not None or horizons is not None):
            raise OnlinefcError("A model has its own output and horizons. Give one or the other.")
        wanted = {"output": output or "y"} | ({} if horizons is None else {"horizons": horizons})
        rules = DataOptions.of(
            known_ahead=known_ahead,
            delay=delay,
            step=step,
            sums=sums,
            stamped=stamped,
            counters=counters,
        )
        declared = {"exclude": exclude, "rescale": rescale, "closed": closed, "combine": combine}
        rules, own = _by_series(rules, {"tz": tz, "country": country}, declared)
        recipe = Recipe.of(wanted if model is None else model, tune)
        self._settings = Settings(
            recipe,
            rules,
            True,
            own,
            max_age=seconds(max_age),
            keep=retention(keep),
            groups=checked_groups(groups),
        )
        self._series, self._time, self._n_jobs = series, time, n_jobs
        shared = [getattr(rules, key) for key in declared]
        self._declaring = [n for n in own if [getattr(own[n], key) for key in declared] != shared]
        self._refused: list[tuple[str, str]] = []
        self._unread: dict[str, str] = {}
        """Why a series has no rows at all. A group of every series lacks it until it has."""
        self.errors: dict[str, str] = {}
        self._last_run: _Run | None = None
        super().__init__(open_database(None if store is None else address_of(store)))

    def __repr__(self) -> str:
        return f"<Fleet of {len(self.names):,} series of {self._settings.recipe.output!r}>"

    def update(
        self,
        *tables: pd.DataFrame,
        runs: pd.DataFrame | None = None,
        max_gap: Duration | None = None,
    ) -> None:
        """Take history, or new, late and revised rows. Tables are joined on time.

        One without the series column, such as the weather, belongs to every series. `runs` has
        the columns "issued" and "valid". `max_gap` is as in `Forecaster.update`.
        """
        deliveries = [self._delivery(table) for table in tables]
        if runs is not None:
            column = self._series if self._series in runs else None
            deliveries.append(Delivery(runs, "", "", column, run_columns=("issued", "valid")))
        messages = Messages()
        with self._database.turn():
            with self._database.transaction():
                gap = None if max_gap is None else seconds(max_gap)
                intake = Intake(self._database, self._settings, messages, gap)
                for delivery in deliveries:
                    intake.take(delivery)
                refused = self._unread | dict(messages.errors) if self._settings.groups else {}
                self._unread = {n: why for n, why in refused.items() if not self._ledger.entry(n)}
            self._refused += messages.errors
            self._last_run = None
            self._tell(messages)

    def predict(
        self,
        level: Levels = (),
        at: Time | None = None,
        *,
        quantiles: Levels = (),
        tomorrow: bool = False,
        shift: Shift | None = None,
        refit: bool = False,
    ) -> pd.DataFrame:
        """Fit each series that is new, update the others, and store their forecasts.

        The columns are the series and the time, under their own names, and those of
        `Forecaster.predict`. The groups follow the series. `at` is by default the end of each
        series' data. `tomorrow` gives only that day's rows. A shifted forecast is not stored.
        """
        columns, at = quantile_columns(level, quantiles), at or LATEST
        if shift is not None:
            question = replace(questions.forecasts(columns), shift=shift, tomorrow=tomorrow)
            return self._ask(question, at, refit)
        with self._database.turn():
            messages = self._refusals()
            issuer = Issuer(
                self._database, self._settings, messages, columns, at, refit, tomorrow=tomorrow
            )
            table = issuer.issue(self._n_jobs)
            messages.warnings += self._settings.unmatched(self._declaring, issuer.names)
            self._last_run = None if tomorrow else _run_of(issuer, at, messages)
            return self._named(table, messages)

    def scenarios(
        self, n: int = 100, *, seed: int = 0, at: Time | None = None, shift: Shift | None = None
    ) -> pd.DataFrame:
        """(series, time) × scenario, groups included, from the same time as `predict`."""
        question = replace(questions.scenarios(checked_draw(n, seed)), shift=shift)
        return questions.by_series_and_time(self._ask(question, at or LATEST))

    def compare(
        self, models: Mapping[str, Model | None], holdout: Duration = "14d", metric: str = "rmse"
    ) -> pd.DataFrame:
        """Series × model: a score over the last `holdout` of each series, averaged over horizons.

        What a model takes from the data before it runs (the choices of `auto`, for None; knots;
        parameters, if the fleet tunes) comes from before that period. `metric` is a column of
        `fit.scores`.
        """
        settings, messages = self._settings, Messages()
        wanted = {key: settings.recipe.keys[key] for key in ("output", "horizons")}
        recipes = {
            name: Recipe.of(wanted if model is None else model, settings.recipe.tune)
            for name, model in models.items()
        }

        def data_of(name: str) -> ForecastData:
            with self._database.transaction(write=False):
                entry = self._entry(name)
                rules = settings.rules_of(name, entry.zone)
                return Assembly.of(self._history, entry.id, settings.recipe.output, rules).data()

        options = (seconds(holdout), metric, self._n_jobs, messages)
        table = compare_models(recipes, self.names, data_of, *options)
        self._tell(messages)
        return table.rename_axis(self._series)

    @property
    def _definition(self) -> tuple[Groups, int]:
        return with_unread(self._settings.groups, self._unread.keys()), self._settings.max_age

    def _refusals(self) -> Messages:
        """For a run: those since the last run, and those that still stand."""
        errors, self._refused = [*self._refused, *self._unread.items()], []
        return Messages(list(dict.fromkeys(errors)))

    def _ask(self, question: questions.Question, at: Time, refit: bool = False) -> pd.DataFrame:
        """Bring each series up to date if need be, and store no forecast."""
        with self._database.turn():
            run = self._last_run
            if run is None or refit or at == NOW or repr(at) != repr(run.at):
                messages = self._refusals()
                issuer = Issuer(
                    self._database, self._settings, messages, {}, at, refit, is_stored=False
                )
                issuer.issue(self._n_jobs)
                messages.log_warnings()
                run = self._last_run = _run_of(issuer, at, messages)
            messages = Messages([*run.errors])
            table = questions.ask(self._database, question, run.issue_times, run.roster, messages)
            return self._named(table, messages)

    def _named(self, table: pd.DataFrame, messages: Messages) -> pd.DataFrame:
        self._tell(messages)
        if not len(table):
            reasons = grouped(messages.errors) or ["There are no rows yet: give some to update."]
            raise OnlinefcError(f"No series could be forecast. {reasons[0]}")
        return table.rename(columns={"series": self._series, "time": self._time or "time"})

    def _delivery(self, table: pd.DataFrame) -> Delivery:
        if not isinstance(table, pd.DataFrame):
            raise OnlinefcError(f"New rows must be a DataFrame, not {type(table).__name__}.")
        if self._series in table.index.names:
            table = table.reset_index(self._series)
        column = self._series if self._series in table else None
        if column is None and self._settings.recipe.output in table:
            raise unknown("series column", self._series, map(str, table.columns))
        time = time_column(table, self._time if self._time in table else None)
        stamps = stamps_of(table, time)
        stamped = HEADED_START if says_start(stamps.name or time) else None
        if column is not None:
            self._time = self._time or time
        table = table if time is None else table.drop(columns=time)
        tz = None if stamps.tz else zone_of_column(stamps.name or time, self._settings.rules.tz)
        return Delivery(table.set_axis(stamps), "", series_column=column, tz=tz, stamped=stamped)

    def _tell(self, messages: Messages) -> None:
        messages.log_warnings()
        self.errors = dict(messages.errors)
        for text in grouped(messages.errors):
            logger.error("%s", text)


def _run_of(issuer: Issuer, at: Time, messages: Messages) -> _Run:
    errors = [item for item in messages.errors if item[0] not in issuer.roster.members]
    return _Run(at, issuer.issue_times, issuer.roster, errors)


def _by_series(
    rules: DataOptions, replacing: Mapping[str, Any], adding: Mapping[str, Any]
) -> tuple[DataOptions, dict[str, DataOptions]]:
    """The options for all series, and for those that have their own."""
    own: dict[str | None, tuple[dict[str, Any], dict[str, Any]]] = {None: ({}, {})}
    for key, given in {**replacing, **adding}.items():
        is_wrapped = hasattr(given, "items") and (
            key in (*replacing, "closed") or all(hasattr(v, "items") for _, v in given.items())
        )
        for name, value in given.items() if is_wrapped else [(None, given)]:
            own.setdefault(None if name is None else str(name), ({}, {}))[key in adding][key] = (
                value
            )

    def applied(options: DataOptions, name: str | None) -> DataOptions:
        return options.changed(**own[name][0]).with_declared(**own[name][1])

    rules = applied(rules, None)
    return rules, {name: applied(rules, name) for name in own if name}
