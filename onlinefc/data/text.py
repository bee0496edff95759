"""Text values as numbers, so that one table of floats holds every column."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats

_SETTINGS = {"off", "on", "auto", "manual", "standby", "eco", "boost", "low", "high", "min", "max"}
_SETTINGS |= {"aus", "ein", "hand", "fra", "til", "av", "uit", "arrêt"}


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
