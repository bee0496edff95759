"""Bytes as text, and text as TOML, for every kind of file that users save."""

import io
import tomllib
from pathlib import Path
from typing import Any

from onlinefc.errors import OnlinefcError

# A few accents among thousands of digits cannot tell one code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MOST_TOML_BYTES = 2**24


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text in a file. With no encoding given, it is Unicode or Windows-1252."""
    if encoding is None and content.isascii():
        encoding = "ascii"
    if encoding is None:
        import chardet

        found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
        encoding = found["encoding"]
    try:
        return content.decode(str(encoding))
    except (LookupError, UnicodeError) as error:
        raise OnlinefcError(
            f"The file cannot be read as text ({error}). Save it as UTF-8.", option="encoding"
        ) from None


def parse_toml(text: str, what: str) -> dict[str, Any]:
    """The keys of a job or a model. `what` names it in an error."""
    try:
        return tomllib.loads(io.StringIO(text.removeprefix("\ufeff"), newline=None).read())
    except (ValueError, RecursionError) as error:
        raise OnlinefcError(
            f'{what} is not valid TOML: {error}. Text goes in plain "quotes", a path with \\ in '
            "'single quotes', and true and false in lower case."
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    """The keys of a job file or a model file, as any editor saves it."""
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_TOML_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise OnlinefcError(f"Cannot open {path}: {cause}. Check the path.") from None
    if len(content) > _MOST_TOML_BYTES:
        raise OnlinefcError(f"{path} is larger than 16 MiB, so it is no job or model file.")
    try:
        text = decode(content)
    except OnlinefcError as error:
        raise OnlinefcError(f"{path}: {error}") from None
    return parse_toml(text, str(path))
