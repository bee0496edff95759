"""Leaves out the rows that a file or a query has given before, as they would undo corrections.

A row is remembered as 64 bits: a hash of its lineage, time and series, then one of its values.
"""

import base64
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from onlinefc.arrays import Bools, Ints
from onlinefc.operations.sources.protocol import Parcel
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.readings import WEEK
from onlinefc.timebase import to_seconds

Hashes = NDArray[np.uint64]

# A note holds one week of some lineages, so that one long file need not load those of all.
_SHARDS = 16
_KEY_BITS = np.uint64(0xFFFFFFFF << 32)


def new_lineage() -> int:
    return secrets.randbits(48) + 1


@dataclass(frozen=True, eq=False)
class RowHashes:
    times: Ints
    """Of readings, or of the issue of runs."""
    lineages: Ints
    places: Hashes
    """Of each row's times, series and sensor."""
    values: Hashes

    @classmethod
    def of(cls, parcel: Parcel) -> "RowHashes":
        frame, column = parcel.delivery.frame, parcel.delivery.series_column
        runs, progress = parcel.delivery.run_columns or (), parcel.progress
        stamps = [pd.Index(frame[name]) for name in runs] or [frame.index]
        times = [to_seconds(pd.DatetimeIndex(own)) for own in stamps]
        labels = list((parcel.delivery.stacked or ())[:1])
        if None in progress:
            lineages = np.full(len(frame), progress[None]["lineage"])
            labels += [column] if column else []
        else:
            codes, names = pd.factorize(frame[column])
            lineages = np.array([*(progress[name]["lineage"] for name in names), 0])[codes]
        places = np.zeros(len(frame), np.uint64)
        for part in (*times, *(_hashed(frame[name]) for name in labels)):
            places = _mixed(places ^ part.view(np.uint64))
        rows = cls(times[0], lineages, places, np.zeros(len(frame), np.uint64))
        values, keys = rows.values, rows.keys
        if not pd.Index(keys).is_unique:
            # The two autumn hours may well have equal values.
            values += pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
        for name in set(frame.columns) - {column, *labels, *runs}:
            cells, salt = frame[name], np.uint64(zlib.crc32(name.encode(errors="replace")))
            values += np.where(cells.array.isna(), np.uint64(0), _mixed(_hashed(cells) ^ salt))
        return rows

    @cached_property
    def keys(self) -> Hashes:
        return _mixed(self.places ^ self.lineages.view(np.uint64)) & _KEY_BITS

    @cached_property
    def hashes(self) -> Hashes:
        return self.keys | (self.values & ~_KEY_BITS)

    def where(self, keep: Bools | Ints) -> "RowHashes":
        return RowHashes(
            self.times[keep], self.lineages[keep], self.places[keep], self.values[keep]
        )

    def by_bucket(self) -> Iterator[tuple[int, Ints]]:
        buckets = self.times // WEEK * _SHARDS + self.lineages % _SHARDS
        order = np.argsort(buckets, kind="stable")
        distinct, starts = np.unique(buckets[order], return_index=True)
        return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


class DeliveredRows:
    """The hashes of the rows that a job has taken, in the notes of its store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[int, Hashes] = {}
        self._added: dict[int, list[Hashes]] = defaultdict(list)

    def compare(self, rows: RowHashes) -> tuple[Bools, Bools]:
        """Which rows their lineage has not given like this, and which it has given otherwise."""
        given = ~rows.keys
        for bucket, own in rows.by_bucket():
            if len(held := self._load(bucket)):
                at = held.searchsorted(rows.hashes[own])
                above, below = held.take(at, mode="clip"), held.take(at - 1, mode="clip")
                given[own] = np.where(above & _KEY_BITS == rows.keys[own], above, below)
        new = given != rows.hashes
        return new, new & (given & _KEY_BITS == rows.keys)

    def add(self, rows: RowHashes) -> None:
        hashes = rows.hashes
        for bucket, own in rows.by_bucket():
            self._added[bucket].append(hashes[own])

    def save(self, floor: int) -> None:
        """Write what was added, and drop the weeks before `floor`."""
        if not self._added:
            return
        for bucket, parts in self._added.items():
            held, added = self._load(bucket), np.concatenate(parts)
            replaced = pd.Index(held & _KEY_BITS).isin(added & _KEY_BITS)
            merged = np.sort(np.concatenate([held[~replaced], added])).astype("<u8")
            self._database.set_note(f"rows {bucket}", base64.b64encode(merged.tobytes()).decode())
        buckets = {*(self._database.note("rows") or ()), *self._added}
        expired = {bucket for bucket in buckets if bucket // _SHARDS < floor // WEEK}
        for bucket in expired:
            self._database.set_note(f"rows {bucket}", None)
        self._database.set_note("rows", sorted(buckets - expired))
        self._loaded.clear()
        self._added.clear()

    def _load(self, bucket: int) -> Hashes:
        if bucket not in self._loaded:
            written = self._database.note(f"rows {bucket}") or ""
            self._loaded[bucket] = np.frombuffer(base64.b64decode(written), "<u8")
        return self._loaded[bucket]


def _hashed(cells: pd.Series) -> Hashes:
    # A column of whole numbers turns into floats with its first blank.
    return pd.util.hash_array(cells.to_numpy(float if cells.dtype.kind in "biuf" else object))


def _mixed(bits: Hashes) -> Hashes:
    return pd.util.hash_array(bits)
