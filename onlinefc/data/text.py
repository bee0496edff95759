"""Columns of any type as floats. Text is coded, so that one table holds every column."""

import hashlib
import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError

logger = logging.getLogger("onlinefc")

_SETTINGS = {"off", "on", "auto", "manual", "standby", "eco", "boost", "low", "high", "min", "max"}
_SETTINGS |= {"aus", "ein", "hand", "fra", "til", "av", "uit", "arrêt"}


TRUTHS = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
_DAY_MARKS = TRUTHS | dict.fromkeys(("y", "t", "x", "ja", "oui", "si", "wahr"), 1.0)
_DAY_MARKS |= dict.fromkeys(("n", "f", "-", "nein", "nej", "nee", "non", "falsch"), 0.0)
_DAY_MARKS |= dict.fromkeys(("none", "no holiday", "not a holiday"), 0.0) | {"": np.nan}


def day_flags(column: "pd.Series[Any]", name: str) -> Floats:
    """A `holiday` or `workday` column of words as 0 and 1. A holiday may be given by its name."""
    positions, found = pd.factorize(column)
    words = [str(word).strip().lower() for word in found]
    numbers = pd.to_numeric(pd.Series(words, words, object), errors="coerce").dropna()
    marks = _DAY_MARKS | numbers.to_dict()
    names = [word for word in words if word not in marks]
    # Where every row has some name, one of them means an ordinary day.
    if names and (name != "holiday" or (len(names) == len(words) and positions.min() >= 0)):
        raise OnlinefcError(
            f"The column {name!r} says which days are off, so it takes 0 and 1, or yes and no, "
            f"and not {names[0]!r}. Recode it, or give it another name.",
            column=name,
        )
    return np.array([*(marks.get(word, 1.0) for word in words), np.nan])[positions]


def are_settings(words: Iterable[str], numbers: Iterable[float]) -> bool:
    """Whether cells are the positions of a switch, such as "off", 1 and 2, and not readings."""
    named = any(word.strip().lower() in _SETTINGS for word in words)
    return named and all(number in range(11) for number in numbers)


def code_of(label: str) -> float:
    """A number that stands for this text in every table, with no list to keep in step."""
    return float(int.from_bytes(hashlib.blake2b(label.encode(), digest_size=6).digest()))


def encode(column: "pd.Series[str]") -> tuple[Floats, dict[float, str]]:
    """The codes of a column of text, and the label of each code."""
    try:
        positions, found = pd.factorize(column)
    except TypeError:  # cells such as lists
        positions, found = pd.factorize(column.astype(str))
    # A category 1 is the same when a row with gaps brings it as 1.0.
    labels = [
        str(label).removesuffix(".0") if isinstance(label, float) else str(label).strip()
        for label in found.tolist()
    ]
    codes = [code_of(label) if label else np.nan for label in labels]
    known = {code: label for code, label in zip(codes, labels, strict=True) if label}
    return np.array([*codes, np.nan])[positions], known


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
