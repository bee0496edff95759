"""The columns of inputs for all the rows, kept so that only one that has changed is computed."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from onlinefc.arrays import Ints, State
from onlinefc.data import ForecastData, Span
from onlinefc.errors import OnlinefcError, listing
from onlinefc.expressions import Node, called, unparse
from onlinefc.features import Features, freeze
from onlinefc.forecasting import ForecastModel, Reader
from onlinefc.transforms import TRANSFORMS, Columns, Context, Kind, Transform, to_workers

_SPARE_BYTES = 4_000_000


@dataclass(eq=False)
class InputColumns:
    """Evaluates any tree on a model's variables, exactly as a fit would. Safe in threads."""

    context: Context
    both: tuple[str, ...]
    """The variables that are known ahead and also forecast."""
    opening: Context | None
    """The first row, without the forecasts of `both`. None if there are no such variables."""
    transforms: dict[str, type[Transform]]
    """The user's own transforms that the model calls."""
    packed: dict[str, bytes] | None = None
    """In a worker, those transforms as they were pickled, in case a cluster sends them on."""

    def __post_init__(self) -> None:
        self._kept: OrderedDict[Node, Columns] = OrderedDict()
        self._lock, self._room = threading.Lock(), _SPARE_BYTES

    @classmethod
    def of(cls, model: ForecastModel, data: ForecastData, horizons: Ints) -> Self:
        reader = Reader(data.layout, data.records, model.output, model.features.variables, horizons)
        opening = reader.read(data.records, Span(0, 1), {}, reader.both)[0] if reader.both else None
        used = called(model.trees)
        own = {name: kind for name, kind in to_workers.own_transforms().items() if name in used}
        return cls(reader.read_all(data.records), reader.both, opening, own)

    def __reduce__(self) -> tuple[Any, ...]:
        packed = self.packed or to_workers.packed(self.transforms)
        return _received, (self.context, self.both, self.opening, packed)

    def check_arrived(self) -> None:
        """Refuse to run in a worker that lacks a transform, lest a candidate lose for that."""
        if lacking := sorted((self.packed or {}).keys() - TRANSFORMS.keys()):
            raise OnlinefcError(
                f"A worker cannot import the module of the transform {listing(lacking)}. "
                "Install it there."
            )

    def narrowed(self, lanes: Ints) -> Self:
        """A copy for some of the horizons. Knots are then placed by those horizons alone."""
        opening = self.opening and _narrowed(self.opening, lanes)
        return replace(self, context=_narrowed(self.context, lanes), opening=opening)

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
            state = features.widen(self.opening, state, self.both)[1]
        return features.evaluate(self.context, state)[0][0]


def _received(
    context: Context, both: tuple[str, ...], opening: Context | None, packed: dict[str, bytes]
) -> InputColumns:
    to_workers.register_packed(packed)
    return InputColumns(context, both, opening, {}, packed)


def _narrowed(context: Context, lanes: Ints) -> Context:
    horizons = context.horizons[lanes]
    variables = {
        name: replace(x, values=x.values.take(lanes, axis=2))
        if x.kind is Kind.BY_HORIZON
        else x.rows(0, context.rows + int(horizons[-1]))
        for name, x in context.variables.items()
    }
    return replace(context, horizons=horizons, variables=variables, shared={})
