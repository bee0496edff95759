"""The table `history`: a variable's values over a span of time in each row, under a checksum.

A chunk is rewritten whole, so the more values an hour brings, the shorter is the span.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import groupby, pairwise
from operator import itemgetter
from typing import ClassVar, NamedTuple

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.data import Runs
from onlinefc.operations.store.database import Database, checksum
from onlinefc.timebase import DAY, HOUR

WEEK = 7 * DAY
_SPANS = (WEEK, DAY, 6 * HOUR)
_USUAL_BYTES = 2500
_MOST_UNWRITTEN_BYTES = 2**24


class Chunk(NamedTuple):
    columns: str
    """Their names, as JSON."""
    cells: bytes
    """Little-endian doubles, in rows of the stamp, the valid time and the columns."""
    is_damaged: bool = False


class Cells(NamedTuple):
    names: tuple[str, ...]
    table: Floats
    """Rows of the stamp, the valid time and the columns."""


class Stretch(NamedTuple):
    """The chunks of a variable that start from `low` to `high`."""

    variable: int
    low: int
    high: int


class Chunks:
    """A transaction's buffer of the table."""

    makes_every_change: ClassVar = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self._fetched: dict[int, dict[int, Chunk]] = {}
        self._fetched_from: dict[int, int] = {}
        self._unwritten: dict[int, dict[int, Chunk]] = {}
        self._unwritten_bytes = 0

    def prefetch(self, stretches: Sequence[Stretch]) -> None:
        """Read stretches that reach to their variables' ends, and let go of what is before them."""
        self._fetch(stretches)
        for variable, low, _ in stretches:
            if self._fetched_from[variable] < low:
                later = {at: chunk for at, chunk in self._fetched[variable].items() if at >= low}
                self._fetched[variable], self._fetched_from[variable] = later, low

    def get(self, stretch: Stretch) -> dict[int, Chunk]:
        """By their start, ascending."""
        variable, low, high = stretch
        if self._fetched_from.get(variable, low + 1) <= low:
            found = self._fetched[variable]
        else:
            found = self._select([stretch])[variable] | self._unwritten.get(variable, {})
        return {start: found[start] for start in sorted(found) if low <= start <= high}

    def at(self, variables: Sequence[int], starts: Sequence[int]) -> dict[int, Chunk]:
        """By variable, its chunk at this start, which must be its last."""
        wanted = dict(zip(variables, starts, strict=True))
        self._fetch([Stretch(one, at, at) for one, at in wanted.items()])
        return {one: chunk for one, at in wanted.items() if (chunk := self._fetched[one].get(at))}

    def put(self, variable: int, start: int, chunk: Chunk) -> None:
        self._unwritten.setdefault(variable, {})[start] = chunk
        if variable in self._fetched:
            self._fetched[variable][start] = chunk
        self._unwritten_bytes += len(chunk.cells)
        if self._unwritten_bytes > _MOST_UNWRITTEN_BYTES:
            self.flush()

    def delete(self, stretch: Stretch) -> None:
        self._forget()
        self._database.execute_many(
            "DELETE FROM history WHERE week = ? AND variable = ?",
            [(week, stretch.variable) for week in _weeks(stretch)],
        )

    def delete_before(self, time: int) -> None:
        self._forget()
        self._database.execute("DELETE FROM history WHERE week < ?", [time // WEEK])

    def flush(self) -> None:
        rows = [
            (
                start // WEEK,
                variable,
                start,
                _checksum(variable, start, columns, cells),
                columns,
                cells,
            )
            for variable, chunks in self._unwritten.items()
            for start, (columns, cells, _) in chunks.items()
        ]
        # In order of time, so that the chunks which are still growing lie together.
        rows.sort(key=itemgetter(2))
        self._unwritten, self._unwritten_bytes = {}, 0
        if rows:
            self._database.put("history", "week, variable, start", "checksum, columns, cells", rows)

    def _fetch(self, stretches: Sequence[Stretch]) -> None:
        if self._database.address is not None:  # it may not fit in memory
            self._forget()
        known = self._fetched_from
        if missing := [one for one in stretches if known.get(one[0], one[1] + 1) > one[1]]:
            self.flush()
            self._fetched |= self._select(missing)
            known |= {stretch.variable: stretch.low for stretch in missing}

    def _forget(self) -> None:
        self.flush()
        self._fetched, self._fetched_from = {}, {}

    def _select(self, stretches: Sequence[Stretch]) -> dict[int, dict[int, Chunk]]:
        found: dict[int, dict[int, Chunk]] = {stretch.variable: {} for stretch in stretches}
        for variable, start, stored, columns, cells in self._database.select_among(
            "WITH wanted (week, variable, low) AS (VALUES {keys}) "
            "SELECT h.variable, start, checksum, columns, cells "
            "FROM wanted CROSS JOIN history AS h "
            "WHERE h.week = wanted.week AND h.variable = wanted.variable AND start >= low",
            [(week, one.variable, one.low) for one in stretches for week in _weeks(one)],
        ):
            is_damaged = not isinstance(columns, str) or not isinstance(cells, bytes)
            is_damaged = is_damaged or stored != _checksum(variable, start, columns, cells)
            found[variable][start] = Chunk(columns, cells, is_damaged)
        return found


def span_for(values: Runs) -> int:
    """The seconds that a chunk covers, judging by the first values of its variable."""
    seconds = int(values.issued[-1] - values.issued[0]) + HOUR
    rate = 8 * len(values.issued) * (2 + len(values.names)) / seconds
    return next((span for span in _SPANS if rate * span <= _USUAL_BYTES), HOUR)


def as_chunk(values: Runs) -> Chunk:
    cells = np.empty((len(values.issued), 2 + len(values.names)), "<f8")
    cells[:, 0], cells[:, 1], cells[:, 2:] = values.issued, values.valid, values.values.T
    return Chunk(_as_json(values.names), cells.tobytes())


def encoded(values: Runs, span: int) -> Iterator[tuple[int, Chunk]]:
    """Each chunk that sorted values fall in, after its start."""
    (columns, cells, _), numbers = as_chunk(values), values.issued // span
    size, edges = len(cells) // len(numbers), [0, len(numbers)]
    if numbers[0] != numbers[-1]:
        edges[1:1] = (np.flatnonzero(numbers[1:] != numbers[:-1]) + 1).tolist()
    for low, high in pairwise(edges):
        yield int(numbers[low]) * span, Chunk(columns, cells[low * size : high * size])


def appended(old: Chunk | None, new: Chunk) -> Chunk:
    """One chunk of both, where all the new values are the later."""
    if old is None:
        return new
    if old.columns == new.columns:
        return Chunk(new.columns, old.cells + new.cells)
    return as_chunk(decoded([old, new]))


def joined_cells(chunks: Iterable[Chunk]) -> Cells:
    """Of ascending chunks."""
    columns, cells, _ = reduce(appended, chunks, None) or Chunk("[]", b"")
    names = _from_json(columns)
    return Cells(names, np.frombuffer(cells, "<f8").reshape(-1, 2 + len(names)))


def decoded(chunks: Iterable[Chunk]) -> Runs:
    joined = None
    for columns, alike in groupby(chunks, key=itemgetter(0)):
        names = _from_json(columns)
        cells = np.frombuffer(b"".join([chunk.cells for chunk in alike]), "<f8")
        table = cells.reshape(-1, 2 + len(names)).T
        times = table[:2].astype(np.int64, order="C")
        part = Runs(times[0], times[1], names, table[2:])
        joined = part if joined is None else joined.merged(part)
    return joined or Runs.none()


def _weeks(stretch: Stretch) -> range:
    return range(stretch.low // WEEK, stretch.high // WEEK + 1)


def _checksum(variable: int, start: int, columns: str, cells: bytes) -> int:
    return checksum(f"{variable} {start} {columns}", cells)


@lru_cache(maxsize=1024)
def _as_json(names: tuple[str, ...]) -> str:
    return json.dumps(names)


@lru_cache(maxsize=1024)
def _from_json(columns: str) -> tuple[str, ...]:
    return tuple(json.loads(columns))
