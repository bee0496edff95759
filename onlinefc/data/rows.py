"""Rows with times but no grid: a user's frame as arrays."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.to_floats import read_column
from onlinefc.engine.readings.screening import copy_finite
from onlinefc.errors import OnlinefcError, named_twice
from onlinefc.timebase.zones import to_index

logger = logging.getLogger("onlinefc")

# Fewer repeated times than this may well be a few readings, each with its revision.
_LEAST_IN_AN_UPDATE = 24


@dataclass(frozen=True, eq=False)
class Rows:
    times: Ints
    names: tuple[str, ...]
    values: Floats
    """(columns, rows)"""
    labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    """For each column of text, what its codes stand for."""

    def where(self, keep: Bools | Ints | slice) -> "Rows":
        return replace(self, times=self.times[keep], values=self.values[:, keep])

    def with_columns(self, names: Sequence[str]) -> "Rows":
        """These columns, with missing values in any that is absent."""
        if tuple(names) == self.names:
            return self
        position = {name: i for i, name in enumerate(self.names)}
        present = [i for i, name in enumerate(names) if name in position]
        values = np.full((len(names), len(self.times)), np.nan)
        values[present] = self.values[[position[names[i]] for i in present]]
        return replace(self, names=tuple(names), values=values)

    def followed_by(self, later: "Rows") -> "Rows":
        names = tuple(dict.fromkeys(self.names + later.names))
        values = np.hstack([self.with_columns(names).values, later.with_columns(names).values])
        return Rows(np.concatenate([self.times, later.times]), names, values)


def cells_of(
    frame: pd.DataFrame, skip: Collection[str] = (), is_text: Mapping[str, bool] | None = None
) -> Rows:
    """A frame's columns as floats, with infinities missing, and times yet to be set."""
    if not isinstance(frame, pd.DataFrame):
        raise OnlinefcError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")
    names = [str(name) for name in frame.columns.tolist()]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise named_twice(twice)
    kept = [i for i, name in enumerate(names) if name not in skip]
    if len(kept) < len(names):
        frame, names = frame.take(kept, axis=1), [names[i] for i in kept]
    is_text = is_text or {}
    values = np.empty((len(names), len(frame)))
    labels = {}
    dtypes = frame.dtypes.tolist()
    numeric = {
        dtype for dtype in set(dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    }
    odd = [i for i, dtype in enumerate(dtypes) if dtype not in numeric or is_text.get(names[i])]
    if not odd:
        _copy(frame, values)
        return Rows(np.empty(0, np.int64), tuple(names), values)
    plain = sorted(set(range(len(names))) - set(odd))
    values[plain] = _copy(frame.take(plain, axis=1), np.empty((len(plain), len(frame))))
    for i in odd:
        values[i], found = read_column(frame.iloc[:, i], is_text.get(names[i]))
        if found is not None:
            labels[names[i]] = found
    return Rows(np.empty(0, np.int64), tuple(names), values, labels)


def _copy(frame: pd.DataFrame, out: Floats) -> Floats:
    source = np.ascontiguousarray(frame.to_numpy(dtype=float).T).reshape(-1)
    source.flags.writeable = False  # one compiled version serves every pandas
    copy_finite(source, out.reshape(-1))
    return out


def last_of_each(keys: Ints, values: Floats) -> tuple[Ints, Floats, Bools]:
    """Sort by key, and keep for each the last value of each column that is not missing.

    Also says for which keys the rows disagreed.
    """
    if (keys[1:] > keys[:-1]).all():
        return keys, values, np.zeros(len(keys), dtype=bool)
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], values[:, order]
    firsts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
    if len(firsts) == len(keys):
        return keys, values, np.zeros(len(keys), dtype=bool)
    present = np.where(np.isnan(values), 0, np.arange(len(keys)))
    newest = np.maximum(np.maximum.reduceat(present, firsts, axis=1), firsts)
    differ = np.fmax.reduceat(values, firsts, axis=1) > np.fmin.reduceat(values, firsts, axis=1)
    return keys[firsts], np.take_along_axis(values, newest, axis=1), differ.sum(axis=0) > 0


def one_row_for_each_time(rows: Rows, tz: str, *, is_update: bool = False) -> Rows:
    """Sorted rows. Of two for one time the later wins, unless the table holds several series."""
    times, values, differ = last_of_each(rows.times, rows.values)
    if differ.any():
        first = to_index(times[differ][:1], tz)[0]
        if differ.mean() > 0.5 and len(times) >= (_LEAST_IN_AN_UPDATE if is_update else 2):
            raise _several_series(rows.where(rows.times == times[differ][0]), first)
        logger.warning(
            "%d time(s) have rows that differ, the first being %s. The later row is used.",
            *(differ.sum(), first),
        )
    return replace(rows, times=times, values=values)


def _several_series(twins: Rows, time: pd.Timestamp) -> OnlinefcError:
    """The error for a table in which these rows, like most others, share a time."""
    cells = dict(zip(twins.names, twins.values, strict=True))
    apart = [name for name in twins.labels if len(set(cells[name])) == len(twins.times)]
    named = f", told apart by {apart[0]!r}" if apart else ""
    dated = not apart and time == time.normalize()
    return OnlinefcError(
        f"Most times have more than one row, such as {time}, so the table seems to hold several "
        f"series{named}. Select one, spread a file's into columns with stacked=, or run them as a "
        "fleet with series=."
        + " If the time of day has a column of its own, name it too in time=."
        * dated
    )
