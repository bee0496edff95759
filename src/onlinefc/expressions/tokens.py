"""The words and operators of the language."""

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
    **dict.fromkeys(["%%", "%**%"], 8),
    ":": 9,
    "^": 11,
}
UNARY = {"not": 4, "-": 10, "+": 10}
_SPELLINGS = {"**": "^", "|": "or", "||": "or", "&": "and", "&&": "and", "!": "not", "%": "%%"}

PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?
    |(?P<symbol>%\*\*%|%%|\*\*|[<>=!]=|&&|\|\||[-+*/^:~<>=!&|%(),\[\]]|(?:and|or|not)(?![\w.]))
    |(?P<name>{PLAIN_NAME.pattern})
    |(?P<quoted>`(?:[^`]|``)+`)
    |(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*')""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str  # number, symbol, name, text or end
    value: str
    place: Place


def tokenize(text: str) -> list[Token]:
    tokens = []
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            character = text[position]
            raise Place(text, position, position + 1).error(
                "This quote is never closed."
                if character in "`\"'"
                else f"Unexpected {character!r}. Put a name with such characters in `backticks`."
            )
        kind = str(match.lastgroup)
        value = match[kind]
        if kind in ("quoted", "text"):
            value = value[1:-1].replace(value[0] * 2, value[0])
        elif kind == "symbol":
            value = _SPELLINGS.get(value, value)
        if kind != "space":
            place = Place(text, position, match.end())
            tokens.append(Token("name" if kind == "quoted" else kind, value, place))
        position = match.end()
    return [*tokens, Token("end", "", Place(text, position, position + 1))]
