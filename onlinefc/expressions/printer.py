"""Tree to text that parses back to the same tree."""

from onlinefc.expressions.tokens import BINARY, PLAIN_NAME, RESERVED, UNARY
from onlinefc.expressions.tree import Call, Name, Node, Number, Operation, Reserved, Text, Vector

_UNSPACED = ("/", "^", ":")
_WORDS = {*BINARY, *UNARY, *RESERVED}


def unparse(node: Node) -> str:
    """The text of a tree.

    >>> from onlinefc.expressions import parse
    >>> unparse(parse("fs( (tday)/24,nharmonics = 4 )*(1-x)"))
    'fs(tday/24, nharmonics=4) * (1 - x)'
    """
    match node:
        case Number(value):
            return repr(float(value)).removesuffix(".0")
        case Text(value):
            return _quoted(value, '"')
        case Name(name):
            return _name(name)
        case Reserved(word):
            return word
        case Vector(items):
            return f"[{', '.join(map(unparse, items))}]"
        case Call(name, arguments, keywords):
            named = (f"{_name(key)}={unparse(value)}" for key, value in keywords)
            return f"{_name(name)}({', '.join([*map(unparse, arguments), *named])})"
        case Operation(operator, (operand,)):
            return ("not " if operator == "not" else operator) + _above(operand, UNARY[operator])
        case Operation(operator, (left, right)):
            rank = BINARY[operator]
            groups_left = operator != "^" and rank != BINARY["<"]
            joint = operator if operator in _UNSPACED else f" {operator} "
            return _above(left, rank - groups_left) + joint + _above(right, rank)
    raise TypeError(node)


def _above(node: Node, floor: int) -> str:
    """The node's text, in brackets unless it binds more tightly than `floor`."""
    if isinstance(node, Operation):
        ranks = UNARY if len(node.operands) == 1 else BINARY
        if ranks[node.operator] <= floor:
            return f"({unparse(node)})"
    return unparse(node)


def _name(name: str) -> str:
    plain = PLAIN_NAME.fullmatch(name) and name not in _WORDS
    return name if plain else _quoted(name, "`")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
