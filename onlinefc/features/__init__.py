"""Binds trees to transforms and data, and evaluates them."""

from onlinefc.features.binding import bind, placed
from onlinefc.features.evaluation import Features
from onlinefc.features.frames import context_of
from onlinefc.features.freezing import freeze
from onlinefc.features.parameters import InputParameters, parameters, with_parameters
from onlinefc.features.reuse import Shared, is_common, is_update, reused

__all__ = [
    "Features",
    "InputParameters",
    "Shared",
    "bind",
    "context_of",
    "freeze",
    "is_common",
    "is_update",
    "parameters",
    "placed",
    "reused",
    "with_parameters",
]
