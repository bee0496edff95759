"""The table `journal`: what the network gave at each row, which spares a replay most of its work.

Nothing depends on an entry. One that is missing, stale or damaged is computed again.
"""

from collections.abc import Iterable, Mapping

from onlinefc.operations.store.database import Database
from onlinefc.timebase import DAY, Grid

# The weekly save of a whole state replays rows from three weeks ago, at the usual `accept_late`.
_KEPT = 24 * DAY


class Journals:
    """Use it inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, wanted: Mapping[int, tuple[Grid, range]]) -> dict[int, dict[int, bytes]]:
        """By series and row, the entries that there are among these rows of each."""
        rows = {
            (grid.time(row), series): row
            for series, (grid, span) in wanted.items()
            for row in span[-(_KEPT // grid.step) :]
        }
        found: dict[int, dict[int, bytes]] = {series: {} for series in wanted}
        for time, series, entry in self._database.select_among(
            "WITH wanted (time, series) AS (VALUES {keys}) SELECT j.time, j.series, entry "
            "FROM wanted CROSS JOIN journal AS j "
            "WHERE j.time = wanted.time AND j.series = wanted.series",
            list(rows),
        ):
            if isinstance(entry, bytes):
                found[series][rows[time, series]] = entry
        return found

    def write(self, journals: Iterable[tuple[int, Grid, Mapping[int, bytes]]]) -> None:
        """From each series' id, grid, and new entries by row."""
        rows = [
            (grid.time(row), s, entry) for s, grid, new in journals for row, entry in new.items()
        ]
        self._database.put("journal", "time, series", "entry", sorted(rows))

    def drop_old(self, newest: int) -> None:
        self._database.execute("DELETE FROM journal WHERE time < ?", [newest - _KEPT])
