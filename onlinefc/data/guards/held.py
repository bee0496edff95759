"""What the guards may know of the rows that came before."""

from collections.abc import Callable
from dataclasses import dataclass

from onlinefc.data.layout import Layout
from onlinefc.data.rows import Rows
from onlinefc.timebase import DAY

LONGEST_LEAP = 14 * DAY


def _no_rows(start: int, end: int) -> Rows:
    return Rows.none()


@dataclass(frozen=True, eq=False)
class Held:
    """What a forecaster or a store has of one series. All times are raw stamps, in UTC."""

    layout: Layout | None = None
    """Once the series has been fitted."""
    newest: int | None = None
    """The last time with a measurement."""
    rows: Callable[[int, int], Rows] = _no_rows
    """The rows from one time up to and including another. Ordinary new rows never ask."""
    oldest: int | None = None
    """The first time, if rows from before it would be kept."""
    reach: int | None = None
    """The last time with any value, if what is known ahead goes on after `newest`."""
    max_gap: int | None = None
    """The longest gap that the user vouches for, in seconds."""

    def is_far_ahead_of(self, time: int) -> bool:
        """Whether rows that end at this time are weeks behind the newest that are held."""
        return self.newest is not None and self.newest - time > LONGEST_LEAP

    def sequel(self) -> tuple[int, int, int, int]:
        """What new rows must be like to skip the guards: (step, origin, earliest, latest).

        They come one step apart on the grid through `origin`, and the first is from `earliest`
        to `latest`. If no rows may skip the guards, that range is empty.
        """
        grid = None if self.layout is None else self.layout.feed().grid
        if grid is None or grid.local_days or self.newest is None:
            return 1, 0, 1, 0
        earliest = -(2**40) if self.oldest is None else self.oldest
        return grid.step, grid.origin, earliest, self.newest + grid.step
