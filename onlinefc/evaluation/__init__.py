"""Compares fits with each other and with naive baselines."""

from onlinefc.evaluation.comparison import Comparison, compare
from onlinefc.evaluation.holdout import holdout_start

__all__ = ["Comparison", "compare", "holdout_start"]
