"""A job's `[[exclude]]`, `[[rescale]]` and `closed`, sorted by the series that they are about."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from onlinefc.data import read_list
from onlinefc.data.files import is_stamp, listed, naming, read_table, words_of
from onlinefc.errors import OnlinefcError
from onlinefc.operations.config.schema import ExcludeKeys, RescaleKeys, check_keys

Declared = dict[str, Any]
"""Arguments of `DataOptions.with_declared`."""

_NO_SERIES = re.compile(
    "^(first|last|why)$|^unnamed|note|reason|comment|remark|descr|holiday|event"
)


def declarations_of(
    keys: Mapping[str, Any], locate: Callable[[str], Path], is_fleet: bool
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
    for name, closure in _closures(keys, locate, is_fleet):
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


def _closures(
    keys: Mapping[str, Any], locate: Callable[[str], Path], is_fleet: bool
) -> Iterator[tuple[str | None, Any]]:
    given = keys.get("closed", [])
    for item in given if isinstance(given, list) else [given]:
        if not _is_path(item):
            yield None, item
            continue
        rows = _bare_days(locate(item)) or read_list(locate(item), ["first", "last"], "closed")
        rows = [row for row in rows if row["first"] or row["last"]]
        written = [day for row in rows for day in (row["first"], row["last"] or row["first"])]
        with naming(locate(item)):
            days = _dates(written, keys.get("dayfirst"))
            column = _series_column(rows[0] if rows else {}, keys, is_fleet)
        for row, first, last in zip(rows, days[::2], days[1::2], strict=True):
            yield row.get(column) or None, (first, last)


def _bare_days(path: Path) -> list[dict[str, str]]:
    """The rows of a file with only a day, or a first and a last, on each line. Otherwise none."""
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
    except (OSError, ValueError):  # `read_list` names the cause
        return []
    lines = (re.findall(r'[^,;\t|"]+', line.strip()) for line in text.splitlines())
    rows = [[cell.strip() for cell in cells] for cells in lines if cells]
    if rows and len(rows[0]) == 1 and words_of(rows[0][0]) & {"date", "dates", "day", "closed"}:
        del rows[0]
    is_bare = all(len(row) <= 2 and all(map(is_stamp, row)) for row in rows)
    return [{"first": row[0], "last": row[-1]} for row in rows] if is_bare else []


def _series_column(columns: Collection[str], keys: Mapping[str, Any], is_fleet: bool) -> str:
    """With none, every series would be closed on one's days, so other columns must be remarks."""
    for name in ("series", str(keys.get("series")).casefold()):
        if name in columns:
            return name
    others = [name for name in columns if not _NO_SERIES.search(name)]
    if others and is_fleet:
        raise OnlinefcError(
            f"If its column {others[0]!r} says which series is closed, call it series. If not, "
            "call it note.",
            option="closed",
        )
    return "series"


def _dates(written: list[str], dayfirst: bool | None) -> list[str]:
    """In ISO 8601, however a spreadsheet has saved them."""
    if all(day[:4].isdecimal() and day[4:5] == "-" for day in written) or not all(written):
        return written
    column = io.StringIO(pd.DataFrame({"date": written, "row": 1}).to_csv(index=False))
    column.name = "its dates"
    dates = read_table(column, times=["date"], dayfirst=dayfirst).frame["date"]
    return [str(date) for date in dates] if len(dates) == len(written) else written


def _is_path(closure: object) -> bool:
    """Whether an item of `closed` names a file, and not a day."""
    return isinstance(closure, str) and bool(closure.strip("0123456789-T: ./"))
