"""The network's outputs for rows that it has run, so that a replay need not run it again."""

from collections.abc import Callable, Mapping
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

    def __init__(self, stored: Mapping[int, bytes]) -> None:
        self._stored = stored
        self.changes: dict[int, bytes] = {}
        """The entries that are new, or other than those stored."""

    def call(self, work: Callable[[int], None], argument: int) -> None:
        """With this journal in use."""
        token = IN_USE.set(self)
        try:
            work(argument)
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
            row = start + place
            if cells := _opened(self._stored.get(row, b""), key):
                self.changes.pop(row, None)
            elif not (cells := _opened(self.changes.get(row, b""), key)):
                missing.append(place)
                continue
            outputs[place].ravel()[:] = np.frombuffer(cells, "<f4")
        if missing:
            compute(missing[0], missing[-1] + 1)
        for place in missing:
            cells = outputs[place].astype("<f4", copy=False).tobytes()
            self.changes[start + place] = xxh3_64_digest(cells, keys[place]) + cells


IN_USE: ContextVar[Journal | None] = ContextVar("journal", default=None)


def _opened(entry: bytes, key: int) -> bytes:
    """Its outputs, or nothing if it was not sealed with this key."""
    cells = entry[_SEAL:]
    return cells if entry[:_SEAL] == xxh3_64_digest(cells, key) else b""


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
