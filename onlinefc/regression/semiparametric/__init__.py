"""Kernel semi-parametric regression."""
