"""Leaves out the rows that a file or a query has given before, as they would undo corrections.

A row is remembered as 64 bits: a hash of its lineage, time and series, then one of its values.
"""

import base64
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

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
    buckets: Ints
    hashes: Hashes

    @classmethod
    def of(cls, parcel: Parcel) -> "RowHashes":
        delivery, progress = parcel
        frame, column = delivery.frame, delivery.series_column
        stamps = [pd.Index(frame[name]) for name in delivery.run_columns or ()] or [frame.index]
        times = [to_seconds(pd.DatetimeIndex(own)) for own in stamps]
        if None in progress:
            lineages = np.full(len(frame), progress[None]["lineage"])
            labels = [column, *(delivery.stacked or ())[:1]]
        else:
            codes, names = pd.factorize(frame[column])
            lineages = np.array([*(progress[name]["lineage"] for name in names), 0])[codes]
            labels = list((delivery.stacked or ())[:1])
        keys = _mixed(lineages.view(np.uint64))
        for part in (*times, *(_hashed(frame[name]) for name in labels if name)):
            keys = _mixed(keys ^ part.view(np.uint64))
        values = np.zeros(len(frame), np.uint64)
        if not pd.Index(keys).is_unique:
            # The two autumn hours may well have equal values.
            values += pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
        for name in set(frame.columns) - {column, *labels, *(delivery.run_columns or ())}:
            cells, salt = frame[name], np.uint64(zlib.crc32(name.encode(errors="replace")))
            values += np.where(cells.array.isna(), np.uint64(0), _mixed(_hashed(cells) ^ salt))
        buckets = times[0] // WEEK * _SHARDS + lineages % _SHARDS
        return cls(times[0], buckets, (keys & _KEY_BITS) | (values & ~_KEY_BITS))

    @property
    def keys(self) -> Hashes:
        return self.hashes & _KEY_BITS

    def where(self, keep: Bools) -> "RowHashes":
        return RowHashes(self.times[keep], self.buckets[keep], self.hashes[keep])

    def by_bucket(self) -> Iterator[tuple[int, Ints]]:
        order = np.argsort(self.buckets, kind="stable")
        buckets, starts = np.unique(self.buckets[order], return_index=True)
        return zip(buckets.tolist(), np.split(order, starts[1:]), strict=False)


class DeliveredRows:
    """The hashes of the rows that a job has taken, in the notes of its store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[int, Hashes] = {}
        self._added: dict[int, list[Hashes]] = defaultdict(list)

    def are_new(self, rows: RowHashes) -> Bools:
        are_new = np.ones(len(rows.hashes), dtype=bool)
        for bucket, own in rows.by_bucket():
            if len(held := self._load(bucket)):
                wanted = rows.hashes[own]
                are_new[own] = held.take(held.searchsorted(wanted), mode="clip") != wanted
        return are_new

    def add(self, rows: RowHashes) -> None:
        for bucket, own in rows.by_bucket():
            self._added[bucket].append(rows.hashes[own])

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
