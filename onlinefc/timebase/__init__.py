"""Durations, zones, stamps, the grid and the calendar."""
