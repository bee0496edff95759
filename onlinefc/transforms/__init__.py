"""The functions of the expression language, one file for each family."""

import importlib
import pkgutil

from onlinefc.transforms.base import TRANSFORMS, Transform, register
from onlinefc.transforms.columns import Columns, Kind
from onlinefc.transforms.context import Context

__all__ = ["TRANSFORMS", "Columns", "Context", "Kind", "Transform", "register"]

# A transform registers itself when its file is imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
