"""A model's costly outputs for rows that it has run, so that a replay need not compute them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from xxhash import xxh3_64_digest

from onlinefc.arrays import Singles

_SEAL = 8  # bytes


class Journal:
    """One entry for each issue row: a seal, and the outputs.

    The seal is a digest of those outputs and of all that the model was told. So an entry that
    is damaged, or from before a revision, a new fit or an upgrade, is simply computed again.
    """

    def __init__(self, stored: Mapping[int, bytes]) -> None:
        self._stored = stored
        self.changes: dict[int, bytes] = {}
        """The entries that are new, or other than those stored."""

    def fill(
        self, outputs: Singles, start: int, keys: Sequence[int], compute: Callable[[int, int], None]
    ) -> None:
        """The outputs of a block from the row `start`. `compute` fills in a range of them.

        Each row's key is a digest of all that its outputs depend on.
        """
        missing = []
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


def _opened(entry: bytes, key: int) -> bytes:
    """Its outputs, or nothing if it was not sealed with this key."""
    cells = entry[_SEAL:]
    return cells if entry[:_SEAL] == xxh3_64_digest(cells, key) else b""
