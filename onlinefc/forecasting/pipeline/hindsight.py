"""The layer around the ordinary step that goes back when screening revises a verdict.

The state before a row is always that of a plain run over the values as they are judged at that
row. So it does not depend on how the rows were split, or on where the anchor lies.
"""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

from onlinefc.data import Span
from onlinefc.forecasting.pipeline.snapshot import Block, Position, Snapshot
from onlinefc.forecasting.pipeline.variables import BlockValues

_SLACK_ROWS = 48  # how far an anchor may lie before the first open verdict
_LEAD_IN_ROWS = 8  # a user's transform is checked in the block where its input begins to move

Result = TypeVar("Result")
Blocks: TypeAlias = Generator[tuple[Position, Block], None, Result]
"""Each block, with its series as it stood before."""


class _Ready(NamedTuple):
    """A series with rows to learn from, and the anchor that it must keep after them."""

    position: Position
    values: BlockValues
    anchor: Snapshot | None


@dataclass(frozen=True)
class Hindsight:
    """Runs rows through the two halves of the ordinary step."""

    read: Callable[[Sequence[Position], Span], list[BlockValues]]
    learn: Callable[[Sequence[Position], Sequence[BlockValues]], list[Block]]

    def advance(self, batch: Sequence[Position], rows: int, most: int) -> Blocks[None]:
        """For each series, a block of up to `rows` rows, after any replay in blocks of `most`.

        They start at one row. Those whose blocks end at one row learn together.
        """
        span = Span(batch[0].snapshot.row, rows, is_tentative=True)
        by_rows: dict[int, list[_Ready]] = {}
        for position, values in zip(batch, self.read(batch, span), strict=True):
            ready = _Ready(position, values, None)
            is_calm = position.snapshot.anchor is None and values.doubts.open_from == math.inf
            if not is_calm or values.doubts.settled_rows < rows:
                ready = yield from self._in_doubt(position, values, most)
            by_rows.setdefault(ready.values.context.rows, []).append(ready)
        del values, ready
        for alike in by_rows.values():
            positions, read, anchors = zip(*alike, strict=True)
            blocks = self.learn(positions, read)
            for position, block, anchor in zip(positions, blocks, anchors, strict=True):
                if anchor is None:
                    yield position, block
                else:
                    yield position, replace(block, after=replace(block.after, anchor=anchor))

    def _in_doubt(self, position: Position, values: BlockValues, most: int) -> Blocks[_Ready]:
        """Cut a series' block short where a verdict turns, and replay what a ruling revises."""
        start, anchor = position.snapshot.row, position.snapshot.anchor
        while (fewer := _rows_before_a_turn(values)) < values.context.rows:
            (values,) = self.read([position], Span(start, fewer))
        open_from = values.doubts.open_from
        if anchor is not None:
            earlier = position._replace(snapshot=anchor)
            is_behind = anchor.row + _SLACK_ROWS < open_from < start
            if is_behind:
                earlier = yield from self._replay(earlier, int(open_from), start, most)
                anchor = earlier.snapshot
            if is_behind or values.doubts.rules_at_once:
                position = yield from self._replay(earlier, start, start, most)
                (values,) = self.read([position], Span(start, values.context.rows))
        if open_from == math.inf:
            anchor = None
        elif anchor is None or open_from >= start:
            anchor = replace(position.snapshot, anchor=None)
        return _Ready(position, values, anchor)

    def _replay(self, position: Position, stop: int, judged_at: int, most: int) -> Blocks[Position]:
        while (row := position.snapshot.row) < stop:
            span = Span(row, min(most, stop - row), judged_at)
            (block,) = self.learn([position], self.read([position], span))
            yield position, replace(block, is_replay=True)
            position = position._replace(snapshot=block.after)
        return position


def _rows_before_a_turn(values: BlockValues) -> int:
    """A block ends before a ruling, and where a verdict opens that will need an anchor."""
    rows, before_doubt = values.doubts.settled_rows, values.doubts.open_from - values.context.start
    return int(before_doubt) - _LEAD_IN_ROWS if _SLACK_ROWS < before_doubt < rows else rows
