"""The models that stepwise selection may visit, and the moves between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import unparse
from onlinefc.forecasting import ForecastModel

DIRECTIONS = ("both", "forward", "backward", "backwardboth", "forwardboth")
MAX_INTEGER_RANGE = 1000


@dataclass(frozen=True)
class Choice:
    """Which inputs a model has, in the full model's order, and the integers in those."""

    inputs: tuple[str, ...]
    integers: tuple[tuple[str, int], ...]


class Moves:
    """Checks the arguments of `step_optim`, and lists each model's neighbours."""

    def __init__(
        self,
        model: ForecastModel,
        integers: Mapping[str, Sequence[int]] | None,
        direction: str,
        start: Iterable[str] | None,
        keep: Iterable[str],
    ) -> None:
        if not isinstance(direction, str) or direction not in DIRECTIONS:
            raise unknown("direction", direction, DIRECTIONS)
        if not isinstance(integers, Mapping | None):
            raise OnlinefcError('integers names each range, as in {"day__nharmonics": (2, 6)}.')
        self.model, self.parameters = model, model.input_parameters
        self.direction, self.keep = direction, self._names("keep", keep)
        self.ranges: dict[str, range] = {}
        self._initial: dict[str, int] = {}
        for name, given in (integers or {}).items():
            self._add_integer(name, given, as_written=start is not None)
        everything = () if direction.startswith("forward") else model.inputs
        self.first = self.choice(self._names("start", everything if start is None else start), {})
        if not self.first.inputs and direction == "backward":
            raise OnlinefcError("Going backward, start needs at least one input.")

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides the path, besides the model and the scores."""
        return self.direction, self.first.inputs, sorted(self.keep), self.ranges, self._initial

    def choice(self, inputs: Iterable[str], integers: Mapping[str, int]) -> Choice:
        """These inputs, with their starting integers unless others are given."""
        present, owners = set(inputs), self.parameters.owners
        values = {**self._initial, **integers}
        return Choice(
            tuple(name for name in self.model.inputs if name in present),
            tuple((name, values[name]) for name in self.ranges if owners[name] in present),
        )

    def around(self, choice: Choice) -> Iterator[tuple[str, Choice]]:
        """Each move, in words, and where it leads: drops, adds, then integers down and up."""
        inputs, integers = choice.inputs, dict(choice.integers)
        down, up = self.direction != "forward", self.direction != "backward"
        for name in inputs:
            if down and len(inputs) > 1 and name not in self.keep:
                yield f"drop {name}", self.choice(set(inputs) - {name}, integers)
        for name in self.model.inputs:
            if up and name not in inputs:
                yield f"add {name}", self.choice([*inputs, name], integers)
        for change in [-1] * down + [1] * up:
            for name, value in integers.items():
                if value + change in self.ranges[name]:
                    moved = self.choice(inputs, {**integers, name: value + change})
                    yield f"{name} = {value + change}", moved

    def texts(self, choice: Choice, values: Mapping[str, float]) -> dict[str, str]:
        """The inputs of a choice with these tuned values. One that is unchanged keeps its text."""
        values, written = {**values, **dict(choice.integers)}, self.parameters.trees
        trees = {name: self.parameters.tree(name, values) for name in choice.inputs}
        return {
            name: self.model.inputs[name] if tree == written[name] else unparse(tree)
            for name, tree in trees.items()
        }

    def valid(self, name: str, values: Iterable[int]) -> int | None:
        """The first of these values that the integer's transform accepts."""
        return next((v for v in values if not self.parameters.objection(name, v)), None)

    def _names(self, option: str, given: Any) -> tuple[str, ...]:
        if isinstance(given, ForecastModel):
            given = given.inputs
        given = () if given is None else [given] if isinstance(given, str) else given
        if not isinstance(given, Iterable):
            raise OnlinefcError(f"{option} is a list of input names, not {given!r}.")
        names = tuple(given)
        for name in names:
            if not isinstance(name, str) or name not in self.model.inputs:
                raise unknown(f"input in {option}:", name, self.model.inputs)
        return names

    def _add_integer(self, name: str, given: Any, as_written: bool) -> None:
        if name not in self.parameters.owners:
            raise unknown("parameter in integers:", name, self.parameters.owners)
        if name in self.model.bounds:
            raise OnlinefcError(f"{name!r} is in both bounds and integers. Keep one of them.")
        low, *middle, high = _whole_numbers(name, given)
        self.ranges[name] = range(low, high + 1)
        if as_written:
            wanted = self.model.parameters[name]
        else:
            both = middle[0] if middle else low + round((high - low) / 2)
            wanted = {"forward": low, "backward": high}.get(self.direction, both)
        initial = self.valid(name, sorted(self.ranges[name], key=lambda v: abs(v - wanted)))
        if initial is None:
            raise OnlinefcError(f"{name!r} can take no value from {low} to {high}.")
        self._initial[name] = initial


def _whole_numbers(name: str, given: Any) -> list[int]:
    if isinstance(given, range) and given.step == 1 and given:
        given = given[0], given[-1]
    ends = list(given) if isinstance(given, Iterable) and not isinstance(given, range) else []
    whole = all(isinstance(end, Real) and float(end).is_integer() for end in ends)
    if len(ends) not in (2, 3) or not whole:
        raise OnlinefcError(
            f"The range of {name!r} is two whole numbers, (lowest, highest), not {given!r}."
        )
    if ends != sorted(ends):
        raise OnlinefcError(
            f"The range of {name!r} is reversed: the lowest must come first, not {given!r}."
        )
    if ends[-1] - ends[0] > MAX_INTEGER_RANGE:
        raise OnlinefcError(
            f"The range of {name!r} is too wide: the limit is {MAX_INTEGER_RANGE:,} steps."
        )
    return [int(end) for end in ends]
