"""The columns of inputs for all the rows, kept so that only one that has changed is computed."""

import copy
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from onlinefc.arrays import Ints, State
from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Call, Node, unparse
from onlinefc.features import Features, freeze
from onlinefc.forecasting import ForecastModel
from onlinefc.forecasting.reader import Reader
from onlinefc.transforms import Columns, Context, Kind, Transform, sending

_SPARE_BYTES = 4_000_000


class Inputs:
    """Evaluates any tree on a model's variables, exactly as a fit would. Safe in threads."""

    def __init__(self, model: ForecastModel, data: ForecastData, horizons: Ints) -> None:
        reader = Reader(data.layout, data.records, model.output, model.features.variables, horizons)
        self.context = reader.read_all(data.records)
        self._both = reader.both
        self.opening = reader.read(data.records, 0, 1, {}, reader.both)[0] if reader.both else None
        """The first row without forecasts, if some variable is both known ahead and forecast."""
        self._transforms = sending.packed(
            {name: kind for tree in model.trees for name, kind in own_transforms(tree).items()}
        )
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._kept: OrderedDict[Node, Columns] = OrderedDict()
        self._lock, self._room = threading.Lock(), _SPARE_BYTES

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_kept", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        sending.register_packed(self._transforms)
        self._start_afresh()

    def narrowed(self, lanes: Ints) -> Self:
        """The same at some of the horizons. Knots are then placed by those horizons alone."""
        other = copy.copy(self)
        other.context = _narrowed(self.context, lanes)
        other.opening = self.opening and _narrowed(self.opening, lanes)
        return other

    def columns(self, trees: Sequence[Node]) -> list[Columns]:
        """The columns of one model's trees, with knots and landmarks placed for each."""
        found = [self._one(tree) for tree in trees]
        with self._lock:
            self._room = max(self._room, _SPARE_BYTES + 2 * sum(x.values.nbytes for x in found))
            excess = sum(x.values.nbytes for x in self._kept.values()) - self._room
            while excess > 0:
                excess -= self._kept.popitem(last=False)[1].values.nbytes
        return found

    def _one(self, tree: Node) -> Columns:
        with self._lock:
            if tree in self._kept:
                self._kept.move_to_end(tree)
                return self._kept[tree]
        try:
            x = self._computed(tree)
        except OnlinefcError:
            raise
        except (ValueError, ArithmeticError) as error:  # as a user's transform may, for some values
            raise OnlinefcError(f"{unparse(tree)} cannot be computed: {error}") from error
        with self._lock:
            self._kept[tree] = x
        return x

    def _computed(self, tree: Node) -> Columns:
        features = Features([tree])
        if not features.is_frozen:
            features = Features([freeze(tree, self.context)])
        state: State = {}
        if self.opening is not None:
            state = features.widen(self.opening, state, self._both)[1]
        return features.evaluate(self.context, state)[0][0]


def _narrowed(context: Context, lanes: Ints) -> Context:
    horizons = context.horizons[lanes]
    variables = {
        name: replace(x, values=x.values.take(lanes, axis=2))
        if x.kind is Kind.BY_HORIZON
        else x.rows(0, context.rows + int(horizons[-1]))
        for name, x in context.variables.items()
    }
    return replace(context, horizons=horizons, variables=variables)


def own_transforms(tree: Node) -> dict[str, type[Transform]]:
    """The transforms in a tree that are the user's, not the package's."""
    names = [node.name for node in tree.walk() if isinstance(node, Call)]
    return {name: kind for name, kind in sending.own_transforms().items() if name in names}
