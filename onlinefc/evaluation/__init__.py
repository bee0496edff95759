"""Compares fits with each other and with naive baselines."""

from onlinefc.evaluation.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
