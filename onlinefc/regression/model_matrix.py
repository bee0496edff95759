"""The linear part of a formula as a matrix, with factors coded as R codes them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data import code_of
from onlinefc.errors import OnlinefcError, listing
from onlinefc.expressions import Call, Name, Node, Term, label, literal, title, unparse
from onlinefc.features import bind
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.limits import check_memory
from onlinefc.transforms import Factor

INTERCEPT = "(Intercept)"
MAX_COLUMNS = 5000


def inputs_of(terms: Sequence[Term]) -> list[Node]:
    """The expressions to evaluate: for a factor, its values and not yet its indicators."""
    return [_source(node)[0] for term in terms for node in term]


@dataclass(frozen=True)
class _Operand:
    """One expression of a term, and the columns that it makes."""

    node: Node
    names: tuple[str, ...]
    levels: Mapping[float, str] | None = None
    """A factor's levels. Those that have no name in `names` come first."""
    used: tuple[int, ...] = ()
    """For what is no factor, the positions of the columns in `names`."""

    @classmethod
    def of_numbers(cls, node: Node, rows: CompleteRows) -> Self:
        """A kernel's landmark that adds nothing makes a column of zeros, which is left out."""
        names = rows.names(node)
        is_features = isinstance(node, Call) and node.name == "kernel"
        used = tuple(i for i in range(len(names)) if not is_features or rows[node][i].any())
        return cls(node, tuple(names[i] for i in used), used=used)

    def columns(self, rows: CompleteRows) -> Sequence[Floats]:
        values = rows[_source(self.node)[0]]
        if self.levels is None:
            return [values[i] for i in self.used]
        codes = np.array(list(self.levels))
        if not (known := np.isin(values[0], codes)).all():
            unseen = _level_name(float(values[0, known.argmin()]), rows)
            raise self.node.error(
                f"{title(self.node)} has the level {unseen!r}, which is not among those fitted: "
                f"{listing(self.levels.values())}. Leave those rows out, or fit on some of them."
            )
        return [values[0] == code for code in codes[len(codes) - len(self.names) :]]


@dataclass(frozen=True)
class _TermColumns:
    """The columns of one term: all products of those of its parts, the first varying fastest."""

    parts: tuple[_Operand, ...]
    skipped: int

    @classmethod
    def of(cls, term: Term, spanned: set[frozenset[Node]], rows: CompleteRows) -> Self:
        """A factor drops its first level where the terms so far span the rest of this one."""
        parts, rests = [], set()
        for node in term:
            if (levels := _levels(node, rows)) is None:
                parts.append(_Operand.of_numbers(node, rows))
                continue
            rests.add(rest := frozenset(term) - {node})
            names = tuple(title(node) + name for name in levels.values())
            parts.append(_Operand(node, names[rest in spanned :], levels))
        # The cells of a table of factors add up to the intercept.
        is_table = len(rests) == len(term) and rests.isdisjoint(spanned)
        skipped = is_table and frozenset() in spanned
        spanned.update([frozenset(term), *rests], [frozenset()] if is_table else [])
        return cls(tuple(parts), skipped)

    @property
    def width(self) -> int:
        return math.prod(len(part.names) for part in self.parts) - self.skipped

    @property
    def names(self) -> list[str]:
        every = product(*(part.names for part in reversed(self.parts)))
        return [":".join(reversed(names)) for names in every][self.skipped :]

    def fill(self, out: Floats, rows: CompleteRows) -> None:
        every = product(*(part.columns(rows) for part in reversed(self.parts)))
        for column, (first, *others) in zip(out, islice(every, self.skipped, None), strict=True):
            column[:] = first
            for other in others:
                column *= other


@dataclass(frozen=True)
class ModelMatrix:
    """The columns of a formula's linear terms, with the levels that were fitted."""

    intercept: bool
    terms: Mapping[str, _TermColumns]

    @classmethod
    def fit(cls, terms: Sequence[Term], intercept: bool, rows: CompleteRows) -> Self:
        spanned: set[frozenset[Node]] = {frozenset()} if intercept else set()
        design = cls(
            intercept, {label(term): _TermColumns.of(term, spanned, rows) for term in terms}
        )
        width = intercept + sum(design.widths.values())
        if width > MAX_COLUMNS:
            widest = max(design.widths, key=design.widths.__getitem__)
            raise OnlinefcError(
                f"This makes {width:,} columns, and the limit is {MAX_COLUMNS:,}. Remove or shrink "
                f"{widest}, which makes {design.widths[widest]:,}: text has one for each value."
            )
        if len(rows) <= width:
            raise OnlinefcError(
                f"There are too few rows: {len(rows)} complete, for {width} coefficients. "
                "Give more rows than coefficients, or remove terms."
            )
        return design

    @property
    def widths(self) -> dict[str, int]:
        return {term: block.width for term, block in self.terms.items()}

    @property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + [
            n for block in self.terms.values() for n in block.names
        ]

    def matrix(self, rows: CompleteRows) -> Floats:
        """The model matrix, as (columns, rows)."""
        width = self.intercept + sum(self.widths.values())
        what = f"A table of {len(rows):,} rows and {width:,} columns"
        check_memory(width * len(rows), what, "Use fewer rows or terms.")
        matrix = np.empty((width, len(rows)))
        matrix[: self.intercept] = 1
        first = int(self.intercept)
        for block in self.terms.values():
            block.fill(matrix[first : first + block.width], rows)
            first += block.width
        return matrix


def _source(node: Node) -> tuple[Node, Factor | None]:
    if isinstance(node, Call) and node.name == "factor":
        factor, (operand,) = bind(node)
        assert isinstance(factor, Factor)
        return operand, factor
    return node, None


def _levels(node: Node, rows: CompleteRows) -> dict[float, str] | None:
    """The code and name of each level, if this is a factor, text or a categorical column."""
    source, factor = _source(node)
    kind = rows.dtypes.get(source.name) if isinstance(source, Name) else None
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


def _level_name(code: float, rows: CompleteRows) -> str:
    return rows.labels.get(code) or unparse(literal(code))
