"""Totals over some of a fleet's series."""
