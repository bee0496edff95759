"""The one way in which loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from onlinefc.engine.compiler.pipeline import LoopCompiler, define_piece
from onlinefc.engine.machine_code import MachineCodeCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial and without the GIL, so that joblib's threads and processes are both safe.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if any folder is writable."""
    return _cached(function, _OPTIONS)


def summing(function: Function) -> Function:
    """Like `compiled`, but sums may be taken in any order, and so in vectors. No NaN may come."""
    return _cached(function, _OPTIONS | {"fastmath": {"reassoc", "contract", "nnan", "nsz"}})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(pipeline_class=LoopCompiler, **options)(function)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = MachineCodeCache(function)
    return cast(Function, dispatcher)


def aside(function: Function) -> Function:
    """Compile a piece of another compiled loop. It takes no keywords, and can make no array."""
    define_piece(function, is_inlined=False)
    return function


def inlined(function: Function) -> Function:
    """Like `aside`, but merged into its caller. A large, rare piece would slow that caller."""
    define_piece(function, is_inlined=True)
    return function
