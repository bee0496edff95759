"""The body of a delimited file, through pandas."""

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from onlinefc.data.files.words import BLANKS
from onlinefc.errors import OnlinefcError


@dataclass(frozen=True)
class Parser:
    content: bytes
    start: int
    separator: str
    decimal: str
    names: list[str]
    first_line: int

    def read(
        self, types: Mapping[str, str | None] | None = None, only: list[str] | None = None
    ) -> pd.DataFrame:
        """A row for each line. Columns are text unless `types` has them; None means numbers."""
        types = dict.fromkeys(self.names, "object") | dict(types or {})
        body = io.BytesIO(self.content)
        body.seek(self.start)
        if only:
            # To pick columns, pandas needs a first row as wide as the widest.
            ruler = self.separator.join("0" * len(self.names)).encode() + b"\n"
            body = io.BytesIO(ruler + body.read())
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    body,
                    sep=self.separator,
                    decimal=self.decimal,
                    header=0 if only else None,
                    names=self.names,
                    usecols=only,
                    dtype={name: kind for name, kind in types.items() if kind},
                    keep_default_na=False,
                    na_values={name: [""] if kind else BLANKS for name, kind in types.items()},
                    skipinitialspace=self._is_padded(),
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            found = re.search(r"(line|row) (\d+)", str(error))
            if found and found[1] == "line":
                raise too_many_cells(self.first_line + int(found[2]) - 1) from None
            raise open_quote(self.first_line + (int(found[2]) if found else 0)) from None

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
