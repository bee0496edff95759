"""What a job or a fleet says about its series."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from onlinefc.data import DataOptions
from onlinefc.errors import OnlinefcError, suggestion
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.groups.definition import Groups
from onlinefc.timebase import DAY, Duration, seconds

SINGLE = ""
"""The name of the series in a job that has only one."""


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    rules: DataOptions
    is_fleet: bool = False
    own_rules: Mapping[str, DataOptions] = field(default_factory=dict)
    own_recipes: Mapping[str, Recipe] = field(default_factory=dict)
    skip: frozenset[str] = frozenset()
    max_age: int = 7 * DAY
    """How long after it is due a series' newest reading is too old to forecast from."""
    keep: int | None = None
    zoned_sources: frozenset[str] = frozenset()
    """The entries of the job file that have a tz of their own."""
    edition: str = ""
    """Changes with whatever else calls for a new fit: reading options, the text of plugins."""
    own_editions: Mapping[str, str] = field(default_factory=dict)
    """In its place, for the series that have a site of their own."""
    groups: Groups = field(default_factory=dict)

    def recipe_of(self, name: str | None) -> Recipe:
        return self.own_recipes.get(name or SINGLE, self.recipe)

    def rules_of(self, name: str | None, zone: str | None = None) -> DataOptions:
        """`zone` is that of the series' own stamps."""
        rules = self.own_rules.get(name or SINGLE, self.rules)
        if rules.tz or not zone:
            return rules
        key = (name if name in self.own_rules else None, zone)
        if key not in self._zoned:
            self._zoned[key] = replace(rules, tz=zone)
        return self._zoned[key]

    @cached_property
    def _zoned(self) -> dict[tuple[str | None, str], DataOptions]:
        return {}

    @cached_property
    def own_zones(self) -> set[str | None]:
        return {rules.tz for rules in self.own_rules.values()}

    def unmatched(self, wanted: Iterable[str], names: Sequence[str]) -> list[tuple[str, str]]:
        """A warning for each of the `wanted` series that is not among the `names`."""
        said = "There are settings for {!r}, but no series has that name."
        unknown = sorted(set(wanted).difference(names, self.skip))
        return [(SINGLE, said.format(name) + suggestion(name, names)) for name in unknown]

    def covers(self, name: str) -> bool:
        return (name != SINGLE) == self.is_fleet and name not in self.skip


def described(rules: DataOptions) -> dict[str, Any]:
    """For a digest. Options that release 0.1.0 lacked show only if set, so its fits stay valid."""
    later = ("exclude", "rescale", "closed", "combine")
    fields = vars(rules) | {"stamped": rules.stamped or "end"}
    return {key: value for key, value in fields.items() if value or key not in later}


def retention(keep: Duration | None) -> int | None:
    # "6m" is six minutes, and whoever meant months would lose nearly every forecast.
    if keep is not None and seconds(keep) < DAY:
        raise OnlinefcError(f'keep is at least a day, such as "180d", not {keep!r}.')
    return None if keep is None else seconds(keep)
