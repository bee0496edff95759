"""Text to tree, and back."""

from onlinefc.expressions.constants import Constant, constant, literal
from onlinefc.expressions.formula import Formula, Term, arithmetic, label, parse_formula, title
from onlinefc.expressions.functions import FUNCTIONS, Function, function_of
from onlinefc.expressions.parser import parse
from onlinefc.expressions.printer import unparse
from onlinefc.expressions.tokens import RESERVED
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
    "FUNCTIONS",
    "RESERVED",
    "Call",
    "Constant",
    "ExpressionError",
    "Formula",
    "Function",
    "Name",
    "Node",
    "Number",
    "Operation",
    "Reserved",
    "Term",
    "Text",
    "Vector",
    "arithmetic",
    "called",
    "constant",
    "function_of",
    "label",
    "literal",
    "parse",
    "parse_formula",
    "title",
    "unparse",
]
