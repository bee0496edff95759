"""What a run asks of each series, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import USUAL_DRAW, Draw, Outlook
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.groups.tally import Tally
from onlinefc.operations.messages import Messages
from onlinefc.operations.store.forecasts import Forecast
from onlinefc.timebase import TOMORROW, Time, moment

Value = TypeVar("Value")

NOW, LATEST = "now", "latest"
# A batch bounds the memory, and the work that a crash undoes. Its size counts updates.
BATCH, _FIT, _SEARCH = 256, 4, 32


def issue_time(at: Time, now: int, tz: str) -> int | None:
    """What `at` means in a zone, or None for the end of each series' data."""
    words = {NOW: now, LATEST: None}
    return words[at] if isinstance(at, str) and at in words else moment(at, tz)


@dataclass(frozen=True, eq=False)
class Order:
    """What a run asks of each series."""

    settings: Settings
    quantiles: Mapping[str, float]
    """By column."""
    at: Time
    now: int
    refit: bool
    refused: Mapping[str, str]
    """By series, why its new rows were not taken."""
    tomorrow: bool = False
    """Whether to show only that day. Every horizon is stored."""
    is_stored: bool = True
    """False to bring the series up to date, and store no forecast."""
    groups_of: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    _moments: dict[str, int | None] = field(default_factory=dict)

    @property
    def draw(self) -> Draw | None:
        """The paths that groups need of their members."""
        return USUAL_DRAW if self.quantiles else None

    def moment(self, tz: str) -> int | None:
        """The issue time in a zone, or None for the end of each series' data."""
        if tz not in self._moments:
            self._moments[tz] = issue_time(self.at, self.now, tz)
        return self._moments[tz]

    def size_of_fit(self, name: str) -> int:
        return _SEARCH if self.settings.recipe_of(name).searches else _FIT

    def only(self, names: Sequence[str]) -> "Order":
        """Small enough to send with a batch."""
        settings, wanted = self.settings, [SINGLE, *names]

        def theirs(by_name: Mapping[str, Value]) -> dict[str, Value]:
            return {name: by_name[name] for name in wanted if name in by_name}

        settings = replace(
            settings,
            own_rules=theirs(settings.own_rules),
            own_recipes=theirs(settings.own_recipes),
            own_editions=theirs(settings.own_editions),
        )
        refused, groups_of = theirs(self.refused), theirs(self.groups_of)
        return replace(self, settings=settings, refused=refused, groups_of=groups_of)


@dataclass(eq=False)
class Done:
    """What has come of some series."""

    forecasts: dict[str, Forecast] = field(default_factory=dict)
    zones: set[str] = field(default_factory=set)
    messages: Messages = field(default_factory=Messages)
    readings: dict[str, int] = field(default_factory=dict)
    """By series that has any, the time of its newest reading."""
    tally: Tally = field(default_factory=Tally)

    def show(self, order: Order, name: str, forecast: Forecast, outlook: Outlook) -> None:
        """Put a forecast in the run's table."""
        self.zones.add(outlook.grid.tz)
        try:
            if order.tomorrow:
                forecast = Forecast.of(outlook.within(TOMORROW), order.quantiles)
            self.forecasts[name] = forecast
        except OnlinefcError as error:
            self.messages.errors.append((name, str(error)))

    def add(self, other: "Done") -> None:
        self.forecasts |= other.forecasts
        self.zones |= other.zones
        self.messages.errors += other.messages.errors
        self.messages.warnings += other.messages.warnings
        self.readings |= other.readings
        self.tally.merge(other.tally)
