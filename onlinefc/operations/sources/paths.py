"""The files that a path of a job file matches."""

import glob
import os
import re
from pathlib import Path

from onlinefc.operations.sources.entry import PLACEHOLDER

_YEAR_LAST = re.compile(r"(?<![\d.-])(\d\d?)([-._])(\d\d?)\2(20\d\d)(?!\d)")
_NUMBER = re.compile(r"(\d+)")


def matching_files(pattern: str, folder: Path) -> dict[str, str | None]:
    """The paths in the order of their names, and the series that each is named for."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if _is_file(folder, pattern) or not re.search(r"[*?\[]|\{series\}", pattern):
        return {pattern: None}
    paths = glob.glob(as_glob(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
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


def as_glob(pattern: str) -> str:
    return re.sub(r"(?<!\*)\*?\{series\}\*?", "*", pattern)


def _in_order(paths: list[str]) -> list[str]:
    """Numbers and dates count up, and a name comes before those that add to it.

    >>> _in_order(["a (10).csv", "a (9).csv", "a.csv", "01-10-2026.csv", "30-09-2026.csv"])
    ['30-09-2026.csv', '01-10-2026.csv', 'a.csv', 'a (9).csv', 'a (10).csv']
    """
    dates = _YEAR_LAST.findall("/".join(path for path in paths if "20" in path))
    year_first = r"\4-\1-\3" if any(int(date[2]) > 12 for date in dates) else r"\4-\3-\1"

    def key(path: str) -> list[int | str]:
        path = _YEAR_LAST.sub(year_first, path) if dates else path
        # The point before an extension comes before whatever a longer name has in its place.
        return [int(t) if t.isdecimal() else t for t in _NUMBER.split(path.replace(".", "\0"))]

    return sorted(paths, key=key)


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
