"""The weather runs of many series, in one long table."""

from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data import Runs, runs_of


class LongRuns:
    """Stamps are placed once for all the series that have the same ones."""

    def __init__(self, frame: pd.DataFrame, issued: str, valid: str) -> None:
        self._frame, self._stamps = frame, (issued, valid)
        self._orders: dict[tuple[str, bytes], Runs] = {}
        self.is_naive = not any(isinstance(kind, pd.DatetimeTZDtype) for kind in frame.dtypes)

    def of(self, rows: Ints, tz: str) -> Runs:
        """The runs in some rows."""
        if len(rows) < len(self._frame) and self._arrays is not None:
            pairs, names, values = self._arrays
            own, key = values[:, rows], (tz, pairs[rows].tobytes())
            # Blanks and repeats are settled by their values, so they need each series' own.
            if key not in self._orders and len(np.unique(pairs[rows])) == len(rows):
                stamps = self._frame.iloc[rows][list(self._stamps)]
                if np.isfinite(own).all():
                    self._orders[key] = runs_of(
                        stamps.assign(row=range(len(rows))), *self._stamps, tz
                    )
            order = self._orders.get(key)
            if order is not None and len(order.issued) == len(rows) and np.isfinite(own).all():
                return Runs(order.issued, order.valid, names, own[:, order.values[0].astype(int)])
        return runs_of(self._frame.iloc[rows], *self._stamps, tz)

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
