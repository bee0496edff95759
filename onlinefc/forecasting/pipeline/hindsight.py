"""The layer around the ordinary step that goes back when screening revises a verdict.

The state before a row is always that of a plain run over the values as they are judged at that
row. So it does not depend on how the rows were split, or on where the anchor lies.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from onlinefc.data import Span
from onlinefc.forecasting.pipeline.snapshot import Block, Snapshot
from onlinefc.forecasting.pipeline.variables import BlockValues

_SLACK_ROWS = 48  # how far an anchor may lie before the first open verdict
_LEAD_IN_ROWS = 8  # a user's transform is checked in the block where its input begins to move


@dataclass(frozen=True)
class Hindsight:
    """Runs rows through the two halves of the ordinary step."""

    read: Callable[[Snapshot, Span], BlockValues]
    learn: Callable[[BlockValues, Snapshot], Block]

    def advance(self, snapshot: Snapshot, rows: int, most: int) -> Generator[Block, None, None]:
        """One block of up to `rows` rows, after any replay, whose blocks have at `most` rows."""
        start, anchor = snapshot.row, snapshot.anchor
        values = self.read(snapshot, Span(start, rows, is_tentative=True))
        while (fewer := _rows_before_a_turn(values)) < values.context.rows:
            values = self.read(snapshot, Span(start, fewer))
        open_from = values.doubts.open_from
        if anchor is not None:
            is_behind = anchor.row + _SLACK_ROWS < open_from < start
            if is_behind:
                anchor = yield from self._replay(anchor, int(open_from), start, most)
            if is_behind or values.doubts.rules_at_once:
                snapshot = yield from self._replay(anchor, start, start, most)
                values = self.read(snapshot, Span(start, values.context.rows))
        block = self.learn(values, snapshot)
        if open_from < math.inf:
            if anchor is None or open_from >= start:
                anchor = replace(snapshot, anchor=None)
            block = replace(block, after=replace(block.after, anchor=anchor))
        yield block

    def _replay(
        self, snapshot: Snapshot, stop: int, judged_at: int, most: int
    ) -> Generator[Block, None, Snapshot]:
        while snapshot.row < stop:
            span = Span(snapshot.row, min(most, stop - snapshot.row), judged_at)
            block = self.learn(self.read(snapshot, span), snapshot)
            snapshot = block.after
            yield replace(block, is_replay=True)
        return snapshot


def _rows_before_a_turn(values: BlockValues) -> int:
    """A block ends before a ruling, and where a verdict opens that will need an anchor."""
    rows, before_doubt = values.doubts.settled_rows, values.doubts.open_from - values.context.start
    return int(before_doubt) - _LEAD_IN_ROWS if _SLACK_ROWS < before_doubt < rows else rows
