"""The sums that a batch of series adds to its groups. It can go to a worker and back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from onlinefc.forecasting.outlook import Outlook
from onlinefc.forecasting.rank_history import Draw
from onlinefc.forecasting.running_total import RunningTotal


class Tally:
    """Series that are in the same groups share one sum, so each is added once.

    Args:
        groups_of: By series, the groups that it is in.
        draw: The paths that groups need of their members, if any.
    """

    def __init__(self, groups_of: Mapping[str, tuple[str, ...]], draw: Draw | None) -> None:
        self._groups_of, self._draw = groups_of, draw
        self._sums: defaultdict[tuple[str, ...], RunningTotal] = defaultdict(RunningTotal)

    def for_batch(self, names: Iterable[str]) -> "Tally":
        """An empty one that knows only these series."""
        known = self._groups_of
        return Tally({name: known[name] for name in names if name in known}, self._draw)

    def draw_for(self, name: str) -> Draw | None:
        return self._draw if name in self._groups_of else None

    def add(self, name: str, outlook: Outlook) -> None:
        if name in self._groups_of:
            self._sums[self._groups_of[name]].add(name, outlook)

    def merge(self, other: "Tally") -> None:
        for groups, running in other._sums.items():
            self._sums[groups].merge(running)

    def by_group(self) -> defaultdict[str, RunningTotal]:
        totals: defaultdict[str, RunningTotal] = defaultdict(RunningTotal)
        for groups, running in self._sums.items():
            for group in groups:
                totals[group].merge(running)
        return totals
