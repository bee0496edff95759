"""What a forecaster would say if the future of some variables were higher or lower."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from onlinefc.arrays import State
from onlinefc.data.screening import findings
from onlinefc.errors import OnlinefcError, listing, suggestion
from onlinefc.forecasting.pipeline.snapshot import Snapshot
from onlinefc.forecasting.pipeline.variables import Reader, screen_states
from onlinefc.forecasting.state.live_state import LiveState
from onlinefc.transforms import Context, Kind

Shift: TypeAlias = Mapping[str, float]


def checked_shift(shift: object) -> dict[str, float]:
    if shift is None:
        return {}
    if not isinstance(shift, Mapping):
        raise OnlinefcError(f"shift is a mapping such as {{'Ta': -3}}, not {shift!r}.")
    for name, amount in shift.items():
        if isinstance(amount, bool) or not isinstance(amount, Real) or not math.isfinite(amount):
            raise OnlinefcError(f"The shift of {name!r} must be a number, not {amount!r}.")
    return {name: float(amount) for name, amount in shift.items()}


def check_shifted(shift: Shift, ahead: Collection[str], whose: str) -> None:
    """Refuse to shift anything but the variables `ahead`, as it would change no forecast."""
    for name in shift:
        if name not in ahead:
            raise OnlinefcError(
                f"{name!r} cannot be shifted: its future values are not read by {whose}."
                f"{suggestion(name, ahead)} Forecast or known ahead: {listing(ahead)}.",
                option="shift",
            )


def shift_of(shift: Shift | None, ahead: Collection[str]) -> dict[str, float]:
    """The part of a shift for one series of many, whose model may not read every variable."""
    return {name: amount for name, amount in (shift or {}).items() if name in ahead}


def shifted_snapshot(live: LiveState, row: int, shift: Shift) -> Snapshot:
    """The snapshot after `row`, had every value for a later time been shifted from the start.

    Filters and lags carry earlier forecasts for those times, so these are shifted too. None has
    met its reading yet, so what the model has learnt is the same.
    """
    pipeline = copy(live.pipeline)
    check_shifted(shift, pipeline.stream.reader.ahead, "the model")
    reach = int(pipeline.stream.horizons[-1])
    if live.earliest > max(0, row - reach + 1):
        first = pipeline.layout.grid.stamp(live.earliest + reach - 1)
        raise OnlinefcError(f"The forecaster can shift the forecasts issued from {first} on.")
    pipeline.stream = copy(pipeline.stream)
    pipeline.stream.reader = _ShiftingReader(pipeline.stream.reader, row, shift)
    return pipeline.run(live.records, live.after(max(row - reach, -1)), row + 1)[0]


class _ShiftingReader(Reader):
    """Shifts what another reader reads. That is after screening, which a large shift would trip."""

    def __init__(self, reader: Reader, row: int, shift: Shift) -> None:
        vars(self).update(vars(reader))
        self._issued, self._shift = row, shift

    def read_batch(self, *arguments: Any, **options: Any) -> Any:
        batch = super().read_batch(*arguments, **options)
        return [one._replace(context=self._shifted(one.context, one.state)) for one in batch]

    def _shifted(self, context: Context, state: State) -> Context:
        variables = dict(context.variables)
        for name in self._shift.keys() & variables.keys():
            x = variables[name]
            targets = context.start + np.arange(x.values.shape[1])[:, None]
            if x.kind is Kind.BY_HORIZON:
                targets = targets + context.horizons
            amount = self._shift[name] / findings.scale_of(screen_states(state)[name])
            amounts = np.where(targets > self._issued, amount, 0.0)
            variables[name] = replace(x, values=x.values + amounts)
        return replace(context, variables=variables)
