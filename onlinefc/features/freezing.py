"""Writes into a tree what its transforms learn from the data, such as knots."""

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Call, Node
from onlinefc.features.binding import bind, placed, unbind
from onlinefc.features.evaluation import Features, side_by_side
from onlinefc.transforms import TRANSFORMS, Context, Kind


def freeze(tree: Node, context: Context) -> Node:
    """The tree with nothing left to learn. The context holds all the rows."""
    tree = tree.map(lambda child: freeze(child, context))
    if not isinstance(tree, Call) or tree.name not in TRANSFORMS:
        return tree
    transform, operands = bind(tree)
    if transform.is_frozen:
        return tree
    columns, _ = Features(operands).evaluate(context, allow_text=transform.takes_text)
    x = side_by_side(columns, context)
    if x.kind is Kind.AHEAD:
        x = x.rows(int(context.horizons[0]), None)  # no horizon has the rows before as a target
    try:
        return unbind(tree, transform, transform.freeze(x, context))
    except OnlinefcError as error:
        raise placed(error, tree) from None
