"""What a job or a fleet says about its series."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.model_choice import Recipe
from onlinefc.operations.groups.definition import Groups
from onlinefc.timebase.calendar import holidays_in
from onlinefc.timebase.durations import DAY, Duration, describe, seconds
from onlinefc.timebase.zones import name_of

SINGLE = ""
"""The name of the series in a job that has only one."""


@dataclass(frozen=True)
class Rules:
    """How one series' values become a `ForecastData`, which describes most of these."""

    tz: str | None = None
    country: str | None = None
    known_ahead: tuple[str, ...] = ()
    delay: Mapping[str, int | Duration] = field(default_factory=dict)
    step: Duration | None = None
    sums: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    stamped: Literal["end", "start"] = "end"
    ignore: tuple[str, ...] = ()
    accept_late: Duration = "14d"

    def checked(self) -> "Rules":
        """The rules in one form, whether they came from Python, a file or a store."""
        if self.country is not None:
            holidays_in(str(self.country), 2000)
        if not isinstance(self.delay, Mapping):
            raise OnlinefcError('delay names each column, as in {load = "48h"}.')
        return Rules(
            tz=None if self.tz is None else name_of(self.tz),
            country=self.country,
            known_ahead=names_of(self.known_ahead),
            delay={
                name: length if isinstance(length, int) else _duration(length)
                for name, length in sorted(self.delay.items())
            },
            step=None if self.step is None else _duration(self.step),
            sums=names_of(self.sums),
            counters=names_of(self.counters),
            stamped=checked_stamped(self.stamped),
            ignore=names_of(self.ignore),
            accept_late=_duration(self.accept_late),
        )


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    rules: Rules
    is_fleet: bool = False
    own_rules: Mapping[str, Rules] = field(default_factory=dict)
    own_recipes: Mapping[str, Recipe] = field(default_factory=dict)
    skip: frozenset[str] = frozenset()
    max_age: int = 7 * DAY
    """How long after it is due a series' newest reading is too old to forecast from."""
    keep: int | None = None
    edition: str = ""
    """Changes with whatever else calls for a new fit: reading options, the text of plugins."""
    groups: Groups = field(default_factory=dict)

    def recipe_of(self, name: str | None) -> Recipe:
        return self.own_recipes.get(name or SINGLE, self.recipe)

    def rules_of(self, name: str | None, zone: str | None = None) -> Rules:
        """`zone` is that of the series' own stamps."""
        rules = self.own_rules.get(name or SINGLE, self.rules)
        return rules if rules.tz or not zone else replace(rules, tz=zone)

    @cached_property
    def own_zones(self) -> set[str | None]:
        return {rules.tz for rules in self.own_rules.values()}

    def covers(self, name: str) -> bool:
        return (name != SINGLE) == self.is_fleet and name not in self.skip


def names_of(names: Iterable[str] | None) -> tuple[str, ...]:
    return tuple(sorted({names} if isinstance(names, str) else set(map(str, names or ()))))


def checked_stamped(stamped: str) -> Literal["end", "start"]:
    if stamped not in ("end", "start"):
        raise OnlinefcError(f"stamped is 'end' or 'start', not {stamped!r}.")
    return "end" if stamped == "end" else "start"


def retention(keep: Duration | None) -> int | None:
    # "6m" is six minutes, and whoever meant months would lose nearly every forecast.
    if keep is not None and seconds(keep) < DAY:
        raise OnlinefcError(f'keep is at least a day, such as "180d", not {keep!r}.')
    return None if keep is None else seconds(keep)


def _duration(length: Duration) -> str:
    return describe(seconds(length))
