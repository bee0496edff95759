"""A run through a whole history, which keeps what it takes to calibrate the intervals later."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Bools, Floats, State
from onlinefc.data import Layout, Records, Rejected
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.pipeline.snapshot import Block, Snapshot
from onlinefc.forecasting.pipeline.stream import Stream

_ZERO = np.float32(0)


class _Leg(NamedTuple):
    """What the calibrator needs of a block."""

    start: int
    issued: Issued
    readings: Floats
    is_replay: bool


class Backtest:
    """Every forecast as it would have been issued.

    Attributes:
        mean: (rows, horizons).
        rejected: What is set aside in the end.
        last: The last block's design, without its values, and the model's state after it.
    """

    def __init__(self, stream: Stream, layout: Layout, records: Records, unsettled: int) -> None:
        """`unsettled` is the first row that late values may change."""
        self._stream, self._layout = stream, layout
        shape = (records.table.stop, len(stream.horizons))
        self.mean = np.empty(shape)
        self.rejected: list[Rejected] = []
        self._legs: list[_Leg] = []
        self._checkpoint, self._legs_to_checkpoint = Snapshot(0, {}), 0
        for block in stream.blocks(records, self._checkpoint, len(self.mean)):
            self._keep(block)
            self.rejected = stream.revised(self.rejected, block)
            if block.after.row <= unsettled and not block.is_replay:
                self._checkpoint, self._legs_to_checkpoint = block.after, len(self._legs)
            if block.after.row == len(self.mean):
                self.last = block.design.without_values(), block.after.state["model"]
            del block

    @property
    def doubts_output(self) -> bool:
        """Whether screening has had a verdict on any reading, if only for a while."""
        return any(leg.issued.may_be_off is not None for leg in self._legs)

    @cached_property
    def degraded(self) -> Bools:
        """(rows, horizons)."""
        return np.concatenate([leg.issued.widening > 0 for leg in self._legs if not leg.is_replay])

    def quantile_blocks(self, levels: Sequence[float]) -> Iterator[tuple[slice, Floats]]:
        """Consecutive issue rows, and their quantiles (levels, rows, horizons)."""
        return self._tracked(self._legs, levels, {})

    def checkpoint(self) -> Snapshot:
        """A snapshot from before the unsettled rows, with the calibrator's state."""
        snapshot, anchor = self._checkpoint, self._checkpoint.anchor
        states = {snapshot.row: State(), snapshot.first_needed: State()}
        for _ in self._tracked(self._legs[: self._legs_to_checkpoint], (), states):
            pass

        def calibrated(one: Snapshot) -> Snapshot:
            return (
                replace(one, state=one.state | {"intervals": states[one.row]}) if one.row else one
            )

        return replace(calibrated(snapshot), anchor=anchor and calibrated(anchor))

    def _keep(self, block: Block) -> None:
        issued, readings = block.issued, block.context.readings
        assert readings is not None
        mean, widening = issued.mean, issued.widening
        if not block.is_replay:
            rows = slice(block.context.start, block.after.row)
            self.mean[rows] = mean
            if issued.unit == 1:
                mean = self.mean[rows]
            else:
                self.mean[rows] *= issued.unit
        if not widening.max() > 0:  # as in most blocks, which need not keep their zeros
            widening = np.ndarray(mean.shape, _ZERO.dtype, _ZERO, strides=(0, 0))
        issued = replace(issued, mean=mean, widening=widening)
        self._legs.append(_Leg(block.context.start, issued, readings, block.is_replay))

    def _tracked(
        self, legs: Sequence[_Leg], levels: Sequence[float], states: dict[int, State]
    ) -> Iterator[tuple[slice, Floats]]:
        """`states` gets the calibrator's state before each row that is a key of it."""
        calibrator = self._stream.model.calibrator(self._layout, self._stream.horizons)
        states |= {leg.start: State() for leg in legs if leg.is_replay}
        row, state = 0, State()
        for start, issued, readings, is_replay in legs:
            state = state if start == row else states[start]
            issued = replace(issued, widening=np.require(issued.widening, requirements=["C", "W"]))
            wanted = () if is_replay else levels
            quantiles, state = calibrator.track(issued, readings, start, state, wanted)
            row = start + len(readings)
            if row in states:
                states[row] = state
            if not is_replay:
                yield slice(start, row), quantiles
