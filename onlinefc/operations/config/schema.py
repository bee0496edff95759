"""The keys of a job file and their types, and the reading of TOML."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from onlinefc.errors import OnlinefcError, unknown

_MOST_BYTES = 2**24


class Kind(NamedTuple):
    example: str
    fits: Callable[[Any], bool]


def _one(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _several(*types: type) -> Callable[[Any], bool]:
    return lambda value: all(map(_one(*types), value if isinstance(value, list) else [value]))


def _table(*types: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(_one(*types), value.values()))


_TEXT = Kind("text in quotes", _one(str))
_FLAG = Kind("true or false, with no quotes", _one(bool))
_NAMES = Kind('a name or a list of names, such as ["Ta"]', _several(str))
_DURATION = Kind('a duration such as "1h" or "90d"', _one(str))
_FILES = Kind("a path, a list of paths, or tables with a path", _several(str, dict))
_MODEL = Kind("a [model] table, or the path of a model file", _one(str, dict))
_RENAME = Kind('a table such as {"Temperature" = "Ta"}', _table(str))

_SPELLING = {
    "tz": _TEXT,
    "dayfirst": _FLAG,
    "decimal": _TEXT,
    "separator": _TEXT,
    "encoding": _TEXT,
    "sheet": Kind("a name, or a number from 0", _one(str, int)),
}
READING_KEYS = _SPELLING | {"time": _NAMES, "stacked": _NAMES}
_COLUMNS = {"series": _TEXT, "rename": _RENAME}
_VALUES = {"stamped": _TEXT, "sums": _NAMES, "counters": _NAMES}
FILE_KEYS = {"path": _TEXT} | READING_KEYS | _COLUMNS | _VALUES
RUNS_KEYS = {"path": _TEXT, "issued": _TEXT, "valid": _TEXT} | _SPELLING | _COLUMNS
OWN_KEYS = {
    "tz": _TEXT,
    "country": _TEXT,
    "known_ahead": _NAMES,
    "delay": Kind('a table such as {load = "48h"}', _table(str, int)),
    "step": _DURATION,
    "ignore": _NAMES,
    "model": _MODEL,
    **_VALUES,
}
JOB_KEYS = {
    "data": _FILES,
    "runs": _FILES,
    "store": _TEXT,
    "level": Kind("a list of percentages, such as [80, 95]", _several(int, float)),
    "plugins": _NAMES,
    "tune": _FLAG,
    "keep": _DURATION,
    "max_age": _DURATION,
    "accept_late": _DURATION,
    "skip": _NAMES,
    "own": Kind("a table for each series, such as [own.school]", _table(dict)),
    **OWN_KEYS,
    **_COLUMNS,
    **READING_KEYS,
}
_OTHER_NAMES = {
    **dict.fromkeys(["timezone", "time_zone", "zone"], "tz"),
    **dict.fromkeys(["retention", "retain"], "keep"),
    **dict.fromkeys(["database", "db"], "store"),
    **dict.fromkeys(["sep", "delimiter"], "separator"),
    **dict.fromkeys(["file", "files"], "path"),
}
_MODEL_KEYS = ("output", "horizons", "forgetting", "inputs", "bounds", "output_range")


def check_keys(table: Mapping[str, Any], known: Mapping[str, Kind], what: str) -> None:
    for key, value in table.items():
        if key in known:
            if not known[key].fits(value):
                raise OnlinefcError(f"{key} is {known[key].example}, not {value!r}.")
        elif key in _MODEL_KEYS:
            raise OnlinefcError(f"{key!r} is a key of the model: put it under [model].")
        elif key in JOB_KEYS:
            raise OnlinefcError(f"{key!r} is a key of the whole job: move it above every [table].")
        elif _OTHER_NAMES.get(key) in known:
            raise OnlinefcError(f"Unknown {what} {key!r}. Did you mean {_OTHER_NAMES[key]!r}?")
        else:
            raise unknown(what, key, known)


def read_toml(path: Path) -> dict[str, Any]:
    """A job file or a model file, as any editor saves it."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise OnlinefcError(f"{path} is larger than 16 MiB, so it is no job or model file.")
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise OnlinefcError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    except OSError as error:
        raise OnlinefcError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    text = "\n".join(re.split(r"\r\n?|\n", text))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        found = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip()[:120] if found else ""
        hint = ""
        if "\\" in line:
            hint = " Write a path with / or in 'single quotes'."
        elif re.search("[“”‘’\u00a0]", line):
            hint = ' Type plain quotes (") and spaces.'
        elif "Invalid value" in str(error):
            hint = " Text goes in quotes, and true and false are in lower case."
        shown = f": {line}" if line else ""
        raise OnlinefcError(f"{path} is not valid TOML. {error}{shown}.{hint}") from None
