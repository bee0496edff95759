"""The source that takes readings or weather runs from a database."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data import words_of, zone_of_column
from onlinefc.data.files import FileOptions, find_columns, label_columns, listed, tidy
from onlinefc.errors import OnlinefcError, listing, named_twice
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.protocol import Cursor, Notice, Parcel, Progress
from onlinefc.operations.sources.query import Query
from onlinefc.operations.sources.repeats import new_lineage
from onlinefc.operations.sources.tables import delivery_of
from onlinefc.timebase import HOUR, parse_stamps, seconds, to_seconds

ROWS_IN_A_DELIVERY = 2**21
_TIME_COLUMNS = {"time", "timestamp", "datetime", "date", "stamp", "ts", "ds"}
_LARGEST_OFFSET = 14 * HOUR


@dataclass(frozen=True)
class SqlSource:
    """Its cursor has the "watermark" of the whole query, and "parts" by series.

    A part has the series' "last" stamp, and the one "before", to go back to if rows are refused.
    """

    entry: SourceEntry
    settings: Settings
    query: Query
    lookback: int | None = None
    """How far behind the watermark rows may still come or change, in seconds."""

    def fetch(self, cursor: Cursor) -> tuple[Iterable[Parcel | Notice], Cursor]:
        parts = {name: old for name, old in cursor.get("parts", {}).items() if old}
        following = {"parts": parts, "watermark": cursor.get("watermark") if parts else None}
        return self._changes(following), following

    def _changes(self, cursor: Cursor) -> Iterator[Parcel | Notice]:
        try:
            frame = self._new_rows(cursor)
        except OnlinefcError as error:
            yield Notice(SINGLE, f"{self.query} failed: {error}", is_error=True)
            return
        if not len(frame):
            if not cursor["parts"]:
                text = f"{self.query} gives no rows. Check that it compares :since with a time."
                yield Notice(SINGLE, text, is_error=True)
            return
        times, (codes, names) = self._times(frame), self._series(frame)
        # One or two stray stamps must not carry the watermark past the true readings.
        newest = int(np.sort(pd.unique(times))[-3:][0])
        cursor["watermark"] = min(newest, int(time.time())) // HOUR * HOUR
        lasts = pd.Series(times).groupby(codes).max().drop(-1, errors="ignore")
        for name, last in zip(names, lasts.tolist(), strict=True):
            cursor["parts"][name] = _advanced(cursor["parts"].get(name, {}), last)
        # Each delivery has whole series, in the order of time.
        groups = (np.cumsum(np.bincount(codes + 1)) // ROWS_IN_A_DELIVERY)[codes + 1]
        for group in pd.unique(groups):
            rows = np.flatnonzero(groups == group)
            part = frame.take(rows[np.argsort(times[rows], kind="stable")])
            delivery = delivery_of(part, self.entry, str(self.query), is_stacked=True)
            if part.index.dtype.kind == "M" and (zone := self._zone(part.index)):
                delivery = replace(delivery, tz=zone)
            by_series = delivery.series_column is not None
            progress = cursor["parts"] if by_series else {None: cursor["parts"][SINGLE]}
            yield Parcel(delivery, progress, supersedes=True)

    def _new_rows(self, cursor: Cursor) -> pd.DataFrame:
        """The rows since the lookback, and all that is unread of a series that is new or back."""
        if cursor["watermark"] is None:
            return self._table(0)
        since = max(0, cursor["watermark"] - self._reach())
        frame, parts = self._table(since), cursor["parts"]
        present = self._series(frame)[1] if len(frame) else []
        read_to = {
            name: _read_to(parts.get(name, {}))
            for name in (*present, *(name for name, old in parts.items() if old.get("retry")))
            if name not in self.settings.skip
        }
        behind = {name: last for name, last in read_to.items() if last < since + _LARGEST_OFFSET}
        if not behind or not self.query.has_since:
            return frame
        earlier = self._table(max(0, min(behind.values()) - self._reach()), behind)
        others = frame[~self._belongs_to(frame, behind)] if len(frame) else frame
        return _joined([others, earlier])

    def _reach(self) -> int:
        """How far `:since` lies behind the watermark."""
        every = [self.settings.rules, *self.settings.own_rules.values()]
        late = self.lookback or max(seconds(rules.accept_late) for rules in every)
        delays = [
            length * seconds(rules.step or "1d") if isinstance(length, int) else seconds(length)
            for rules in every
            for length in rules.delay.values()
        ]
        return late + max(delays, default=0) + _LARGEST_OFFSET

    def _table(self, since: int, only: Collection[str] | None = None) -> pd.DataFrame:
        chunks = (self._frame(names, rows) for names, rows in self.query.rows(since))
        return _joined([c if only is None else c[self._belongs_to(c, only)] for c in chunks])

    def _frame(self, names: list[str], rows: Sequence[Any]) -> pd.DataFrame:
        """Rows as `read_table` would give them: names as text, and readings indexed by time."""
        names = [tidy(name) for name in names]
        if twice := [name for name in names if names.count(name) > 1]:
            raise named_twice(twice[0])
        frame = pd.DataFrame.from_records(rows, columns=names, coerce_float=True)
        stacked = self.entry.reading.get("stacked")
        labels = label_columns(FileOptions(series=self.entry.series_column, stacked=stacked), names)
        for name in labels:
            place = names.index(name)
            codes, found = pd.factorize(np.array([row[place] for row in rows], dtype=object))
            texts = np.array([*(str(text).strip() for text in found), None], dtype=object)
            frame[name] = pd.Series(texts[codes], dtype=object)
        clocks = find_columns(self.entry.run_columns, names) or [self._time_column(frame)]
        for name in frame.columns.difference([*labels, *clocks]):
            if frame[name].dtype.kind == "M":  # such as when the row was changed
                del frame[name]
            elif frame[name].isna().all():
                frame[name] = np.nan
        for name in clocks:
            stamps = _stamps(frame[name])
            frame[name] = stamps.tz_localize("UTC") if self._zone(stamps) == "UTC" else stamps
        frame = frame.dropna(subset=clocks)
        return frame if self.entry.run_columns else frame.set_index(clocks[0])

    def _zone(self, stamps: pd.Index) -> str | None:
        """Of stamps with no offset, if the name of their column gives it."""
        tz = self.entry.reading.get("tz") or self.settings.rules.tz
        return None if getattr(stamps, "tz", None) else zone_of_column(stamps.name, tz)

    def _time_column(self, frame: pd.DataFrame) -> str:
        found = (
            find_columns(listed(self.entry.reading.get("time")), frame.columns)
            or [name for name in frame.columns if name.lower() in _TIME_COLUMNS]
            or [name for name in frame.columns if frame[name].dtype.kind == "M"]
            or [name for name in frame.columns if _TIME_COLUMNS & words_of(name)]
        )
        if len(found) != 1:
            raise OnlinefcError(
                f"Name its one column of stamps with `time`. Found: {listing(frame.columns)}."
            )
        return found[0]

    def _times(self, frame: pd.DataFrame) -> Ints:
        issued = find_columns(self.entry.run_columns, frame.columns)[:1]
        return to_seconds(pd.DatetimeIndex(frame[issued[0]] if issued else frame.index))

    def _series(self, frame: pd.DataFrame) -> tuple[Ints, list[str]]:
        """Each row's number in the list of names, or -1 if it has no name."""
        column = label_columns(FileOptions(series=self.entry.series_column), frame.columns)
        if not column:
            return np.zeros(len(frame), np.int64), [SINGLE]
        codes, names = pd.factorize(frame[column[0]])
        return codes, list(names)

    def _belongs_to(self, frame: pd.DataFrame, names: Collection[str]) -> Any:
        codes, found = self._series(frame)
        return np.array([*(name in names for name in found), False])[codes]


def _stamps(cells: pd.Series) -> pd.DatetimeIndex:
    if cells.dtype.kind in "biuf":
        raise OnlinefcError(f"{cells.name!r} holds numbers. Convert them to times in the query.")
    codes, distinct = pd.factorize(cells)
    stamps = parse_stamps(pd.Series(distinct, name=cells.name)).take(codes, fill_value=np.nan)
    # The offset that a driver reports is that of the session, not of the building.
    return stamps if stamps.tz is None else stamps.tz_convert("UTC")


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)]
    if len({str(frame.index.dtype).endswith("UTC]") for frame in filled}) > 1:
        raise OnlinefcError("Its stamps are mixed: some have an offset from UTC and some do not.")
    return pd.concat(filled) if filled else pd.DataFrame()


def _read_to(progress: Progress) -> int:
    return int(progress.get("before" if progress.get("retry") else "last", 0))


def _advanced(old: Progress, last: int) -> Progress:
    is_same = last == old.get("last")
    return {
        "lineage": old.get("lineage") or new_lineage(),
        "author": 1,  # of every query
        "last": last,
        "before": old["before"] if is_same else _read_to(old),
        "revised": old.get("revised", 0),
        "warned": old.get("warned", []),
    }
