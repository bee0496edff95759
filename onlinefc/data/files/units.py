"""Holds each column and sensor to one unit, within a file and from one file to the next."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.vocabulary import UNIT, unaccented, unit_key, words_of
from onlinefc.errors import OnlinefcError, spelled

_TABLE = "the table"
_UNIT_NAME = r"\w*(?:enhed|enhet|einheit|eenheid)|units?|uom|unit[eéaà]|unidad|yksikk[oö]|jednostka"
_STATED = re.compile(
    rf"[# ]*(?:\w+ )?(?:{_UNIT_NAME})(?: (?:of|de|di) \w+)?[ :=;,]+(.+)", re.IGNORECASE
)
_TITLE = re.compile(r"\D+(?: in | ?[(\[])([kMG]?Wh|[MG]J)[)\]]?")
_QUANTITIES = (
    r"[kmg]?(?:wh|j|cal)|(?:k|mm?)?btu|therm",
    r"[kmg]?w",
    r"m3|l|k?gal|ft3|[chm]cf",
    r"[cf]",
)


def held_units(
    cells: Cells,
    columns: Mapping[str, Any],
    beside: Mapping[str, np.ndarray],
    labels: list[str],
    before: Mapping[str, str],
) -> dict[str, str]:
    """The units of earlier files and of this one, which must agree.

    Args:
        cells: The table, which may state units above it or below its names.
        columns: Its values, of which one column may name the unit of each row.
        beside: By column, the unit that is written beside each number, or None.
        labels: The columns that name a series or a sensor, each of which has its own unit.
        before: The units of earlier files.
    """
    by_row = dict(beside)
    for name, column in columns.items():
        is_named = any(re.fullmatch(_UNIT_NAME, word) for word in words_of(name))
        if column.dtype.kind == "O" and name not in labels and is_named:
            by_row[name] = column
    found = [(name, unit) for name, unit in cells.units.items() if name in columns]
    for row in cells.preamble:
        line = " ".join(filter(None, row))
        if stated := _STATED.fullmatch(line) or _TITLE.fullmatch(line):
            found = [(_TABLE, stated[1]), *(pair for pair in found if pair[0] != _TABLE)]
    for name, column in by_row.items():
        found += _by_owner(name, column, [columns[label] for label in labels])

    units = dict(before)
    for owner, written in found:
        unit = unit_key(written)
        if re.fullmatch(UNIT, unit) and unit_key(units.setdefault(owner, written)) != unit:
            where = "earlier files" if owner in before else "earlier rows"
            is_stacked = owner not in before and not labels and owner not in beside
            remedy = f", or pass {spelled('stacked')} for several sensors" if is_stacked else ""
            raise OnlinefcError(
                f"The export mixes units: {owner!r} has {written!r}, where {where} have "
                f"{units[owner]!r}. Export it in one unit{remedy}.",
                column=owner if owner in columns else None,
            )
    return units


def check_names_keep_units(names: Collection[str], before: Collection[str]) -> None:
    """Refuse "Heat (Wh)" in place of an earlier file's "Heat (kWh)": it is no new column."""
    gone = {_pattern(name): name for name in before if name not in names}
    for name in names if gone else ():
        old = gone.get(_pattern(name))
        if old and name not in before and _parts(name) != _parts(old):
            raise OnlinefcError(
                f"The export mixes units: it has {name!r}, where earlier files have "
                f"{old!r}. Export it in one unit.",
                column=name,
            )


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", unaccented(name).lower())


def _pattern(name: str) -> tuple[str, ...]:
    """The words of a name, with a unit at its end replaced by all the units of that quantity."""
    *words, last = _parts(name) or [""]
    # "Phase C" is no temperature.
    is_unit = len(last) > 1 or last == "w" or re.search(r"[°(\[]\w\W*$", name)
    return (*words, next((q for q in _QUANTITIES if is_unit and re.fullmatch(q, last)), last))


def _by_owner(name: str, units: np.ndarray, labels: list[np.ndarray]) -> Iterator[tuple[str, str]]:
    """Each unit in a column, with the series, sensor and column that it belongs to."""
    pairs = pd.DataFrame(dict(enumerate([*labels, units])), dtype=object)
    for *owners, unit in pairs.drop_duplicates().dropna().to_numpy():
        yield ": ".join([*owners, name]), unit
