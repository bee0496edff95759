"""An entry of a job file: what its columns mean, wherever its rows come from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from onlinefc.operations.config.model_choice import digest_of

PLACEHOLDER = "{series}"


@dataclass(frozen=True)
class SourceEntry:
    """A `[[data]]`, `[[runs]]` or `[weather]` table."""

    name: str
    """The path as written, or a label that holds no secret. It is stored."""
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

    @property
    def key(self) -> str:
        """What its cursor is stored under."""
        return f"{self.name} {digest_of(self.options)[:8]}"

    @property
    def names_series(self) -> bool:
        return bool(self.series_column) or PLACEHOLDER in self.name
