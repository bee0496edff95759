"""The source that fetches each series' weather: its history once, and then each forecast."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.series_settings import SINGLE
from onlinefc.operations.history.intake import Delivery
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.open_meteo import (
    MOST_DAYS_AHEAD,
    VARIABLES,
    OpenMeteo,
    ServiceDown,
    Site,
    archive_end,
)
from onlinefc.operations.sources.protocol import Cursor, Notice, Parcel, Progress
from onlinefc.timebase import DAY, HOUR, to_index, to_seconds

WEATHER = SourceEntry("[weather]", stamped="end")
NEARBY_KM = 5.0
_WARM_UP = 14 * DAY
_OUTAGE = 2 * DAY
"""How much further than the horizons a run reaches, to serve while the service is down."""
_KM_IN_A_DEGREE = 111.2


@dataclass(frozen=True)
class WeatherSettings:
    """The `[weather]` table, and the coordinates under `[own]`."""

    service: OpenMeteo
    site: Site | None
    own_sites: Mapping[str, Site] = field(default_factory=dict)


class Demand(NamedTuple):
    """The weather that one series needs."""

    first: int
    last: int
    """The issue time, or else the end of its readings."""
    reach: int
    """Its longest horizon, in seconds."""
    measured: frozenset[str] = frozenset()
    """The variables whose past another source supplies."""


@dataclass(frozen=True)
class WeatherSource:
    """Its cursor has "parts" by series, with the empty name for the job's own site.

    A part has the "site" that was asked for, the "first" and "last" hour of the past that has been
    delivered, and when the newest "run" was issued.
    """

    weather: WeatherSettings
    demands: Mapping[str, Demand]
    is_live: bool
    """Whether forecasts are issued from the present, so that they can use the newest run."""
    entry: SourceEntry = WEATHER

    def fetch(self, cursor: Cursor) -> tuple[Iterable[Parcel | Notice], Cursor]:
        following = {"parts": dict(cursor.get("parts", {}))}
        return self._changes(following["parts"]), following

    def _changes(self, parts: dict[str, Progress]) -> Iterator[Parcel | Notice]:
        down: ServiceDown | None = None
        for site, owners in self._by_site(parts).items():
            for owner in owners:
                if parts.get(owner, {}).get("site") != list(site):
                    parts[owner] = {"site": list(site)}
            try:
                if down:
                    raise down
                yield from self._of_site(site, owners, parts)
            except OnlinefcError as error:
                down = error if isinstance(error, ServiceDown) else down
                for owner, names in owners.items():
                    yield from _outage(error, parts[owner], names)

    def _by_site(self, parts: Mapping[str, Progress]) -> dict[Site, dict[str, list[str]]]:
        """For each site to ask for, whose weather it is stored as, and which series use that."""
        common, own = self.weather.site, self.weather.own_sites
        sites = [common] if common else []
        found: dict[Site, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        # Series that have a site come first and keep it, whichever others are added.
        for name in sorted(self.demands, key=lambda name: name not in parts):
            if name in own:
                held = [Site(*parts[name]["site"])] if name in parts else []
                site = _nearby(own[name], held) or _nearby(own[name], sites) or own[name]
                if site not in found:
                    sites.append(site)
                found[site][SINGLE if site == common and not held else name].append(name)
            elif common:
                found[common][name if name in parts else SINGLE].append(name)
        return found

    def _of_site(
        self, site: Site, owners: Mapping[str, list[str]], parts: dict[str, Progress]
    ) -> Iterator[Parcel | Notice]:
        service, hour = self.weather.service, int(time.time()) // HOUR * HOUR
        demands = {owner: _combined([self.demands[n] for n in ns]) for owner, ns in owners.items()}
        starts = {owner: _first_lacking(demands[owner], parts[owner]) for owner in owners}
        start, whole = min(starts.values()), _combined(list(demands.values()))
        end = min(whole.last, hour) + whole.reach + DAY
        frames = []
        if end > archive_end():
            days = min(MOST_DAYS_AHEAD, (hour % DAY + whole.reach + _OUTAGE) // DAY + 1)
            frames.append(service.recent(site, start, days))
        if start < min(end, archive_end()):
            try:
                frames.append(service.archive(site, start, min(end, archive_end())))
            except OnlinefcError as error:
                if not frames or not all("last" in parts[owner] for owner in owners):
                    raise
                # The forecast is worth having alone, and the next run asks for the past again.
                yield Notice(SINGLE, f"{error} Some past weather is missing until it answers.")
                starts = {}
        if not frames:
            return
        frame = frames[-1].combine_first(frames[0])[list(VARIABLES)]
        times = to_seconds(pd.DatetimeIndex(frame.index))
        for owner, demand in demands.items():
            progress = parts[owner] = dict(parts[owner])
            ahead = (times >= hour) & (times <= hour + demand.reach + _OUTAGE)
            if owner in starts:
                # Until a run is due, the forecast stands in as known ahead.
                wanted = (times >= starts[owner]) & (times <= hour)
                if "last" in progress:
                    wanted &= (times < progress["first"]) | (times > progress["last"])
                if not self.is_live or "run" not in progress:
                    wanted |= ahead
                yield self._parcel(frame[wanted].drop(columns=list(demand.measured)), owner)
                progress["first"] = min(starts[owner], progress.get("first", starts[owner]))
                progress["last"] = max(min(hour, int(times[-1])), progress.get("last", start))
            if demand.last < hour:
                continue  # a run would carry the end of the data up to the present
            if (ahead & (times > hour)).any():
                run = frame[ahead].rename_axis("valid").reset_index()
                run["issued"] = to_index(np.full(len(run), hour), "UTC")
                yield self._parcel(run, owner, ("issued", "valid"))
                progress["run"] = hour
            else:
                empty = OnlinefcError("The weather service gave no values for the coming hours.")
                yield from _outage(empty, progress, owners[owner])

    def _parcel(
        self, frame: pd.DataFrame, owner: str, runs: tuple[str, str] | None = None
    ) -> Parcel:
        delivery = Delivery(
            frame,
            WEATHER.name,
            label="The fetched weather: ",
            series=owner or None,
            stamped=WEATHER.stamped,
            run_columns=runs,
        )
        return Parcel(delivery, {None: {}})


def _outage(error: OnlinefcError, progress: Progress, names: list[str]) -> Iterator[Notice]:
    """A warning where there is a run to fall back on, and otherwise an error."""
    text = str(error)
    if "last" in progress:
        fetched = to_index(np.array([progress.get("run", progress["last"])]), "UTC")[0]
        text += f" Going on from the last run, of {fetched:%Y-%m-%d %H:%M} UTC."
    return (Notice(name, text, is_error="last" not in progress) for name in names)


def _first_lacking(demand: Demand, progress: Progress) -> int:
    first = (demand.first - _WARM_UP) // DAY * DAY
    return first if "last" not in progress or first < progress["first"] else progress["last"] + HOUR


def _combined(demands: list[Demand]) -> Demand:
    firsts, lasts, reaches, measured = zip(*demands, strict=True)
    return Demand(min(firsts), max(lasts), max(reaches), frozenset.intersection(*measured))


def _nearby(place: Site, sites: list[Site]) -> Site | None:
    """The nearest of the sites, if it is near enough to have the same weather."""
    if not sites:
        return None
    north, east = (np.array(sites) - place).T
    km = _KM_IN_A_DEGREE * np.hypot(north, east * np.cos(np.radians(place.latitude)))
    return sites[km.argmin()] if km.min() <= NEARBY_KM else None
