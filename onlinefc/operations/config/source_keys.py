"""Reads a job file's `[[data]]`, `[[runs]]` and `[weather]` tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from onlinefc.data import DataOptions, checked_stamped
from onlinefc.data.files import FileOptions
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.operations.config.model_choice import digest_of
from onlinefc.operations.config.schema import (
    READING_KEYS,
    DataKeys,
    FormatKeys,
    RunsKeys,
    WeatherKeys,
    check_keys,
)
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.secrets import Secret
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.operations.sources.files import FileSource
from onlinefc.operations.sources.open_meteo import VARIABLES, OpenMeteo, Site
from onlinefc.operations.sources.protocol import Source
from onlinefc.operations.sources.query import Query
from onlinefc.operations.sources.sql import SqlSource
from onlinefc.operations.sources.weather import WeatherSettings
from onlinefc.timebase import name_of, seconds

Keys = Mapping[str, Any]

_ONLY_FOR_FILES = FormatKeys.__annotations__.keys() - {"tz"}


def tables_of(given: Any) -> list[Keys]:
    """The value of `data` or `runs` as a list of tables."""
    tables = given if isinstance(given, list) else [given]
    return [{"path": table} if isinstance(table, str) else table for table in tables]


def entry_of(table: Keys, keys: Keys, is_runs: bool) -> SourceEntry:
    """One table, with what it inherits from the job's `keys`."""
    name = "runs" if is_runs else "data"
    check_keys(table, RunsKeys if is_runs else DataKeys, f"key of [[{name}]]:")
    _check_place(table, name)
    # The job's own reading options are for its data. Its tz goes by series, so it is not one.
    shared = {} if is_runs else {key: value for key, value in keys.items() if key != "tz"}
    reading = {key: value for key, value in {**shared, **table}.items() if key in READING_KEYS}
    FileOptions(**reading)
    if "tz" in reading:
        name_of(reading["tz"])
    run_columns = table.get("issued", "issued"), table.get("valid", "valid")
    return SourceEntry(
        table.get("path") or _name_of_query(table),
        reading,
        series_column=table.get("series", keys.get("series")) or None,
        rename={**shared.get("rename", {}), **table.get("rename", {})},
        stamped=checked_stamped(table["stamped"]) if "stamped" in table else None,
        run_columns=run_columns if is_runs else None,
    )


def source_of(
    table: Keys, entry: SourceEntry, settings: Settings, folder: Path, lists: frozenset[Path]
) -> Source:
    if "path" in table:
        return FileSource(entry, settings, folder, lists)
    lookback = seconds(table["lookback"]) if "lookback" in table else None
    timeout = seconds(table["timeout"]) if "timeout" in table else Query.timeout
    query = Query(Secret(table["url"]), table["sql"], folder, timeout)
    return SqlSource(entry, settings, query, lookback)


def weather_of(keys: Keys) -> WeatherSettings | None:
    """None unless the job asks for weather."""
    table = keys.get("weather", {})
    check_keys(table, WeatherKeys, "key of [weather]:")
    own_sites = {name: site for name, own in keys.get("own", {}).items() if (site := _site(own))}
    if "weather" not in keys and not own_sites:
        return None
    if not (site := _site(table)) and not own_sites:
        raise OnlinefcError(f"The weather needs {spelled('latitude')} and {spelled('longitude')}.")
    url, api_key = (Secret(table[key]) if key in table else None for key in ("url", "api_key"))
    return WeatherSettings(OpenMeteo(url, api_key), site, own_sites)


def with_weather(settings: Settings, weather: WeatherSettings | None) -> Settings:
    """Fetched weather is known ahead where no run reaches, and a new site calls for a new fit."""
    if weather is None:
        return settings

    def extended(name: str | None) -> DataOptions:
        rules = settings.rules_of(name)
        if not weather.site and name not in weather.own_sites:
            return rules
        known_ahead = {*rules.known_ahead, *(VARIABLES.keys() - set(rules.ignore))}
        return replace(rules, known_ahead=tuple(sorted(known_ahead)))

    return replace(
        settings,
        rules=extended(None),
        own_rules={name: extended(name) for name in settings.own_rules},
        edition=digest_of([settings.edition, weather.site]),
        own_editions={n: digest_of([settings.edition, s]) for n, s in weather.own_sites.items()},
    )


def _check_place(table: Keys, name: str) -> None:
    given = {key for key in ("path", "url", "sql") if table.get(key)}
    if given not in ({"path"}, {"url", "sql"}) or ("path" in table and "path" not in given):
        raise OnlinefcError(
            f'Each [[{name}]] needs a path, as in path = "{name}/*.csv", or else url and sql.'
        )
    if foreign := table.keys() & ({"lookback", "timeout"} if "path" in given else _ONLY_FOR_FILES):
        kind = "files" if "path" in given else "a query"
        raise OnlinefcError(f"{min(foreign)} does not apply to {kind}. Remove it.")


def _name_of_query(table: Keys) -> str:
    """It stays when the password changes."""
    return f"query {digest_of([str(Secret(table['url'])), table['sql'].split()])[:8]}"


def _site(table: Keys) -> Site | None:
    given = table.keys() & set(Site._fields)
    if len(given) == 1:
        raise OnlinefcError(f"Give both {spelled('latitude')} and {spelled('longitude')}.")
    return Site.of(table["latitude"], table["longitude"]) if given else None
