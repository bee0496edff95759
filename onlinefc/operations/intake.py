"""Takes tables into the history: splits them by series, places their stamps, and checks them."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.intake import check_span
from onlinefc.data.rows import Rows, cells_of, one_row_for_each_time
from onlinefc.data.runs import runs_of
from onlinefc.errors import OnlinefcError, listing
from onlinefc.operations.config.series_settings import SINGLE, Rules, Settings
from onlinefc.operations.messages import Messages, held_warnings, logger
from onlinefc.operations.placing import Placer, variables_of
from onlinefc.operations.plan import check_on_grid
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import NUMBERS, RUNS, SHARED, History, Variable
from onlinefc.operations.store.series import Ledger
from onlinefc.timebase.durations import DAY, seconds
from onlinefc.timebase.zones import name_of, to_index, to_seconds

_MOST_LABELS = 1000
_LONGEST_LEAP, _LONGEST_LEAP_AHEAD = 14 * DAY, 180 * DAY


@dataclass(frozen=True, eq=False)
class Delivery:
    """A table from one file or frame: readings indexed by time, or weather runs."""

    frame: pd.DataFrame
    source: str
    label: str = ""
    series_column: str | None = None
    series: str | None = None
    """Whose all the rows are. With neither this nor a column, they belong to every series."""
    tz: str | None = None
    """Of stamps with no offset, if it is not the zone of their series."""
    stamped: str | None = None
    interval: int = 0
    """The seconds to add to stamps with no offset, once they are placed."""
    stacked: list[str] | None = None
    """The columns of names and of values, if the frame has yet to be spread."""
    run_columns: tuple[str, str] | None = None
    damaged: Mapping[str, str] = field(default_factory=dict)
    """By series, why some of its rows could not be read."""


class Intake:
    """Use it inside a transaction. Of a series whose rows are refused, none are taken."""

    def __init__(self, database: Database, settings: Settings, messages: Messages) -> None:
        self._settings, self._messages = settings, messages
        self._history, self._ledger = History(database), Ledger(database)
        self._floor = self._history.floor

    def take(self, delivery: Delivery, only: set[str] | None = None) -> set[str]:
        """Gives the series that were refused."""
        refused = {n: text for n, text in delivery.damaged.items() if self._settings.covers(n)}
        for name, read in self._parts(delivery):
            if name is None:
                self._take(None, read, delivery)
            elif self._settings.covers(name) and name not in refused and (not only or name in only):
                with held_warnings() as warnings:
                    try:
                        self._take(name, read, delivery)
                    except OnlinefcError as error:
                        refused[name] = f"{delivery.label}{error}"
                self._messages.warnings += [(name, delivery.label + text) for text in warnings]
        self._messages.errors += refused.items()
        return set(refused)

    def _parts(self, delivery: Delivery) -> Iterator[tuple[str | None, Rows | pd.DataFrame]]:
        frame, column = delivery.frame, delivery.series_column
        table: Rows | pd.DataFrame = frame if column is None else frame.drop(columns=column)
        if delivery.run_columns is None and delivery.stacked is None:
            is_text = {self._settings.recipe.output: False}
            table = cells_of(frame, [] if column is None else [column], is_text)
            for name, labels in table.labels.items():
                if len(labels) > _MOST_LABELS:
                    table = table.with_columns([other for other in table.names if other != name])
                else:
                    self._history.add_labels(labels)
            table = replace(table, times=to_seconds(pd.DatetimeIndex(frame.index)))
        if column is None:
            yield (delivery.series if self._settings.is_fleet else SINGLE), table
            return
        codes, names = pd.factorize(frame[column])
        order = np.argsort(codes, kind="stable")
        unnamed, *groups = np.split(order, np.searchsorted(codes[order], np.arange(len(names))))
        if len(unnamed):
            logger.warning(
                "%s%d row(s) have no %r, and are left out.", delivery.label, len(unnamed), column
            )
        for name, rows in zip(names, groups, strict=True):
            yield str(name), table.where(rows) if isinstance(table, Rows) else table.iloc[rows]

    def _take(self, name: str | None, table: Rows | pd.DataFrame, delivery: Delivery) -> None:
        settings, history = self._settings, self._history
        stamps = delivery.frame.index
        written = getattr(stamps, "tz", None)
        entry = None
        if name is not None:
            entry = self._ledger.entry(name) or self._ledger.add(name, name_of(written or "UTC"))
        rules = settings.rules_of(name, entry.zone if entry else None)
        owner, tz = entry.id if entry else SHARED, delivery.tz or rules.tz or "UTC"
        output = settings.recipe_of(name).output
        known = {(v.name, v.kind): v for v in history.variables(owner)}
        placer = Placer(history, known, tz, delivery.interval)
        if isinstance(table, Rows) and written is None:
            table = placer.placed(table)
        elif isinstance(table, pd.DataFrame) and delivery.stacked:
            table = placer.unstacked(table, delivery.stacked)
        if name is None and isinstance(table, Rows) and output in table.names:
            raise OnlinefcError(
                "It holds the output, but does not say of which series. Check `series`. "
                f"Found: {listing(delivery.frame.columns)}."
            )
        if isinstance(table, Rows):
            was_naive = written is None
            table = one_row_for_each_time(table, tz, is_update=bool(known))
            parts = variables_of(table)
        else:
            assert delivery.run_columns is not None
            runs = runs_of(table, *delivery.run_columns, tz)
            was_naive = not any(isinstance(t, pd.DatetimeTZDtype) for t in table.dtypes)
            parts = {(column, RUNS): runs.select([column]) for column in runs.names}
        checked = []
        for key, values in parts.items():
            keep = ~np.isnan(values.values).all(axis=0) & (values.issued >= self._floor)
            values = values if keep.all() else values.where(keep)
            if len(values.issued):
                old = known.get(key)
                _check_stamps(values.issued, old, tz, _longest_leap(key[0], rules))
                if entry and key[1] == NUMBERS:
                    check_on_grid(key[0], values.issued, rules, output, entry.plan)
                first, last = (old.first, old.last) if old else (int(values.issued[0]),) * 2
                variable = Variable(
                    *(old.id if old else None, owner, *key, first, last, delivery.source),
                    zone=tz if was_naive else None,
                    stamped=delivery.stamped,
                )
                if old and old.source != variable.source:
                    _check_stamped(variable, old, rules.stamped)
                    history.mark_mixed(old.name)
                checked.append((variable, values))
        changes = [history.add(variable, values) for variable, values in checked]
        if times := [change for change in changes if change is not None]:
            self._ledger.mark_pending(owner, min(times))


def _check_stamped(new: Variable, old: Variable, usual: str) -> None:
    starts = [v.source for v in (old, new) if (v.stamped or usual) == "start"]
    if len(starts) == 1:
        raise OnlinefcError(
            f"{new.name!r} is stamped at the start in {starts[0]}, and at the end elsewhere. "
            "All the files of one column must be stamped alike."
        )


def _longest_leap(name: str, rules: Rules) -> int:
    """As in a forecaster, a leap into the future must not make the true readings too late."""
    if name in rules.known_ahead:
        return _LONGEST_LEAP_AHEAD
    return max(DAY, min(_LONGEST_LEAP, seconds(rules.accept_late)))


def _check_stamps(times: Ints, old: Variable | None, tz: str, longest: int) -> None:
    """A stray stamp must not be stored, where correcting the file would not remove it."""
    if old is not None:
        times = np.concatenate([times[times < old.first], [old.first], times[times > old.last]])
        inside = np.arange(old.first, old.last, longest)  # stands in for the stored stamps
        times = np.sort(np.concatenate([times, inside, [old.last]]))
    if times[-1] - times[0] <= longest:
        return
    check_span(times, tz)
    gaps = np.diff(times)
    stray = (gaps > longest) & (times[1:] > time.time() + DAY)
    if stray.any():
        raise OnlinefcError(
            f"The stamp {to_index(times[1:][stray], tz)[0]} is too far in the future: it comes "
            f"{gaps[stray][0] / DAY:,.0f} days after the one before. Correct or remove it."
        )
