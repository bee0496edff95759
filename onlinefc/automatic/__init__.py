"""A model for a meter, with no modelling."""

from onlinefc.automatic.choose_model import auto

__all__ = ["auto"]
