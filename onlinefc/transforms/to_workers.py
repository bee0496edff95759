"""Takes users' own transforms to worker processes, which have not run the user's script."""

from collections.abc import Mapping
from contextlib import suppress

from onlinefc.transforms.base import TRANSFORMS, Transform


def own_transforms() -> dict[str, type[Transform]]:
    """The registered transforms that are the user's, not the package's."""
    return {name: kind for name, kind in TRANSFORMS.items() if not kind.is_built_in()}


def packed(transforms: Mapping[str, type[Transform]]) -> dict[str, bytes]:
    """Each on its own, and opaque: a task that a Dask worker cannot unpickle hangs the client."""
    import cloudpickle

    return {name: cloudpickle.dumps(kind) for name, kind in transforms.items()}


def register_packed(transforms: Mapping[str, bytes]) -> None:
    """One that cannot be imported here is left out, so only a model that uses it fails."""
    import cloudpickle

    for name, sent in transforms.items():
        with suppress(ImportError, AttributeError):  # no such module, or another version of it
            TRANSFORMS[name] = cloudpickle.loads(sent)
