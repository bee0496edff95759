"""The files that a path of a job file matches."""

import glob
import os
import re
from pathlib import Path

from onlinefc.operations.sources.entry import PLACEHOLDER


def matching_files(pattern: str, folder: Path) -> dict[str, str | None]:
    """The paths in the order of their names, and the series that each is named for."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    if _is_file(folder, pattern) or not re.search(r"[*?\[]|\{series\}", pattern):
        return {pattern: None}
    wild = re.sub(r"(?<!\*)\*?\{series\}\*?", "*", pattern)
    paths = glob.glob(wild, root_dir=folder, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file "~$name" beside an open workbook.
    paths = [p for p in paths if _is_file(folder, p) and not re.search(r"(^|[/\\])~\$[^/\\]*$", p)]
    paths.sort(key=lambda p: [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", p)])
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
