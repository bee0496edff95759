"""An entry of a job file, and the files that it names."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PLACEHOLDER = "{series}"


@dataclass(frozen=True)
class Source:
    """An entry of `data` or `runs` in a job file."""

    pattern: str
    folder: Path
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `read_table`."""
    series_column: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    stamped: str | None = None
    run_columns: tuple[str, str] | None = None

    @property
    def options(self) -> list[Any]:
        """All that decides what a file's bytes mean."""
        reading, rename = sorted(self.reading.items()), sorted(self.rename.items())
        return [reading, rename, self.series_column, self.stamped, self.run_columns]

    def files(self) -> list[tuple[str, str | None]]:
        """The paths in the order of their names, and the series that each is named for."""
        pattern = os.path.expanduser(self.pattern)  # noqa: PTH111
        if (self.folder / pattern).is_file() or not re.search(r"[*?\[]|\{series\}", pattern):
            return [(pattern, None)]
        wild = re.sub(r"(?<!\*)\*?\{series\}\*?", "*", pattern)
        paths = glob.glob(wild, root_dir=self.folder, recursive=True)  # noqa: PTH207
        paths = [p for p in paths if (self.folder / p).is_file() and Path(p).name[:2] != "~$"]
        paths.sort(key=lambda p: [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", p)])
        if PLACEHOLDER not in pattern:
            return [(path, None) for path in paths]
        parts = re.split(r"(\{series\}|\*\*/|\*|\?|\[[^\]]+\])", Path(pattern).as_posix())
        wildcards = {PLACEHOLDER: "([^/]+)", "**/": "(?:.*/)?", "*": "[^/]*"}
        expression = "".join(
            wildcards.get(part, "[^/]") if index % 2 else re.escape(part)
            for index, part in enumerate(parts)
        )
        found = [(path, re.fullmatch(expression, Path(path).as_posix())) for path in paths]
        return [(path, match[1]) for path, match in found if match]
