"""A column of any type as floats."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.text import are_settings, encode

logger = logging.getLogger("onlinefc")


def read_column(
    column: "pd.Series[Any]", is_text: bool | None = None
) -> tuple[Floats, dict[float, str] | None]:
    """The values, and for a column of text the label of each code.

    Unless `is_text` says, a column is text if it is categorical or mostly not numbers.
    """
    if is_text or (is_text is None and isinstance(column.dtype, pd.CategoricalDtype)):
        return encode(column)
    if column.dtype.kind in "mM":
        return encode(column.astype(str).where(column.notna()))
    if column.dtype.kind not in "biuf":
        filled = column.notna() & (column.astype(str).str.strip() != "")
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        words = column[filled & numbers.isna()]
        # Counted by distinct value, as one word such as "unavailable" may fill most of a column.
        said, counted = words.astype(str).unique(), numbers.dropna().unique()
        if is_text is None and (len(said) > len(counted) or are_settings(said, counted)):
            return encode(column)
        if len(words):
            logger.warning(
                "%d cell(s) of %r are not numbers, and count as missing. The first is %r.",
                *(len(words), column.name, words.iloc[0]),
            )
        column = numbers
    values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    return values, None
