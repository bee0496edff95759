"""Reads a model file of any kind of model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from onlinefc.data.text_files import parse_toml
from onlinefc.errors import OnlinefcError, unknown

if TYPE_CHECKING:
    from onlinefc.forecasting.models.base import Model

FORMAT = 1
KINDS: dict[str, type["Model"]] = {}


def from_dict(settings: Mapping[str, Any]) -> "Model":
    """The model with the keys of a model file."""
    settings = dict(settings)
    version, kind = settings.pop("format", FORMAT), settings.pop("kind", "regression")
    if isinstance(version, int) and version > FORMAT:
        raise OnlinefcError(
            f"This model has format {version}, from a newer onlinefc. Upgrade to read it."
        )
    if version != FORMAT:
        raise OnlinefcError(f"A model's format is {FORMAT}, not {version!r}.")
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
    return KINDS[kind].from_settings(settings)


def from_toml(text: str) -> "Model":
    """The model in the text of a model file."""
    if not isinstance(text, str):
        raise OnlinefcError("from_toml takes the text of a model file: use path.read_text().")
    return from_dict(parse_toml(text, "The model"))
