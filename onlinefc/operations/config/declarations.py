"""A job's `[[exclude]]`, `[[rescale]]` and `closed`, sorted by the series that they are about."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from onlinefc.data.files.file_options import listed
from onlinefc.data.text_files import read_list
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.schema import ExcludeKeys, RescaleKeys, check_keys

Declared = dict[str, Any]
"""Arguments of `DataOptions.with_declared`."""


def declarations_of(
    keys: Mapping[str, Any], locate: Callable[[str], Path]
) -> dict[str | None, Declared]:
    """By series, with None for all. A stretch under the column None is of the series' output."""
    found: dict[str | None, Declared] = defaultdict(
        lambda: {"exclude": {}, "rescale": {}, "closed": []}
    )
    for option, schema in (("exclude", ExcludeKeys), ("rescale", RescaleKeys)):
        given = keys.get(option, [])
        for table in [given] if isinstance(given, Mapping) else given:
            check_keys(table, schema, f"key of [[{option}]]:")
            if option == "rescale" and "factor" not in table:
                raise OnlinefcError(
                    "Each [[rescale]] needs a factor, such as 0.001.", option=option
                )
            if option == "exclude" and not table.keys() & {"start", "end"}:
                raise OnlinefcError("Each [[exclude]] needs a start or an end.", option=option)
            factor = [table["factor"]] if option == "rescale" else []
            for series in _each(table.get("series")):
                for column in _each(table.get("column")):
                    stretches = found[series][option].setdefault(column, [])
                    stretches.append((table.get("start"), table.get("end"), *factor))
    for name, closure in _closures(keys.get("closed", []), locate):
        found[name]["closed"].append(closure)
    return found


def _each(names: Any) -> list[str | None]:
    return [*listed(names)] or [None]


def for_output(declared: Declared, output: str) -> Declared:
    """With the stretches that name no column put under the output."""
    named = dict(declared)
    for option in ("exclude", "rescale"):
        named[option] = stretches = dict(declared.get(option, {}))
        stretches[output] = [*stretches.get(output, ()), *stretches.pop(None, ())]
    return named


def _closures(given: Any, locate: Callable[[str], Path]) -> Iterator[tuple[str | None, Any]]:
    for item in given if isinstance(given, list) else [given]:
        if not _is_path(item):
            yield None, item
            continue
        for row in read_list(locate(item), ["first", "last"], "closed"):
            if row["first"] or row["last"]:
                yield row.get("series") or None, (row["first"], row["last"] or row["first"])


def _is_path(closure: object) -> bool:
    """Whether an item of `closed` names a file, and not a day."""
    return isinstance(closure, str) and bool(closure.strip("0123456789-T: ./"))
