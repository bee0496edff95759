"""Calibrators, which turn forecasts into distributions, and the ranks behind scenarios."""
