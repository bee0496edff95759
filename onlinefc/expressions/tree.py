"""The frozen tree of an expression. Nodes are equal when they mean the same."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from onlinefc.errors import OnlinefcError

_SHOWN_EACH_SIDE = 60
_BLANKS = str.maketrans("\n\r\t", "   ")


class ExpressionError(OnlinefcError):
    """A mistake whose message quotes the expression and marks the place."""


@dataclass(frozen=True)
class Place:
    """Where in the user's text something stands."""

    text: str = ""
    start: int = 0
    end: int = 0

    def error(self, message: str) -> OnlinefcError:
        """An error that quotes the text and marks this place."""
        if not self.text:
            return OnlinefcError(message)
        first = max(0, self.start - _SHOWN_EACH_SIDE)
        shown = self.text[first : self.start + _SHOWN_EACH_SIDE].translate(_BLANKS)
        marks = "^" * max(1, min(self.end - self.start, _SHOWN_EACH_SIDE))
        return ExpressionError(f"{message}\n    {shown}\n    {' ' * (self.start - first)}{marks}")


@dataclass(frozen=True)
class Node:
    place: Place = field(default=Place(), compare=False, repr=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        """The nodes directly below, in the order of the text."""
        return ()

    def map(self, change: Callable[["Node"], "Node"]) -> "Node":
        """This node with each child changed."""
        return self

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def error(self, message: str) -> OnlinefcError:
        return self.place.error(message)


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Name(Node):
    """A column."""

    name: str


@dataclass(frozen=True)
class Reserved(Node):
    """`pi`, `TRUE` or `FALSE`. In backticks these are names."""

    word: str


@dataclass(frozen=True)
class Vector(Node):
    """`[1, 2]`, or R's `c(1, 2)`."""

    items: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.items

    def map(self, change: Callable[[Node], Node]) -> "Vector":
        return replace(self, items=tuple(map(change, self.items)))


@dataclass(frozen=True)
class Operation(Node):
    """An operator with one operand or two. Each operator has one spelling here."""

    operator: str
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def map(self, change: Callable[[Node], Node]) -> "Operation":
        return replace(self, operands=tuple(map(change, self.operands)))


@dataclass(frozen=True)
class Call(Node):
    name: str
    arguments: tuple[Node, ...] = ()
    keywords: tuple[tuple[str, Node], ...] = ()

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments + tuple(value for _, value in self.keywords)

    def map(self, change: Callable[[Node], Node]) -> "Call":
        return replace(
            self,
            arguments=tuple(map(change, self.arguments)),
            keywords=tuple((key, change(value)) for key, value in self.keywords),
        )


def called(trees: Iterable[Node]) -> set[str]:
    """The names of the functions and transforms that these trees call."""
    return {node.name for tree in trees for node in tree.walk() if isinstance(node, Call)}
