"""Runs the steps of some trees over a block of rows."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from onlinefc.arrays import State
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Node, Operation, unparse
from onlinefc.features.binding import placed
from onlinefc.features.elementwise import combine
from onlinefc.features.reuse import is_update, reused
from onlinefc.features.steps import Step, StepOrder
from onlinefc.features.user_transform_checks import apply, apply_to_rows
from onlinefc.transforms import Columns, Context, Kind, Transform, check_width, common_kind

_NOTHING = Columns(np.empty((0, 0, 1)), Kind.OBSERVED, ())
_TEXT_AS_NUMBER = 'This is text. Use it in factor(…), or compare it, as in mode == "on".'

_LONGEST_KEY = 80
_NO_STATE: State = {}
_COLUMNS = itemgetter(0)


class Features:
    """Trees that are checked, and ready to be evaluated block by block."""

    def __init__(self, trees: Iterable[Node]) -> None:
        plan = StepOrder()
        self._results = [plan.add(tree) for tree in trees]
        self._steps = plan.steps
        last_use = {operand: i for i, s in enumerate(self._steps) for operand in s.operands}
        self._finished: list[list[int]] = [[] for _ in self._steps]
        for operand in last_use.keys() - self._results:
            self._finished[last_use[operand]].append(operand)

    @cached_property
    def variables(self) -> dict[str, Node]:
        """The names that the trees read, and where each first stands."""
        return {step.action: step.node for step in self._steps if isinstance(step.action, str)}

    @property
    def is_frozen(self) -> bool:
        return all(s.action.is_frozen for s in self._steps if isinstance(s.action, Transform))

    @cached_property
    def state_keys(self) -> dict[int, str]:
        """The key of each transform's state, by its place in the order of evaluation."""
        return {
            position: _state_key(step.node)
            for position, step in enumerate(self._steps)
            if isinstance(step.action, Transform)
        }

    @cached_property
    def _program(self) -> list[tuple[Step, str, str | None, list[int]]]:
        """Each step, the key of its state, its text if series may share it, and what it ends."""
        return [
            (step, self.state_keys.get(i, ""), _shared_text(step), self._finished[i])
            for i, step in enumerate(self._steps)
        ]

    @cached_property
    def user_state_keys(self) -> frozenset[str]:
        """The keys of the transforms that are the user's own."""
        return frozenset(
            self.state_keys[position]
            for position, step in enumerate(self._steps)
            if isinstance(step.action, Transform) and not step.action.is_built_in()
        )

    def evaluate(
        self, context: Context, state: State | None = None, *, allow_text: bool = False
    ) -> tuple[list[Columns], State]:
        """The columns of each tree, and the state for the next block."""
        columns, (after,) = self.evaluate_batch([context], [state or {}], allow_text)
        return [x for (x,) in columns], after

    def evaluate_batch(
        self, contexts: Sequence[Context], states: Sequence[State], allow_text: bool = False
    ) -> tuple[list[list[Columns]], list[State]]:
        """For series whose blocks cover the same rows: by tree the columns of each, and states."""
        values, after = self._values(contexts, states, release=True)
        for position in self._results:
            if values[position][0].is_text and not allow_text:
                raise self._steps[position].node.error(_TEXT_AS_NUMBER)
        return [values[position] for position in self._results], after

    def widen(
        self, context: Context, state: State, variables: Collection[str]
    ) -> tuple[list[Columns | None], State]:
        """Prepare for variables that have been known ahead to have forecasts from now on.

        Each horizon then needs a state of its own: the shared one, run on to its target.
        Also gives the columns of each tree that will change kind.
        """
        values = [x for (x,) in self._values([context], [state], release=False)[0]]
        widened = dict(state)
        for position, step in enumerate(self._steps):
            transform, key = step.action, self.state_keys.get(position, "")
            if isinstance(transform, Transform) and not step.variables.isdisjoint(variables):
                x = side_by_side([values[i] for i in step.operands], context)
                if transform.stateful and x.kind is Kind.AHEAD:
                    lanes = [
                        apply_to_rows(transform, x.rows(0, horizon), state.get(key, {}), context)[1]
                        for horizon in context.horizons
                    ]
                    widened[key] = {
                        name: np.concatenate([lane[name] for lane in lanes], axis=-1)
                        for name in lanes[0]
                    }
        changing = [
            values[i]
            if values[i].kind is Kind.AHEAD and not self._steps[i].variables.isdisjoint(variables)
            else None
            for i in self._results
        ]
        return changing, widened

    def _values(
        self, contexts: Sequence[Context], states: Sequence[State], release: bool
    ) -> tuple[list[list[Columns]], list[State]]:
        """By step, each series' columns; and each series' state."""
        values: list[list[Columns]] = []
        after: list[State] = [{} for _ in contexts]
        first, no_states = contexts[0], [_NO_STATE] * len(contexts)
        shares = is_update(first.start, first.rows) and first.shared is contexts[-1].shared
        for step, key, text, finished in self._program:
            if isinstance(name := step.action, str) and name in first.variables:
                values.append([context.variables[name] for context in contexts])
                continue
            befores = [state.get(key, _NO_STATE) for state in states] if key else no_states
            operands = [values[i] for i in step.operands]
            work = partial(_run, step, operands, befores, contexts)
            if shares and text:
                results = reused(first.shared, text, [*operands, befores], work)
            else:
                results = list(map(work, range(len(contexts))))
            values.append(list(map(_COLUMNS, results)))
            for own, (_, kept) in zip(after, results, strict=True) if key else ():
                if kept:
                    own[key] = kept
            for position in finished if release else ():
                values[position] = []
        return values, after


