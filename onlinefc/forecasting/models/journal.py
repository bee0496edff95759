"""The network's outputs for rows that it has run, so that a replay need not run it again."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from onlinefc.arrays import Singles
from onlinefc.engine.network import tracking as t
from onlinefc.forecasting.models.briefing import Briefing

_SEAL = 8  # bytes


class Journal:
    """One entry for each issue row: a seal, and the outputs.

    The seal is a digest of those outputs and of all that the network was told. So an entry that
    is damaged, or from before a revision, a new fit or an upgrade, is simply computed again.
    """

    def __init__(self, entries: Mapping[int, bytes]) -> None:
        self._given, self._entries = entries, dict(entries)

    def changes(self, first: int) -> dict[int, bytes]:
        """The new entries from a row on."""
        given = self._given
        return {row: e for row, e in self._entries.items() if row >= first and e != given.get(row)}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = IN_USE.set(self)
        try:
            yield
        finally:
            IN_USE.reset(token)

    def fill(
        self,
        outputs: Singles,
        briefing: Briefing,
        start: int,
        edition: bytes,
        compute: Callable[[int, int], None],
    ) -> None:
        """The outputs of a block from the row `start`. `compute` fills in a range of them."""
        keys, missing = _keys(briefing, edition), []
        for place, key in enumerate(keys):
            entry = self._entries.get(start + place, b"")
            if entry[:_SEAL] == xxh3_64_digest(cells := entry[_SEAL:], key):
                outputs[place].ravel()[:] = np.frombuffer(cells, "<f4")
            else:
                missing.append(place)
        if missing:
            compute(missing[0], missing[-1] + 1)
        for place in missing:
            cells = outputs[place].astype("<f4", copy=False).tobytes()
            self._entries[start + place] = xxh3_64_digest(cells, keys[place]) + cells


IN_USE: ContextVar[Journal | None] = ContextVar("journal", default=None)


def _keys(briefing: Briefing, edition: bytes) -> list[int]:
    """For each row, a digest of what the network may read. It does not depend on the block."""
    tracks, columns, leads, notes = briefing
    past, days_off = np.ascontiguousarray(tracks[: t.KEPT_TRACKS].T), tracks[t.OFF]
    kept, reach = int(columns[0]), int(leads[0, -1])
    own = np.ascontiguousarray(tracks[:, kept : kept + len(columns)].T)
    seed, keys = xxh3_64_intdigest(edition + leads[0].tobytes()), []
    for place, column in enumerate(columns.tolist()):
        key = xxh3_64_intdigest(past[place:column], seed)
        for part in (own[place], days_off[column : column + reach + 1], notes[place]):
            key = xxh3_64_intdigest(part, key)
        keys.append(key)
    return keys
