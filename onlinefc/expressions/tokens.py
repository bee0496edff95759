"""The words and operators of the language."""

import math
import re
from dataclasses import dataclass

from onlinefc.expressions.tree import Place

# R's order, so that expressions written for it keep their meaning.
BINARY = {
    "~": 1,
    "or": 2,
    "and": 3,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], 5),
    **dict.fromkeys(["+", "-"], 6),
    **dict.fromkeys(["*", "/"], 7),
    **dict.fromkeys(["%%", "%/%", "%in%", "%**%"], 8),
    ":": 9,
    "^": 11,
}
UNARY = {"not": 4, "-": 10, "+": 10}
_SPELLINGS = {"**": "^", "|": "or", "||": "or", "&": "and", "&&": "and", "!": "not", "%": "%%"}
RESERVED = {"pi": math.pi, "TRUE": True, "FALSE": False}
_IN_BACKTICKS = "Put a name with such characters in `backticks`."
_MISTAKES = {
    "$": f"Unexpected '$'. Name the column alone: Ta, not D$Ta. {_IN_BACKTICKS}",
    "%*%": "The product of two inputs is %**%, or *.",
    "::": "Leave out the package's name.",
    **dict.fromkeys("`\"'", "This quote is never closed."),
}

PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?
    |(?P<mistake>%\*%|::)
    |(?P<symbol>%(?:\*\*|/|in)?%|\*\*|[<>=!]=|&&|\|\||[-+*/^:~<>=!&|%(),\[\]])
    |(?P<name>{PLAIN_NAME.pattern}|\.)
    |(?P<quoted>`(?:[^`]|``)+`)
    |(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*')
    |(?P<stray>.)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str  # number, symbol, reserved, name, text or end
    value: str
    place: Place

    def is_symbol(self, symbol: str) -> bool:
        return self.kind == "symbol" and self.value == symbol


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        value, place = match[kind], Place(text, *match.span())
        if kind in ("mistake", "stray"):
            raise place.error(_MISTAKES.get(value, f"Unexpected {value!r}. {_IN_BACKTICKS}"))
        if kind in ("quoted", "text"):
            value = value[1:-1].replace(value[0] * 2, value[0])
        elif kind == "symbol" or value in BINARY or value in UNARY:
            kind, value = "symbol", _SPELLINGS.get(value, value)
        elif value in RESERVED:
            kind = "reserved"
        if kind != "space":
            tokens.append(Token("name" if kind == "quoted" else kind, value, place))
    return [*tokens, Token("end", "", Place(text, len(text), len(text) + 1))]
