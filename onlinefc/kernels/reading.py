"""Tree to kernel, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from onlinefc.errors import listing, suggestion
from onlinefc.expressions import Call, Name, Node, Operation, Text, constant, literal
from onlinefc.kernels.algebra import KernelSum
from onlinefc.kernels.base import Kernel
from onlinefc.kernels.distance import Equality, Gaussian, InverseQuadratic
from onlinefc.kernels.dot import Linear, Polynomial, Sigmoid
from onlinefc.kernels.gram import Gram
from onlinefc.kernels.stationary import ExpQuad, Matern32, Matern52, Periodic

KERNELS: dict[str, type[Kernel]] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "gaussian": Gaussian,
    "sigmoid": Sigmoid,
    "inverse_quadratic": InverseQuadratic,
    "equality": Equality,
    "matern32": Matern32,
    "matern52": Matern52,
    "expquad": ExpQuad,
    "periodic": Periodic,
    "gram": Gram,
}
MAX_TERMS = 64
MAX_DEGREE = 20
_LEAST, _MOST = 1e-100, 1e100


def is_kernel(node: Node) -> bool:
    return isinstance(node, Call) and node.name in KERNELS


def split_kernel(call: Call) -> tuple[list[Node], dict[str, Node]]:
    """A kernel's variables, and its other arguments by name."""
    kind, variables, named = KERNELS[call.name], [], dict(call.keywords)
    unnamed = (name for name in kind.parameters if name not in named)
    for argument in call.arguments:
        if kind is Gram or not _is_constant(argument):
            variables.append(argument)
        elif name := next(unnamed, None):
            named[name] = argument
        else:
            raise argument.error(f"Expected a variable. {call.name} takes no further number.")
    return variables, named


def read_kernel(node: Node) -> Kernel:
    """One kernel, such as `gaussian(Ta, tday, rho=2)`."""
    if not isinstance(node, Call) or node.name not in KERNELS:
        hint = suggestion(node.name, KERNELS) if isinstance(node, Call) else ""
        raise node.error(
            f"Expected a kernel, such as gaussian(Ta), or a sum or product of kernels.{hint} "
            f"Known: {listing(KERNELS)}."
        )
    kind, (variables, named) = KERNELS[node.name], split_kernel(node)
    scale = constant(named.pop("scale")) if "scale" in named else kind.standardises
    if not isinstance(scale, bool):
        raise node.error("scale must be TRUE or FALSE.")
    if kind is Gram:
        if len(variables) != 1 or not isinstance(variables.pop(), Name | Text):
            raise node.error("gram takes one name, as in gram(K) with grams={'K': matrix}.")
    elif not variables:
        raise node.error(f"{node.name} needs a variable, as in {node.name}(Ta).")
    if kind is Periodic and len(variables) > 1:
        raise node.error("periodic takes one variable. Multiply two for more.")
    values = {name: _value(node, name, argument) for name, argument in named.items()}
    return kind(node, tuple(variables), values, scale and kind not in (Gram, Equality))


def read_sum(*trees: Node) -> tuple[KernelSum, list[range]]:
    """Sums and products of kernels as one sum, and which of its terms each tree makes."""
    kernels: list[Kernel] = []

    def expand(node: Node) -> list[tuple[int, ...]]:
        match node:
            case Operation("+", (left, right)):
                terms = expand(left) + expand(right)
            case Operation("*" | ":" | "%**%", (left, right)):
                first, second = expand(left), expand(right)
                terms = [a + b for a in first for b in second]
            case _:
                kernels.append(read_kernel(node))
                terms = [(len(kernels) - 1,)]
        if len(terms) > MAX_TERMS:
            raise node.error(f"This multiplies out to more than {MAX_TERMS} terms, the limit.")
        return terms

    terms: list[tuple[int, ...]] = []
    spans = []
    for tree in trees:
        first = len(terms)
        terms += expand(tree)
        spans.append(range(first, len(terms)))
    return KernelSum(tuple(kernels), tuple(terms)), spans


def written(tree: Node, kernels: Sequence[Kernel]) -> Node:
    """The tree that these kernels were read from, with their present parameters written in."""
    return _written(tree, iter(kernels))


def _written(node: Node, kernels: Iterator[Kernel]) -> Node:
    if not isinstance(node, Call):
        return node.map(lambda child: _written(child, kernels))
    kernel = next(kernels)
    keywords = {name: literal(value) for name, value in kernel.values.items()}
    keywords |= {name: value for name, value in node.keywords if name == "scale"}
    arguments = kernel.variables or node.arguments
    return replace(node, arguments=arguments, keywords=tuple(keywords.items()))


def _is_constant(node: Node) -> bool:
    return not any(isinstance(part, Name | Call) for part in node.walk())


def _value(call: Call, name: str, argument: Node) -> float:
    known = list(dict.fromkeys([*KERNELS[call.name].parameters, "eta", "scale"]))
    if name not in known:
        raise argument.error(
            f"{call.name} has no argument {name!r}.{suggestion(name, known)} "
            f"It takes: {listing(known)}."
        )
    value = constant(argument)
    if not isinstance(value, float):
        raise argument.error(f"{name} must be a number. Leave it out to have it estimated.")
    if name == "d":
        if not (value.is_integer() and 1 <= value <= MAX_DEGREE):
            raise argument.error(f"d must be a whole number from 1 to {MAX_DEGREE}.")
    elif (call.name, name) == ("polynomial", "gamma"):
        if value < 0:
            raise argument.error("gamma must be at least 0.")
    elif (call.name, name) != ("sigmoid", "gamma") and not _LEAST <= value <= _MOST:
        raise argument.error(f"{name} must be above 0 (from {_LEAST:g} to {_MOST:g}).")
    return value
