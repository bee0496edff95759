"""The solvers of the analyst's models."""
