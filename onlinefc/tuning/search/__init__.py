"""Bounded minimisation in few trials."""
