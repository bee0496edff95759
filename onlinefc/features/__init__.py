"""Binds trees to transforms and data, and evaluates them."""

from onlinefc.features.binding import bind, placed
from onlinefc.features.evaluation import Features
from onlinefc.features.frames import context_of
from onlinefc.features.freezing import freeze
from onlinefc.features.parameters import InputParameters, parameters, with_parameters

__all__ = [
    "Features",
    "InputParameters",
    "bind",
    "context_of",
    "freeze",
    "parameters",
    "placed",
    "with_parameters",
]
