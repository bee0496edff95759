"""R's model formulas: `y ~ a + b + a:b - 1`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from onlinefc.errors import OnlinefcError
from onlinefc.expressions.parser import parse
from onlinefc.expressions.printer import unparse
from onlinefc.expressions.tree import Call, Name, Node, Number, Operation

MAX_TERMS = 1000

Term: TypeAlias = tuple[Node, ...]
"""The expressions whose interaction it is. The intercept has none."""


@dataclass(frozen=True)
class Formula:
    response: Node
    terms: tuple[Term, ...]
    """Main effects first, then pairs and so on, as in R."""
    intercept: bool = True

    def __str__(self) -> str:
        right = " + ".join(map(label, self.terms)) or "1"
        return f"{label((self.response,))} ~ {right}{'' if self.intercept else ' - 1'}"


def parse_formula(text: str, columns: Iterable[str] = ()) -> Formula:
    """The response and the terms of a formula. `.` is the columns that the response lacks.

    >>> print(parse_formula("y ~ a*b + I(c^2) - 1"))
    y ~ a + b + I(c^2) + a:b - 1
    >>> print(parse_formula("log(y) ~ . - b", ["a", "b", "y", "c"]))
    log(y) ~ a + c
    """
    tree = parse(text)
    if not isinstance(tree, Operation) or tree.operator != "~":
        raise OnlinefcError(f"A formula has the form 'response ~ terms', not {text!r}.")
    response, right = tree.operands
    used = set(response.walk())
    right = _without_dot(right, [name for name in columns if Name(name) not in used])
    terms = _add([()], right, adding=True)
    order = {node: i for i, node in reversed(list(enumerate(right.walk())))}
    ordered = [tuple(sorted(term, key=order.__getitem__)) for term in terms if term]
    if (response,) in ordered:
        raise response.error("The response cannot also be a term.")
    return Formula(response, tuple(sorted(ordered, key=len)), intercept=() in terms)


def label(term: Term) -> str:
    """A term as it would be written."""
    return ":".join(
        f"({unparse(node)})" if isinstance(node, Operation) else unparse(node) for node in term
    )


def title(node: Node) -> str:
    """An expression as results name it: a plain column has no backticks."""
    return node.name if isinstance(node, Name) else unparse(node)


def arithmetic(node: Node) -> Node:
    """The expression without `I(…)`, which only shields arithmetic from the formula."""
    if isinstance(node, Call) and node.name == "I" and len(node.children) == 1:
        return arithmetic(node.children[0])
    return node.map(arithmetic)


def _without_dot(node: Node, columns: list[str]) -> Node:
    if node == Name("."):
        if not columns:
            raise node.error("There is no other column for '.' to stand for.")
        names = tuple(Name(name, place=node.place) for name in columns)
        return Operation("+", names, place=node.place)
    if isinstance(node, Operation) and node.operator in ("+", "-", "*", ":", "^"):
        return node.map(lambda child: _without_dot(child, columns))
    return node


def _add(terms: list[Term], node: Node, adding: bool) -> list[Term]:
    """The terms with those of the node added or removed, from left to right."""
    match node:
        case Operation("+" | "-" as sign, (*before, last)):
            for left in before:
                terms = _add(terms, left, adding)
            return _add(terms, last, adding == (sign == "+"))
        case Number(0):
            return _add(terms, Number(1), not adding)
    changed = _expand(node)
    if adding:
        return _distinct([*terms, *changed], node)
    removed = set(map(frozenset, changed))
    if not isinstance(node, Number) and removed.isdisjoint(map(frozenset, terms)):
        raise node.error("There is no such term to remove. For a difference, write I(a - b).")
    return [term for term in terms if frozenset(term) not in removed]


def _expand(node: Node) -> list[Term]:
    match node:
        case Number(1):
            return [()]
        case Operation("+" | "-", _):
            return _add([], node, adding=True)
        case Operation(":", (left, right)):
            return _crossed(_expand(left), _expand(right), node)
        case Operation("*", (left, right)):
            first, second = _expand(left), _expand(right)
            return _distinct([*first, *second, *_crossed(first, second, node)], node)
        case Operation("^", (Operation("+", _) as left, Number(power))) if power in range(1, 10):
            terms = base = _expand(left)
            for _ in range(int(power) - 1):
                terms = _distinct([*terms, *_crossed(terms, base, node)], node)
            return terms
        case Operation("^" | "/", _) | Number():
            raise node.error("Between a formula's terms this is not arithmetic. Put it in I(…).")
        case Operation("~", _):
            raise node.error("A formula has one '~'.")
    return [(node,)]


def _crossed(first: list[Term], second: list[Term], node: Node) -> list[Term]:
    return _distinct([tuple(dict.fromkeys(a + b)) for a in first for b in second], node)


def _distinct(terms: list[Term], node: Node) -> list[Term]:
    found: dict[frozenset[Node], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > MAX_TERMS:
            raise node.error(f"This makes more than {MAX_TERMS:,} terms, the limit.")
    return list(found.values())
