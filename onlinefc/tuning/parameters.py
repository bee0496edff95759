"""A model's inputs as trees, into which parameters are written by their full names."""

from collections.abc import Mapping

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node
from onlinefc.features import Features, parameters, with_parameters
from onlinefc.forecasting import ForecastModel


class Parameters:
    """Unlike `model.with_parameters`, this checks nothing and writes no text, so it is quick."""

    def __init__(self, model: ForecastModel) -> None:
        self.trees = dict(zip(model.inputs, model.trees, strict=True))
        self.owners = {
            f"{name}__{key}": name for name, tree in self.trees.items() for key in parameters(tree)
        }
        """The input that each parameter is in."""

    def tree(self, name: str, values: Mapping[str, float]) -> Node:
        """An input with those of these parameters that are its own."""
        own = {k.removeprefix(f"{name}__"): v for k, v in values.items() if self.owners[k] == name}
        return with_parameters(self.trees[name], own) if own else self.trees[name]

    def accepts(self, parameter: str, value: float) -> bool:
        try:
            Features([self.tree(self.owners[parameter], {parameter: value})])
        except OnlinefcError:
            return False
        return True
