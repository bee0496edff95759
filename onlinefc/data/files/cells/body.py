"""The body of a delimited file, through pandas."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from onlinefc.data.files.vocabulary import BLANKS
from onlinefc.errors import OnlinefcError

_SPLIT_NUMBERS = (
    "If a decimal comma splits numbers, quote them or save the file with semicolons; otherwise "
    "name every column."
)


@dataclass(frozen=True)
class Body:
    """The rows below the header."""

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
        # Empty lines stand for those above, so that pandas' errors count from the file's top.
        above = b"\n" * (self.first_line - 1)
        if only:  # to pick columns, pandas needs a first row as wide as the widest
            above += self.separator.join("0" * len(self.names)).encode() + b"\n"
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    io.BytesIO(above + memoryview(self.content)[self.start :]),
                    sep=self.separator,
                    decimal=self.decimal,
                    header=0 if only else None,
                    names=self.names,
                    usecols=only,
                    skiprows=self.first_line - 1,
                    dtype={name: kind for name, kind in types.items() if kind},
                    keep_default_na=False,
                    na_values={name: [""] if kind else BLANKS for name, kind in types.items()},
                    skipinitialspace=self._is_padded(),
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            raise OnlinefcError(
                f"A row has more cells than the header, or an open quotation mark "
                f"({str(error).strip()}). {_SPLIT_NUMBERS}"
            ) from None

    def _is_padded(self) -> bool:
        """Whether spaces follow the separator. Skipping them slows pandas by half."""
        head = self.content[self.start : self.start + 2**16]
        return self.separator == " " or self.separator.encode() + b" " in head


def open_quote(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"A cell from line {line} on runs over other rows. Close or remove its quotation mark.",
        line=line,
    )


def too_many_cells(line: int) -> OnlinefcError:
    return OnlinefcError(
        f"Line {line} has more cells than the header has names. {_SPLIT_NUMBERS}", line=line
    )
