"""Stepwise selection of inputs."""
