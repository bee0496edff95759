"""The base class of transforms, and their registry."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

from onlinefc.arrays import State
from onlinefc.errors import OnlinefcError
from onlinefc.expressions import FUNCTIONS, Node
from onlinefc.transforms.columns import Columns
from onlinefc.transforms.context import Context


@dataclass(frozen=True)
class Transform(ABC):
    """A function of the expression language: a frozen dataclass whose fields are its arguments.

    A field may be a float, int, bool or str, a tuple of these, a union, or a `Node`, which
    receives the argument's tree unevaluated. Check the values in `__post_init__`.
    """

    arity: ClassVar[int | None] = 1
    """How many expressions come before the fields; None for any number. They are `x`."""
    stateful: ClassVar[bool] = True
    """False promises that each row depends on that row alone, and saves a little time."""
    takes_text: ClassVar[bool] = False
    example: ClassVar[str] = ""
    """A typical use, of the variable `x`. Errors show it, and the contract tests run it."""

    @abstractmethod
    def apply(self, x: Columns, state: State, context: Context) -> tuple[Columns, State]:
        """The result for the next rows, and the state after them.

        `state` is empty at first. It holds arrays whose last axis is the lanes of `x`.
        A built-in transform changes neither in place. A user's own is given copies.
        """

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("onlinefc.")

    def operands(self) -> tuple[Node, ...]:
        """Further expressions to put in `x`, such as those inside a `Node` field."""
        return ()

    @property
    def is_frozen(self) -> bool:
        """False until what is learnt from the data, such as knots, is set."""
        return True

    def freeze(self, x: Columns, context: Context) -> Self:
        """A copy with what was left unwritten set from all the values of `x`."""
        return self


TRANSFORMS: dict[str, type[Transform]] = {}
Registered = TypeVar("Registered", bound=type[Transform])


def register(name: str) -> Callable[[Registered], Registered]:
    """Make a transform callable by this name in every expression."""
    require(isinstance(name, str), 'register takes a name, as in @register("change").')
    require(name not in (*FUNCTIONS, "c", "seq"), f"The name {name!r} is taken by a function.")

    def add(transform: Registered) -> Registered:
        require(
            isinstance(transform, type) and issubclass(transform, Transform),
            f"{name!r} must be a subclass of Transform, with a method apply(x, state, context).",
        )
        if "__dataclass_fields__" not in vars(transform):
            dataclass(frozen=True)(transform)
        taken = TRANSFORMS.get(name)
        # A notebook cell that is run again may replace its own transform.
        if taken is not None and taken.__module__ != transform.__module__:
            raise OnlinefcError(f"The name {name!r} is taken by {taken.__module__}.")
        TRANSFORMS[name] = transform
        return transform

    return add


def require(condition: bool, message: str) -> None:
    """Refuse an argument."""
    if not condition:
        raise OnlinefcError(message)
