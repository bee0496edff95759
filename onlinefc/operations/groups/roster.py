"""The members that groups have now, among the series of a store."""

from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property

from onlinefc.errors import suggestion
from onlinefc.forecasting import GroupError, lacking, quoted
from onlinefc.operations.groups.definition import EVERY_SERIES, Groups


class Roster:
    """Groups, with `EVERY_SERIES` spelled out, and without the series that a job skips.

    Attributes:
        members: By group, its series in order. Some may not exist.
        max_age: How far a member's data may be behind the others', in seconds.
    """

    def __init__(
        self, groups: Groups, series: Iterable[str], max_age: int, skipped: Set[str] = frozenset()
    ) -> None:
        self._groups, self._series, self._skipped = groups, frozenset(series), skipped
        self.max_age = max_age
        self.members = {
            group: sorted(
                (self._series | names if EVERY_SERIES in names else names)
                - {EVERY_SERIES}
                - skipped
            )
            for group, names in groups.items()
        }

    @cached_property
    def groups_of(self) -> dict[str, tuple[str, ...]]:
        """By series that is in any."""
        found: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
        for group, members in self.members.items():
            for name in members:
                found[name] += (group,)
        return dict(found)

    def only(self, name: str) -> "Roster":
        """With the group of this name, if there is one, and no other."""
        groups = {name: self._groups[name]} if name in self._groups else {}
        return Roster(groups, self._series, self.max_age, self._skipped)

    def warnings(self, group: str) -> list[str]:
        """A total that is smaller than its definition says so."""
        skipped = sorted(self._groups[group] & self._skipped)
        return [f"The total leaves out {quoted(skipped)}, as the job skips it."] if skipped else []

    def check(self, group: str) -> None:
        """Refuse a group that the names alone rule out."""
        if group in self._series:
            raise GroupError("A group has the name of this series. Rename the group.", [group])
        if not self.members[group]:
            raise GroupError("There is no total, as there are no series.")
        if absent := set(self.members[group]) - self._series:
            hint = suggestion(min(absent), self._series)
            raise lacking(absent, f"there are no rows of that name.{hint}")
