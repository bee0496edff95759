"""A list of trees as a list of steps, in which what they share appears once."""

from dataclasses import dataclass

import numpy as np

from onlinefc.data import code_of
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import (
    RESERVED,
    Call,
    Function,
    Name,
    Node,
    Number,
    Operation,
    Reserved,
    Text,
    function_of,
)
from onlinefc.features.binding import bind, built, placed
from onlinefc.features.elementwise import combine
from onlinefc.transforms import Among, Columns, Context, Kind, Transform

_NO_ROWS = Context(0, 0, np.zeros(1, dtype=np.int64), {})


@dataclass(frozen=True, eq=False)
class Step:
    node: Node
    action: Columns | str | Transform | Function
    """A constant, a variable's name, or what to apply to the operands."""
    operands: tuple[int, ...] = ()
    variables: frozenset[str] = frozenset()
    """All the variables that the result depends on."""
    may_be_shared: bool = True
    """Whether the result follows from the variables and the calendar, and so not the readings."""


class StepOrder:
    """Steps in an order in which each comes after its operands."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._positions: dict[Node, int] = {}

    def add(self, node: Node) -> int:
        """Plan a tree, and give the position of its last step."""
        position = self._positions.get(node)
        if position is None:
            step = self._step(node)
            position = self._positions[node] = len(self.steps)
            self.steps.append(step)
        return position

    def _step(self, node: Node) -> Step:
        match node:
            case Number(number):
                return _constant(node, number)
            case Text(text):
                return _constant(node, code_of(text), is_text=True)
            case Reserved(word):
                return _constant(node, float(RESERVED[word]))
            case Name(name):
                return Step(node, name, variables=frozenset([name]))
            case Operation("%in%", (left, right)):
                return self._applied(node, built(Among, node, {"levels": right}), (left,))
            case _ if function := function_of(node):
                return self._applied(node, function, node.children)
            case Call():
                return self._applied(node, *bind(node))
        raise node.error(
            "A list, a range or a formula cannot stand here. Give each column an input of its own, "
            "and write an interaction as a product."
        )

    def _applied(self, node: Node, action: Transform | Function, trees: tuple[Node, ...]) -> Step:
        operands = tuple(map(self.add, trees))
        steps = [self.steps[position] for position in operands]
        fixed = [s.action for s in steps if isinstance(s.action, Columns) and not s.action.is_text]
        if len(fixed) == len(steps) and not isinstance(action, Transform):
            try:
                return Step(node, combine(action, fixed, _NO_ROWS))
            except OnlinefcError as error:
                raise placed(error, node) from None
        # A built-in transform reads the output through an operand, unless it has none.
        may_be_shared = all(s.may_be_shared for s in steps) and (
            not isinstance(action, Transform)
            or (action.is_built_in() and (len(steps) > 0 or not action.stateful))
        )
        variables = frozenset().union(*(s.variables for s in steps))
        return Step(node, action, operands, variables, may_be_shared)


def _constant(node: Node, value: float, is_text: bool = False) -> Step:
    return Step(node, Columns(np.full((1, 1, 1), value), Kind.CONSTANT, is_text=is_text))
