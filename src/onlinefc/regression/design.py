"""The linear part of a formula as a matrix, with factors coded as R codes them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.text import code_of
from onlinefc.errors import OnlinefcError, listing
from onlinefc.expressions import Call, Name, Node, literal, unparse
from onlinefc.expressions.formula import Term, label, title
from onlinefc.features.binding import bind
from onlinefc.regression.limits import check_memory
from onlinefc.regression.reader import Rows
from onlinefc.transforms.factors import Factor

INTERCEPT = "(Intercept)"
MAX_COLUMNS = 5000


def inputs_of(terms: Sequence[Term]) -> list[Node]:
    """The expressions to evaluate: for a factor, its values and not yet its indicators."""
    return [_source(node)[0] for term in terms for node in term]


@dataclass(frozen=True)
class _Part:
    """One expression of a term, and the columns that it makes."""

    node: Node
    names: tuple[str, ...]
    levels: Mapping[float, str] | None = None
    """For a factor. Those that have no name in `names` come first."""

    def columns(self, rows: Rows) -> Sequence[Floats]:
        values = rows[_source(self.node)[0]]
        if self.levels is None:
            return list(values)
        codes = np.array(list(self.levels))
        if not (known := np.isin(values[0], codes)).all():
            unseen = _level_name(float(values[0, known.argmin()]), rows)
            raise self.node.error(
                f"{title(self.node)} has the level {unseen!r}, which is not among those fitted: "
                f"{listing(self.levels.values())}. Leave those rows out, or fit on some of them."
            )
        return [values[0] == code for code in codes[len(codes) - len(self.names) :]]


@dataclass(frozen=True)
class Design:
    intercept: bool
    terms: Mapping[str, tuple[_Part, ...]]

    @classmethod
    def fit(cls, terms: Sequence[Term], intercept: bool, rows: Rows) -> Self:
        levels = {node: _levels(node, rows) for term in terms for node in term}
        spanned = [frozenset[Node]()] * intercept
        parts = {}
        for term in terms:
            own = []
            for node in term:
                if (found := levels[node]) is None:
                    own.append(_Part(node, rows.names(node)))
                    continue
                # A level is dropped where the model already spans the rest of the term.
                drops = frozenset(term) - {node} in spanned
                own.append(
                    _Part(node, tuple(title(node) + name for name in found.values())[drops:], found)
                )
                spanned.append(frozenset(term) - {node})
            spanned.append(frozenset(term))
            parts[label(term)] = tuple(own)
        design = cls(intercept, parts)
        width = intercept + sum(design.widths.values())
        if width > MAX_COLUMNS:
            raise OnlinefcError(f"This makes {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
        if len(rows) <= width:
            raise OnlinefcError(
                f"There are too few rows: {len(rows)} complete, for {width} coefficients. "
                "Give more rows than coefficients, or remove terms."
            )
        return design

    @property
    def widths(self) -> dict[str, int]:
        return {key: math.prod(len(p.names) for p in parts) for key, parts in self.terms.items()}

    @property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + [
            ":".join(reversed(names))
            for parts in self.terms.values()
            for names in product(*(part.names for part in reversed(parts)))
        ]

    def matrix(self, rows: Rows) -> Floats:
        """As (columns, rows)."""
        width = self.intercept + sum(self.widths.values())
        what = f"A table of {len(rows):,} rows and {width:,} columns"
        check_memory(width * len(rows), what, "Use fewer rows or terms.")
        matrix = np.empty((width, len(rows)))
        matrix[: self.intercept] = 1
        columns = iter(matrix[self.intercept :])
        for parts in self.terms.values():
            for first, *others in product(*(part.columns(rows) for part in reversed(parts))):
                column = next(columns)
                column[:] = first
                for other in others:
                    column *= other
        return matrix


def _source(node: Node) -> tuple[Node, Factor | None]:
    if isinstance(node, Call) and node.name == "factor":
        factor, (operand,) = bind(node)
        assert isinstance(factor, Factor)
        return operand, factor
    return node, None


def _levels(node: Node, rows: Rows) -> dict[float, str] | None:
    """The code and name of each level, if this is a factor, text or a categorical column."""
    source, factor = _source(node)
    kind = rows.table.dtypes.get(source.name) if isinstance(source, Name) else None
    order = factor.levels if factor else None
    if isinstance(kind, pd.CategoricalDtype):
        is_text = rows.columns[source].is_text
        order = order or tuple(str(v).strip() if is_text else v for v in kind.categories)
    elif factor is None and not rows.columns[source].is_text:
        return None
    elif factor is None and kind is not None and kind.kind in "mM":
        raise node.error("These are times. Make them the index, and use elapsed, tday and so on.")
    if len(rows[source]) != 1:
        raise node.error("factor takes one column.")
    seen = {
        code: _level_name(code, rows) for code in np.unique(pd.unique(rows[source][0])).tolist()
    }
    if order:
        codes = [code_of(level) if isinstance(level, str) else float(level) for level in order]
        seen = {code: seen[code] for code in codes if code in seen}
    elif rows.columns[source].is_text:
        seen = dict(sorted(seen.items(), key=lambda level: level[1]))
    if len(seen) < 2:
        raise node.error(f"{title(node)} is constant: it has one level in these rows. Remove it.")
    return seen


def _level_name(code: float, rows: Rows) -> str:
    return rows.labels.get(code) or unparse(literal(code))
