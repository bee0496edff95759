"""Fetches from a job's sources, and takes what they deliver into the store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data.files import naming
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.model_choice import digest_of
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.history.config_changes import (
    check_restored,
    find_misplaced,
    follow_renames,
    forget_misplaced,
)
from onlinefc.operations.history.intake import Delivery, Intake
from onlinefc.operations.messages import Messages, held_warnings
from onlinefc.operations.sources.cursors import Cursors
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.protocol import Cursor, Notice, Parcel, Progress, Source
from onlinefc.operations.sources.repeats import DeliveredRows, RowHashes
from onlinefc.operations.sources.tables import stamps_in_doubt
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import History
from onlinefc.timebase import HOUR, commonest_step, to_seconds

BATCH_CELLS = 2**23
_MOST_WARNINGS_KEPT = 200

Fetched = tuple[SourceEntry, Parcel | Notice]


def collect(
    sources: Sequence[Source], database: Database, settings: Settings, messages: Messages
) -> None:
    """Take in what is new. The cursors move last, so a run that is killed loses nothing."""
    entries = [source.entry for source in sources]
    with database.transaction(write=False):
        cursors = Cursors(database, entries, settings)
        misplaced = find_misplaced(database, entries, settings)
    following: dict[str, Cursor] = {}

    def fetched() -> Iterator[Fetched]:
        last: list[Fetched] = []
        for source in sources:
            cursor = cursors.of(source.entry, from_the_start=bool(misplaced))
            items, following[source.entry.key] = source.fetch(cursor)
            for item in items:
                if isinstance(item, Parcel) and item.comes_last:
                    last.append((source.entry, item))
                else:
                    yield source.entry, item
        yield from last

    def begin() -> None:
        forget_misplaced(database, entries, settings, misplaced)
        follow_renames(database, entries)

    def finish() -> None:
        check_restored(misplaced, History(database))
        cursors.save(following)

    # History is dropped only in the transaction that restores it.
    receive(fetched(), database, settings, messages, begin, finish, at_once=bool(misplaced))


def receive(
    fetched: Iterable[Fetched],
    database: Database,
    settings: Settings,
    messages: Messages,
    begin: Callable[[], None] = lambda: None,
    finish: Callable[[], None] = lambda: None,
    at_once: bool = False,
) -> None:
    """Store deliveries in batches, each fetched before its transaction begins.

    `begin` runs in the first transaction, and `finish` in the last.
    """
    for number, (batch, is_last) in enumerate(
        _batches(fetched, np.inf if at_once else BATCH_CELLS)
    ):
        with database.transaction():
            if number == 0:
                begin()
            _Receiver(database, settings, messages).take(batch)
            if is_last:
                finish()


def _batches(fetched: Iterable[Fetched], most_cells: float) -> Iterator[tuple[list[Fetched], bool]]:
    """Batches, each with whether it is the last."""
    batch, cells = [], 0
    for entry, item in fetched:
        batch.append((entry, item))
        if isinstance(item, Parcel):
            cells += item.delivery.frame.size + len(item.delivery.frame)
        if cells > most_cells:
            yield batch, False
            batch, cells = [], 0
    yield batch, True


class _Receiver:
    """Takes the new rows of one batch, inside its transaction."""

    def __init__(self, database: Database, settings: Settings, messages: Messages) -> None:
        self._settings, self._messages = settings, messages
        self._history, self._delivered = History(database), DeliveredRows(database)
        self._of_intake = Messages(errors=messages.errors)
        self._intake = Intake(database, settings, self._of_intake)

    def take(self, batch: list[Fetched]) -> None:
        for entry, item in batch:
            if isinstance(item, Parcel):
                self._take(entry, item)
            elif not item.is_error:
                self._warn(item.series, item.text, item.progress)
            else:
                self._messages.errors.append((item.series, item.text))
        self._delivered.save(self._history.floor)

    def _take(self, entry: SourceEntry, parcel: Parcel) -> None:
        (delivery, progress, is_appended, supersedes, _), rows = parcel, None
        if len(delivery.frame) and "lineage" in next(iter(progress.values())):
            rows = RowHashes.of(parcel)
            new, is_edited = self._delivered.compare(rows)
            is_rewritten = not is_appended and (is_edited.any() or not new.all())
            if is_rewritten and len(gone := self._gone(parcel)):
                delivery = replace(delivery, frame=pd.concat([delivery.frame, gone]))
                rows = RowHashes.of(parcel._replace(delivery=delivery))
                new, is_edited = self._delivered.compare(rows)
            is_edit = is_rewritten and is_edited.any() and pd.Index(rows.keys).is_unique
            delivery = replace(delivery, progress=progress, is_edit=bool(is_edit or supersedes))
            if is_appended and is_edited.any() and not entry.series_column:
                doubted = set(rows.lineages[is_edited].tolist())
                for own in progress.values():
                    own["in_doubt"] = own["lineage"] in doubted
            if not (needed := self._needed(new, rows, entry, delivery)).all():
                rows, delivery = rows.where(needed), replace(delivery, frame=delivery.frame[needed])
            if not needed.any() and not delivery.damaged:
                return
        with held_warnings() as held:
            try:
                with naming(delivery.label.removesuffix(": ")):
                    refused = self._intake.take(delivery)
            except OnlinefcError as error:
                self._messages.errors.append((delivery.series or SINGLE, str(error)))
                for own in progress.values():
                    own["retry"] = True
                return
        for series, text in [*self._of_intake.warnings, *((SINGLE, text) for text in held)]:
            self._warn(series, text, progress.get(series, progress.get(None)))
        self._of_intake.warnings.clear()
        for series in refused:
            progress.get(series, progress.get(None, {}))["retry"] = True
        if rows is not None and not refused:
            self._delivered.add(rows)
        elif rows is not None and delivery.series_column:
            names = delivery.frame[delivery.series_column]
            self._delivered.add(rows.where(~names.astype(str).isin(refused).to_numpy()))

    def _gone(self, parcel: Parcel) -> pd.DataFrame:
        """Blank rows for those that were deleted from the middle of one series' file."""
        frame = parcel.delivery.frame
        if parcel.delivery.series_column or parcel.delivery.stacked or parcel.delivery.run_columns:
            return frame[:0]
        stamps = pd.DatetimeIndex(frame.index)
        times = np.unique(to_seconds(stamps))
        step = commonest_step(times)
        if not step or not len(times) <= np.ptp(times) // step < 10 * len(times):
            return frame[:0]
        wanted = pd.date_range(stamps.min(), stamps.max(), freq=f"{step}s", name=stamps.name)
        blanks = frame[:0].reindex(wanted.difference(stamps))
        hashes = RowHashes.of(parcel._replace(delivery=replace(parcel.delivery, frame=blanks)))
        return blanks[self._delivered.compare(hashes)[1]]

    def _needed(self, new: Bools, rows: RowHashes, entry: SourceEntry, delivery: Delivery) -> Bools:
        """The new rows, and the old ones without which they would be misread."""
        if new.all() or not new.any():
            return new
        if delivery.run_columns:
            return np.isin(rows.times, rows.times[new])
        # Of two rows for one time the later wins, and the order tells the autumn hours apart.
        needed = pd.Index(rows.keys).isin(rows.keys[new])
        if not delivery.series_column:  # the rows beside one of them show if it is mistyped
            twins = needed & pd.Index(rows.keys).duplicated(keep=False)
            needed |= np.append(twins[1:], False) | np.append(False, twins[:-1])
        in_doubt = stamps_in_doubt(delivery.frame.index[new], entry, self._settings)
        for stamp in np.unique(rows.times[new][in_doubt]):
            needed |= np.abs(rows.times - stamp) <= 2 * HOUR
        return needed

    def _warn(self, series: str, text: str, progress: Progress | None) -> None:
        if progress is not None:
            digest, warned = digest_of((series, text))[:8], progress.get("warned", [])
            if digest in warned:
                return
            progress["warned"] = [*warned[-_MOST_WARNINGS_KEPT:], digest]
        self._messages.warnings.append((series, text))
