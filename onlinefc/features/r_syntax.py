"""Calls as they are written for R's onlineforecast."""

from dataclasses import replace

from onlinefc.expressions import Call, Name, Node, constant

HINTS = {
    **dict.fromkeys(["bs", "ns"], " Write bspline(x, df=4)."),
    **dict.fromkeys(["C", "as.factor"], " Write factor(x)."),
    "poly": " Give x, x^2 and so on a term each, or write bspline(x, df=4).",
    "offset": " Subtract it from the response instead: I(y - x) ~ ….",
    **dict.fromkeys(["list", "cbind"], " Give each column an input of its own."),
    "make_tday": " Write tday: it is built in.",
    "make_periodic": " Write tday, tweek or elapsed: they are built in.",
    "make_input": " Write the column's name alone.",
}
"""What to write in place of an R function that has no twin here."""

_SPELLINGS = {"Boundary.knots": "boundary_knots", "bknots": "boundary_knots", "perlen": "period"}
_SPLINE_ORDER = ("Boundary.knots", "intercept", "df", "knots", "degree", "bknots", "periodic")


def translated(call: Call) -> Call:
    """The call with our own name and arguments. Its children are the same objects."""
    name, arguments, named = call.name, call.arguments, dict(call.keywords)
    operands = 0 if named.keys() & {"x", "X"} else 1
    if name in ("bspline", "pbspline"):
        rest = arguments[operands:]
        free = [key for key in _SPLINE_ORDER if key not in named]
        if 0 < len(rest) <= len(free) and _opens_r_order(rest[0]):
            arguments, named = arguments[:operands], dict(zip(free, rest, strict=False)) | named
        if "periodic" in named and _flag(named.pop("periodic"), "periodic"):
            name = "pbspline"
    elif name == "lp":
        # The state is always kept, so that any split into updates equals one fit.
        if "usestate" in named:
            _flag(named.pop("usestate"), "usestate")
        elif len(arguments) > operands and isinstance(constant(arguments[-1]), bool):
            arguments = arguments[:-1]
    keywords: dict[str, Node] = {}
    for key, value in named.items():
        key = _SPELLINGS.get(key, key)
        if key not in keywords or value != Name("NA"):
            keywords[key] = value
    return replace(call, name=name, arguments=arguments, keywords=tuple(keywords.items()))


def _opens_r_order(node: Node) -> bool:
    """Whether a spline's first argument is R's boundary or intercept. Ours is a single `df`."""
    value = constant(node)
    is_pair = isinstance(value, tuple) and len(value) == 2
    return is_pair or isinstance(value, bool) or node == Name("NA")


def _flag(node: Node, name: str) -> bool:
    value = constant(node)
    if not isinstance(value, bool):
        raise node.error(f"{name} must be TRUE or FALSE.")
    return value
