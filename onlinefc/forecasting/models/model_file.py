"""Reads a model file of any kind of model."""

from collections.abc import Mapping
from typing import Any

from onlinefc.data import parse_toml
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.models.base import Model
from onlinefc.forecasting.models.definition import definition_of, shared_definition


def from_dict(settings: Mapping[str, Any]) -> Model:
    """The model with the keys of a model file."""
    model = definition_of(settings)
    assert isinstance(model, Model)
    return model


def shared_model(settings: Mapping[str, Any]) -> Model:
    """As `from_dict`, but one object for all the series of a fleet that have this model."""
    model = shared_definition(settings)
    assert isinstance(model, Model)
    return model


def from_toml(text: str) -> Model:
    """The model in the text of a model file."""
    if not isinstance(text, str):
        raise OnlinefcError("from_toml takes the text of a model file: use path.read_text().")
    return from_dict(parse_toml(text, "The model"))
