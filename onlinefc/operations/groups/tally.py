"""The sums that series add to their groups. They are small enough to come back from a worker."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Outlook, RunningTotal, describe_late, lacking
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.messages import Messages


class Tally:
    """Series that are in the same groups share one sum, so each is added only once."""

    def __init__(self) -> None:
        self._sums: defaultdict[tuple[str, ...], RunningTotal] = defaultdict(RunningTotal)

    def add(self, groups: tuple[str, ...], name: str, outlook: Outlook) -> None:
        self._sums[groups].add(name, outlook)

    def merge(self, other: "Tally") -> None:
        for groups, running in other._sums.items():
            self._sums[groups].merge(running)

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
        by_group: defaultdict[str, RunningTotal] = defaultdict(RunningTotal)
        for groups, running in self._sums.items():
            for group in groups:
                by_group[group].merge(running)
        totals = {}
        for group in roster.members:
            running = by_group[group]
            try:
                roster.check(group)
                if failed := set(roster.members[group]).difference(running.names):
                    raise lacking(failed, "it could not be forecast.")
                totals[group] = total = running.total(levels, reissue, roster.max_age)
            except OnlinefcError as error:
                messages.errors.append((group, str(error)))
                continue
            if running.late:
                messages.warnings.append((group, describe_late(running.late)))
            if np.isnan(total.paths).any():
                text = "A member is too new to have intervals, so the total has only its mean."
                messages.warnings.append((group, text))
        return totals
