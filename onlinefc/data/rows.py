"""Rows with times but no grid: a user's frame as arrays."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.table import Table
from onlinefc.data.text import day_flags, read_column
from onlinefc.engine.readings.screening import copy_finite
from onlinefc.errors import OnlinefcError, named_twice
from onlinefc.timebase import OWN_DAY_COLUMNS, Grid


@dataclass(frozen=True, eq=False)
class Rows:
    times: Ints
    names: tuple[str, ...]
    values: Floats
    """(columns, rows)"""
    labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    """For each column of text, what its codes stand for."""

    @classmethod
    def none(cls) -> "Rows":
        return cls(np.empty(0, np.int64), (), np.empty((0, 0)))

    @classmethod
    def side_by_side(cls, parts: Sequence["Rows"]) -> "Rows":
        """Sorted rows of different columns, joined on time."""
        parts = [part for part in parts if len(part.times)]
        if len(parts) < 2:
            return parts[0] if parts else cls.none()
        names, times = tuple(name for part in parts for name in part.names), parts[0].times
        if all(np.array_equal(part.times, times) for part in parts[1:]):
            return cls(times, names, np.concatenate([part.values for part in parts]))
        times = np.unique(np.concatenate([part.times for part in parts]))
        values, column = np.full((len(names), len(times)), np.nan), 0
        for part in parts:
            values[column : column + len(part.names), np.searchsorted(times, part.times)] = (
                part.values
            )
            column += len(part.names)
        return cls(times, names, values)

    def where(self, keep: Bools | Ints | slice) -> "Rows":
        return Rows(self.times[keep], self.names, self.values[:, keep], self.labels)

    def between(self, start: int, end: int) -> "Rows":
        """Of sorted rows, those from one time up to and including another."""
        return self.where(slice(*np.searchsorted(self.times, [start, end + 1])))

    def at(self, times: Ints) -> "Rows":
        """Of sorted rows, those at these sorted times, with missing values where there is none."""
        _, wanted, own = np.intersect1d(times, self.times, True, return_indices=True)
        values = np.full((len(self.names), len(times)), np.nan)
        values[:, wanted] = self.values[:, own]
        return Rows(times, self.names, values, self.labels)

    def moved(self, grid: Grid | None, steps: int) -> "Rows":
        """Some steps later on a grid, or with none as many seconds later."""
        if not steps or grid is None:
            return replace(self, times=self.times + steps)
        return replace(self, times=grid.times(grid.nearest(self.times)[0] + steps))

    def filled(self, names: Sequence[str] | None = None) -> Bools:
        """Whether each row has a value, in these columns or in any."""
        values = self.values if names is None else self.with_columns(names).values
        return np.asarray(~np.isnan(values).all(axis=0))

    def only(self, names: Sequence[str] | None) -> "Rows":
        """These columns, or all, and the rows in which any of them has a value."""
        rows = self if names is None else self.with_columns(names)
        return rows if (filled := rows.filled()).all() else rows.where(filled)

    def sorted(self) -> "Rows":
        """With each time once. The later value wins, but a missing one erases nothing."""
        times, values, _ = last_of_each(self.times, self.values)
        return Rows(times, self.names, values, self.labels)

    def last_times(self) -> dict[str, int]:
        """Of sorted rows, the newest time with a value, for each column that has one."""
        lasts = Table(0, self.names, self.values).last_rows()
        return {name: int(self.times[row]) for name, row in lasts.items()}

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
        times = np.concatenate([self.times, later.times])
        return Rows(times, names, values, {**self.labels, **later.labels})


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
        column, found = frame.iloc[:, i], None
        if names[i] in OWN_DAY_COLUMNS and column.dtype.kind == "O" and not is_text.get(names[i]):
            values[i] = day_flags(column, names[i])
        else:
            values[i], found = read_column(column, is_text.get(names[i]))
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
