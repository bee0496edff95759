"""Text to tree, by precedence climbing. Nothing is ever run as Python."""

import math
import re
from functools import lru_cache

from onlinefc.errors import OnlinefcError
from onlinefc.expressions.tokens import BINARY, UNARY, Token, tokenize
from onlinefc.expressions.tree import (
    Call,
    Name,
    Node,
    Number,
    Operation,
    Place,
    Reserved,
    Text,
    Vector,
)

MAX_LENGTH = 200_000
MAX_DEPTH = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(text: str) -> Node:
    """The tree of an expression or a formula.

    >>> parse("lp(Ta, a1=0.9)")
    Call(name='lp', arguments=(Name(name='Ta'),), keywords=(('a1', Number(value=0.9)),))
    """
    if not isinstance(text, str):
        kind = type(text).__name__
        raise OnlinefcError(f"An expression or a formula is text, in quotes, not {kind}.")
    if len(text) > MAX_LENGTH:
        raise OnlinefcError(f"An expression may have at most {MAX_LENGTH:,} characters.")
    if _SURROGATE.search(text):
        raise OnlinefcError(f"The expression {text[:80]!r} holds something that is no character.")
    return _parse(text)


@lru_cache(maxsize=1024)
def _parse(text: str) -> Node:
    parser = _Parser(tokenize(text))
    tree = parser.expression(0, 0)
    if parser.next.kind != "end":
        raise parser.unexpected("an operator or the end")
    return tree


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def skip(self, symbol: str) -> bool:
        found = self.next.is_symbol(symbol)
        self.position += found
        return found

    def since(self, first: Token) -> Place:
        return Place(first.place.text, first.place.start, self.tokens[self.position - 1].place.end)

    def unexpected(self, wanted: str) -> OnlinefcError:
        found = "the end" if self.next.kind == "end" else repr(self.next.value)
        return self.next.place.error(f"Expected {wanted}, but found {found}.")

    def expression(self, floor: int, depth: int) -> Node:
        """Everything that binds more tightly than `floor`."""
        first = self.next
        if depth > MAX_DEPTH:
            raise first.place.error(f"An expression may nest or chain at most {MAX_DEPTH} deep.")
        left = self.operand(depth)
        while self.next.kind == "symbol" and BINARY.get(self.next.value, 0) > floor:
            operator = self.take().value
            if BINARY[operator] == BINARY["<"] and _is_comparison(left, self.since(first)):
                raise left.error("Comparisons do not chain: write (a < b) and (b < c).")
            depth += 1
            right = self.expression(BINARY[operator] - (operator == "^"), depth)
            left = Operation(operator, (left, right), place=self.since(first))
        return left

    def operand(self, depth: int) -> Node:
        first = self.next
        if self.skip("("):
            inner = self.expression(0, depth + 1)
            if not self.skip(")"):
                raise self.unexpected("')'")
            return inner
        if self.skip("["):
            return self.call(first, "c", "]", depth)
        if first.kind == "symbol" and first.value in UNARY:
            inner = self.expression(UNARY[self.take().value], depth + 1)
            return Operation(first.value, (inner,), place=self.since(first))
        if first.kind in ("symbol", "end"):
            raise self.unexpected("a name or a number")
        self.take()
        if first.kind == "number":
            if math.isinf(float(first.value)):
                raise first.place.error("This number is too large.")
            return Number(float(first.value), place=first.place)
        if first.kind == "text":
            return Text(first.value, place=first.place)
        if first.kind == "reserved":
            return Reserved(first.value, place=first.place)
        if self.skip("("):
            return self.call(first, first.value, ")", depth)
        return Name(first.value, place=first.place)

    def call(self, first: Token, name: str, closing: str, depth: int) -> Node:
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        while not self.skip(closing):
            token = self.next
            is_name = token.kind in ("name", "reserved")
            is_named = is_name and self.tokens[self.position + 1].is_symbol("=")
            if is_named and name == "c":  # R lets a list's items have names, which mean nothing
                self.position += 2
                arguments.append(self.expression(0, depth + 1))
            elif is_named:
                if token.value in keywords:
                    raise token.place.error(f"The argument {token.value!r} is given twice.")
                self.position += 2
                keywords[token.value] = self.expression(0, depth + 1)
            else:
                arguments.append(self.expression(0, depth + 1))
            if not self.skip(",") and not self.next.is_symbol(closing):
                raise self.unexpected(f"',' or {closing!r}")
        if name == "c":
            return Vector(tuple(arguments), place=self.since(first))
        return Call(name, tuple(arguments), tuple(keywords.items()), place=self.since(first))


def _is_comparison(node: Node, place: Place) -> bool:
    """Whether the node is a comparison with no brackets around it."""
    return (
        isinstance(node, Operation)
        and BINARY.get(node.operator) == BINARY["<"]
        and node.place.start == place.start
    )
