"""The body of a delimited file, through pandas."""

import io
import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import pandas as pd

from onlinefc.data.files.vocabulary import BLANKS
from onlinefc.errors import OnlinefcError

_WORTH_THREADS = 2**22


@dataclass(frozen=True)
class OnDisk:
    """A file as it was read. pandas parses a path on several cores, but bytes on one."""

    path: Path
    status: os.stat_result
    content: bytes

    def is_unchanged(self) -> bool:
        facts = attrgetter("st_ino", "st_size", "st_mtime_ns")
        return bool(facts(self.path.stat()) == facts(self.status))


@dataclass(frozen=True)
class Parser:
    content: bytes
    start: int
    separator: str
    decimal: str
    names: list[str]
    first_line: int
    file: OnDisk | None = None

    def read(
        self, types: Mapping[str, str | None] | None = None, only: list[str] | None = None
    ) -> pd.DataFrame:
        """A row for each line. Columns are text unless `types` has them; None means numbers."""
        types = dict.fromkeys(self.names, "object") | dict(types or {})
        is_large_and_plain = len(self.content) > _WORTH_THREADS and self.first_line <= 2
        if self.file and self.file.content is self.content and is_large_and_plain and not only:
            # A file that is damaged, or has been written to since, is judged by the bytes in hand.
            with suppress(OSError, ValueError):
                frame = self._parse(self.file.path, types, skiprows=self.first_line - 1)
                if self.file.is_unchanged():
                    return frame
        body = io.BytesIO(self.content)
        body.seek(self.start)
        if only:
            # To pick columns, pandas needs a first row as wide as the widest.
            ruler = self.separator.join("0" * len(self.names)).encode() + b"\n"
            body = io.BytesIO(ruler + body.read())
        try:
            return self._parse(body, types, only)
        except pd.errors.ParserError as error:
            found = re.search(r"(line|row) (\d+)", str(error))
            if found and found[1] == "line":
                raise too_many_cells(self.first_line + int(found[2]) - 1) from None
            raise open_quote(self.first_line + (int(found[2]) if found else 0)) from None

    def _parse(
        self,
        body: Path | io.BytesIO,
        types: Mapping[str, str | None],
        only: list[str] | None = None,
        skiprows: int = 0,
    ) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body,
                sep=self.separator,
                decimal=self.decimal,
                header=0 if only else None,
                names=self.names,
                usecols=only,
                skiprows=skiprows,
                dtype={name: kind for name, kind in types.items() if kind},
                keep_default_na=False,
                na_values={name: [""] if kind else BLANKS for name, kind in types.items()},
                skipinitialspace=self._is_padded(),
                skip_blank_lines=False,
                compression=None,
            )

    def _is_padded(self) -> bool:
        """Whether spaces follow the separator. Skipping them slows pandas by half."""
        head = self.content[self.start : self.start + 2**16]
        return self.separator == " " or self.separator.encode() + b" " in head


def open_quote(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"A cell from line {line} on runs over other rows. Close or remove its quotation mark."
    )


def too_many_cells(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"Line {line} has more cells than the header has names. If a decimal comma splits its "
        "numbers, quote them or save the file with semicolons; otherwise name every column."
    )
