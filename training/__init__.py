"""Trains the network of `auto`. See README.md."""
