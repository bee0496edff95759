"""Splits a formula into its linear terms and its kernel terms."""

from onlinefc.errors import suggestion
from onlinefc.expressions import FUNCTIONS, Call, Formula, Node, Term
from onlinefc.kernels import KERNELS, KernelSum, is_kernel, read_kernel
from onlinefc.regression.model_matrix import inputs_of
from onlinefc.regression.points import variables_of
from onlinefc.transforms import TRANSFORMS


def split(formula: Formula) -> tuple[list[Term], list[Term], KernelSum]:
    """The linear terms, the kernel terms, and the latter as a sum."""
    linear: list[Term] = []
    curved: list[Term] = []
    for term in formula.terms:
        others = [node for node in term if not is_kernel(node)]
        for node in others:
            known = ["I", *FUNCTIONS, *TRANSFORMS]
            if isinstance(node, Call) and node.name not in known:
                hint = suggestion(node.name, [*KERNELS, *known])
                raise node.error(f"Unknown kernel or function {node.name!r}.{hint}")
        if 0 < len(others) < len(term):
            raise others[0].error(
                "A kernel interacts only with kernels. Put this in linear(…) or equality(…)."
            )
        (linear if others else curved).append(term)
    calls = list(dict.fromkeys(node for term in curved for node in term))
    terms = tuple(tuple(map(calls.index, term)) for term in curved)
    return linear, curved, KernelSum(tuple(map(read_kernel, calls)), terms)


def all_inputs(formula: Formula) -> list[Node]:
    linear, _, kernels = split(formula)
    return inputs_of(linear) + variables_of(kernels)
