"""The numbers in a tree that can be named, and so tuned."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Call, Node, constant, literal
from onlinefc.features.binding import split_call
from onlinefc.features.evaluation import Features
from onlinefc.kernels import is_kernel, split_kernel
from onlinefc.transforms import TRANSFORMS


class InputParameters:
    """The parameters of named inputs, by their full names, such as "Ta__a1"."""

    def __init__(self, trees: Mapping[str, Node]) -> None:
        self.trees = trees
        self.values: dict[str, float] = {}
        self.owners: dict[str, str] = {}
        """The input that each parameter is in."""
        for name, tree in trees.items():
            for key, value in parameters(tree).items():
                self.values[f"{name}__{key}"], self.owners[f"{name}__{key}"] = value, name

    def tree(self, name: str, values: Mapping[str, float]) -> Node:
        """An input with those of these parameters that are its own."""
        own = {k.removeprefix(f"{name}__"): v for k, v in values.items() if self.owners[k] == name}
        return with_parameters(self.trees[name], own) if own else self.trees[name]

    def objection(self, parameter: str, value: float) -> OnlinefcError | None:
        """Why a parameter cannot have this value, if it cannot."""
        try:
            Features([self.tree(self.owners[parameter], {parameter: value})])
        except OnlinefcError as error:
            return error
        return None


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
    keys = {id(argument): key for key, argument in _named_arguments(node).items()}

    def change(child: Node) -> Node:
        key = keys.get(id(child))
        old = None if key is None else _number(child)
        if key is None or old is None:
            return _rewrite(child, choose, seen)
        seen[key] += 1
        new = choose(key if seen[key] == 1 else f"{key}_{seen[key]}", old)
        return child if new == old else replace(literal(float(new)), place=child.place)

    return node.map(change)


def _named_arguments(call: Call) -> dict[str, Node]:
    if call.name in TRANSFORMS:
        return split_call(call)[1]
    return split_kernel(call)[1] if is_kernel(call) else dict(call.keywords)


def _number(node: Node) -> float | None:
    try:
        value = constant(node)
    except OnlinefcError:
        return None
    return value if isinstance(value, float) else None
