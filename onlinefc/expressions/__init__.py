"""Text to tree, and back."""

from onlinefc.expressions.constants import Constant, constant, literal
from onlinefc.expressions.parser import parse
from onlinefc.expressions.printer import unparse
from onlinefc.expressions.tree import (
    Call,
    ExpressionError,
    Name,
    Node,
    Number,
    Operation,
    Reserved,
    Text,
    Vector,
    called,
)

__all__ = [
    "Call",
    "Constant",
    "ExpressionError",
    "Name",
    "Node",
    "Number",
    "Operation",
    "Reserved",
    "Text",
    "Vector",
    "called",
    "constant",
    "literal",
    "parse",
    "unparse",
]
