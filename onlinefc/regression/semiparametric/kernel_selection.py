"""Chooses the variables of a kernel model, one move at a time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from onlinefc.errors import unknown
from onlinefc.expressions import Call, Formula, Node, title
from onlinefc.kernels import is_kernel, read_kernel
from onlinefc.regression.points import Grams
from onlinefc.regression.semiparametric.kernel_fit import KernelFit
from onlinefc.regression.semiparametric.terms import all_inputs
from onlinefc.regression.summaries import summary_of, table_text
from onlinefc.regression.table_reader import TableLike, TableReader, formula_of

_CRITERIA = ("aic", "aicc", "bic", "loo_mse")
_DIRECTIONS = ("both", "backward", "forward")


@dataclass(frozen=True)
class KernelStep:
    """One model on the path."""

    formula: str
    selected: list[str]
    score: float
    candidates: dict[str, float]
    """The score of each move tried from here, such as `-Ta` or `+wind`."""


@dataclass(frozen=True, repr=False)
class KernelSelection:
    """The result of `step_kspm`."""

    selected: list[str]
    steps: list[KernelStep]
    fit: KernelFit
    criterion: str

    def __repr__(self) -> str:
        moves = [min(s.candidates, key=s.candidates.__getitem__) for s in self.steps[:-1]]
        path = pd.DataFrame(
            {self.criterion: [f"{step.score:.7g}" for step in self.steps]}, ["start", *moves]
        )
        return summary_of(table_text("Steps", path), f"Selected: {self.fit.formula}")


def step_kspm(
    formula: str,
    frame: TableLike,
    direction: Literal["both", "backward", "forward"] = "both",
    start: Iterable[str] | None = None,
    keep: Iterable[str] = (),
    criterion: Literal["aic", "aicc", "bic", "loo_mse"] = "aic",
    *,
    grams: Grams | None = None,
) -> KernelSelection:
    """Add or remove one variable at a time, for as long as the best move lowers the criterion.

    Args:
        formula: The largest model. Every candidate is fitted on its complete rows, with the
            penalties and the kernel parameters that are left out estimated anew.
        frame: The table.
        direction: Whether moves remove ("backward"), add ("forward") or do "both".
        start: The first model's variables. By default all, or going forward none.
        keep: Variables that are in every model.
        criterion: What to lower.
        grams: As in `kspm`.
    """
    if direction not in _DIRECTIONS:
        raise unknown("direction", direction, _DIRECTIONS)
    if criterion not in _CRITERIA:
        raise unknown("criterion", criterion, _CRITERIA)
    parsed = formula_of(formula, frame)
    reader, rows = TableReader.fit(frame, parsed.response, all_inputs(parsed))
    names = list(
        dict.fromkeys(title(v) for term in parsed.terms for node in term for v in _variables(node))
    )
    kept = _chosen(keep, names)
    current = kept | _chosen(
        (() if direction == "forward" else names) if start is None else start, names
    )
    best: KernelFit | None = None
    scores: dict[frozenset[str], float] = {}

    def score(selected: frozenset[str]) -> float:
        nonlocal best
        if selected not in scores:
            fit = KernelFit(_restricted(parsed, selected), reader, rows, None, grams)
            value = float(getattr(fit, criterion))
            value = math.inf if math.isnan(value) else value
            if best is None or value < min(scores.values()):
                best = fit
            scores[selected] = value
        return scores[selected]

    steps = []
    while True:
        moves = {
            ("-" if name in current else "+") + name: current ^ {name}
            for name in names
            if name not in kept and direction != ("forward" if name in current else "backward")
        }
        selected = [name for name in names if name in current]
        step = KernelStep(
            str(_restricted(parsed, current)),
            selected,
            score(current),
            {move: score(candidate) for move, candidate in moves.items()},
        )
        steps.append(step)
        if min(step.candidates.values(), default=math.inf) >= step.score:
            assert best is not None
            return KernelSelection(selected, steps, best, criterion)
        current = min(moves.values(), key=score)


def _chosen(given: Iterable[str], names: list[str]) -> frozenset[str]:
    chosen = frozenset([given] if isinstance(given, str) else given)
    for name in chosen.difference(names):
        raise unknown("variable", name, names)
    return chosen


def _variables(node: Node) -> tuple[Node, ...]:
    """A kernel's variables. Anything else, a Gram matrix too, is chosen as a whole."""
    return (read_kernel(node).variables if is_kernel(node) else ()) or (node,)


def _restricted(formula: Formula, selected: frozenset[str]) -> Formula:
    """The formula with only these variables. A term goes when any part of it is empty."""

    def narrowed(node: Node) -> Node:
        if not (isinstance(node, Call) and is_kernel(node)):
            return node
        gone = [v for v in _variables(node) if title(v) not in selected]
        return replace(node, arguments=tuple(a for a in node.arguments if a not in gone))

    terms = [
        tuple(dict.fromkeys(map(narrowed, term)))
        for term in formula.terms
        if all(any(title(v) in selected for v in _variables(node)) for node in term)
    ]
    return replace(formula, terms=tuple(dict.fromkeys(terms)))
