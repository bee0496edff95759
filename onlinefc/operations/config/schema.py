"""The keys of a job file, and their types."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated, Any, TypedDict

import msgspec

from onlinefc.errors import OnlinefcError, current_interface, unknown, worded_for
from onlinefc.operations.secrets import Secret

# Each type comes with the words that an error describes it in.
Text = Annotated[str, "text in quotes"]
Switch = Annotated[bool, "true or false, with no quotes"]
Names = Annotated[str | list[str], 'a name or a list of names, such as ["Ta"]']
DurationText = Annotated[str, 'a duration such as "1h" or "90d"']
Degrees = Annotated[float, "a number of degrees, with no quotes"]
Moment = Annotated[Any, "a date or a time"]
Table = dict[str, Any]
Entries = Annotated[
    str | Table | list[str | Table], "a path, a list of paths, or tables with a path or a url"
]


class FormatKeys(TypedDict, total=False):
    """How any file is written."""

    tz: Text
    dayfirst: Switch
    decimal: Text
    separator: Text
    encoding: Text
    sheet: Annotated[str | int, "a name, or a number from 0"]


class ReadingKeys(FormatKeys, total=False):
    """The arguments of `read_table`."""

    time: Names
    stacked: Names


class ColumnKeys(TypedDict, total=False):
    series: Text
    rename: Annotated[dict[str, str], 'a table such as {"Temperature" = "Ta"}']


class ValueKeys(TypedDict, total=False):
    stamped: Text
    sums: Names
    counters: Names


class PlaceKeys(TypedDict, total=False):
    """Where an entry's rows come from."""

    path: Text
    url: Text
    sql: Text
    lookback: DurationText
    timeout: DurationText


class DataKeys(PlaceKeys, ReadingKeys, ColumnKeys, ValueKeys):
    """A `[[data]]` table."""


class RunsKeys(PlaceKeys, FormatKeys, ColumnKeys, total=False):
    """A `[[runs]]` table."""

    issued: Text
    valid: Text


class SeriesKeys(ValueKeys, total=False):
    """What the job says of all its series, and an `[own.NAME]` table of one."""

    country: Text
    known_ahead: Names
    delay: Annotated[dict[str, str | int], 'a table such as {load = "48h"}']
    step: DurationText
    ignore: Names
    combine: Annotated[dict[str, list[str]], 'a table such as {load = ["day", "night"]}']
    model: Annotated[str | Table, "a [model] table, or the path of a model file"]


class SiteKeys(TypedDict, total=False):
    latitude: Degrees
    longitude: Degrees


class WeatherKeys(SiteKeys, total=False):
    """The `[weather]` table."""

    url: Text
    api_key: Text


class OwnKeys(SeriesKeys, SiteKeys, total=False):
    tz: Text


class ExcludeKeys(TypedDict, total=False):
    """An `[[exclude]]` table."""

    series: Annotated[str | int | list[str | int], "a name or a list of names"]
    column: Names
    start: Moment
    end: Moment


class RescaleKeys(ExcludeKeys, total=False):
    factor: Annotated[float, "a number, such as 0.001"]


class JobKeys(SeriesKeys, ReadingKeys, ColumnKeys, total=False):
    """The top of a job file. A flag of the same name gives a key on the command line."""

    data: Entries
    runs: Entries
    weather: Annotated[Table, "a table with latitude and longitude"]
    store: Text
    out: Text
    metrics: Text
    level: Annotated[float | list[float], "a list of percentages, such as [80, 95]"]
    quantiles: Annotated[float | list[float], "a list of shares, such as [0.1, 0.5]"]
    tomorrow: Switch
    groups: Annotated[
        str | dict[str, str | list[str | int]],
        'the path of a CSV file, or a table such as {north = ["a", "b"], all = "*"}',
    ]
    plugins: Names
    tune: Switch
    keep: DurationText
    max_age: DurationText
    accept_late: DurationText
    skip: Names
    exclude: Annotated[Table | list[Table], "tables, each with a start and an end"]
    rescale: Annotated[Table | list[Table], "tables, each with a start, an end and a factor"]
    closed: Annotated[Any, "the path of a CSV file, or a list of days and pairs of days"]
    own: Annotated[dict[str, Table], "a table for each series, such as [own.school]"]


JOB_KEYS = frozenset(JobKeys.__annotations__)
READING_KEYS = frozenset(ReadingKeys.__annotations__)
SECRET_KEYS = ("store", "url", "api_key")
_ALL_KEYS = JOB_KEYS.union(DataKeys.__annotations__, RunsKeys.__annotations__)
_MODEL_KEYS = ("output", "horizons", "forgetting", "inputs", "bounds", "output_range")
_OTHER_NAMES = {
    **dict.fromkeys(["timezone", "time_zone", "zone"], "tz"),
    **dict.fromkeys(["retention", "retain"], "keep"),
    **dict.fromkeys(["database", "db"], "store"),
    **dict.fromkeys(["sep", "delimiter"], "separator"),
    **dict.fromkeys(["file", "files"], "path"),
    **dict.fromkeys(["lon", "lng", "long"], "longitude"),
    **dict.fromkeys(["key", "apikey", "token"], "api_key"),
    "lat": "latitude",
    "query": "sql",
}


def check_keys(table: Mapping[str, Any], schema: type, what: str) -> None:
    """Refuse a key that the schema lacks, and a value of another type."""
    known = schema.__annotations__
    for key, value in table.items():
        if key in known:
            _check_type(key, value, known[key])
        elif key in _MODEL_KEYS:
            raise OnlinefcError(f"{key!r} is a key of the model: put it under [model].")
        elif key in JOB_KEYS:
            raise OnlinefcError(f"{key!r} is a key of the whole job: move it above every [table].")
        elif key in SiteKeys.__annotations__:
            raise OnlinefcError(f"{key!r} is a key of the weather: put it under [weather].")
        elif _OTHER_NAMES.get(key) in known:
            raise OnlinefcError(f"Unknown {what} {key!r}. Did you mean {_OTHER_NAMES[key]!r}?")
        else:
            raise unknown(what, key, known)


def _check_type(key: str, value: object, wanted: Any) -> None:
    try:
        msgspec.convert(value, wanted)
    except msgspec.ValidationError:
        # A table or a list may hold a password anywhere.
        shown = "" if key in SECRET_KEYS or isinstance(value, dict | list) else f", not {value!r}"
        if isinstance(value, str) and "://" in value:
            shown = f", not {Secret(value)}"
        raise OnlinefcError(f"{key} is {wanted.__metadata__[0]}{shown}.", option=key) from None


def worded_for_a_job() -> AbstractContextManager[None]:
    """Have messages name an option as a key of the job file, unless the command has a flag."""
    return worded_for(replace(current_interface(), keys=_ALL_KEYS))
