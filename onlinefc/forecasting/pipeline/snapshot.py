"""The state between two rows, and a block of rows that leads from one such state to the next."""

from dataclasses import dataclass
from typing import NamedTuple

from onlinefc.arrays import State
from onlinefc.data import Records, Rejected
from onlinefc.forecasting.pipeline.design import Design
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.transforms import Context


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The state before a row."""

    row: int
    state: State
    rejected: tuple[Rejected, ...] = ()
    """What stands as set aside: lately, and among the values that are known ahead."""
    anchor: "Snapshot | None" = None
    """While a verdict is open: a snapshot from before the rows that a ruling would revise."""

    @property
    def first_needed(self) -> int:
        """The first issue row whose records it takes to run on from here."""
        return (self.anchor or self).row


class Position(NamedTuple):
    """How far one series of a batch has got."""

    number: int
    """Its place in the batch."""
    records: Records
    snapshot: Snapshot


@dataclass(frozen=True, eq=False)
class Block:
    context: Context
    design: Design
    issued: Issued
    rejected: list[Rejected]
    after: Snapshot
    is_replay: bool = False
    """Whether these rows are run again, with hindsight. Their forecasts are then not issued."""
