"""The files that a path of a job file matches."""

import glob
import os
import re
from contextlib import suppress
from datetime import date, timedelta
from fnmatch import fnmatch
from pathlib import Path

from onlinefc.data.files import MONTHS
from onlinefc.operations.sources.entry import PLACEHOLDER

_YEAR_FIRST = re.compile(r"(?<![\d.])(?<!\d[-_])20\d\d[-._]?[01]\d[-._]?[0-3]\d(?![-._]20\d\d)")
_MONTH = rf"(?<![a-z])({'|'.join(MONTHS)})"
_DATE = re.compile(
    r"(?<!\d)(?:(\d\d?)[-._](\d\d?)[-._](20\d\d)|(\d\d)\.(\d\d)\.(\d\d)|(\d\d)(\d\d)(20\d\d)"
    rf"|([0-3]?\d)[-._ ]?{_MONTH}[-._ ]?(20\d\d)|{_MONTH}[-._ ]?(?:(\d\d?)[-,._ ]+)?(20\d\d)"
    r"|(\d\d)[-._](20\d\d))(?!\d)",
    re.IGNORECASE | re.ASCII,
)
_NUMBER = re.compile(r"(\d+)")


def matching_files(pattern: str, folder: Path) -> dict[str, str | None]:
    """The paths in the order of their names, and the series that each is named for."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if _is_file(folder, pattern) or not re.search(r"[*?\[]|\{series\}", pattern):
        return {pattern: None}
    paths = glob.glob(_as_glob(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file "~$name" beside an open workbook.
    paths = [p for p in paths if _is_file(folder, p) and not re.search(r"(^|[/\\])~\$[^/\\]*$", p)]
    paths = _in_order(paths)
    if PLACEHOLDER not in pattern:
        return dict.fromkeys(paths)
    parts = re.split(r"(\{series\}|\*\*/|\*|\?|\[[^\]]+\])", Path(pattern).as_posix())
    wildcards = {PLACEHOLDER: "([^/]+)", "**/": "(?:.*/)?", "*": "[^/]*"}
    expression = "".join(
        wildcards.get(part, "[^/]") if index % 2 else re.escape(part)
        for index, part in enumerate(parts)
    )
    found = {p: re.fullmatch(expression, Path(p).as_posix(), re.DOTALL) for p in paths}
    return {path: match[1] for path, match in found.items() if match}


def would_match(pattern: str, folder: Path, path: Path) -> bool:
    """Whether a file that is yet to be written would be among the matches."""
    root = glob.escape(str(folder.absolute()))
    wanted = Path(root, os.path.expanduser(_as_glob(pattern)))  # noqa: PTH111
    return _fits(*(Path(os.path.normpath(p)).parts for p in (path.absolute(), wanted)))


def _fits(parts: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    if not (parts and wanted):
        return parts == wanted
    if wanted[0] == "**" and _fits(parts, wanted[1:]):
        return True
    is_hidden = parts[0].startswith(".") and not wanted[0].startswith(".")
    rest = wanted if wanted[0] == "**" else wanted[1:]
    return not is_hidden and fnmatch(parts[0], wanted[0]) and _fits(parts[1:], rest)


def _as_glob(pattern: str) -> str:
    return re.sub(r"(?<!\*)\*?\{series\}\*?", "*", pattern)


def _in_order(paths: list[str]) -> list[str]:
    """Numbers and dates count up, and a name comes before those that add to it.

    >>> _in_order(["a (10).csv", "a (9).csv", "a.csv", "01-10-2026.csv", "30-09-2026.csv"])
    ['30-09-2026.csv', '01-10-2026.csv', 'a.csv', 'a (9).csv', 'a (10).csv']
    """
    dated = {path for path in paths if _DATE.search(path) and not _YEAR_FIRST.search(path)}
    days = _days({found[0]: found for path in dated for found in _DATE.finditer(path)})

    def key(path: str) -> list[int | str]:
        if path in dated:
            path = _DATE.sub(lambda found: str(days.get(found[0], found[0])), path)
        # The point before an extension comes before whatever a longer name has in its place.
        return [int(t) if t.isdecimal() else t for t in _NUMBER.split(path.replace(".", "\0"))]

    return sorted(paths, key=key)


def _days(written: dict[str, re.Match[str]]) -> dict[str, date]:
    """With the day or the month first, whichever gives more dates, or else a shorter span."""
    readings: list[dict[str, date]] = [{}, {}]
    for text, found in written.items():
        *parts, year = filter(None, found.groups())
        numbers = [MONTHS.get(part.lower()) or int(part) for part in parts]
        orders = [numbers, numbers[::-1]]
        if not "".join(parts).isdecimal():
            orders = [orders[not parts[0].isdecimal()]] * 2
        for days, order in zip(readings, orders, strict=True):
            with suppress(ValueError):
                days[text] = date(2000 + int(year) % 100, order[-1], [1, *order][-2])

    def fit(days: dict[str, date]) -> tuple[int, timedelta]:
        return -len(days), max(days.values()) - min(days.values()) if days else timedelta()

    return min(readings, key=fit)


def printable(name: str | Path) -> str:
    r"""A file's name on one line, and fit for UTF-8.

    >>> print(printable("caf\udce9\n.csv"))
    caf\udce9\n.csv
    """
    text = str(name)
    return text if text.isprintable() else repr(text)[1:-1]


def _is_file(folder: Path, name: str) -> bool:
    # Unlike Path.is_file, it raises for no name, however long.
    return os.path.isfile(os.path.join(folder, name))  # noqa: PTH113, PTH118
