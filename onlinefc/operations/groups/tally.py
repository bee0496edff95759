"""The sums that series add to their groups. They are small enough to come back from a worker."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import DeferredPaths, Outlook, RunningTotal, lacking
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.messages import Messages

_MOST_SHARED_SUMS = 1024  # groups that cut across each other may give each series its own


class Tally:
    """Series that are in the same groups share one sum, so each is added only once."""

    def __init__(self) -> None:
        self._sums: defaultdict[tuple[str, ...], RunningTotal] = defaultdict(RunningTotal)
        self._most = _MOST_SHARED_SUMS

    def add(
        self,
        groups: tuple[str, ...],
        name: str,
        outlook: Outlook,
        paths: DeferredPaths | None = None,
    ) -> None:
        self._sum_of(groups).add(name, outlook, paths)

    def merge(self, other: "Tally") -> None:
        for groups, running in other._sums.items():
            self._sum_of(groups).merge(running)

    def totals(
        self,
        roster: Roster,
        levels: Sequence[float],
        reissue: Callable[[str, int], Outlook],
        messages: Messages,
    ) -> Mapping[str, Outlook]:
        """Of each group that has all its members. The others are among the errors.

        `reissue` gives a late member's forecast from a time in seconds.
        """
        self._fold()
        totals = {}
        for group, members in roster.members.items():
            running = self._sums[group,]
            try:
                roster.check(group)
                if failed := set(members).difference(running.newest):
                    raise lacking(failed, "it could not be forecast.")
                totals[group], warnings = running.total(levels, reissue, roster.max_age)
            except OnlinefcError as error:
                messages.errors.append((group, str(error)))
                continue
            messages.warnings += [(group, text) for text in [*roster.warnings(group), *warnings]]
        return totals

    def _sum_of(self, groups: tuple[str, ...]) -> RunningTotal:
        if groups not in self._sums and len(self._sums) >= self._most:
            self._fold()
        return self._sums[groups]

    def _fold(self) -> None:
        """Leave one sum for each group."""
        for groups in [groups for groups in self._sums if len(groups) > 1]:
            running = self._sums.pop(groups)
            heir = next((group for group in groups if (group,) not in self._sums), None)
            for group in groups:
                if group != heir:
                    self._sums[group,].merge(running)
            if heir is not None:  # it needs no copy
                self._sums[heir,] = running
        self._most = len(self._sums) + _MOST_SHARED_SUMS
