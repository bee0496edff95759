"""Smoothers of y against one x."""
