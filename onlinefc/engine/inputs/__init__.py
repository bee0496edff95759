"""Filters, bases and kernel features."""
