"""The weather runs of many series, in one long table."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data import Runs, runs_of
from onlinefc.errors import OnlinefcError


class LongRuns:
    """Stamps are placed once for all the series that have the same ones."""

    def __init__(self, frame: pd.DataFrame, issued: str, valid: str) -> None:
        self._frame, self._stamps = frame, (issued, valid)
        self._orders: dict[tuple[str, bytes], tuple[Runs, Ints] | None] = {}
        self.is_naive = not any(isinstance(kind, pd.DatetimeTZDtype) for kind in frame.dtypes)

    def alone(self, rows: Ints, tz: str) -> Runs:
        """The runs in some rows."""
        return runs_of(self._frame.iloc[rows], *self._stamps, tz)

    def together(self, rows: Ints, edges: Ints, zones: list[str]) -> tuple[Runs, Ints]:
        """The runs of each series end to end, and the bounds of each.

        Series i has the `rows` from `edges[i]` up to `edges[i + 1]`. One with blanks, repeats or
        bad stamps gets no points, as it must be read alone.
        """
        if len(zones) < 2 or self._arrays is None:
            return Runs.none(), 0 * edges
        pairs, names, values = self._arrays
        blanks = np.append(0, np.count_nonzero(~np.isfinite(values), axis=0)[rows].cumsum())
        pairs, are_whole = pairs[rows], (np.diff(blanks[edges]) == 0).tolist()
        found = [
            self._order(rows[low:high], pairs[low:high], tz) if is_whole and low < high else None
            for (low, high), is_whole, tz in zip(
                pairwise(edges.tolist()), are_whole, zones, strict=True
            )
        ]
        if not (known := [one for one in found if one]):
            return Runs.none(), 0 * edges
        counts = np.where([one is None for one in found], 0, np.diff(edges))
        places = np.concatenate([order for _, order in known]) + edges[:-1].repeat(counts)
        issued = np.concatenate([runs.issued for runs, _ in known])
        valid = np.concatenate([runs.valid for runs, _ in known])
        return Runs(issued, valid, names, values[:, rows[places]]), np.append(0, counts.cumsum())

    def _order(self, rows: Ints, pairs: Ints, tz: str) -> tuple[Runs, Ints] | None:
        """The sorted stamps of some rows, and the place of each among those rows."""
        key = (tz, pairs.tobytes())
        if key not in self._orders:
            self._orders[key] = None
            if len(np.unique(pairs)) == len(rows):
                stamps = self._frame.iloc[rows][list(self._stamps)].assign(row=range(len(rows)))
                try:
                    runs = runs_of(stamps, *self._stamps, tz)
                except OnlinefcError:
                    return None
                if len(runs.issued) == len(rows):
                    self._orders[key] = runs, runs.values[0].astype(np.int64)
        return self._orders[key]

    @cached_property
    def _arrays(self) -> tuple[Ints, tuple[str, ...], Floats] | None:
        """A number for each row's pair of stamps, and the other columns if all are numbers."""
        frame = self._frame
        if not frame.columns.is_unique or not set(self._stamps) < set(frame.columns):
            return None
        others = frame.drop(columns=list(self._stamps))
        if not all(
            isinstance(name, str) and kind.kind in "iuf" for name, kind in others.dtypes.items()
        ):
            return None
        issued, valid = (pd.factorize(frame[name])[0] + 1 for name in self._stamps)
        values = others.to_numpy(float, na_value=np.nan).T
        return issued * (len(frame) + 1) + valid, tuple(others.columns), values