def _shared_text(step: Step) -> str | None:
    """`elapsed` counts from each series' own first row, and a constant takes no work."""
    is_own = "elapsed" in step.variables or isinstance(step.action, Columns)
    return unparse(step.node) if step.may_be_shared and not is_own else None


def side_by_side(operands: Sequence[Columns], context: Context) -> Columns:
    """A transform's operands as one set of columns, with a row for each time."""
    if not operands:
        return _NOTHING
    if len(operands) == 1 and operands[0].kind is not Kind.CONSTANT:
        return operands[0]
    kind = common_kind(operands)
    if kind is Kind.CONSTANT:
        kind = Kind.OBSERVED if context.readings is None else Kind.AHEAD
    spread = [x.spread(kind, context.rows, context.horizons) for x in operands]
    names = tuple(name for x in spread for name in x.names)
    check_width(len(names))
    values = np.concatenate([x.values for x in spread])
    return Columns(values, kind, names, is_text=any(x.is_text for x in spread))


def _state_key(node: Node) -> str:
    """The expression's text. Knots and landmarks make it long, and then a digest ends it."""
    text = unparse(node)
    if len(text) <= _LONGEST_KEY:
        return text
    return f"{text[:_LONGEST_KEY]}#{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _run(
    step: Step,
    operands: Sequence[Sequence[Columns]],
    states: Sequence[State],
    contexts: Sequence[Context],
    number: int,
) -> tuple[Columns, State]:
    """For one series of a batch."""
    try:
        own = list(map(itemgetter(number), operands))
        return _result(step, own, states[number], contexts[number])
    except OnlinefcError as error:
        raise placed(error, step.node) from None


def _result(
    step: Step, operands: list[Columns], state: State, context: Context
) -> tuple[Columns, State]:
    action = step.action
    if isinstance(action, Columns):
        return action, state
    if isinstance(action, str):
        return context.variable(action), state
    if operands and any(x.is_text for x in operands):
        compared = isinstance(step.node, Operation) and step.node.operator in ("==", "!=")
        if not (all(x.is_text for x in operands) if compared else _takes_text(action)):
            raise OnlinefcError(_TEXT_AS_NUMBER)
    if not isinstance(action, Transform):
        return combine(action, operands, context), state
    return apply(action, side_by_side(operands, context), state, context)


def _takes_text(action: object) -> bool:
    return isinstance(action, Transform) and action.takes_text
