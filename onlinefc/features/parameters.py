"""The numbers in a tree that can be named, and so tuned."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Call, Node, constant, literal
from onlinefc.features.binding import split_call
from onlinefc.transforms import TRANSFORMS


def parameters(tree: Node) -> dict[str, float]:
    """Each argument that is one number, in the order of the text.

    >>> from onlinefc.expressions import parse
    >>> parameters(parse("lp(lp(Ta, 0.9), a1=0.5)"))
    {'a1': 0.9, 'a1_2': 0.5}
    """
    found: dict[str, float] = {}
    _rewrite(tree, found.setdefault, Counter())
    return found


def with_parameters(tree: Node, values: Mapping[str, float]) -> Node:
    """The tree with these of its parameters changed."""
    return _rewrite(tree, values.get, Counter())


def _rewrite(node: Node, choose: Callable[[str, float], float], seen: Counter[str]) -> Node:
    if not isinstance(node, Call):
        return node.map(lambda child: _rewrite(child, choose, seen))
    named = split_call(node)[1].items() if node.name in TRANSFORMS else node.keywords
    keys = {id(argument): key for key, argument in named}

    def change(child: Node) -> Node:
        key = keys.get(id(child))
        old = None if key is None else _number(child)
        if key is None or old is None:
            return _rewrite(child, choose, seen)
        seen[key] += 1
        new = choose(key if seen[key] == 1 else f"{key}_{seen[key]}", old)
        return child if new == old else replace(literal(float(new)), place=child.place)

    return node.map(change)


def _number(node: Node) -> float | None:
    try:
        value = constant(node)
    except OnlinefcError:
        return None
    return value if isinstance(value, float) else None
